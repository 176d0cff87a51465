//! A Terragrunt engine that runs Terraform or OpenTofu.
//!
//! `plugin` speaks to Terragrunt, `choice` decides what to run, `run` has the order of one run, and `process` sees the
//! child to its end. Only `plugin` knows of gRPC. Four things always hold:
//!
//! - A run reads as a success only if the child exited with 0.
//! - A cancelled child gets one interrupt and as long as it needs to save its state.
//! - One tool never stands in for the other.
//! - No value from the environment is logged.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod caller;
mod choice;
mod cli;
mod environment;
mod plugin;
mod process;
mod run;
mod settings;
mod stamp;
mod unit;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::stamp::NAME;

fn main() -> ExitCode {
    start().unwrap_or_else(|error| {
        // Not `eprintln!`, which panics once Terragrunt has closed the pipe.
        let _ = writeln!(io::stderr(), "{NAME}: {error:#}");
        ExitCode::FAILURE
    })
}

/// Terragrunt starts an engine for each unit, so that path doesn't pay for building a command line parser.
fn start() -> Result<ExitCode> {
    if let Some(link) = cli::Link::of_this_process() {
        return link.run();
    }
    if plugin::started_by_terragrunt() { plugin::serve() } else { cli::run() }
}
