//! A Terragrunt engine that runs Terraform or OpenTofu.
//!
//! `plugin` talks to Terragrunt over gRPC, and no other module knows of gRPC. `cli` is the command line. `settings`
//! reads what the user set, `choice` decides which binary to run, `run` has the steps of one run, and `process` starts
//! the child process (Terraform or OpenTofu) and waits for it. Four things always hold:
//!
//! - Terragrunt sees a run as a success only if the child exited with 0.
//! - A cancelled child gets one interrupt and as long as it needs to save its state.
//! - OpenTofu never runs in place of Terraform, nor Terraform in place of OpenTofu.
//! - No value from the environment is logged.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod ancestor;
mod caller;
mod choice;
mod cli;
mod command_line;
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
        // `eprintln!` would panic if Terragrunt has closed the pipe.
        let _ = writeln!(io::stderr(), "{NAME}: {error:#}");
        ExitCode::FAILURE
    })
}

/// Terragrunt starts an engine for each unit, so the command line parser is built only when it is needed.
fn start() -> Result<ExitCode> {
    if let Some(link) = cli::Link::of_this_process() {
        return link.run();
    }
    if plugin::started_by_terragrunt() { plugin::serve() } else { cli::run() }
}
