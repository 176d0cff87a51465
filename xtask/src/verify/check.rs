//! The checks of a release's files.

use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;
use signed_sums::{Digest, Sums};

use super::evidence::Evidence;
use super::report::{Report, Row};
use crate::artifact::{archive, binary};
use crate::github::{Draft, GitHub};
use crate::output::progress;
use crate::plan::{Artifact, Basis, Plan, Request};
use crate::signing::Trust;
use crate::system::{Faults, files};

/// Go's names, which Terragrunt puts into the name of the zip that it asks for, and the usual other name of a Mac.
const SYSTEMS: [&str; 13] = [
    "aix",
    "android",
    "darwin",
    "dragonfly",
    "freebsd",
    "illumos",
    "linux",
    "macos",
    "netbsd",
    "openbsd",
    "plan9",
    "solaris",
    "windows",
];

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

/// The bytes of SHA256SUMS, if the folder passes every check but those of the two signatures: ours and Apple's.
pub fn before_signing(plan: &Plan, trust: &Trust) -> Result<Vec<u8>> {
    let bytes = files::read_small(&plan.dist.join(&plan.sums_name))?;
    let sums = Sums::parse(&bytes).with_context(|| format!("cannot parse {}", plan.sums_name))?;
    // The signature covers every line, so --platform cannot leave a listed platform out.
    let is_listed = |artifact: &&Artifact| artifact.names_in_sums().any(|name| sums.get(name).is_some());
    let platforms = plan.artifacts.iter().chain(plan.omitted.iter().filter(is_listed)).map(|each| each.platform);
    let request = Request { only: Vec::new(), skip_notarize: true, ..Request::clone(plan) };
    let plan = Plan::new(&request, &Vec::from_iter(platforms), plan.basis)?;

    let mut report = assets(&plan, trust, &Evidence::in_folder(&plan, plan.commit.as_ref())?);
    report.assets.retain(|row| row.name != plan.signature_name);
    ensure!(report.digest == Some(Digest::of(&bytes).to_string()), "{} changed during the check", plan.sums_name);
    let mut faults = Faults::default();
    for fault in report.all_faults() {
        faults.keep::<()>(Err(anyhow!(fault)));
    }
    faults.finish(Some(bytes))
}

/// A fault for each stray that users would take for the zip of a further platform.
pub fn unsigned_platforms(request: &Request, strays: &[String], is_in_folder: bool) -> Vec<String> {
    let is_like_a_zip = |name: &&String| {
        let name = name.to_lowercase();
        let platform = name.strip_prefix(&request.prefix().to_lowercase()).and_then(|rest| rest.strip_suffix(".zip"));
        platform.is_some_and(|platform| SYSTEMS.iter().any(|system| platform.starts_with(&format!("_{system}_"))))
    };
    let fault = |name: &String| {
        let delete = request.gh(format_args!("release delete-asset {} {name:?}", request.tag));
        let how = if is_in_folder { String::new() } else { format!(" with `{delete}`") };
        format!("{name:?} is named like the zip of a platform, but the signature does not cover it. Delete it{how}")
    };
    strays.iter().filter(is_like_a_zip).map(fault).collect()
}

pub fn assets(plan: &Plan, trust: &Trust, evidence: &Evidence) -> Report {
    // The zips are compared with SHA256SUMS even if the signature is bad, so that every fault shows.
    let mut sums = None;
    let sums_row = row(evidence, plan.sums_name.clone(), |row, _| {
        let parsed = Sums::parse(&files::read_small(evidence.file(&row.name)?)?)?;
        row.facts.push(format!("{} checksums", parsed.names().count()));
        check_nothing_foreign(plan, sums.insert(parsed))
    });
    let mut signed_by = None;
    let signature_row = row(evidence, plan.signature_name.clone(), |row, _| {
        let signed =
            evidence.file(&plan.sums_name).ok().context("the signature cannot be checked without SHA256SUMS")?;
        let signature = files::read_small(evidence.file(&row.name)?)?;
        signed_by = Some(trust.check_signature(&files::read_small(signed)?, &signature)?);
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
    let digest = sums_row.sha256.clone();
    rows.extend([sums_row, signature_row]);

    let mut known = plan.asset_names();
    known.extend(plan.omitted.iter().map(|artifact| artifact.zip_name.clone()));
    Report {
        version: plan.tag.clone(),
        subject: evidence.subject.clone(),
        commit,
        certificate: trust.identity.clone(),
        signed_by,
        assets: rows,
        faults,
        strays: evidence.names.iter().filter(|name| !known.contains(name)).cloned().collect(),
        not_checked: not_checked(plan, evidence).into_iter().chain(trust.not_checked.map(String::from)).collect(),
        digest,
        previous: None,
        compare_url: None,
        forecast: None,
        install: None,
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
