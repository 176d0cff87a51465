//! Finds one root's remote sources among the fetched packages, or else among what `init` has downloaded.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_versions::Tool;

use super::assembly::Folder;
use super::loader::{Loader, Move};
use super::model::{Location, Remote, RemoteState};
use super::site::Site;
use crate::formats::module_manifest::Manifest;
use crate::terragrunt::cache;
use crate::{Cause, Error, Files, Module, ModuleSource, Package, Part, Unknown};

pub struct Remotes<'a> {
    loader: &'a Loader,
    location: Location,
    tool: Tool,
    /// The folder of the unit's module in each of Terragrunt's downloads.
    inside_downloads: String,
    manifest: Option<Manifest>,
    followed: HashSet<*const Module>,
    pub found: Vec<Remote>,
    pub unknowns: Vec<Unknown>,
    pub damaged_manifests: Vec<Error>,
}

/// Where a package has the module, or what is wrong with the path to it. None if the package is missing.
type Lookup = Option<Result<Folder, &'static str>>;

impl<'a> Remotes<'a> {
    pub fn new(loader: &'a Loader, site: &Site, tool: Tool) -> Self {
        Self {
            loader,
            location: site.location.clone(),
            tool,
            inside_downloads: site.inside_downloads.clone(),
            manifest: None,
            followed: HashSet::new(),
            found: site.stack_remotes.clone(),
            unknowns: Vec::new(),
            damaged_manifests: Vec::new(),
        }
    }

    /// Records a unit's remote source, and returns the folder of its module.
    pub fn unit_source(&mut self, mut remote: Remote) -> Option<Folder> {
        let files = self.loader.files();
        let lookup = self.find(&mut remote, |this, remote| {
            let downloads = cache::downloads(&this.location.folder, files);
            let download = downloads.iter().find(|it| cache::holds(it, &remote.written, version_of(remote), files))?;
            remote.state = RemoteState::OnDisk(None);
            Some(in_package(download, &remote.source.folder, files))
        });
        let folder = self.settle(&mut remote, lookup, Part::Source);
        self.found.insert(0, remote);
        folder
    }

    /// Records each remote call that `start` leads to, also through other remote modules.
    pub fn follow(&mut self, start: &Arc<Module>, is_for_tests: bool) {
        let mut waiting = vec![start.clone()];
        while let Some(module) = waiting.pop() {
            if !module.calls_a_remote || !self.followed.insert(Arc::as_ptr(&module)) {
                continue;
            }
            for call in &module.calls {
                if matches!(call.source.package, Package::Local(_)) {
                    waiting.extend(call.module.clone());
                    continue;
                }
                let mut remote = Remote::missing(&call.name, &call.written, call.source.clone(), call.place.clone());
                remote.span.clone_from(&call.span);
                let lookup = self.find(&mut remote, Self::downloaded);
                let folder = self.settle(&mut remote, lookup, Part::Call);
                let module = folder.map(|folder| self.loader.graph.module(&folder, self.tool));
                waiting.extend(module.clone());
                self.found.push(Remote { module, is_for_tests, ..remote });
            }
        }
    }

    fn find(&mut self, remote: &mut Remote, on_disk: impl FnOnce(&mut Self, &mut Remote) -> Lookup) -> Lookup {
        let loader = self.loader;
        loader.complete(remote, self.tool);
        match loader.supplies.prefers_downloads {
            true => on_disk(self, remote).or_else(|| loader.fetched(remote)),
            false => loader.fetched(remote).or_else(|| on_disk(self, remote)),
        }
    }

    fn settle(&mut self, remote: &mut Remote, lookup: Lookup, part: Part) -> Option<Folder> {
        remote.folder_or_unknown(lookup, part).map_err(|unknown| self.unknowns.push(unknown)).ok()
    }

    fn downloaded(&mut self, remote: &mut Remote) -> Lookup {
        let files = self.loader.files();
        let tool = self.tool;
        let manifest = self.manifest();
        let name = remote.name.rsplit('.').next().unwrap_or_default();
        let records = manifest.records(name, &remote.written, version_of(remote), tool);
        let present = records.into_iter().filter(|record| files.is_folder(&record.folder));
        let record = present.max_by_key(|record| &record.version)?;
        remote.state = RemoteState::OnDisk(record.version.clone());
        let inside = record.folder.strip_prefix(&record.package).unwrap_or(Path::new(""));
        Some(in_package(&record.package, &inside.to_string_lossy(), files))
    }

