//! The checks that come before anything is built, each as a command.

use anyhow::Result;
use serde_json::json;

use crate::cli::Flags;
use crate::github::{Draft, GitHub};
use crate::output::{Outcome, actions, progress};
use crate::plan::{CommitSha, Os, Project, Tag};
use crate::signing::{Trust, key};
use crate::system::secrets;

pub fn version(version: &str) -> Result<Outcome> {
    let tag = Tag::parse(version)?;
    let kind = if tag.is_prerelease() { "pre-release" } else { "stable" };
    let json = json!({ "version": tag, "prerelease": tag.is_prerelease() });
    Ok(Outcome::success(format!("{tag} is a valid {kind} version"), json))
}

pub fn sha(reference: &str) -> Result<Outcome> {
    let commit = CommitSha::parse(reference)?;
    Ok(Outcome::success(format!("{commit} is a valid commit SHA"), json!({ "commit": commit })))
}

/// Prints the bare SHA, so that a script can pass it to `--commit`.
pub async fn draft(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = flags.plan(version)?;
    let Draft { release, commit } = Draft::find(&GitHub::new(&plan.repository)?, &plan).await?;
    progress::note(format!("the draft for {} in {} is valid", plan.tag, plan.repository));

    let platforms = json!(Vec::from_iter(plan.artifacts.iter().map(|artifact| &artifact.platform.name)));
    actions::set_output("commit", commit.as_str())?;
    actions::set_output("platforms", &platforms.to_string())?;
    let json = json!({ "version": plan.tag, "commit": commit, "platforms": platforms, "url": release.html_url });
    Ok(Outcome::success(commit.as_str(), json))
}

pub fn key(flags: &Flags) -> Result<Outcome> {
    let trust = Trust::load(&Project::find()?, &flags.trust())?;
    // Only a real signature shows that the key can make one.
    trust.certificate.verify_sums(b"", &key::unlock(&trust)?.sign(b"")?)?;
    Ok(Outcome::success(format!("the key signs for {}", trust.identity), json!({ "certificate": trust.identity })))
}

pub fn apple(flags: &Flags) -> Result<Outcome> {
    let has_macos = Project::find()?.select(&flags.platforms)?.iter().any(|platform| platform.os == Os::Darwin);
    if flags.skip_notarize || !has_macos {
        return Ok(Outcome::success(
            "nothing is to be notarized, so no secret is needed",
            json!({ "notarize": false }),
        ));
    }
    secrets::apple()?;
    Ok(Outcome::success("Apple's secrets are set", json!({ "notarize": true })))
}
