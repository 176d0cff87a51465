//! Finding a version's release, and what must hold for a draft before anything is written to it.

use anyhow::{Context, Result, bail, ensure};

use super::{GitHub, Release};
use crate::plan::{CommitSha, Request};

/// The only release for its tag, unpublished, and certain to be tagged at `commit`.
pub struct Draft {
    pub release: Release,
    pub commit: CommitSha,
}

/// What GitHub holds for one version, not yet judged.
pub struct Found {
    pub release: Release,
    pub tagged_commit: Option<CommitSha>,
}

impl Draft {
    pub async fn find(github: &GitHub, plan: &Request) -> Result<Self> {
        Found::on(github, plan).await?.into_draft(plan)
    }

    /// Fails if somebody has retargeted, renamed, tagged or published the draft since it was found.
    pub async fn check_unchanged(&self, github: &GitHub, plan: &Request) -> Result<()> {
        let now = Self::find(github, plan).await.context("the draft changed meanwhile")?;
        ensure!(now.release.id == self.release.id, "the draft was replaced by another meanwhile; run this again");
        ensure!(
            now.commit == self.commit,
            "the draft was retargeted meanwhile, from {} to {}; run `cargo xtask release {}` again",
            self.commit,
            now.commit,
            plan.tag
        );
        Ok(())
    }
}

impl Found {
    pub async fn on(github: &GitHub, plan: &Request) -> Result<Self> {
        let (releases, tagged_commit) = tokio::try_join!(github.releases(), github.tagged_commit(&plan.tag))?;
        if let Some(release) = choose(releases, plan)? {
            return Ok(Self { release, tagged_commit });
        }
        let Request { repository, tag, .. } = plan;
        let create = format!("create it with `cargo xtask draft {tag}`, or on the releases page");
        match github.why_drafts_are_hidden().await? {
            Some(cause) => bail!("found no draft for {tag} in {repository}: {cause}. If there is none, {create}"),
            None => bail!("there is no draft for {tag} in {repository}; {create}"),
        }
    }

    pub fn into_draft(self, plan: &Request) -> Result<Draft> {
        ensure!(
            self.release.draft,
            "{0} is already published, and users may hold its files; release a new version instead, or check it with \
             `cargo xtask verify {0}`",
            plan.tag
        );
        Ok(Draft { commit: self.commit(plan)?, release: self.release })
    }

    /// The commit that the tag names, or will name once the draft is published.
    pub fn commit(&self, plan: &Request) -> Result<CommitSha> {
        let tag = &plan.tag;
        let commit = if self.release.draft {
            let target = CommitSha::parse(&self.release.target_commitish).map_err(|error| {
                anyhow::anyhow!("the draft's target {error}, and set it with `gh release edit {tag} --target SHA`")
            })?;
            check_tag(plan, self.tagged_commit.as_ref(), &target)?;
            target
        } else {
            self.tagged_commit.clone().with_context(|| format!("{tag} is published, but its tag has been deleted"))?
        };
        if let Some(wanted) = plan.commit.as_ref().filter(|wanted| **wanted != commit) {
            bail!("{tag} is at {commit}, but --commit is {wanted}; if it was retargeted, start the release again");
        }
        Ok(commit)
    }
}

/// The published release for the tag, else its one draft.
pub fn choose(releases: Vec<Release>, plan: &Request) -> Result<Option<Release>> {
    let name = plan.tag.to_string();
    let (mut drafts, mut published): (Vec<_>, Vec<_>) =
        releases.into_iter().filter(|release| release.tag_name == name).partition(|release| release.draft);
    if published.is_empty() && drafts.len() > 1 {
        let links: Vec<&str> = drafts.iter().map(|draft| draft.html_url.as_str()).collect();
        bail!("there are {} drafts for {name}; delete all but one: {}", drafts.len(), links.join(", "));
    }
    Ok(published.pop().or(drafts.pop()))
}

/// GitHub ignores a draft's target once the tag exists.
pub fn check_tag(plan: &Request, tagged_commit: Option<&CommitSha>, target: &CommitSha) -> Result<()> {
    let Some(tagged) = tagged_commit.filter(|tagged| *tagged != target) else { return Ok(()) };
    bail!(
        "the tag {tag} already points at {tagged}, not at the draft's target {target}, and publishing would keep it. \
         Target that commit, choose another version, or delete the tag with `git push origin :refs/tags/{tag}`",
        tag = plan.tag
    )
}
