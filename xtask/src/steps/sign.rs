//! Signs SHA256SUMS.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use crate::cli::Flags;
use crate::output::{Outcome, progress};
use crate::plan::Plan;
use crate::signing::{Signer, Trust, warn_of_expiry};
use crate::system::{Staging, files};
use crate::verify;

pub fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = super::folder::plan_of_assets(&flags.request(version)?)?;
    let trust = Trust::for_release(&plan, &flags.trust)?;
    Ok(Outcome::files(&[run(&plan, &Signer::find(&flags.signer, &trust)?, &trust)?]))
}

pub fn run(plan: &Plan, signer: &Signer, trust: &Trust) -> Result<PathBuf> {
    progress::step("sign");
    trust.not_checked.inspect(|gap| progress::note(format!("not checked: {gap}")));
    let sums = verify::before_signing(plan, trust)
        .map_err(|error| anyhow!("cannot sign: {error:#}. Run `cargo xtask package {}` first", plan.tag))?;

    // Each signature has a random salt. Keeping a valid signature means that a rerun has nothing to upload.
    let (name, path) = (plan.signature_name.clone(), plan.dist.join(&plan.signature_name));
    if let Some(kept) = files::read_small(&path).ok().filter(|existing| trust.check_signature(&sums, existing).is_ok())
    {
        progress::note(format!("kept the existing signature, which still verifies with {}", trust.identity));
        warn_of_expiry(&kept, trust);
        return Ok(path);
    }
    // If the signer fails, the folder must not look finished.
    files::remove_if_present(&path)?;
    let signature = signer.sign(&sums, trust)?;
    let staging = Staging::new(&plan.dist)?;
    staging.write(&name, &signature)?;
    progress::note(format!("signed for {}", trust.identity));
    staging.install(&name)
}
