//! A Terragrunt engine that runs Terraform.
//!
//! `plugin` speaks to Terragrunt, `binary` decides what to run and `process` runs it. The last two know
//! nothing of gRPC. Three things always hold:
//!
//! - A run reads as a success only if the child exited with 0.
//! - A cancelled child gets one interrupt and as long as it needs to save its state.
//! - No value from the environment is logged.

mod binary;
mod cli;
mod environment;
mod plugin;
mod process;
mod stamp;

use std::io::{self, Write};
use std::process::ExitCode;

const NAME: &str = env!("CARGO_PKG_NAME");

fn main() -> ExitCode {
    // Terragrunt starts an engine for each unit, so that path doesn't pay for building a command line parser.
    let outcome = if plugin::started_by_terragrunt() { plugin::serve() } else { cli::run() };
    outcome.unwrap_or_else(|error| {
        // Not `eprintln!`, which panics once Terragrunt has closed the pipe.
        let _ = writeln!(io::stderr(), "{NAME}: {error:#}");
        ExitCode::FAILURE
    })
}
