//! Every `required_version` that `init` would check before it downloads anything: a folder's, and its local modules'.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use tf_versions::{Constraint, Rules, Tool};

use crate::{Error, File, Kind, Place, Value};

pub struct Requirement {
    pub constraint: Constraint,
    pub place: Place,
}

pub fn requirements(root: &Path, tool: Tool) -> Result<Vec<Requirement>, Error> {
    let (mut found, mut seen, mut folders) = (Vec::new(), BTreeSet::new(), VecDeque::from([root.to_owned()]));
    while let Some(folder) = folders.pop_front() {
        let module = Module::read(&folder, tool)?;
        found.extend(module.requirements);
        let is_local = |source: &&String| ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start));
        // A missing module is Terraform's to report.
        let children = module.sources.values().filter(is_local).map(|source| folder.join(source.replace('\\', "/")));
        folders
            .extend(children.flat_map(fs::canonicalize).filter(|child| child.is_dir() && seen.insert(child.clone())));
    }
    Ok(found)
}

#[derive(Default)]
struct Module {
    requirements: Vec<Requirement>,
    /// By the name of the call.
    sources: BTreeMap<String, String>,
}

impl Module {
    fn read(folder: &Path, tool: Tool) -> Result<Self, Error> {
        let mut module = Self::default();
        for (is_override, path) in files(folder, tool)? {
            let (file, mut own) = (File::read(&path)?, Vec::new());
            for pin in file.pins()? {
                match (pin.kind, pin.version, pin.source.and_then(|source| source.text)) {
                    (Kind::Core, Some(version), _) => own.extend(Requirement::read(&file, &version)?),
                    (Kind::Module, _, Some(source)) => drop(module.sources.insert(pin.name, source)),
                    _ => {}
                }
            }
            if is_override && !own.is_empty() {
                module.requirements.clear();
            }
            module.requirements.extend(own);
        }
        Ok(module)
    }
}

impl Requirement {
    fn read(file: &File, value: &Value) -> Result<Option<Self>, Error> {
        let written = String::from_utf8_lossy(&file.bytes[value.span.clone()]);
        let text = match (&value.text, written.parse::<f64>()) {
            (Some(text), _) => text.clone(),
            // Terraform takes a bare number too, so 1.10 is 1.1.
            (None, Ok(number)) => number.to_string(),
            _ if written == "null" => return Ok(None),
            _ => return Err(file.invalid(value.span.start, "write required_version as a plain string")),
        };
        let constraint = Constraint::parse(&text, Rules::Core);
        let constraint =
            constraint.map_err(|error| file.invalid(value.span.start, format!("required_version: {error}")))?;
        Ok(Some(Self { constraint, place: file.place(value.span.start) }))
    }
}

/// In the order in which they apply, each with whether it is an override file.
fn files(folder: &Path, tool: Tool) -> Result<BTreeSet<(bool, PathBuf)>, Error> {
    let names = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let names: BTreeSet<_> = names.map_err(|cause| Error::Read { path: folder.into(), cause })?;
    let mut files = BTreeSet::new();
    for name in &names {
        let text = name.to_string_lossy();
        let (rest, json) = text.strip_suffix(".json").map_or((&*text, ""), |rest| (rest, ".json"));
        let stem = match (rest.rsplit_once('.'), tool) {
            (Some((stem, "tf")), Tool::OpenTofu)
                if names.contains(Path::new(&format!("{stem}.tofu{json}")).as_os_str()) =>
            {
                continue;
            }
            (Some((stem, "tf")), _) | (Some((stem, "tofu")), Tool::OpenTofu) => stem,
            _ => continue,
        };
        let path = folder.join(name);
        if !text.starts_with('.') && !path.is_dir() {
            files.insert((stem == "override" || stem.ends_with("_override"), path));
        }
    }
    Ok(files)
}
