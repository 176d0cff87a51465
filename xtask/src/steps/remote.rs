//! The plan for a step that works on GitHub.

use anyhow::{Context, Result};

use crate::github::{Draft, Found, GitHub};
use crate::output::progress;
use crate::plan::{Basis, CommitSha, Manifest, Plan, Request};
use crate::signing::Trust;
use crate::verify::{Page, Report};

/// The repository, once GitHub has said what it is called.
pub struct Remote {
    pub github: GitHub,
    /// The request, with the repository's name as GitHub spells it.
    pub request: Request,
    pub default_branch: String,
    is_private: bool,
}

/// A valid draft, and the plan of its target.
pub struct Drafted {
    pub remote: Remote,
    pub draft: Draft,
    pub plan: Plan,
}

impl Remote {
    /// Asks GitHub for the repository's name. The caller's request `first` runs in parallel, to save a round trip.
    pub async fn open<T>(request: &Request, first: impl AsyncFnOnce(&GitHub) -> Result<T>) -> Result<(Self, T)> {
        let mut github = GitHub::new(request)?;
        let (about, found) = tokio::try_join!(github.about(), first(&github))?;
        let repository = about.repository()?;
        // Terragrunt derives asset names from the repository name that users write, and users copy GitHub's spelling.
        if repository.name != request.repository.name || !repository.is_same_as(&request.repository) {
            progress::warn(format!(
                "the repository {} is named {repository} on GitHub, so this run uses that name. Correct the origin \
                 remote or --repo, because the offline steps derive asset names from the name that you give",
                request.repository
            ));
        }
        github.rename(&repository);
        let request = Request { repository, server: github.name_for_gh(), ..request.clone() };
        Ok((Self { github, request, default_branch: about.default_branch, is_private: about.private }, found))
    }

    /// Also finds the release, draft or published, for the request's tag.
    pub async fn find(request: &Request) -> Result<(Self, Found)> {
        Self::open(request, async |github| Found::on(github, request).await).await
    }

    pub fn page<'a>(&'a self, plan: &'a Plan, trust: &'a Trust, report: &'a Report) -> Page<'a> {
        Page { plan, trust, report, is_private: self.is_private, own_api: self.github.own_api() }
    }

    /// Reads the file from the local clone, or else from GitHub.
    pub async fn file_at(&self, commit: &CommitSha, path: &str) -> Result<String> {
        match self.request.project.as_ref().and_then(|project| project.file_at(commit, path)) {
            Some(text) => Ok(text),
            None => self.github.file_at(commit, path).await.with_context(|| {
                format!(
                    "commit {commit} is not in a local clone; run `git fetch origin {commit}`. Reading the commit \
                     from GitHub also failed"
                )
            }),
        }
    }

    pub async fn manifest_at(&self, commit: &CommitSha) -> Result<Manifest> {
        Manifest::of_commit(&self.file_at(commit, Manifest::FILE).await?, commit)
    }

    pub async fn plan_at(&self, commit: &CommitSha) -> Result<Plan> {
        Plan::declared_in(&self.manifest_at(commit).await?, &self.request, Basis::Commit)
    }
}

impl Drafted {
    pub async fn find(request: &Request) -> Result<Self> {
        let (remote, found) = Remote::find(request).await?;
        let draft = found.into_draft(&remote.request)?;
        Ok(Self { plan: remote.plan_at(&draft.commit).await?, remote, draft })
    }
}
