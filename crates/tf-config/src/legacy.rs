//! The items that tfmesh uses until it reads [`crate::Root`] itself.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use tf_versions::{Constraint, Tool};

use crate::formats::version_file::VersionFiles;
use crate::terragrunt::Configs;
use crate::{
    Cause, Error, File, Files, Inputs, LOCK_FILE, Loader, Location, Package, Part, RemoteState, VersionEntry,
    VersionFile,
};

pub const VERSION_FILES: [&str; 5] =
    [".terraform-version", ".opentofu-version", ".tool-versions", ".mise.toml", "mise.toml"];

pub fn version_in(file: &File, tool: Tool) -> Result<Option<VersionEntry>, Error> {
    Ok(VersionFile::read(file, tool, &Files::default())?.and_then(|found| found.entry().cloned()))
}

pub fn version_file(folder: &Path, tool: Tool) -> Result<Option<VersionEntry>, Error> {
    let found = VersionFiles::default().nearest(folder, tool, &Files::default()).transpose()?;
    Ok(found.and_then(|found| found.entry().cloned()))
}

pub fn lock_file_writer(folder: &Path) -> Result<Option<Tool>, Error> {
    let file = File::read_if_present(&folder.join(LOCK_FILE))?;
    Ok(file.and_then(|file| crate::lock_file::writer_by_header(&file)).map(|(tool, _)| tool))
}

pub fn local_module_path(source: &str) -> Option<String> {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start)).then(|| source.replace('\\', "/"))
}

impl Configs {
    pub fn with_new_bytes(new_bytes: HashMap<PathBuf, Vec<u8>>) -> Self {
        Self::new(Files::with_edits(new_bytes), None)
    }
}

#[derive(Default)]
pub struct Providers {
    pub needs: Vec<Need>,
    pub unread: BTreeSet<String>,
    pub moved: BTreeSet<String>,
    pub warnings: Vec<String>,
    pub folders: BTreeSet<PathBuf>,
}

pub struct Need {
    pub source: String,
    pub constraint: Option<Constraint>,
    pub is_remote: bool,
}

pub fn providers(folder: &Path, tool: Tool, configs: &Configs) -> Result<Providers, Error> {
    let absolute = folder.canonicalize().map_err(|cause| Error::read(folder, cause))?;
    let loader = Loader::new(Inputs { files: configs.files().clone(), ..Inputs::default() });
    let root = loader.load(&Location::of_folder(absolute), |_| tool);
    let mut found = Providers { folders: root.folders.iter().cloned().collect(), ..Providers::default() };
    for module in root.modules_without_tests() {
        found.folders.extend(module.package.is_none().then(|| module.folder.clone()));
        for (provider, requirements) in &module.providers {
            let need = |constraint, is_remote| Need { source: provider.to_string(), constraint, is_remote };
            found.needs.push(need(None, module.package.is_some()));
            found.needs.extend(requirements.iter().map(|it| need(Some(it.constraint.clone()), it.is_remote)));
        }
    }
    for remote in root.missing() {
        let version = match &remote.source.package {
            Package::Registry { version: Some(version), .. } => format!(" {version}"),
            _ => String::new(),
        };
        let what = match remote.name.as_str() {
            "" => format!("the unit's source {}{version}", remote.written),
            name => format!("module {name} ({}{version})", remote.written),
        };
        found.moved.extend((remote.state == RemoteState::Missing { has_another_version: true }).then(|| what.clone()));
        found.unread.insert(what);
    }
    let test_calls = root.tests.iter().flat_map(|tests| &tests.calls);
    found.unread.extend(test_calls.map(|call| format!("a module that {} calls", call.place.path.display())));
    for unknown in root.unknowns().filter(|it| it.affects.providers() && it.cause != Cause::NotFetched) {
        found.unread.insert(match unknown.part {
            Part::File | Part::UnitConstraint if unknown.affects.tool_version() && unknown.cause == Cause::Broken => {
                return Err(Error::Invalid { place: unknown.place.clone(), problem: unknown.problem.clone() });
            }
            Part::File => format!("the computed or invalid requirement at {unknown}"),
            _ if unknown.problem.contains("`generate` attribute") => {
                "the files of a computed `generate` attribute".into()
            }
            _ => unknown.to_string(),
        });
    }
    let fix = "The modules that this file lists count as not downloaded. Delete the file and run `terraform init`";
    found.warnings.extend(root.damaged_manifests.iter().map(|error| format!("{error}. {fix}")));
    Ok(found)
}
