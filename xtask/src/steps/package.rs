//! Makes the zips and SHA256SUMS from `bin/`, and from nothing else.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use signed_sums::{Digest, Sums};

use crate::artifact::{archive, binary};
use crate::cli::Flags;
use crate::output::{Counter, Outcome, progress};
use crate::plan::{Artifact, Plan};
use crate::system::{Staging, files};

pub fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    Ok(Outcome::files(&run(&super::folder::plan_of_binaries(&flags.request(version)?)?)?))
}

pub fn run(plan: &Plan) -> Result<Vec<PathBuf>> {
    progress::step("package");
    check_binaries(plan)?;

    let (staging, counter) = (Staging::new(&plan.dist)?, Counter::new(plan.artifacts.len()));
    let lines: Vec<_> = plan.artifacts.par_iter().map(|artifact| zip(artifact, &staging, &counter)).collect();
    let sums: Sums = lines.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let sums = sums.to_string().into_bytes();
    staging.write(&plan.sums_name, &sums)?;

    // If SHA256SUMS changes, the old signature is invalid, but would make the folder look finished.
    if fs::read(plan.dist.join(&plan.sums_name)).ok() != Some(sums) {
        files::remove_if_present(&plan.dist.join(&plan.signature_name))?;
    }
    plan.signed_names().iter().map(|name| staging.install(name)).collect()
}

fn check_binaries(plan: &Plan) -> Result<()> {
    let examine = |artifact: &Artifact| {
        let path = &artifact.binary_path;
        path.is_file().then(|| binary::examine(path, plan, artifact.platform, plan.commit.as_ref()))
    };
    let examined: Vec<_> = plan.artifacts.par_iter().map(examine).collect();
    let mut faults = Vec::from_iter(binary::mixed_commits(examined.iter().flatten().flat_map(|found| &found.commit)));
    for (artifact, found) in plan.artifacts.iter().zip(examined) {
        let missing = || {
            vec![format!(
                "the binary is missing. Run `cargo xtask build {} --platform {}`",
                plan.tag, artifact.platform
            )]
        };
        let own = found.map_or_else(missing, |found| found.faults);
        faults.extend(own.iter().map(|fault| format!("{}: {fault}", &artifact.binary_name)));
    }
    ensure!(faults.is_empty(), "cannot package {}:\n- {}", plan.bin_folder().display(), faults.join("\n- "));
    Ok(())
}

/// Returns the artifact's lines of SHA256SUMS.
fn zip(artifact: &Artifact, staging: &Staging, counter: &Counter) -> Result<Vec<(String, Digest)>> {
    let zip = staging.path(&artifact.zip_name);
    let binary_digest = archive::create(&zip, &artifact.entry_name, &artifact.binary_path)
        .with_context(|| format!("cannot make {}", artifact.zip_name))?;
    counter.done(&artifact.zip_name);
    let mut lines = vec![(artifact.zip_name.clone(), files::digest(&zip)?)];
    lines.extend(artifact.is_binary_in_sums.then(|| (artifact.binary_name.clone(), binary_digest)));
    Ok(lines)
}
