//! Loads roots as a fresh clone would have them: fetches their remote modules, and loads them again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use tf_config::{Fetched, Loader, Move, Package, Remote, RemoteState, Root, Supplies};
use tf_versions::{Tool, Version};

use crate::pin::Spelled;
use crate::remote::{AT_ONCE, Modules, Unfetched, is_commit, side_by_side};
use crate::workspace::{Roots, Workspace};

/// How deep remote modules may call each other, and how many packages one run may fetch.
const MAX_DEPTH: usize = 20;
const MAX_PACKAGES: usize = 10_000;

/// By the real path and the offset at which the old version ends.
pub type Moves = HashMap<(PathBuf, usize), Move>;

pub struct Loading<'a> {
    workspace: &'a Workspace<'a>,
    modules: Modules<'a>,
    fetched: HashMap<Package, Fetched>,
    pub unfetched: HashMap<Package, Unfetched>,
}

/// The roots, some of them with other modules than the disk has.
pub struct View {
    pub roots: Roots,
    /// For each root that was loaded again, the move that each of its remote sources had then.
    made: HashMap<usize, Vec<Option<Move>>>,
}

impl View {
    pub fn new(disk: &Roots) -> Self {
        Self { roots: disk.clone(), made: HashMap::new() }
    }
}

impl<'a> Loading<'a> {
    pub fn new(workspace: &'a Workspace<'a>, modules: Modules<'a>) -> Self {
        Self { workspace, modules, fetched: HashMap::new(), unfetched: HashMap::new() }
    }

    /// Brings the roots with these indices up to date with the moves. Any root that was loaded before follows too.
    pub fn load(&mut self, view: &mut View, disk: &Roots, moves: &Moves, wanted: &[usize]) {
        let is_outdated =
            |index: &usize| view.made.get(index) != Some(&moves_of(&view.roots, &view.roots.all[*index], moves));
        let mut indices = Vec::from_iter(wanted.iter().chain(view.made.keys()).copied());
        indices.sort_unstable();
        indices.dedup();
        indices.retain(|index| !disk.all[*index].remotes.is_empty() && is_outdated(index));
        if indices.is_empty() {
            return;
        }
        let may_differ =
            self.fetch_for(&Vec::from_iter(indices.iter().map(|index| &*disk.all[*index])), disk, moves, true);
        let mut pending = indices.clone();
        for depth in 1..=MAX_DEPTH {
            let loader = self.loader(moves, false);
            let loaded: Vec<_> = pending.par_iter().map(|index| again(&disk.all[*index], &loader)).collect();
            view.roots.learn_real_paths(&loaded);
            let count = self.fetched.len();
            if depth < MAX_DEPTH {
                self.fetch_for(&Vec::from_iter(loaded.iter().map(Arc::as_ref)), disk, &Moves::new(), false);
            }
            pending.iter().zip(loaded).for_each(|(index, root)| view.roots.all[*index] = root);
            let is_new = |remote: &Remote| {
                remote.state != RemoteState::Fetched && self.fetched.contains_key(&remote.source.package)
            };
            pending.retain(|index| view.roots.all[*index].remotes.iter().any(is_new));
            if self.fetched.len() == count {
                break;
            }
        }

        let loader = self.loader(moves, true);
        for (index, may_differ) in indices.into_iter().zip(may_differ) {
            let root = &view.roots.all[index];
            view.made.insert(index, moves_of(&view.roots, root, moves));
            if may_differ {
                view.roots.as_downloaded.insert(root.location.clone(), again(root, &loader));
            }
        }
        // Nothing is fetched for these. But a downloaded module that moves away must no longer count.
        let follow = |root: &Arc<Root>| match moves_of(disk, root, moves).iter().any(Option::is_some) {
            true => again(root, &loader),
            false => root.clone(),
        };
        view.roots.possible = disk.possible.par_iter().map(follow).collect();
    }

    /// A loader for the files as they will be after the edits.
    pub fn loader_after(&self, new_bytes: HashMap<PathBuf, Vec<u8>>) -> Loader {
        self.workspace
            .loader_after(new_bytes)
            .with_supplies(Supplies { packages: self.fetched.clone(), ..Supplies::default() })
    }

