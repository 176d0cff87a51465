//! What a repository holds, and the rules that apply whether a change comes over HTTP or from a test.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::lag::Lag;

pub const DEFAULT_BRANCH: &str = "main";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Release {
    pub id: u64,
    pub tag: String,
    /// A branch or a SHA.
    pub target: String,
    pub name: String,
    pub body: String,
    pub draft: bool,
    pub prerelease: bool,
    pub latest: bool,
    /// Rises with each release that is published, in place of a clock.
    pub published_at: Option<u64>,
}

#[derive(Clone)]
pub struct Asset {
    pub id: u64,
    pub release: u64,
    pub name: String,
    pub size: usize,
    /// `None` in state `starter`, which a failed upload leaves.
    pub content: Option<Content>,
}

#[derive(Clone)]
pub struct Content {
    pub bytes: Bytes,
    pub sha256: String,
}

impl Content {
    pub fn new(bytes: Bytes) -> Self {
        Self { sha256: hex::encode(Sha256::digest(&bytes)), bytes }
    }
}

/// Ids rise, so the maps run from oldest to newest.
#[derive(Default)]
pub struct Store {
    /// `owner/name`, in the repository's own spelling.
    pub full_name: String,
    /// By commit and path.
    pub files: HashMap<(String, String), Bytes>,
    /// The commits that the default branch lacks, each with the one branch that holds it, if any.
    pub unmerged: HashMap<String, Option<String>>,
    /// A git repository that takes the place of `files` and `unmerged`.
    pub git: Option<PathBuf>,
    pub is_private: bool,
    pub generated_notes: Option<String>,
    /// The releases whose targets have other workflows than the default branch. No token here may edit those.
    pub needs_workflow_scope: Vec<u64>,
    /// Whether a published release's files can be changed, as in a repository without immutable releases.
    pub is_mutable: bool,
    /// Tags that a deleted immutable release once had.
    pub spent_tags: Vec<String>,
    /// What the list of releases shows in place of the truth, and for how many more requests.
    pub stale_list: Option<(Vec<Release>, usize)>,
    pub release_lag: Lag<Release>,
    pub asset_lag: Lag<Asset>,
    /// Larger pages of a list get 504.
    pub largest_page: Option<usize>,
    /// Pages that start after this many entries of a list get 500.
    pub readable_entries: Option<usize>,
    /// The assets that are listed as whole, but whose bytes give 404.
    pub lost_assets: Vec<u64>,
    pub downloaded_bytes: usize,
    pub denies_push: bool,
    last_id: u64,
    pub releases: BTreeMap<u64, Release>,
    pub assets: BTreeMap<u64, Asset>,
    /// From a tag's name to the SHA of a commit or of a tag object.
    pub tags: BTreeMap<String, String>,
    /// From an annotated tag's own SHA to the SHA that it points at.
    pub tag_objects: HashMap<String, String>,
}

impl Store {
    pub fn new_draft(&mut self, tag: &str, target: &str) -> Release {
        Release { id: self.next_id(), tag: tag.into(), target: target.into(), draft: true, ..Release::default() }
    }

    /// Adds or replaces a release. A published one gets its tag, unless the tag exists: then the target is ignored.
    pub fn save(&mut self, mut release: Release) {
        if !release.draft {
            self.tags.entry(release.tag.clone()).or_insert_with(|| commit_of(&release.target));
        }
        let next = self.releases.values().filter_map(|other| other.published_at).max().map_or(0, |last| last + 1);
        release.published_at = (!release.draft).then(|| release.published_at.unwrap_or(next));
        release.latest &= !release.draft && !release.prerelease;
        if release.latest {
            self.releases.values_mut().for_each(|other| other.latest = false);
        }
        self.releases.insert(release.id, release);
    }

    pub fn published(&self, tag: &str) -> Option<&Release> {
        self.releases.values().find(|release| !release.draft && release.tag == tag)
    }

    /// If no release is marked, GitHub falls back to the newest one that could be.
    pub fn latest(&self) -> Option<&Release> {
        let stable = self.releases.values().filter(|release| !release.draft && !release.prerelease);
        stable.max_by_key(|release| (release.latest, release.id))
    }

    pub fn assets_of(&self, release: u64) -> impl DoubleEndedIterator<Item = &Asset> {
        self.assets.values().filter(move |asset| asset.release == release)
    }

    pub fn asset_named(&self, release: u64, name: &str) -> Option<&Asset> {
        self.assets_of(release).find(|asset| asset.name == name)
    }

    pub fn add_asset(&mut self, release: u64, name: &str, size: usize, content: Option<Content>) -> u64 {
        let id = self.next_id();
        self.assets.insert(id, Asset { id, release, name: name.into(), size, content });
        id
    }

    pub fn remove_asset(&mut self, release: u64, name: &str) {
        self.assets.retain(|_, asset| asset.release != release || asset.name != name);
    }

    /// Returns the new object's SHA.
    pub fn add_tag_object(&mut self, points_at: &str) -> String {
        let sha = invent_sha(&format!("tag {}", self.next_id()));
        self.tag_objects.insert(sha.clone(), points_at.into());
        sha
    }

    pub fn tag_commit(&self, name: &str) -> Option<String> {
        std::iter::successors(self.tags.get(name), |sha| self.tag_objects.get(*sha)).last().cloned()
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

/// There is no git history here: every SHA is a commit, and every other name is a branch that never moves.
fn commit_of(target: &str) -> String {
    let is_sha = target.len() == 40 && target.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_sha { target.into() } else { invent_sha(&format!("branch {target}")) }
}

fn invent_sha(seed: &str) -> String {
    hex::encode(&Sha256::digest(seed)[..20])
}
