//! The constraints that one folder's files put on providers and on the tool, and the local modules that those files
//! call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_config::terragrunt::{Configs, Finding, Text};
use tf_config::{CodeFile, File, Kind, VERSION_FILES, VersionEntry};
use tf_versions::{Constraint, Request, Rules, Tool};

const STACK: &str = "terragrunt.stack.hcl";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Tool,
    /// The provider's source, without the host of a public registry.
    Provider(String),
}

#[derive(Clone)]
pub struct Requirement {
    pub role: Role,
    /// A provider's local name.
    pub name: String,
    pub source: Option<String>,
    /// The constraint as it is written. Empty if there is none.
    pub text: String,
    /// The file, and the offset at which the text ends.
    pub written_at: (PathBuf, usize),
    /// Set if only this tool reads the constraint.
    pub only_for: Option<Tool>,
}

#[derive(Clone)]
pub enum Role {
    RequiredProvider,
    ProviderBlock,
    RequiredVersion,
    /// `terraform_version_constraint`, or OpenTofu's `language` block.
    OtherConstraint,
    VersionFile(Box<Request>),
    /// Something that may constrain the tool's version, but cannot be evaluated.
    Unknown,
}

#[derive(Default)]
pub struct Folder {
    files: Vec<Part>,
    /// The module that a Terragrunt unit takes from a folder on this machine.
    pub local_source: Option<PathBuf>,
    /// Whether this folder may get a different version file from its parent, because it has a version file or `.git`.
    pub may_choose_a_version: bool,
}

#[derive(Default)]
pub struct Part {
    name: String,
    pub requirements: Vec<Requirement>,
    pub calls: Vec<PathBuf>,
}

impl Folder {
    /// `path` must be absolute. A file that cannot be read is skipped, because `init` fails on that file whatever the
    /// pins are.
    pub fn read(path: &Path, configs: &Configs) -> Self {
        let mut folder = Self::default();
        for entry in path.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            folder.may_choose_a_version |= name == ".git" || VERSION_FILES.contains(&name.as_str());
            let is_unit = name.trim_end_matches(".json") == "terragrunt.hcl";
            let is_stack = name == STACK;
            if !is_unit && !is_stack && CodeFile::named(&name).is_none() {
                continue;
            }
            let file = Some(entry.path()).filter(|it| it.is_file()).and_then(|it| File::read(&it).ok());
            let Some(file) = file else { continue };
            let mut part = Part { name, ..Part::default() };
            if is_unit {
                let pins = configs.pins(&Arc::new(file)).unwrap_or_default();
                folder.local_source = part.read_unit(&pins.findings, path);
            } else if is_stack {
                part.read_stack(file, path, configs);
            } else {
                part.read_module(&file, path);
            }
            folder.files.push(part);
        }
        folder.files.sort_by(|one, other| one.name.cmp(&other.name));
        folder
    }

    pub fn neighbours(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().flat_map(|part| &part.calls).chain(&self.local_source)
    }
}

/// The files of one module that a tool reads, with overrides last. An earlier folder's file replaces a later one's.
pub fn files_for<'a>(folders: impl Iterator<Item = &'a Folder>, tool: Tool) -> Vec<&'a Part> {
    let mut names = HashSet::new();
    let mut files =
        Vec::from_iter(folders.flat_map(|folder| &folder.files).filter(|part| names.insert(part.name.as_str())));
    // Terragrunt's own files count for both tools.
    files.retain(|part| {
        CodeFile::named(&part.name).is_none_or(|file| file.is_read_by(tool, |name| names.contains(name)))
    });
    files.sort_by_key(|part| part.is_override());
    files
}

impl Part {
    pub fn is_override(&self) -> bool {
        CodeFile::named(&self.name).is_some_and(CodeFile::is_override)
    }

    fn read_module(&mut self, file: &File, folder: &Path) {
        let is_tofu = CodeFile::named(&self.name).is_some_and(CodeFile::is_tofu);
        let _ = file.each_pin(|pin| {
            let source = pin.source.and_then(|source| source.text);
            if pin.kind == Kind::Module {
                self.calls.extend(source.and_then(|source| local_module(folder, &source)));
            } else if let Some(role) = Role::of(pin.kind) {
                let (start, text) = pin.version.map(|value| (value.span.start, value.text)).unwrap_or_default();
                let text = text.unwrap_or_default().trim_end().to_owned();
                let only_for = (pin.kind == Kind::Language || is_tofu).then_some(Tool::OpenTofu);
                let written_at = (file.path.clone(), start + text.len());
                self.requirements.push(Requirement { role, name: pin.name, source, text, written_at, only_for });
            }
        });
    }

