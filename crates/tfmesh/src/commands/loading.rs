//! Loads roots as a fresh clone would have them: fetches their remote modules, and loads them again.

use std::collections::HashMap;
use std::fs;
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

/// What a source stands for at one moment.
#[derive(PartialEq)]
enum Revision {
    Version(Version),
    Commit(String),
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
        indices.retain(|index| disk.all.get(*index).is_some_and(|root| !root.remotes.is_empty()) && is_outdated(index));
        if indices.is_empty() && view.roots.all.len() == disk.all.len() {
            return;
        }
        let on_disk = Vec::from_iter(indices.iter().map(|index| &*disk.all[*index]));
        let may_differ = self.fetch_for(&on_disk, disk, moves, 0);
        let mut pending = indices.clone();
        for depth in 1..=MAX_DEPTH {
            let loader = self.loader(moves, false);
            let loaded: Vec<_> = pending.par_iter().map(|index| again(&disk.all[*index], &loader)).collect();
            view.roots.learn_real_paths(&loaded);
            let count = self.fetched.len();
            self.fetch_for(&Vec::from_iter(loaded.iter().map(Arc::as_ref)), disk, &Moves::new(), depth);
            pending.iter().zip(loaded).for_each(|(index, root)| view.roots.all[*index] = root);
            let is_new = |remote: &Remote| {
                remote.state != RemoteState::Fetched && self.fetched.contains_key(&remote.source.package)
            };
            pending.retain(|index| view.roots.all[*index].remotes.iter().any(is_new));
            if self.fetched.len() == count {
                break;
            }
        }

        self.open_remote_stacks(view, disk, moves);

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

    /// Puts the units of the stacks that have been fetched after the disk's own roots.
    fn open_remote_stacks(&mut self, view: &mut View, disk: &Roots, moves: &Moves) {
        view.roots.all.truncate(disk.all.len());
        let mut units = Vec::new();
        for depth in 1..=MAX_DEPTH {
            let loader = self.loader(moves, false);
            let stacks = view.roots.all.iter().filter(|root| root.remotes.iter().any(|it| it.download.is_some()));
            let locations = Vec::from_iter(stacks.flat_map(|root| loader.units_inside(&root.location)));
            units = locations.par_iter().map(|location| self.workspace.load(&loader, location)).collect();
            let count = self.fetched.len();
            self.fetch_for(&Vec::from_iter(units.iter().map(Arc::as_ref)), disk, &Moves::new(), depth);
            if self.fetched.len() == count {
                break;
            }
        }
        view.roots.learn_real_paths(&units);
        view.roots.all.extend(units);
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
    /// whether it has such a version. `depth` is how many levels of modules have been fetched for them.
    fn fetch_for(&mut self, roots: &[&Root], disk: &Roots, moves: &Moves, depth: usize) -> Vec<bool> {
        let mut asked = HashMap::<&Package, Tool>::new();
        for (root, remote) in roots.iter().flat_map(|root| root.remotes.iter().map(move |remote| (root, remote))) {
            if changeable_revision(remote).is_some() {
                asked.insert(&remote.source.package, root.tool);
            }
        }
        let asked = Vec::from_iter(asked);
        let current = side_by_side(&asked, AT_ONCE, |(package, tool)| self.current_revision(package, *tool));
        let current = HashMap::<_, _>::from_iter(asked.iter().map(|(package, _)| *package).zip(current));
        let is_stale = |remote: &Remote| match (changeable_revision(remote), current.get(&remote.source.package)) {
            (Some(own), Some(Some(current))) => own != *current,
            _ => matches!(remote.state, RemoteState::OnDisk(_)) && !is_fixed(&remote.source.package),
        };

        let mut wanted = HashMap::<Package, Tool>::new();
        for root in roots {
            for (remote, planned) in root.remotes.iter().zip(moves_of(disk, root, moves)) {
                // What a downloaded module calls is known only once that module is settled.
                let is_barred = root.remote_holding(&remote.place.path).is_some_and(|caller| {
                    depth == 0 || leads_onto_this_machine(&caller.source.package, &remote.source.package)
                });
                let is_needed = planned.is_some() || remote.state == RemoteState::Missing || is_stale(remote);
                if is_needed && !is_barred {
                    let mut remote = remote.clone();
                    planned.iter().for_each(|planned| remote.make(planned));
                    wanted.entry(remote.source.package).or_insert(root.tool);
                }
            }
        }
        wanted.retain(|package, _| !self.fetched.contains_key(package) && !self.unfetched.contains_key(package));
        let wanted = Vec::from_iter(wanted.iter().map(|(package, tool)| (package, *tool)));
        let refuse = |reason: String| vec![Err(Unfetched::Failed(reason)); wanted.len()];
        let answers = if depth == MAX_DEPTH {
            refuse(format!("remote modules call each other deeper than the limit of {MAX_DEPTH} levels"))
        } else if self.fetched.len() + wanted.len() > MAX_PACKAGES {
            refuse(format!("the run is over the limit of {MAX_PACKAGES} modules"))
        } else {
            self.modules.fetch(&wanted)
        };
        for ((package, _), answer) in wanted.into_iter().zip(answers) {
            match answer {
                Ok(fetched) => _ = self.fetched.insert(package.clone(), fetched),
                Err(unfetched) => _ = self.unfetched.insert(package.clone(), unfetched),
            }
        }
        roots.iter().map(|root| root.remotes.iter().any(is_stale)).collect()
    }

    fn current_revision(&self, package: &Package, tool: Tool) -> Option<Revision> {
        match package {
            Package::Git { repository, reference, .. } => {
                self.modules.find_commit(repository, reference.as_deref()).ok()?.1.map(Revision::Commit)
            }
            _ => self.modules.newest_match(package, tool).ok().map(Revision::Version),
        }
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

/// What the copy on disk is, if that is known and the source may stand for something else by now.
fn changeable_revision(remote: &Remote) -> Option<Revision> {
    match (&remote.state, &remote.source.package) {
        (RemoteState::OnDisk(_), Package::Git { .. }) => cloned_commit(remote.download.as_ref()?).map(Revision::Commit),
        (RemoteState::OnDisk(version), package) if !is_fixed(package) => version.clone().map(Revision::Version),
        _ => None,
    }
}

/// `init` leaves a clone's `.git` in place.
fn cloned_commit(clone: &Path) -> Option<String> {
    let read = |name: &str| {
        let path = Some(clone.join(".git").join(name)).filter(|path| path.is_file())?;
        Some(fs::read_to_string(path).ok()?.trim_end().to_owned())
    };
    let head = read("HEAD")?;
    head.strip_prefix("ref: ").map_or_else(|| Some(head.clone()), read).filter(|text| is_commit(text))
}

/// Whether the source is meant to name the same files every time. A range and a branch are not.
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

/// A module may not lead outside its package, not even to a git repository. Only a module that is itself on this machine
/// may name a `file:` URL.
fn leads_onto_this_machine(caller: &Package, called: &Package) -> bool {
    let is_a_path = |package: &Package| matches!(package, Package::Git { repository, .. } if Path::new(repository).has_root() || repository.starts_with('.'));
    let is_a_file_url =
        |package: &Package| matches!(package, Package::Git { repository, .. } if repository.starts_with("file:"));
    is_a_path(called) || (is_a_file_url(called) && !is_a_file_url(caller) && !is_a_path(caller))
}
