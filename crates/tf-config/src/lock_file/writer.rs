//! Which tool a folder belongs to. The comment at the top of the lock file is the only record of that.

use std::path::Path;

use tf_versions::Tool;

use crate::{Error, File};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

/// The tool that last wrote the folder's lock file. Returns None if there is no lock file, or if the file names no
/// tool.
pub fn lock_file_writer(folder: &Path) -> Result<Option<Tool>, Error> {
    let Some(file) = File::read_if_present(&folder.join(LOCK_FILE))? else { return Ok(None) };
    // A licence header may come before the comment.
    let Some(start) = memchr::memmem::find(&file.bytes, b"maintained automatically by") else { return Ok(None) };
    let line = String::from_utf8_lossy(&file.bytes[start..file.bytes.len().min(start + 80)]);
    let line = line.lines().next().unwrap_or_default();
    Ok(Tool::BOTH.into_iter().find(|tool| line.contains(&format!("\"{} init\"", tool.program()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_writer_is_read_however_the_file_was_saved() {
        let (line, folder) =
            (r#"# This file is maintained automatically by "tofu init"."#, tempfile::tempdir().unwrap());
        let writer = |text: &str| {
            std::fs::write(folder.path().join(LOCK_FILE), text).unwrap();
            lock_file_writer(folder.path()).unwrap()
        };
        for text in [format!("{line}\n"), format!("\u{feff}{line}\r\n"), format!("# Run \"terraform init\"\n\n{line}")]
        {
            assert_eq!(writer(&text), Some(Tool::OpenTofu), "{text:?}");
        }
        assert_eq!(writer("provider \"a/b/c\" {}"), None);
    }
}
