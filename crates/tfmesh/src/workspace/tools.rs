//! Decides whether a file is for Terraform or for OpenTofu, from the other files in its folder.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tf_config::{CodeFile, File, LOCK_FILE, VERSION_FILES};
use tf_versions::Tool;

/// The evidence in one folder for which tool the folder uses.
pub struct FolderTool {
    lock_file_folder: Option<PathBuf>,
    writer: OnceLock<Option<Tool>>,
    by_names: Option<Tool>,
}

impl FolderTool {
    /// `chosen` is the tool that the nearest version files name.
    pub fn new(folder: &Path, has: impl Fn(&dyn Fn(&str) -> bool) -> bool, chosen: Option<Tool>) -> Self {
        let is_opentofus =
            has(&|name| name == ".opentofu-version" || CodeFile::named(name).is_some_and(CodeFile::is_tofu));
        Self {
            lock_file_folder: has(&|name| name == LOCK_FILE).then(|| folder.to_owned()),
            writer: OnceLock::new(),
            by_names: is_opentofus.then_some(Tool::OpenTofu).or(chosen),
        }
    }

    /// `named` is the tool that the folder's unit asks for.
    pub fn get(&self, named: Option<Tool>) -> Tool {
        let writer = || tf_config::lock_file_writer(self.lock_file_folder.as_ref()?).ok()?;
        self.writer.get_or_init(writer).or(named).or(self.by_names).unwrap_or(Tool::Terraform)
    }
}

/// The tool that reads this file, if the other tool does not.
pub fn only_reader(name: &str, is_beside: impl Fn(&str) -> bool) -> Option<Tool> {
    CodeFile::named(name)?.only_reader(is_beside)
}

/// The tool that a folder's version files name, if they name just one.
pub fn chosen_in(folder: &Path, is_there: impl Fn(&str) -> bool) -> Option<Tool> {
    let names = VERSION_FILES.iter().filter(|name| is_there(name));
    let files = Vec::from_iter(names.filter_map(|name| File::read_small_if_present(&folder.join(name)).ok()?));
    let is_named = |tool: &Tool| files.iter().any(|file| !matches!(tf_config::version_in(file, *tool), Ok(None)));
    let mut named = Tool::BOTH.into_iter().filter(is_named);
    named.next().filter(|_| named.next().is_none())
}
