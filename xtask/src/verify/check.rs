//! The checks of a release's files.

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use signed_sums::{Digest, Sums};

use super::evidence::Evidence;
use super::report::{Report, Row};
use crate::artifact::{archive, binary};
use crate::github::{Draft, GitHub};
use crate::output::progress;
use crate::plan::{Artifact, Basis, Plan};
use crate::signing::Trust;
use crate::system::files;

/// Downloads the draft's assets and checks them, and that the draft stayed the same meanwhile.
pub async fn draft(plan: &Plan, github: &GitHub, draft: &Draft, trust: &Trust) -> Result<Report> {
    progress::step("verify");
    let evidence = Evidence::download(plan, github, &draft.release, Ok(draft.commit.clone())).await?;
    let mut report = assets(plan, trust, &evidence);
    report.faults.extend(draft.check_unchanged(github, plan).await.err().map(|error| format!("{error:#}")));
    Ok(report)
}

pub fn folder(plan: &Plan, trust: &Trust) -> Result<Report> {
    Ok(assets(plan, trust, &Evidence::in_folder(plan, None)?))
}

pub fn assets(plan: &Plan, trust: &Trust, evidence: &Evidence) -> Report {
    // The zips are compared with SHA256SUMS even if the signature is bad, so that every fault shows.
    let mut sums = None;
    let sums_row = row(evidence, plan.sums_name.clone(), |row, _| {
        let parsed = Sums::parse(&files::read_small(evidence.file(&row.name)?)?)?;
        row.facts.push(format!("{} checksums", parsed.names().count()));
        check_nothing_foreign(plan, sums.insert(parsed))
    });
    let signature_row = row(evidence, plan.signature_name.clone(), |row, _| {
        let signed =
            evidence.file(&plan.sums_name).ok().context("the signature cannot be checked without SHA256SUMS")?;
        trust.check_signature(&files::read_small(signed)?, &files::read_small(evidence.file(&row.name)?)?)?;
        row.facts.push("signed by the trusted key".into());
        Ok(())
    });
    let mut rows: Vec<_> =
        plan.artifacts.par_iter().map(|artifact| zip_row(plan, artifact, evidence, sums.as_ref())).collect();

    let mut faults = evidence.faults.clone();
    let stamped = || rows.iter().flat_map(|row| &row.commit);
    if evidence.commit.is_none() {
        faults.extend(binary::mixed_commits(stamped()));
    }
    let commit = evidence.commit.as_ref().or_else(|| stamped().next()).cloned();
    rows.extend([sums_row, signature_row]);

    let mut known = plan.asset_names();
    known.extend(plan.omitted.iter().map(|artifact| artifact.zip_name.clone()));
    Report {
        version: plan.tag.clone(),
        subject: evidence.subject.clone(),
        commit,
        certificate: trust.identity.clone(),
        assets: rows,
        faults,
        strays: evidence.names.iter().filter(|name| !known.contains(name)).cloned().collect(),
        not_checked: not_checked(plan, evidence).into_iter().chain(trust.not_checked.map(String::from)).collect(),
        engine_block: None,
    }
}

/// Starts an asset's row and lets `check` add to it. An error ends only this asset's checks.
fn row(evidence: &Evidence, name: String, check: impl FnOnce(&mut Row, Digest) -> Result<()>) -> Row {
    let mut row = Row { name, ..Row::default() };
    let checked = evidence.file(&row.name).and_then(|path| {
        let digest = files::digest(path)?;
        (row.size, row.sha256) = (Some(fs_err::metadata(path)?.len()), Some(digest.to_string()));
        check(&mut row, digest)
    });
    row.record(checked);
    row
}

fn zip_row(plan: &Plan, artifact: &Artifact, evidence: &Evidence, sums: Option<&Sums>) -> Row {
    row(evidence, artifact.zip_name.clone(), |row, digest| {
        row.record(check_listed(sums, &row.name, digest, "the zip"));

        let (name, unpacked) = (&artifact.binary_name, evidence.unpacked(&artifact.binary_name));
        let extracted = archive::extract(evidence.file(&row.name)?, &artifact.entry_name, &unpacked)?;
        row.faults.extend(extracted.faults);
        if sums.is_some() && artifact.is_binary_in_sums {
            row.record(check_listed(sums, name, extracted.digest, "the binary"));
        }

        let found = binary::examine(&unpacked, plan, artifact.platform, evidence.commit.as_ref());
        row.faults.extend(found.faults);
        (row.facts, row.commit) = (found.facts, found.commit);
        Ok(())
    })
}

fn check_listed(sums: Option<&Sums>, name: &str, digest: Digest, what: &str) -> Result<()> {
    let sums = sums.context("the checksum cannot be checked without a readable SHA256SUMS")?;
    let listed =
        sums.get(name).with_context(|| format!("{what} is not listed in SHA256SUMS. Expected a line for {name}"))?;
    ensure!(listed == digest, "{what} has the checksum {digest}, but SHA256SUMS lists {listed}");
    Ok(())
}

fn check_nothing_foreign(plan: &Plan, sums: &Sums) -> Result<()> {
    let artifacts = plan.artifacts.iter().chain(&plan.omitted);
    let ours: Vec<&str> = artifacts.flat_map(Artifact::names_in_sums).collect();
    let foreign: Vec<&str> = sums.names().filter(|name| !ours.contains(name)).take(20).collect();
    ensure!(foreign.is_empty(), "the file lists names that are not part of this release: {foreign:?}");
    Ok(())
}

fn not_checked(plan: &Plan, evidence: &Evidence) -> Vec<String> {
    let mut gaps = Vec::new();
    if evidence.commit.is_none() {
        gaps.push(
            "that the binaries are stamped with the tag's commit. To check that in a folder, pass --commit SHA".into(),
        );
    }
    let source = match plan.basis {
        Basis::Commit => None,
        Basis::WorkingTree => Some("the working tree's Cargo.toml"),
        Basis::Sums => Some("the signed SHA256SUMS"),
    };
    gaps.extend(source.map(|source| {
        format!(
            "that the release is complete. The release's commit could not be read, so the platforms were taken from \
             {source}"
        )
    }));
    gaps.extend(plan.omitted_platforms().map(|omitted| format!("the platforms that --platform leaves out: {omitted}")));
    if plan.macos_artifacts().next().is_some() {
        gaps.push(if plan.skip_notarize {
            "that the macOS binaries have a Developer ID signature, because --skip-notarize was given".into()
        } else {
            "that Apple issued the Developer ID certificate and notarized the binaries. To check on a Mac, run \
             `codesign --verify --strict --check-notarization -R=notarized BINARY`"
                .into()
        });
    }
    gaps
}
