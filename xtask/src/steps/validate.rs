//! The checks that come before anything is built, each as a command.

use anyhow::Result;
use serde_json::json;

use super::remote::Drafted;
use super::rules;
use crate::cli::Flags;
use crate::output::{Outcome, actions, progress};
use crate::plan::{CommitSha, Os, Project, Tag};
use crate::signing::{Signer, Trust};
use crate::system::secrets;

/// The test message is not a list of checksums, so nobody can pass its signature off as a release's.
const PROBE: &[u8] = b"A probe by `xtask validate key`.\n";

pub fn version(version: &str) -> Result<Outcome> {
    let tag = Tag::parse(version)?;
    if tag.product().is_some() {
        Project::require(Project::find()?.as_ref())?.manifest.package_of(&tag)?;
    }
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
    let Drafted { remote, draft, plan } = Drafted::find(&flags.request(version)?).await?;
    let (release, commit) = (draft.check_unchanged(&remote.github, &plan).await?, draft.commit);
    rules::check(&remote, &commit).await?;
    progress::note(format!("the draft for {} in {} is valid", plan.tag, plan.repository));

    let platforms = json!(Vec::from_iter(plan.artifacts.iter().map(|artifact| artifact.platform)));
    actions::set_output("commit", commit.as_str())?;
    actions::set_output("platforms", &platforms.to_string())?;
    let json = json!({ "version": plan.tag, "commit": commit, "platforms": platforms, "url": release.html_url });
    Ok(Outcome::success(commit.as_str(), json))
}

pub fn key(flags: &Flags) -> Result<Outcome> {
    let project = Project::find()?;
    let trust = Trust::load(project.as_ref(), &flags.trust)?;
    let mut not_checked = Vec::from_iter(trust.not_checked);
    match flags.repository(project.as_ref())? {
        Some(repository) => trust.check_suits(project.as_ref(), &repository)?,
        None if trust.identity.is_terragrunts || project.as_ref().is_some_and(Project::has_own_key) => {}
        None => {
            not_checked.push("that the repository is a fork. Only a fork may use its own key. Pass --repo OWNER/NAME")
        }
    }
    // Only a real signature shows that the key can make one.
    let signed_by = Signer::find(&flags.signer, &trust)?.sign(PROBE, &trust)?.by;
    let (identity, key) = (&trust.identity, trust.identity.name_key(&signed_by));
    let gaps = String::from_iter(not_checked.iter().map(|gap| format!("\nnot checked: {gap}")));
    let json = json!({ "certificate": identity, "signed_by": signed_by, "not_checked": not_checked });
    Ok(Outcome::success(format!("the key makes valid signatures for {identity}\nsigned by {key}{gaps}"), json))
}

pub fn apple(flags: &Flags) -> Result<Outcome> {
    let project = Project::find()?;
    let (only, declared) = (flags.platforms()?, &Project::require(project.as_ref())?.manifest.platforms);
    let has_macos = declared.keys().any(|each| each.os == Os::Darwin && (only.is_empty() || only.contains(each)));
    if flags.skip_notarize && has_macos && secrets::apple().is_ok() {
        progress::warn(
            "Apple's secrets are set, but notarization is skipped. To notarize, remove --skip-notarize. In a \
             workflow, delete the variable SKIP_NOTARIZE",
        );
    }
    if flags.skip_notarize || !has_macos {
        return Ok(Outcome::success(
            "there is nothing to notarize, so no secret is needed",
            json!({ "notarize": false }),
        ));
    }
    secrets::apple()?;
    Ok(Outcome::success("Apple's secrets are set", json!({ "notarize": true })))
}