    /// A stack's units are generated below the stack, so one version file applies to them all. The units need not agree
    /// on providers.
    fn read_stack(&mut self, file: File, folder: &Path, configs: &Configs) {
        let mut findings = configs.pins(&Arc::new(file)).unwrap_or_default().findings;
        if findings.iter().any(|finding| finding.kind == Kind::StackSource) {
            findings.extend(configs.pins_of_root(folder).unwrap_or_default().findings);
        }
        self.read_unit(&findings, folder);
        self.requirements.retain(|requirement| requirement.subject(None) == Subject::Tool);
        self.calls.clear();
    }

    /// Returns the unit's source, if that is a folder.
    fn read_unit(&mut self, findings: &[Arc<Finding>], folder: &Path) -> Option<PathBuf> {
        fn whole(text: &Option<Text>) -> Option<&Text> {
            text.as_ref().filter(|text| text.problem().is_none())
        }
        let mut local_source = None;
        for finding in findings {
            let source = whole(&finding.source).map(Text::as_str);
            match (finding.kind, Role::of(finding.kind), source) {
                (Kind::UnitSource, _, Some(source)) if !source.contains('?') && !source.contains("://") => {
                    local_source = folder.join(source).canonicalize().ok().filter(|source| source != folder);
                }
                (Kind::Core | Kind::Unknown, ..) if finding.version.as_ref().is_some_and(Text::is_unevaluated) => {
                    let unknown = Requirement::of_provider("", "unknown".into(), &finding.file.path);
                    self.requirements.push(Requirement {
                        role: Role::Unknown,
                        source: None,
                        only_for: finding.tool,
                        ..unknown
                    });
                }
                (Kind::Module, _, Some(source)) => self.calls.extend(local_module(folder, source)),
                (kind, Some(role), _) => {
                    let version = whole(&finding.version);
                    let text = version.map_or("", |version| version.as_str().trim_end());
                    let origin = version.and_then(|version| version.origin(text.len().checked_sub(1)?..text.len()));
                    let (file, end) = origin.map_or((&*finding.file, 0), |(file, span)| (file, span.end));
                    self.requirements.push(Requirement {
                        role: if kind == Kind::Core { Role::OtherConstraint } else { role },
                        name: finding.name.clone(),
                        source: source.map(String::from),
                        text: text.into(),
                        written_at: (file.path.clone(), end),
                        only_for: finding.tool.or((kind == Kind::Language).then_some(Tool::OpenTofu)),
                    });
                }
                _ => {}
            }
        }
        local_source
    }
}

impl Role {
    fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Provider => Some(Self::RequiredProvider),
            Kind::ProviderBlock => Some(Self::ProviderBlock),
            Kind::Core => Some(Self::RequiredVersion),
            Kind::Language => Some(Self::OtherConstraint),
            _ => None,
        }
    }
}

impl Requirement {
    pub fn of_provider(source: &str, text: String, origin: &Path) -> Self {
        let source = Some(source.into());
        let written_at = (origin.into(), 0);
        Self { role: Role::RequiredProvider, name: String::new(), source, text, written_at, only_for: None }
    }

    pub fn of_version_file(entry: VersionEntry) -> Self {
        let text = entry.request.to_string();
        let written_at = (entry.place.path, entry.span.end);
        let role = Role::VersionFile(entry.request.into());
        Self { role, name: String::new(), source: None, text, written_at, only_for: None }
    }

    pub fn is_version_file(&self) -> bool {
        matches!(self.role, Role::VersionFile(_))
    }

    /// `source` is the source that the module's `required_providers` gives for this provider's name.
    pub fn subject(&self, source: Option<&str>) -> Subject {
        if !matches!(self.role, Role::RequiredProvider | Role::ProviderBlock) {
            return Subject::Tool;
        }
        let source = source.unwrap_or(&self.name).to_lowercase();
        let without_host = Tool::BOTH.iter().find_map(|tool| source.strip_prefix(tool.registry())?.strip_prefix('/'));
        let source = without_host.unwrap_or(&source);
        Subject::Provider(if source.contains('/') { source.into() } else { format!("hashicorp/{source}") })
    }

    /// The versions that the constraint allows today. Returns None if the constraint is not valid.
    pub fn request(&self) -> Option<Request> {
        match &self.role {
            Role::VersionFile(request) => Some(Request::clone(request)),
            _ => self.request_with(&self.text),
        }
    }

    pub fn request_with(&self, text: &str) -> Option<Request> {
        match self.role {
            Role::RequiredProvider | Role::ProviderBlock => {
                Constraint::parse(text, Rules::Provider).ok().map(Request::Range)
            }
            _ => Constraint::parse(text, Rules::Core).map(Request::Range).or_else(|_| text.parse()).ok(),
        }
    }
}

fn local_module(folder: &Path, source: &str) -> Option<PathBuf> {
    folder.join(tf_config::local_module_path(source)?).canonicalize().ok()
}
