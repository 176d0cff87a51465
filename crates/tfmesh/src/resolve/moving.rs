//! Finds the planned moves that reach a root.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use tf_config::{Module, Place, Provider, Remote, Requirement, Root, VersionFile};

use super::group::PinGroup;
use crate::workspace::Roots;

pub struct Moving<'a> {
    roots: &'a Roots,
    /// The index of each group that is to move, by the real path and the offset at which its text ends.
    by_end: HashMap<(&'a Path, usize), usize>,
}

/// Which kinds of a root's pins are to move.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Touch {
    pub tool: bool,
    pub providers: bool,
    pub modules: bool,
}

/// What a module's move brings into one root.
pub struct Brought<'a> {
    pub group: usize,
    pub remote: &'a Remote,
    root: &'a Root,
    /// None for the source of a unit, which brings every downloaded file of its root.
    folders: Option<HashSet<&'a Path>>,
}

impl<'a> Moving<'a> {
    pub(super) fn new<'p: 'a>(groups: &[PinGroup<'_, 'p>], roots: &'a Roots) -> Self {
        let mut by_end = HashMap::new();
        for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.step().is_some()) {
            for pin in group.pins() {
                let echo = pin.echo.as_ref().map(|span| (pin.file.real.as_path(), span.end));
                by_end.extend(pin.end().into_iter().chain(echo).map(|end| (end, index)));
            }
        }
        Self { roots, by_end }
    }

    pub fn is_empty(&self) -> bool {
        self.by_end.is_empty()
    }

    pub(super) fn of_requirement(&self, requirement: &'a Requirement) -> Option<usize> {
        let span = requirement.span.as_ref().filter(|_| !requirement.is_remote)?;
        self.by_end.get(&self.roots.end(span)).copied()
    }

    pub(super) fn of_version_file(&self, root: &'a Root) -> Option<usize> {
        let entry = root.version_file.as_ref().and_then(VersionFile::entry)?;
        self.by_end.get(&(self.roots.real_path(&entry.place.path), entry.span.end)).copied()
    }

    fn of_remote(&self, remote: &'a Remote) -> Option<usize> {
        self.by_end.get(&self.roots.end(remote.span.as_ref()?)).copied()
    }

    pub fn moves_a_module_of(&self, root: &'a Root) -> bool {
        !self.is_empty() && root.remotes.iter().any(|remote| self.of_remote(remote).is_some())
    }

    pub fn touch(&self, root: &'a Root) -> Touch {
        if self.is_empty() {
            return Touch::default();
        }
        let modules = root.modules();
        let moves = |requirement| self.of_requirement(requirement).is_some();
        let mut of_tool = root.unit_constraint.iter().chain(modules.iter().flat_map(|it| &it.tool_requirements));
        Touch {
            tool: self.of_version_file(root).is_some() || of_tool.any(moves),
            providers: modules.iter().flat_map(|module| module.providers.values().flatten()).any(moves),
            modules: self.moves_a_module_of(root),
        }
    }

    pub(super) fn brought(&self, root: &'a Root) -> Vec<Brought<'a>> {
        let of_one = |remote: &'a Remote| {
            let group = self.of_remote(remote)?;
            let is_a_units_source = remote.module.is_none() && remote.download.is_some();
            let folders = || root.modules_behind(remote).into_iter().map(|module| module.folder.as_path()).collect();
            Some(Brought { group, remote, root, folders: (!is_a_units_source).then(folders) })
        };
        root.remotes.iter().filter_map(of_one).collect()
    }
}

impl Touch {
    pub fn is_any(self) -> bool {
        self != Self::default()
    }

    /// Whether the root's lock file may have to change.
    pub fn reaches_providers(self) -> bool {
        self.providers || self.modules
    }
}

impl Brought<'_> {
    pub fn has(&self, place: &Place) -> bool {
        match &self.folders {
            Some(folders) => place.path.parent().is_some_and(|folder| folders.contains(folder)),
            None => self.root.remote_holding(&place.path).is_some(),
        }
    }

    pub fn has_provider(&self, provider: &Provider) -> bool {
        let is_brought =
            |module: &&Module| self.folders.as_ref().is_none_or(|all| all.contains(module.folder.as_path()));
        self.root.modules().into_iter().filter(is_brought).any(|module| module.providers.contains_key(provider))
    }

    /// Like [`Self::has`], but the call itself counts too.
    pub fn causes(&self, place: &Place) -> bool {
        *place == self.remote.place || self.has(place)
    }
}