    fn manifest(&mut self) -> &Manifest {
        self.manifest.get_or_insert_with(|| {
            let files = self.loader.files();
            let Location { folder, working_copy, .. } = &self.location;
            let folders: Vec<PathBuf> = match working_copy {
                Some(copy) => vec![copy.clone()],
                None => {
                    let downloads = cache::downloads(folder, files).into_iter();
                    downloads.map(|download| download.join(&self.inside_downloads)).chain([folder.clone()]).collect()
                }
            };
            let mut manifest = Manifest::default();
            self.damaged_manifests.extend(folders.iter().filter_map(|folder| manifest.add(files, folder).err()));
            manifest
        })
    }
}

impl Loader {
    /// Gives a registry's source its host, and a source that is to move its new version.
    pub(super) fn complete(&self, remote: &mut Remote, tool: Tool) {
        let is_terragrunts = matches!(remote.source.package, Package::Registry { is_terragrunts: true, .. });
        let host = self.terragrunt_registry.as_deref().filter(|_| is_terragrunts).unwrap_or(tool.registry());
        remote.source.package = remote.source.package.clone().on_host(host);
        let span = remote.span.as_ref().filter(|_| !self.supplies.moves.is_empty());
        let end = span.and_then(|span| Some((self.files().real(&span.path)?, span.bytes.end)));
        if let Some(planned) = end.and_then(|end| self.supplies.moves.get(&end)) {
            remote.make(planned);
        }
    }

    pub(super) fn fetched(&self, remote: &mut Remote) -> Lookup {
        let fetched = self.supplies.packages.get(&remote.source.package)?;
        remote.state = RemoteState::Fetched;
        Some(in_package(&fetched.folder, &format!("{}/{}", fetched.inside, remote.source.folder), self.files()))
    }
}

impl Remote {
    /// Changes the version. The caller must load the root again to see the new module.
    pub fn make(&mut self, Move { length, text }: &Move) {
        let Some(span) = ModuleSource::version_span(&self.written) else {
            if let Package::Registry { version: Some(version), .. } = &mut self.source.package {
                let kept = version.get(..version.trim_end().len().saturating_sub(*length)).unwrap_or_default();
                *version = format!("{kept}{text}");
            }
            return;
        };
        let kept = self.written.get(..span.end.saturating_sub(*length).max(span.start)).unwrap_or_default();
        self.written = format!("{kept}{text}{}", &self.written[span.end..]);
        match (&mut self.source.package, ModuleSource::parse(&self.written).package) {
            (Package::Git { reference: old, .. }, Package::Git { reference: new, .. })
            | (Package::Registry { version: old, .. }, Package::Registry { version: new, .. }) => *old = new,
            _ => {}
        }
    }

    pub(super) fn folder_or_unknown(&mut self, lookup: Lookup, part: Part) -> Result<Folder, Unknown> {
        let found =
            lookup.ok_or_else(|| self.unknown("is remote, and has not been downloaded", Cause::NotFetched, part))?;
        let folder = found.map_err(|problem| self.unknown(problem, Cause::Broken, part))?;
        self.download.clone_from(&folder.package);
        Ok(folder)
    }
}

fn version_of(remote: &Remote) -> Option<&str> {
    if let Package::Registry { version, .. } = &remote.source.package { version.as_deref() } else { None }
}

/// In `inside`, a `*` stands for the only folder at its level.
fn in_package(package: &Path, inside: &str, files: &Files) -> Result<Folder, &'static str> {
    let top = files.real(package).ok_or("is not a folder")?;
    let mut folder = Folder { path: top.clone(), package: Some(top) };
    for name in inside.split(['/', '\\']).filter(|name| !name.is_empty()) {
        folder = match name {
            "*" => match &Vec::from_iter(files.paths_in(&folder.path).into_iter().filter(|it| files.is_folder(it)))[..]
            {
                [only] => folder.join(only, files)?,
                _ => return Err("has a `*` that does not match exactly one folder"),
            },
            _ => folder.join(Path::new(name), files)?,
        };
    }
    Ok(folder)
}
