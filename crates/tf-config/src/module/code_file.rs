//! Which files of a module Terraform and OpenTofu read.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use tf_versions::Tool;

/// The name of a `.tf`, `.tofu`, `.tf.json` or `.tofu.json` file.
#[derive(Clone, Copy)]
pub struct CodeFile<'a> {
    stem: &'a str,
    is_tofu: bool,
    /// `.json`, or empty.
    json: &'a str,
}

impl<'a> CodeFile<'a> {
    /// Returns None if the name has another extension.
    pub fn named(name: &'a str) -> Option<Self> {
        let (rest, json) = name.strip_suffix(".json").map_or((name, ""), |rest| (rest, ".json"));
        match rest.strip_suffix(".tf") {
            Some(stem) => Some(Self { stem, is_tofu: false, json }),
            None => Some(Self { stem: rest.strip_suffix(".tofu")?, is_tofu: true, json }),
        }
    }

    pub fn is_tofu(self) -> bool {
        self.is_tofu
    }

    /// The name of the `.tf` file that a `.tofu` file hides from OpenTofu.
    pub(crate) fn twin(self) -> String {
        format!("{}.tf{}", self.stem, self.json)
    }

    /// An override file replaces what the module's other files say.
    pub fn is_override(self) -> bool {
        self.stem == "override" || self.stem.ends_with("_override")
    }

    /// The tool that reads this file, if the other tool does not. OpenTofu skips `x.tf` if there is an `x.tofu`.
    /// `exists` tells whether the module has a file of a given name.
    pub fn only_reader(self, exists: impl Fn(&str) -> bool) -> Option<Tool> {
        if self.is_tofu {
            return Some(Tool::OpenTofu);
        }
        exists(&format!("{}.tofu{}", self.stem, self.json)).then_some(Tool::Terraform)
    }

    /// Neither tool reads a hidden file.
    pub fn is_read_by(self, tool: Tool, exists: impl Fn(&str) -> bool) -> bool {
        let is_hidden = self.stem.is_empty() || self.stem.starts_with('.');
        !is_hidden && self.only_reader(exists).is_none_or(|only| only == tool)
    }
}

/// The files that `tool` reads, in the order in which they apply: override files come last.
pub(crate) fn read_by(tool: Tool, names: &BTreeSet<OsString>) -> Vec<&OsString> {
    let exists = |name: &str| names.contains(Path::new(name).as_os_str());
    let is_override =
        |name: &str| CodeFile::named(name).filter(|file| file.is_read_by(tool, exists)).map(CodeFile::is_override);
    let read = BTreeSet::from_iter(names.iter().filter_map(|name| Some((is_override(&name.to_string_lossy())?, name))));
    read.into_iter().map(|(_, name)| name).collect()
}
