//! Fetches remote modules, so that their constraints can be read. Nothing from a module is ever run, and only its
//! configuration files are kept.

mod archive;
mod checkout;
mod location;
mod store;
mod unpack;

use std::path::PathBuf;

use anyhow::{Context, Result};
use tf_config::{Fetched, ModuleSource, Package};
use tf_versions::{Constraint, Rules, Tool, Version};

use self::archive::Archive;
use self::checkout::Checkout;
pub use self::checkout::is_commit;
use self::location::{Location, Reader};
use self::store::Store;
use super::git::Git;
use super::memo::Memo;
use super::{AT_ONCE, Remote, side_by_side};
use crate::output::{Progress, redacted};
use crate::pin::{Address, Source};

pub struct Modules<'a> {
    remote: &'a Remote<'a>,
    store: Store,
    /// By the commit, or by the archive's address and checksum.
    packages: Memo<String, PathBuf>,
    heads: Memo<String, String>,
    /// By the address at which the registry tells where a version is, and the program that would ask.
    releases: Memo<String, Option<Fetched>>,
}

#[derive(Clone)]
pub enum Unfetched {
    /// Only the real tool can download this kind of source.
    Unsupported,
    Failed(String),
}

impl<'a> Modules<'a> {
    pub fn new(remote: &'a Remote<'a>) -> Self {
        let store = Store::new(&remote.network.variables);
        Self { remote, store, packages: Memo::default(), heads: Memo::default(), releases: Memo::default() }
    }

    /// What a fresh `init` would download for each package, in their order.
    pub fn fetch(&self, wanted: &[(&Package, Tool)]) -> Vec<Result<Fetched, Unfetched>> {
        let progress = Progress::new("Fetching modules", wanted.len());
        side_by_side(wanted, AT_ONCE, |(package, tool)| {
            let fetched = match package {
                Package::Registry { .. } => self.release(package, *tool),
                _ => self.package(package).map(|found| found.map(|folder| Fetched { folder, inside: String::new() })),
            };
            progress.advance();
            fetched.map_err(|error| Unfetched::Failed(redacted(&format!("{error:#}"))))?.ok_or(Unfetched::Unsupported)
        })
    }

    /// The version of a registry's module that a fresh `init` takes.
    pub fn newest_match(&self, package: &Package, tool: Tool) -> Result<Version> {
        Ok(self.select(package, tool)?.1)
    }

    fn select(&self, package: &Package, tool: Tool) -> Result<(Address, Version)> {
        let Package::Registry { host, path, version, is_terragrunts } = package.clone() else {
            anyhow::bail!("the source is not in a registry");
        };
        let terragrunts = is_terragrunts.then(|| self.remote.network.variables.terragrunt_registry());
        let address = Address::of_module(host, path, terragrunts.as_ref(), tool);
        let wanted = version.as_deref().unwrap_or(">= 0");
        let listed = self.remote.registries.listed(tool, &address)?;
        let newest = Constraint::parse(wanted, Rules::Module(tool))?.select(listed.iter().map(|it| &it.version));
        // A list may lag behind the downloads.
        let chosen = newest.cloned().or_else(|| wanted.parse().ok());
        Ok((address, chosen.with_context(|| format!("no published version satisfies `{wanted}`"))?))
    }

    fn release(&self, package: &Package, tool: Tool) -> Result<Option<Fetched>> {
        let registries = &self.remote.registries;
        let (address, version) = self.select(package, tool)?;
        let download = format!("{}/download", version.as_str());
        let reader = Reader::of(package, tool);
        let name = format!("{} {reader:?}", registries.endpoint(tool, &address, &download)?.0);
        self.releases.get(name.clone(), || {
            if let Some(known) = self.store.recall(&name) {
                return Ok(Some(known));
            }
            let reply = registries.ask_header(tool, &address, &download, location::HEADER)?;
            let (folder, inside, may_change) = match Location::of(&reply, reader)? {
                Location::Archive(archive) => (Some(self.archive(&archive)?), String::new(), false),
                Location::Source(ModuleSource { package, folder }) => {
                    let may_change =
                        matches!(&package, Package::Git { reference, .. } if !reference.as_deref().is_some_and(is_commit));
                    (self.package(&package)?, folder, may_change)
                }
            };
            let fetched = folder.map(|folder| Fetched { folder, inside });
            fetched.iter().filter(|_| !may_change).for_each(|fetched| self.store.remember(&name, fetched));
            Ok(fetched)
        })
    }

    /// None if tfmesh cannot fetch this kind of package.
    fn package(&self, package: &Package) -> Result<Option<PathBuf>> {
        match package {
            Package::Git { repository, reference, .. } => self.git(repository, reference.as_deref()).map(Some),
            Package::Archive(address) => Archive::of_source(address)?.map(|it| self.archive(&it)).transpose(),
            _ => Ok(None),
        }
    }

    fn archive(&self, archive: &Archive) -> Result<PathBuf> {
        self.packages.get(format!("{} {:?}", archive.url, archive.checksum), || {
            if let Some(known) = archive.checksum.as_ref().and_then(|digest| self.store.get(digest)) {
                return Ok(known);
            }
            let (file, digest) = archive.download(self.remote.client(), &self.store)?;
            self.store.get_or_put(&digest.to_string(), |folder| unpack::archive(file, folder))
        })
    }

    /// The name to fetch for a `ref`, and the commit that it has now. An abbreviated commit is not known before the fetch.
    pub fn find_commit(&self, repository: &str, reference: Option<&str>) -> Result<(String, Option<String>)> {
        Ok(match reference.filter(|name| !name.is_empty() && *name != "HEAD") {
            None => {
                let ask = || Git::new(repository, &self.remote.network.variables)?.head();
                ("HEAD".into(), Some(self.heads.get(repository.into(), ask)?))
            }
            Some(commit) if is_commit(commit) => (commit.to_lowercase(), Some(commit.to_lowercase())),
            Some(name) => match self.remote.published(&Source::Git(repository.into()))?.find_ref(name) {
                Some((full_name, commit)) => (full_name.clone(), Some(commit.clone())),
                None => (name.into(), None),
            },
        })
    }

    fn git(&self, repository: &str, reference: Option<&str>) -> Result<PathBuf> {
        let git = Git::new(repository, &self.remote.network.variables)?;
        let (name, commit) = self.find_commit(repository, reference)?;
        let unlisted = format!("{repository} {name}");
        // The repository is part of the key, so that one repository's failure is not another's.
        self.packages.get(commit.as_ref().map_or_else(|| unlisted.clone(), |it| format!("{repository} {it}")), || {
            let recalled = || self.store.recall(&unlisted).map(|known| known.folder);
            if let Some(known) = commit.as_ref().map_or_else(recalled, |commit| self.store.get(commit)) {
                return Ok(known);
            }
            let checkout = Checkout::fetch(&git, &name, self.store.scratch_folder()?)?;
            let folder = self.store.get_or_put(&checkout.commit, |folder| checkout.unpack(folder))?;
            if commit.is_none() && checkout.commit.starts_with(&name) {
                self.store.remember(&unlisted, &Fetched { folder: folder.clone(), inside: String::new() });
            }
            Ok(folder)
        })
    }
}
