//! Updates version pins. `scan` finds the pins, `lookup` asks their sources for versions, `decision` chooses the new
//! versions, `edit` writes them, and `lock` updates the lock files.
//!
//! An edit changes a pin's bytes and no others. A token goes only to its own host, and into no message or command line.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod address;
mod cli;
mod commands;
mod config;
mod decision;
mod edit;
mod escape;
mod lock;
mod lookup;
mod options;
mod pattern;
mod pin;
mod policy;
mod report;
mod scan;
mod source;
mod staging;
mod stamp;
mod threads;
mod usage;
mod variables;

use std::process::ExitCode;

use anyhow::Result;
use clap::ArgMatches;

use crate::options::Options;
use crate::usage::WrongUsage;

/// A scan makes many small allocations on every core, and musl's own allocator takes one lock for them all.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let matches = cli::command().get_matches();
    run(&matches).unwrap_or_else(|error| {
        report::error(&error);
        ExitCode::from(if error.is::<WrongUsage>() { 2 } else { 1 })
    })
}

fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let options = Options::new(matches)?;
    let as_json = options.switch("json")?;
    let result = dispatch(options);
    if let Some(error) = result.as_ref().err().filter(|_| as_json) {
        report::json(&serde_json::json!({ "ok": false, "errors": [format!("{error:#}")] }))?;
    }
    result
}

fn dispatch(mut options: Options<'_>) -> Result<ExitCode> {
    if !matches!(options.command[..], ["init" | "licenses" | "completions"]) {
        options.read_config()?;
    }
    if matches!(options.command[..], ["set", _] | ["apply" | "lock"]) {
        staging::report_interrupts()?;
    }
    match options.command[..] {
        ["get", what] => commands::get::run(what, &options),
        ["set", what] => commands::set::run(what, &options),
        ["plan"] => commands::update::plan(&options),
        ["apply"] => commands::update::apply(&options),
        ["lock"] => commands::lock::run(&options),
        ["init"] => commands::init::run(&options),
        ["licenses"] => commands::licenses::run(),
        _ => cli::print_completions(options.arguments),
    }
}
