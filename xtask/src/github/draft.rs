//! Finding a version's release, and what must hold for a draft before anything is written to it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::drafting::too_many;
use super::{GitHub, Listing, Release};
use crate::plan::{CommitSha, Request, Tag};

/// A new draft can be missing from the list for a few seconds. These are the pauses between requests for the list.
const LAG_PAUSES_MS: [u64; 4] = [500, 1000, 1500, 2000];

/// The only release for its tag, unpublished, and certain to be tagged at `commit`.
pub struct Draft {
    pub release: Release,
    pub commit: CommitSha,
}

/// What GitHub holds for one version, before any check.
pub struct Found {
    pub release: Release,
    pub tagged_commit: Option<CommitSha>,
}

/// A snapshot of everything that GitHub says about a tag.
pub struct Survey {
    pub listing: Listing,
    published: Option<Release>,
    pub tagged_commit: Option<CommitSha>,
}

impl Survey {
    pub async fn of(github: &GitHub, tag: &Tag) -> Result<Self> {
        let (listing, published, mut tagged_commit) =
            tokio::try_join!(github.releases(), github.published_release(tag), github.tagged_commit(tag))?;
        let is_public = |release: &Release| !release.draft && release.tag_name == tag.to_string();
        // The release may have been published between the answers.
        if tagged_commit.is_none() && published.iter().chain(&listing.releases).any(is_public) {
            tagged_commit = github.tagged_commit(tag).await?;
        }
        Ok(Self { listing, published, tagged_commit })
    }

    /// The published release for the tag, else its one draft.
    pub fn choose(&self, tag: &Tag) -> Result<Option<Found>> {
        let ours = self.listing.releases.iter().filter(|release| release.tag_name == tag.to_string()).cloned();
        let (mut drafts, mut listed): (Vec<_>, Vec<_>) = ours.partition(|release| release.draft);
        let published = self.published.clone().or(listed.pop());
        if published.is_none() && drafts.len() > 1 {
            return Err(too_many(tag, &drafts));
        }
        Ok(published.or(drafts.pop()).map(|release| Found { release, tagged_commit: self.tagged_commit.clone() }))
    }
}

impl Draft {
    /// Fails if somebody has retargeted, renamed, tagged or published the draft since it was found. Returns the draft's
    /// current state. The draft is read by its id, because the list can still show a published release as a draft.
    pub async fn check_unchanged(&self, github: &GitHub, request: &Request) -> Result<Release> {
        let (mut survey, current) = tokio::try_join!(Survey::of(github, &request.tag), github.release(self.release.id))
            .context("cannot check that the draft is unchanged")?;
        survey.listing.releases.retain(|listed| listed.id != current.id);
        survey.listing.releases.push(current);
        let now = survey
            .choose(&request.tag)
            .and_then(|found| found.context("the draft now has a different tag")?.into_draft(request))
            .context("the draft changed during this run")?;
        ensure!(
            now.release.id == self.release.id,
            "the draft was replaced by another draft during this run. Run this command again"
        );
        ensure!(
            now.commit == self.commit,
            "the draft was retargeted during this run, from {} to {}. Run `cargo xtask release {}` again",
            self.commit,
            now.commit,
            request.tag
        );
        Ok(now.release)
    }
}

impl Found {
    pub async fn on(github: &GitHub, request: &Request) -> Result<Self> {
        let mut pauses = LAG_PAUSES_MS.iter().filter(|_| github.transport.has_token);
        loop {
            let survey = Survey::of(github, &request.tag).await?;
            if let Some(found) = survey.choose(&request.tag)? {
                return Ok(found);
            }
            match pauses.next() {
                Some(pause) => tokio::time::sleep(Duration::from_millis(*pause)).await,
                None => bail!(why_there_is_none(github, request, &survey.listing).await?),
            }
        }
    }

    pub fn into_draft(self, request: &Request) -> Result<Draft> {
        ensure!(
            self.release.draft,
            "{0} is already published, and users may have downloaded its files. Release a new version instead, or \
             check the published release with `cargo xtask verify {0}`",
            request.tag
        );
        Ok(Draft { commit: self.commit(request)?, release: self.release })
    }

    /// The commit that the tag names, or will name once the draft is published.
    pub fn commit(&self, request: &Request) -> Result<CommitSha> {
        let tag = &request.tag;
        let commit = if self.release.draft {
            let target = CommitSha::parse(&self.release.target_commitish).map_err(|error| {
                let edit = request.gh(format_args!("release edit {tag} --target SHA"));
                anyhow!("the draft's target {error}. Change the target with `{edit}`")
            })?;
            check_tag(request, self.tagged_commit.as_ref(), &target)?;
            target
        } else {
            self.tagged_commit.clone().with_context(|| format!("{tag} is published, but its tag has been deleted"))?
        };
        if let Some(wanted) = request.commit.as_ref().filter(|wanted| **wanted != commit) {
            bail!(
                "{tag} is at {commit}, but --commit is {wanted}. If the draft's target was changed, start the release \
                 again"
            );
        }
        Ok(commit)
    }
}

async fn why_there_is_none(github: &GitHub, request: &Request, listing: &Listing) -> Result<String> {
    let Request { repository, tag, .. } = request;
    let create = format!("Create the draft with `cargo xtask draft {tag}`, or on the releases page");
    if !github.transport.has_token {
        return Ok(format!(
            "found no draft for {tag} in {repository}: there is no token, and drafts are hidden without a token. Set \
             GH_TOKEN (for an Enterprise Server, GH_ENTERPRISE_TOKEN) or run `gh auth login`. If the draft does not \
             exist, create it with `cargo xtask draft {tag}`"
        ));
    }
    if !listing.is_complete {
        let count = listing.releases.len();
        return Ok(format!(
            "found no draft for {tag} among the first {count} releases of {repository}, and GitHub lists no more. \
             {create}"
        ));
    }
    // `push` can be false for a token that can write, so a visible draft also counts as proof.
    let sees_drafts = listing.releases.iter().any(|release| release.draft) || github.about().await?.permissions.push;
    Ok(if sees_drafts {
        format!("there is no draft for {tag} in {repository}. {create}")
    } else {
        format!(
            "found no draft for {tag} in {repository}. {create}. If the draft does exist, check that the token has \
             `contents: write`. GitHub hides drafts from other tokens"
        )
    })
}

/// GitHub ignores a draft's target once the tag exists.
pub fn check_tag(request: &Request, tagged_commit: Option<&CommitSha>, target: &CommitSha) -> Result<()> {
    let Some(tagged) = tagged_commit.filter(|tagged| *tagged != target) else { return Ok(()) };
    bail!(
        "the tag {tag} already points at {tagged}, not at the draft's target {target}. Publishing would not move the \
         tag. Make the draft target the tag's commit, choose another version, or delete the tag with `git push \
         origin :refs/tags/{tag}`",
        tag = request.tag
    )
}
