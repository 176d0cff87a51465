//! Prints the certificate that users trust.

use anyhow::Result;
use serde_json::json;

use crate::cli::Flags;
use crate::output::{Outcome, progress};
use crate::plan::Project;
use crate::signing::Trust;

pub fn command(flags: &Flags) -> Result<Outcome> {
    let trust = Trust::load(Project::find()?.as_ref(), &flags.trust)?;
    progress::note(&trust.identity);
    let armored = trust.certificate.to_armored()?;
    Ok(Outcome::success(&armored, json!({ "certificate": trust.identity, "armored": armored })))
}
