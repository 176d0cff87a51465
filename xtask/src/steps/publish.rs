//! Makes a verified draft public. For a release that is already public, it finishes what is left.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use signed_sums::Digest;

use super::remote::Remote;
use super::review::Review;
use super::{latest, rules};
use crate::cli::Flags;
use crate::github::{Asset, Draft, Release};
use crate::output::{Outcome, WrongUsage, progress};
use crate::plan::Plan;
use crate::signing::Trust;
use crate::system::{Faults, files};
use crate::verify::{self, Evidence, Page, Place, Report};

/// A release that has passed its review.
struct Verified<'a> {
    remote: &'a Remote,
    page: Page<'a>,
    draft: Draft,
    assets: &'a [Asset],
    allowed: &'a [String],
    /// Whether a request of this run has asked for the release to be the latest.
    has_marked: Cell<bool>,
}

pub async fn command(version: &str, expect: Option<&str>, flags: &Flags) -> Result<Outcome> {
    let expected = expect.map(parse_digest).transpose()?;
    let (remote, found) = Remote::find(&flags.request(version)?).await?;
    let commit = found.commit(&remote.request)?;
    let plan = remote.plan_at(&commit).await?;
    if let Some(omitted) = plan.omitted_platforms() {
        bail!("a published release needs every platform, but --platform leaves out {omitted}. Remove --platform");
    }
    let trust = Trust::for_release(&plan, &flags.trust)?;

    progress::step("verify");
    let Review { mut report, evidence, mut refusals, .. } =
        Review::of(&remote, &plan, &trust, &found.release, Ok(commit.clone()), flags).await?;
    report.add_not_witnessed();
    report.add_not_run("only `verify --run` runs them");
    report.accept_extras(&flags.allow_extra);
    progress::plain(&report);
    let (tag, was_draft) = (&plan.tag, found.release.draft);
    let stop = |cause: &str| match was_draft {
        true => anyhow!("{tag} was not published, because {cause}"),
        false => anyhow!("{tag} is already public, and nothing was changed, because {cause}"),
    };
    if !report.is_ok() {
        let what = if was_draft { "draft" } else { "release" };
        return Err(stop(&format!("the {what} failed verification:\n- {}", report.all_faults().join("\n- "))));
    }
    let promised = [
        expected.map(|digest| check_digest(&report, digest)),
        flags.dist.as_deref().map(|folder| check_folder(&plan, &report, folder)),
    ];
    refusals.extend(promised.into_iter().filter_map(|check| Some(format!("{:#}", check?.err()?))));
    if !refusals.is_empty() {
        return Err(stop(&refusals.join(". Also, ")));
    }

    progress::step("publish");
    let verified = Verified {
        remote: &remote,
        page: remote.page(&plan, &trust, &report),
        draft: Draft { release: found.release, commit },
        assets: &evidence.assets,
        allowed: &flags.allow_extra,
        has_marked: Cell::new(false),
    };
    let is_ours = remote.github.publish(verified.draft.release.id, async || verified.next_request().await).await?;
    verified.confirm(is_ours).await?;
    let place = verified.finish().await.with_context(|| format!("{tag} is public, but it is not finished"))?;
    let release = verified.confirm(is_ours).await?;

    let verb = if is_ours { format!("published {tag}") } else { format!("{tag} was already published") };
    progress::note(format!("{verb} as {place}: {}", release.html_url));
    let install = plan.is_engine().then(|| verified.page.install(&release)).transpose()?;
    let json = json!({
        "version": tag, "commit": verified.draft.commit, "url": release.html_url, "not_checked": report.not_checked,
        "digest": report.digest, "prerelease": tag.is_prerelease(), "latest": place == Place::Latest,
        "engine_block": install.as_ref().map(|install| &install.block),
        "download_steps": install.as_ref().and_then(|install| install.download_steps.as_ref()),
    });
    Ok(Outcome::success(install.map_or(release.html_url, |install| install.to_string()), json))
}

