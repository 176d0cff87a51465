//! `init`: writes a `.tfmesh.toml` with the settings that suit most repositories.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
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
    let written = File::create_new(&path).and_then(|mut file| file.write_all(include_bytes!("init.toml")));
    written.with_context(|| format!("cannot write {shown}"))?;
    if as_json {
        output::json(&json!({ "ok": true, "file": shown }))?;
    } else {
        output::print(&format!("Wrote {}. Run `tfmesh plan` to see what is due.\n", escape::line(&shown)), false)?;
    }
    Ok(ExitCode::SUCCESS)
}
