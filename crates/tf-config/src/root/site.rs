//! What a root's own folder and Terragrunt's files say. None of this depends on the tool.

use std::path::{Path, PathBuf};

use tf_versions::Tool;

use super::assembly::Folder;
use super::evidence::{Evidence, Sign};
use super::loader::Loader;
use super::model::{Location, Remote, RemoteState};
use crate::files::paths;
use crate::lock_file::{self, LOCK_FILE};
use crate::terragrunt::{Attribute, Effect, Generated, Unit, unit_file};
use crate::{
    Affects, Cause, CodeFile, Error, File, Files, ModuleSource, Origin, Package, Part, Place, Requirement, Span, Text,
    Unknown,
};

/// A lock file with a hundred providers has 150 kB.
const MAX_LOCK_SIZE: u64 = 4 << 20;

#[derive(Default)]
pub struct Site {
    pub location: Location,
    pub is_unit: bool,
    pub module_folder: PathBuf,
    /// The folders whose files make up the root module, the strongest first. A remote source is not among them.
    pub folders: Vec<Folder>,
    pub generated: Vec<Generated>,
    pub constraint: Option<Requirement>,
    pub remote_source: Option<Remote>,
    /// What follows `//` in the unit's source, local or remote. The tool runs in that folder of a download.
    pub inside_downloads: String,
    /// The remote sources of the stack's blocks that lead to this unit.
    pub stack_remotes: Vec<Remote>,
    pub lock: Option<(PathBuf, Result<File, Error>)>,
    pub unknowns: Vec<Unknown>,
    /// Only the signs that Terragrunt's files give.
    of_unit: Evidence,
}

impl Site {
    pub fn read(loader: &Loader, location: &Location) -> Self {
        let files = loader.files();
        let shown = location.working_copy.as_ref().unwrap_or(&location.folder);
        let module_folder = files.real(shown).unwrap_or_else(|| shown.clone());
        let mut site = Self { location: location.clone(), module_folder, ..Self::default() };
        let lock_folder = if let Some(stack) = &location.stack {
            site.add_stack_unit(loader, stack)
        } else {
            site.folders.push(Folder::local(site.module_folder.clone()));
            if let Some(path) = location.config.clone().or_else(|| unit_file(&location.folder, files)) {
                site.is_unit = true;
                match loader.configs.unit_of_file(&path) {
                    Ok(unit) => site.add_unit(loader, &unit),
                    Err(error) => site.unknowns.push(Unknown::of(&error, &path, Part::UnitConstraint, Affects::Both)),
                }
            }
            Some(shown.clone())
        };
        site.lock = lock_folder.and_then(|folder| Self::lock_in(&Folder::local(folder), files));
        site
    }

    pub fn lock_in(folder: &Folder, files: &Files) -> Option<(PathBuf, Result<File, Error>)> {
        let path = Some(folder.path.join(LOCK_FILE)).filter(|path| files.exists(path) || files.is_link(path))?;
        let is_readable = if folder.package.is_some() { folder.check_file(&path, files) } else { Ok(()) };
        let file = is_readable.and_then(|()| files.read_up_to(&path, MAX_LOCK_SIZE));
        Some((path, file))
    }

    /// Returns the folder of the unit's template, if that is in the repository. The stack copies its lock file too.
    fn add_stack_unit(&mut self, loader: &Loader, path: &Path) -> Option<PathBuf> {
        self.is_unit = true;
        let stack = loader.stack(path);
        let Some(member) = stack.units.get(&self.location.folder).or(stack.nested.get(&self.location.folder)) else {
            let error = Error::Invalid { place: Place::start_of(path), problem: "the stack has no such unit".into() };
            self.unknowns.push(Unknown::of(&error, path, Part::Source, Affects::Both));
            return None;
        };
        self.unknowns.extend(member.unknowns.iter().cloned());
        self.stack_remotes.clone_from(&member.remotes);
        self.folders.extend(member.template.clone());
        member.unit.iter().for_each(|unit| self.add_unit(loader, unit));
        member.template.as_ref().filter(|template| template.package.is_none()).map(|template| template.path.clone())
    }

    fn add_unit(&mut self, loader: &Loader, unit: &Unit) {
        let sign = |(tool, place)| Sign { tool, place };
        self.of_unit.engine_tool = unit.engine_tool().map(sign);
        match unit.binary() {
            Ok(binary) => self.of_unit.binary = binary.map(sign),
            Err(error) => self.of_unit.unknown_binary = Some(error),
        }
        // A working copy already holds the source and the generated files.
        let is_assembled = self.location.working_copy.is_some();
        for (error, place, may_constrain) in unit.bad_includes(Origin::Terragrunt.name()) {
            let part = if may_constrain { Part::UnitConstraint } else { Part::Include };
            if may_constrain || !is_assembled {
                self.unknowns.push(Unknown::at(error, || place, part, Affects::Both));
            }
        }
        match constraint_of(unit) {
            Ok(constraint) => self.constraint = constraint,
            Err(error) => {
                self.unknowns.push(Unknown::of(&error, unit.folder(), Part::UnitConstraint, Affects::ToolVersion))
            }
        }
        if !is_assembled {
            self.generated = unit.generated(&mut self.unknowns);
            if let Err(error) = self.add_source(loader, unit) {
                self.unknowns.push(Unknown::of(&error, unit.folder(), Part::Source, Affects::Both));
            }
        }
    }

