//! Finds one root's remote sources among the fetched packages, or else among what `init` has downloaded.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_versions::Tool;

use super::assembly::Folder;
use super::loader::Loader;
use super::model::{Location, Remote, RemoteState};
use super::site::Site;
use crate::formats::module_manifest::Manifest;
use crate::terragrunt::cache;
use crate::{Cause, Error, Files, Module, Package, Part, Unknown};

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
        let lookup = self.loader.fetched(&mut remote, self.tool).or_else(|| {
            let downloads = cache::downloads(&self.location.folder, files);
            let version = version_of(&remote);
            let Some(download) = downloads.iter().find(|it| cache::holds(it, &remote.written, version, files)) else {
                remote.state = RemoteState::Missing { has_another_version: !downloads.is_empty() };
                return None;
            };
            remote.state = RemoteState::OnDisk(None);
            Some(in_package(download, &remote.source.folder, files))
        });
        let folder = self.settle(&remote, lookup, Part::Source);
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
                let lookup = self.loader.fetched(&mut remote, self.tool).or_else(|| self.downloaded(&mut remote));
                let folder = self.settle(&remote, lookup, Part::Call);
                let module = folder.map(|folder| self.loader.graph.module(&folder, self.tool));
                waiting.extend(module.clone());
                self.found.push(Remote { span: call.span.clone(), module, is_for_tests, ..remote });
            }
        }
    }

    fn settle(&mut self, remote: &Remote, lookup: Lookup, part: Part) -> Option<Folder> {
        remote.folder_or_unknown(lookup, part).map_err(|unknown| self.unknowns.push(unknown)).ok()
    }

    fn downloaded(&mut self, remote: &mut Remote) -> Lookup {
        let files = self.loader.files();
        let tool = self.tool;
        let manifest = self.manifest();
        let name = remote.name.rsplit('.').next().unwrap_or_default();
        let records = manifest.records(name, &remote.written, version_of(remote), tool);
        let present = records.into_iter().filter(|record| files.is_folder(&record.folder));
        let Some(record) = present.max_by_key(|record| &record.version) else {
            remote.state = RemoteState::Missing { has_another_version: manifest.has(name) };
            return None;
        };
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
    /// Gives a registry's source its host, and looks for the source among the fetched packages.
    pub(super) fn fetched(&self, remote: &mut Remote, tool: Tool) -> Lookup {
        let is_terragrunts = matches!(remote.source.package, Package::Registry { is_terragrunts: true, .. });
        let host = self.terragrunt_registry.as_deref().filter(|_| is_terragrunts).unwrap_or(tool.registry());
        remote.source.package = remote.source.package.clone().on_host(host);
        let fetched = self.packages.get(&remote.source.package)?;
        remote.state = RemoteState::Fetched;
        Some(in_package(&fetched.folder, &format!("{}/{}", fetched.inside, remote.source.folder), self.files()))
    }
}

impl Remote {
    pub(super) fn folder_or_unknown(&self, lookup: Lookup, part: Part) -> Result<Folder, Unknown> {
        match lookup {
            Some(found) => found.map_err(|problem| self.unknown(problem, Cause::Broken, part)),
            None => Err(self.unknown("is remote, and has not been downloaded", Cause::NotFetched, part)),
        }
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
