//! Updates version pins. `settings` resolves the options, `workspace` finds the pins, `remote` asks their sources for
//! versions, `resolve` chooses the new versions, `write` changes the files, and `report` describes the result.
//!
//! An edit changes a pin's bytes and no others. A token goes only to its own host, and into no message or command line.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod commands;
mod output;
mod pin;
mod process;
mod remote;
mod report;
mod resolve;
mod settings;
mod workspace;
mod write;

use std::process::ExitCode;

use anyhow::Result;
use clap::ArgMatches;

use crate::settings::{Command, Options, WrongUsage};

/// A scan makes many small allocations on every core, and musl's own allocator takes one lock for them all.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let matches = settings::cli::command().get_matches();
    run(&matches).unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::from(if error.is::<WrongUsage>() { 2 } else { 1 })
    })
}

fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let options = Options::new(matches)?;
    let as_json = options.wants_json()?;
    let result = Command::resolve(options).and_then(commands::run);
    if let Some(error) = result.as_ref().err().filter(|_| as_json) {
        output::json(&serde_json::json!({ "ok": false, "errors": [format!("{error:#}")] }))?;
    }
    result
}