    fn add_source(&mut self, loader: &Loader, unit: &Unit) -> Result<(), Error> {
        let Some(Attribute { text, place }) = unit.readable_in_block("terraform", "source")? else { return Ok(()) };
        let withheld = |problem: &str| Err(Error::Unevaluated { place: place.clone(), problem: problem.into() });
        if !loader.configs.may_show_source(&text, unit.folder()) {
            return withheld("`file()` gives text that is not a source");
        }
        let mut source = ModuleSource::parse_for_terragrunt(text.as_str()).written_in(unit.folder());
        self.inside_downloads = ModuleSource::split(text.as_str()).1.into();
        let mut span = Remote::version_span(&text);
        match &source.package {
            Package::Invalid => return Err(Error::Invalid { place, problem: "the unit's source is not valid".into() }),
            Package::Local(path) => {
                let folder = paths::resolve(unit.folder(), path);
                if folder == unit.folder() {
                    return Ok(());
                }
                let Some(real) = loader.files().real(&folder).filter(|real| loader.files().is_folder(real)) else {
                    return Err(Error::Invalid { place, problem: "the unit's source is not a folder".into() });
                };
                self.folders.extend((real != self.module_folder).then(|| Folder::local(real)));
                return Ok(());
            }
            Package::Registry { version: None, .. } => {
                if let Some(Attribute { text, .. }) = unit.readable_in_block("terraform", "version")? {
                    if !loader.configs.may_show_version(&text) {
                        return withheld("`file()` gives text that is not a version");
                    }
                    source = source.with_version(Some(text.as_str()));
                    span = text.span_of_end(0..text.as_str().len());
                }
            }
            _ => {}
        }
        self.remote_source = Some(Remote { span, ..Remote::missing("", text.as_str(), source, place) });
        Ok(())
    }

    pub fn evidence(&self, loader: &Loader) -> Evidence {
        let mut evidence = self.of_unit.clone();
        match &self.lock {
            Some((_, Ok(file))) => {
                let sign = |(tool, offset)| Sign { tool, place: file.place(offset) };
                evidence.lock_header = lock_file::writer_by_header(file).map(sign);
                evidence.lock_hosts = lock_file::writer_by_hosts(file).map(sign);
            }
            Some((_, Err(error))) if !error.is_missing_file() => evidence.unreadable_lock = Some(error.clone()),
            _ => {}
        }
        (evidence.tofu_file, evidence.lone_tofu_file) = self.tofu_files(loader);

        let files = loader.files();
        let signs_above = |folder: &Path| {
            let folders = loader.version_files.above(folder, files).map(|found| {
                let sign = |tool| {
                    // A broken entry still shows which tool it is for.
                    let place =
                        found.of(tool).as_ref()?.as_ref().map_or_else(Error::place, |file| Some(file.place()))?;
                    Some(Sign { tool, place: place.clone() })
                };
                Vec::from_iter(Tool::BOTH.into_iter().filter_map(sign))
            });
            Vec::from_iter(folders.filter(|signs| !signs.is_empty()))
        };
        let real = files.real(&self.location.folder).filter(|real| *real != self.location.folder);
        let behind_links = real.map(|real| signs_above(&real)).filter(|signs| !signs.is_empty());
        evidence.version_files = behind_links.unwrap_or_else(|| signs_above(&self.location.folder));
        evidence
    }

    /// The first `.tofu` file, and the first that has no `.tf` file of the same name.
    fn tofu_files(&self, loader: &Loader) -> (Option<Place>, Option<Place>) {
        let paths = self.folders.iter().flat_map(|folder| loader.files().paths_in(&folder.path));
        let on_disk = paths.filter_map(|path| Some((path.file_name()?.to_str()?.to_owned(), Place::start_of(&path))));
        let written = self.generated.iter().filter(|file| matches!(file.effect, Effect::Writes { .. }));
        let all = Vec::from_iter(on_disk.chain(written.map(|file| (file.name.clone(), file.place.clone()))));
        let tofu_files = || {
            let code = all.iter().filter_map(|(name, place)| Some((CodeFile::named(name)?, place)));
            code.filter(|(file, _)| file.is_tofu() && file.is_read_by(Tool::OpenTofu, |_| false))
        };
        let lone = tofu_files().find(|(file, _)| !all.iter().any(|(name, _)| *name == file.twin()));
        (tofu_files().next().map(|(_, place)| place.clone()), lone.map(|(_, place)| place.clone()))
    }
}

fn constraint_of(unit: &Unit) -> Result<Option<Requirement>, Error> {
    let origin = Origin::Terragrunt;
    let Some(Attribute { text, place }) = unit.readable_attribute(origin.name())? else { return Ok(None) };
    let whole = 0..text.as_str().len();
    let place = text.place_of(whole.clone()).unwrap_or(place);
    let constraint = origin.parse(text.as_str()).map_err(|error| {
        let place = place.clone();
        let problem = format!("{}: {error}", origin.name());
        match error {
            tf_versions::Error::TooLong => Error::Unevaluated { place, problem },
            _ => Error::Invalid { place, problem },
        }
    })?;
    let span = text.span_of_end(whole);
    Ok(Some(Requirement { origin, text: text.as_str().trim_end().into(), constraint, place, span, is_remote: false }))
}

impl Remote {
    pub(super) fn missing(name: &str, written: &str, source: ModuleSource, place: Place) -> Self {
        Self {
            name: name.into(),
            written: written.into(),
            source,
            place,
            span: None,
            state: RemoteState::Missing,
            download: None,
            module: None,
            is_for_tests: false,
        }
    }

    pub(super) fn version_span(source: &Text) -> Option<Span> {
        source.span_of_end(ModuleSource::version_span(source.as_str())?)
    }

    pub(super) fn unknown(&self, problem: &str, cause: Cause, part: Part) -> Unknown {
        let subject =
            if self.name.is_empty() { "the unit's source".into() } else { format!("the source of {:?}", self.name) };
        Unknown {
            place: self.place.clone(),
            problem: format!("{subject} {problem}"),
            cause,
            part,
            affects: Affects::Both,
        }
    }
}