    fn loader(&self, moves: &Moves, prefers_downloads: bool) -> Loader {
        let supplies = Supplies { packages: self.fetched.clone(), moves: moves.clone(), prefers_downloads };
        self.workspace.loader().with_supplies(supplies)
    }

    /// Fetches what these roots lack, or have in a version that a fresh `init` would not take. Returns for each root
    /// whether it has such a version.
    fn fetch_for(&mut self, roots: &[&Root], disk: &Roots, moves: &Moves, is_first: bool) -> Vec<bool> {
        let mut ranges = HashMap::<&Package, Tool>::new();
        for (root, remote) in roots.iter().flat_map(|root| root.remotes.iter().map(move |remote| (root, remote))) {
            if matches!(remote.state, RemoteState::OnDisk(Some(_))) && !is_fixed(&remote.source.package) {
                ranges.insert(&remote.source.package, root.tool);
            }
        }
        let ranges = Vec::from_iter(ranges);
        let newest = side_by_side(&ranges, AT_ONCE, |(package, tool)| self.modules.newest_match(package, *tool).ok());
        let newest = HashMap::<_, _>::from_iter(ranges.iter().map(|(package, _)| *package).zip(newest));
        let is_stale = |remote: &Remote| match &remote.state {
            RemoteState::OnDisk(version) if !is_fixed(&remote.source.package) => {
                version.is_none() || newest.get(&remote.source.package) != Some(version)
            }
            _ => false,
        };

        let mut wanted = HashMap::<Package, Tool>::new();
        for root in roots {
            for (remote, planned) in root.remotes.iter().zip(moves_of(disk, root, moves)) {
                // What a downloaded module calls is known only once that module is settled.
                let is_inside = root.remote_holding(&remote.place.path).is_some();
                let is_needed = planned.is_some() || remote.state == RemoteState::Missing || is_stale(remote);
                if is_needed && !(is_inside && (is_first || is_a_path(&remote.source.package))) {
                    let mut remote = remote.clone();
                    planned.iter().for_each(|planned| remote.make(planned));
                    wanted.entry(remote.source.package).or_insert(root.tool);
                }
            }
        }
        wanted.retain(|package, _| !self.fetched.contains_key(package) && !self.unfetched.contains_key(package));
        let wanted = Vec::from_iter(wanted.iter().map(|(package, tool)| (package, *tool)));
        let answers = match self.fetched.len() + wanted.len() <= MAX_PACKAGES {
            true => self.modules.fetch(&wanted),
            false => vec![
                Err(Unfetched::Failed(format!("the run is over the limit of {MAX_PACKAGES} modules")));
                wanted.len()
            ],
        };
        for ((package, _), answer) in wanted.into_iter().zip(answers) {
            match answer {
                Ok(fetched) => _ = self.fetched.insert(package.clone(), fetched),
                Err(unfetched) => _ = self.unfetched.insert(package.clone(), unfetched),
            }
        }
        roots.iter().map(|root| root.remotes.iter().any(is_stale)).collect()
    }
}

pub fn again(root: &Root, loader: &Loader) -> Arc<Root> {
    Arc::new(loader.load(&root.location, |_| root.tool))
}

fn moves_of(roots: &Roots, root: &Root, moves: &Moves) -> Vec<Option<Move>> {
    let of_one = |remote: &Remote| {
        let (path, end): (&Path, _) = roots.end(remote.span.as_ref().filter(|_| !moves.is_empty())?);
        moves.get(&(path.to_owned(), end)).cloned()
    };
    root.remotes.iter().map(of_one).collect()
}

/// Whether the source names the same files every time. A range and a branch do not.
fn is_fixed(package: &Package) -> bool {
    match package {
        Package::Registry { version, .. } => {
            version.as_ref().is_some_and(|text| text.trim_matches(['=', ' ']).parse::<Version>().is_ok())
        }
        Package::Git { reference, .. } => {
            let is_a_release = |name: &str| Spelled::tag(name).is_some_and(|tag| tag.version.numbers().len() > 2);
            reference.as_deref().is_some_and(|name| is_commit(name) || is_a_release(name))
        }
        _ => true,
    }
}

/// A module may not lead outside its package, not even to a git repository.
fn is_a_path(package: &Package) -> bool {
    matches!(package, Package::Git { repository, .. } if Path::new(repository).has_root() || repository.starts_with('.'))
}
