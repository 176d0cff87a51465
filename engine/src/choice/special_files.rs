//! Refuses a FIFO or a device among a module's files. Terraform would wait for it without end, and so would Terragrunt
//! when it copies the unit.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use tf_config::CodeFile;

use super::chooser::{Chooser, Purpose};

impl Chooser<'_> {
    /// Only lists the folder, because a run that needs no pin should not have to parse the module.
    pub(super) fn refuse_special_files(&self) -> Result<()> {
        if self.purpose == Purpose::Answer {
            return Ok(());
        }
        let entries = fs::read_dir(self.folder).into_iter().flatten().flatten();
        let mut code = entries.filter(|entry| entry.file_name().to_str().and_then(CodeFile::named).is_some());
        code.try_for_each(|entry| refuse_if_special(&entry.path()))
    }
}

pub fn refuse_if_special(path: &Path) -> Result<()> {
    ensure!(
        !tf_config::File::is_special(path),
        "{} is a FIFO, a socket or a device, and not a regular file; nothing was run. Remove or rename it",
        path.display()
    );
    Ok(())
}