impl Verified<'_> {
    /// Checks again all that may have changed since the review. None if the release is public.
    async fn next_request(&self) -> Result<Option<Value>> {
        let (github, plan, draft) = (&self.remote.github, self.page.plan, &self.draft);
        if !draft.release.draft {
            return Ok(None);
        }
        let checked = tokio::try_join!(
            rules::check(self.remote, &draft.commit),
            github.assets(&draft.release),
            draft.check_unchanged(github, plan)
        );
        // Last, because it holds both the notes and the files, and a change after this moment goes unseen.
        let current = github.release(draft.release.id).await?;
        if !current.draft {
            return Ok(None);
        }
        let (published, assets, _) = checked?;
        ensure!(
            self.is_unchanged(&current, &assets),
            "the draft's files changed during verification, so {} was not published. Verify the draft again",
            plan.tag
        );
        Place::check(&plan.tag, &published)?;
        let is_latest = Place::of(&plan.tag, &published) == Place::Latest;
        self.has_marked.set(self.has_marked.get() || is_latest);
        // With the tag and the target, a last-moment edit of the draft cannot change what is tagged.
        Ok(Some(json!({
            "tag_name": plan.tag, "target_commitish": draft.commit, "body": self.page.notes(&current)?,
            "draft": false, "prerelease": plan.tag.is_prerelease(), "make_latest": is_latest.to_string(),
        })))
    }

    fn is_unchanged(&self, release: &Release, listed: &[Asset]) -> bool {
        Asset::are_same(self.assets, listed) && Asset::are_same(self.assets, &release.assets)
    }

    /// Fails unless the release is public with the verified files. GitHub's answer to a write does not prove either.
    async fn confirm(&self, is_ours: bool) -> Result<Release> {
        let (github, plan, reviewed) = (&self.remote.github, self.page.plan, &self.draft.release);
        let tag = &plan.tag;
        let unknown =
            || format!("{tag} is probably public, but its files could not be checked. Run this command again");
        let (release, assets) =
            tokio::try_join!(github.release(reviewed.id), github.assets(reviewed)).with_context(unknown)?;
        ensure!(
            !release.draft && release.tag_name == tag.to_string(),
            "GitHub said that {tag} is published, but the release is {} now: {}. Check that page, and run this \
             command again",
            if release.draft { "a draft".into() } else { format!("tagged {:?}", release.tag_name) },
            release.html_url
        );
        if self.is_unchanged(&release, &assets) {
            return Ok(release);
        }
        let differing = self.differing(&release).await.with_context(unknown)?;
        if differing.is_empty() {
            return Ok(release);
        }
        let cause = format!("these files are not the ones that were verified: {}", differing.join(", "));
        ensure!(is_ours, "{tag} is public, and {cause}. This run did not publish it, so it stays. {}", self.way_out());
        let taken_back =
            github.edit("make it a draft again", release.id, |now| Ok((!now.draft).then(|| json!({ "draft": true }))));
        if let Err(error) = taken_back.await {
            bail!("{tag} is public, and {cause}. It stays public: {error:#}. {}", self.way_out());
        }
        let settled = latest::settle(github, plan, self.has_marked.get()).await;
        bail!(
            "{tag} was public for a moment, and is a draft again, because {cause}. Its tag remains. Wait for any other \
             upload to end, and verify the draft again{}",
            settled.err().map(|error| format!(". Also, {error:#}")).unwrap_or_default()
        )
    }

    /// The files that provably differ from the verified ones. A file that was uploaded again may have the same bytes,
    /// and another signature of the same checksums is as good.
    async fn differing(&self, release: &Release) -> Result<Vec<String>> {
        let Page { plan, trust, report, .. } = self.page;
        let evidence = Evidence::download(plan, &self.remote.github, release, Ok(self.draft.commit.clone())).await?;
        let now = verify::assets(plan, trust, &evidence);
        let is_new = |name: &&String| !self.allowed.contains(name);
        let mut differing = Vec::from_iter(now.strays.iter().filter(is_new).cloned());
        let mut unread = Vec::new();
        for row in &now.assets {
            let is_there = Asset::named(&evidence.assets, &row.name).is_some_and(Asset::is_whole);
            let is_as_good = row.name == plan.signature_name && row.faults.is_empty();
            match row.sha256.as_deref() {
                None if is_there => unread.extend(row.faults.iter().map(|fault| format!("{}: {fault}", row.name))),
                digest if digest == report.sha256_of(&row.name) || is_as_good => {}
                _ => differing.push(row.name.clone()),
            }
        }
        ensure!(!differing.is_empty() || unread.is_empty(), "{}", unread.join("; "));
        Ok(differing)
    }

    fn way_out(&self) -> String {
        let tag = &self.page.plan.tag;
        format!(
            "Check it with `cargo xtask verify {tag}`. If that fails, run `cargo xtask withdraw {tag} --reason \
             TEXT`"
        )
    }

    /// Does what the publishing request has not done, or what another run has undone.
    async fn finish(&self) -> Result<Place> {
        let (github, plan) = (&self.remote.github, self.page.plan);
        let mut faults = Faults::default();
        let completed = github.edit("complete the release's page", self.draft.release.id, |release| {
            let notes = self.page.notes(release)?;
            let is_unmarked = plan.tag.is_prerelease() && !release.prerelease;
            let is_due = !release.draft && (is_unmarked || release.body.as_ref() != Some(&notes));
            Ok(is_due.then(|| json!({ "body": notes, "prerelease": release.prerelease || is_unmarked })))
        });
        faults.keep(completed.await);
        let published = faults.keep(latest::settle(github, plan, self.has_marked.get()).await);
        faults.keep(github.check_tag_arrived(&plan.tag, &self.draft.commit).await);
        faults.finish(published.map(|published| Place::of(&plan.tag, &published)))
    }
}

fn parse_digest(text: &str) -> Result<Digest> {
    let lowered = text.trim().to_ascii_lowercase();
    let digest = Digest::from_hex(lowered.strip_prefix("sha256:").unwrap_or(&lowered));
    Ok(digest.ok_or(WrongUsage(format!(
        "--expect needs the 64 hex digits that `verify` prints as the digest, but is {text:?}"
    )))?)
}

fn check_digest(report: &Report, expected: Digest) -> Result<()> {
    let found = report.digest.as_deref().unwrap_or_default();
    ensure!(
        found == expected.to_string(),
        "its digest is {found}, but --expect is {expected}. These are not the files that were reviewed. Review them \
         with `cargo xtask verify {}`",
        report.version
    );
    Ok(())
}

/// The signature is left out, because `upload` keeps an earlier valid signature of the same checksums.
fn check_folder(plan: &Plan, report: &Report, folder: &Path) -> Result<()> {
    let mut differing = Vec::new();
    for name in plan.signed_names() {
        let digest = files::digest(&folder.join(&name)).context("it cannot be compared with --dist")?;
        differing.extend((report.sha256_of(&name) != Some(&digest.to_string())).then_some(name));
    }
    ensure!(
        differing.is_empty(),
        "these files differ from the ones in {}: {}. If the folder is the build to release, run `cargo xtask upload \
         {}` with the same --dist",
        folder.display(),
        differing.join(", "),
        plan.tag
    );
    Ok(())
}
