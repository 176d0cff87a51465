//! Signs SHA256SUMS.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use crate::cli::Flags;
use crate::output::{Outcome, progress};
use crate::plan::Plan;
use crate::signing::{Signed, Signer, Trust};
use crate::system::{Staging, files};
use crate::verify;

pub fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = super::folder::plan_of_assets(&flags.request(version)?)?;
    let trust = Trust::for_release(&plan, &flags.trust)?;
    let (path, signed) = keep_or_sign(&plan, &Signer::find(&flags.signer, &trust)?, &trust)?;
    let mut outcome = Outcome::files(&[path]);
    outcome.json["signed_by"] = signed.by.into();
    Ok(outcome)
}

pub fn run(plan: &Plan, signer: &Signer, trust: &Trust) -> Result<PathBuf> {
    keep_or_sign(plan, signer, trust).map(|(path, _)| path)
}

fn keep_or_sign(plan: &Plan, signer: &Signer, trust: &Trust) -> Result<(PathBuf, Signed)> {
    progress::step("sign");
    trust.not_checked.inspect(|gap| progress::note(format!("not checked: {gap}")));
    let sums = verify::before_signing(plan, trust)
        .map_err(|error| anyhow!("cannot sign: {error:#}. Run `cargo xtask package {}` first", plan.tag))?;

    // Each signature has a random salt. Keeping a valid signature means that a rerun has nothing to upload.
    let (name, path) = (plan.signature_name.clone(), plan.dist.join(&plan.signature_name));
    let identity = &trust.identity;
    if let Some(kept) = files::read_small(&path).ok().and_then(|existing| signer.adopt(&sums, existing, trust)) {
        let key = identity.name_key(&kept.by);
        progress::note(format!("kept the existing signature by {key}, which still verifies with {identity}"));
        return Ok((path, kept));
    }
    // If the signer fails, the folder must not look finished.
    files::remove_if_present(&path)?;
    let signed = signer.sign(&sums, trust)?;
    let staging = Staging::new(&plan.dist)?;
    staging.write(&name, &signed.signature)?;
    progress::note(format!("signed for {identity}"));
    progress::note(format!("signed by {}", identity.name_key(&signed.by)));
    Ok((staging.install(&name)?, signed))
}
