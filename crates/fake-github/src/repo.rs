//! A test's direct access to a repository.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;

use crate::store::{Content, Release, Store};
use crate::sync::lock;

/// Calls on a `Repo` bypass injected faults and the request log, and may change a published release. An unknown release
/// id causes a panic.
#[derive(Clone, Default)]
pub struct Repo(Arc<Mutex<Store>>);

impl Repo {
    /// Returns the release's id.
    pub fn create_draft(&self, tag: &str, target: &str) -> u64 {
        let mut store = self.store();
        let draft = Release { name: tag.into(), ..store.new_draft(tag, target) };
        let id = draft.id;
        store.save(draft);
        id
    }

    /// Creates the tag at the target unless it exists. The release becomes the latest, unless it is a prerelease.
    pub fn publish(&self, id: u64) {
        let (mut store, release) = self.store_with(id);
        store.save(Release { draft: false, latest: true, ..release });
    }

    pub fn retarget(&self, id: u64, target: &str) {
        self.edit(id, |release| release.target = target.into());
    }

    pub fn edit(&self, id: u64, change: impl FnOnce(&mut Release)) {
        let (mut store, mut release) = self.store_with(id);
        change(&mut release);
        store.save(release);
    }

    /// The tag of the release that users get if they name no version.
    pub fn latest(&self) -> Option<String> {
        self.store().latest().map(|release| release.tag.clone())
    }

    /// Creates or moves a lightweight tag.
    pub fn tag(&self, name: &str, sha: &str) {
        self.store().tags.insert(name.into(), sha.into());
    }

    pub fn annotated_tag(&self, name: &str, sha: &str) {
        let mut store = self.store();
        let object = store.add_tag_object(sha);
        store.tags.insert(name.into(), object);
    }

    /// Follows annotated tags to the commit.
    pub fn tag_commit(&self, name: &str) -> Option<String> {
        self.store().tag_commit(name)
    }

    /// Replaces any asset of that name. As on GitHub, the new one has a new id.
    pub fn put_asset(&self, id: u64, name: &str, bytes: &[u8]) {
        let content = Content::new(Bytes::copy_from_slice(bytes));
        let (mut store, _) = self.store_with(id);
        store.remove_asset(id, name);
        store.add_asset(id, name, bytes.len(), Some(content));
    }

    pub fn remove_asset(&self, id: u64, name: &str) {
        self.store_with(id).0.remove_asset(id, name);
    }

    /// Leaves out assets in state `starter`.
    pub fn assets(&self, id: u64) -> BTreeMap<String, Vec<u8>> {
        let (store, _) = self.store_with(id);
        store
            .assets_of(id)
            .filter_map(|asset| Some((asset.name.clone(), asset.content.as_ref()?.bytes.to_vec())))
            .collect()
    }

    /// Newest first, as the API lists them.
    pub fn releases(&self) -> Vec<Release> {
        self.store().releases.values().rev().cloned().collect()
    }

    /// Makes the contents API serve this file at this commit.
    pub fn put_file(&self, commit: &str, path: &str, bytes: &[u8]) {
        self.store().files.insert((commit.into(), path.into()), Bytes::copy_from_slice(bytes));
    }

    /// Takes a commit out of every branch's history. All others count as merged.
    pub fn unmerge(&self, commit: &str) {
        self.store().unmerged.insert(commit.into(), None);
    }

    /// Takes a commit out of the history of every branch but this one.
    pub fn keep_on_branch(&self, commit: &str, branch: &str) {
        self.store().unmerged.insert(commit.into(), Some(branch.into()));
    }

    /// Takes files and history from a real git repository.
    pub fn serve_git(&self, folder: &Path) {
        self.store().git = Some(folder.into());
    }

    pub fn make_private(&self) {
        self.store().is_private = true;
    }

    pub fn set_generated_notes(&self, notes: &str) {
        self.store().generated_notes = Some(notes.into());
    }

    /// Refuses edits of this release, as GitHub does once the default branch has other workflows than its target.
    pub fn require_workflow_scope(&self, id: u64) {
        self.store().needs_workflow_scope.push(id);
    }

    /// Turns immutable releases off.
    pub fn allow_changes(&self) {
        self.store().is_mutable = true;
    }

    /// Makes a release a draft again.
    pub fn unpublish(&self, id: u64) {
        let (mut store, release) = self.store_with(id);
        store.save(Release { draft: true, ..release });
    }

    /// Freezes the list of releases. The next `requests` requests for the list do not see later changes.
    pub fn freeze_list(&self, requests: usize) {
        let releases = self.releases();
        self.store().stale_list = Some((releases, requests));
    }

    /// Makes the list of releases show what was true this many requests for it ago.
    pub fn lag_releases(&self, requests: usize) {
        self.store().release_lag.requests = Some(requests);
    }

    /// Makes the lists of assets show what was true this many requests for them ago.
    pub fn lag_assets(&self, requests: usize) {
        self.store().asset_lag.requests = Some(requests);
    }

    /// Answers 504 to a request for a larger page of releases or assets.
    pub fn time_out_on_pages_above(&self, size: usize) {
        self.store().largest_page = Some(size);
    }

    /// Answers 500 to a request for a page that starts after this many releases or assets.
    pub fn fail_pages_after(&self, entries: usize) {
        self.store().readable_entries = Some(entries);
    }

    /// Keeps an asset listed, with its size and digest, but answers 404 for its bytes.
    pub fn lose_bytes(&self, id: u64, name: &str) {
        let mut store = self.store();
        let Some(asset) = store.asset_named(id, name).map(|asset| asset.id) else { panic!("there is no {name}") };
        store.lost_assets.push(asset);
    }

    /// How many bytes of assets have been served.
    pub fn downloaded_bytes(&self) -> usize {
        self.store().downloaded_bytes
    }

    /// Makes `permissions.push` false for every token, as GitHub may do for a workflow's token.
    pub fn deny_push(&self) {
        self.store().denies_push = true;
    }

    pub(crate) fn named(owner_and_name: &str) -> Self {
        let repo = Self::default();
        repo.store().full_name = owner_and_name.into();
        repo
    }

    pub(crate) fn store(&self) -> MutexGuard<'_, Store> {
        lock(&self.0)
    }

    fn store_with(&self, id: u64) -> (MutexGuard<'_, Store>, Release) {
        let store = self.store();
        let Some(release) = store.releases.get(&id).cloned() else { panic!("there is no release {id}") };
        (store, release)
    }
}
