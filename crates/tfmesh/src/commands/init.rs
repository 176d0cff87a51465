//! `init`: writes a `.tfmesh.toml` with the settings that suit most repositories.

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::config::FILE_NAME;
use crate::escape;
use crate::options::Options;
use crate::report;

pub fn run(options: &Options<'_>) -> Result<ExitCode> {
    let path = options.folder().join(FILE_NAME);
    let shown = path.strip_prefix(".").unwrap_or(&path).display().to_string();
    ensure!(
        path.symlink_metadata().is_err(),
        "{shown} exists already, so tfmesh did not change it; edit the file, or delete it and run \
         `tfmesh init` again"
    );
    let written = File::create_new(&path).and_then(|mut file| file.write_all(include_bytes!("init.toml")));
    written.with_context(|| format!("cannot write {shown}"))?;
    if options.switch("json")? {
        report::json(&json!({ "ok": true, "file": shown }))?;
    } else {
        report::print(&format!("Wrote {}. Run `tfmesh plan` to see what is due.\n", escape::line(&shown)), false)?;
    }
    Ok(ExitCode::SUCCESS)
}
