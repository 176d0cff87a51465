//! `init`: writes a `.tfmesh.toml` with the settings that suit most repositories.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::output::{self, escape};
use crate::settings::FILE_NAME;

pub fn run(folder: &Path, as_json: bool) -> Result<ExitCode> {
    let path = folder.join(FILE_NAME);
    let shown = path.strip_prefix(".").unwrap_or(&path).display().to_string();
    ensure!(
        path.symlink_metadata().is_err(),
        "{shown} exists already, so tfmesh did not change it; edit the file, or delete it and run \
         `tfmesh init` again"
    );
    let mut file = File::create_new(&path).with_context(|| format!("cannot write {shown}"))?;
    let written = file.write_all(include_bytes!("init.toml")).and_then(|()| file.sync_all());
    drop(file);
    if let Err(error) = written {
        // What is left of the file would block the next `tfmesh init`.
        fs::remove_file(&path).with_context(|| format!("cannot write {shown} ({error}), and cannot remove it"))?;
        bail!("cannot write {shown}: {error}; check the free space on that disk");
    }
    if as_json {
        output::json(&json!({ "ok": true, "file": shown }))?;
    } else {
        output::print(&format!("Wrote {}. Run `tfmesh plan` to see what is due.\n", escape::line(&shown)), false)?;
    }
    Ok(ExitCode::SUCCESS)
}
