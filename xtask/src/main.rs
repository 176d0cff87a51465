//! The release toolchain. `steps/release.rs` lists the steps of a release in order. Each step is also a command.
//!
//! A module may import only the modules that follow it in this list: steps, verify, github, smoke, build, signing,
//! artifact, plan, output, system.
//!
//! Results go to stdout, progress and errors to stderr. The exit code is 0 for success, 1 for a failed check or
//! operation, and 2 for wrong usage.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "these macros panic when the pipe is closed")]

mod artifact;
mod build;
mod cli;
mod github;
mod output;
mod plan;
mod signing;
mod smoke;
mod steps;
mod system;
mod verify;

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::{Cli, Command, Flags, Validate};
use crate::output::Outcome;

fn main() -> ExitCode {
    let Cli { command, flags } = Cli::read();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(command, &flags)));
    output::report(result, flags.json)
}

async fn run(command: Command, flags: &Flags) -> Result<Outcome> {
    match command {
        Command::Release(release) => steps::release::command(&release.version, flags).await,
        Command::Validate(Validate::Version(release)) => steps::validate::version(&release.version),
        Command::Validate(Validate::Sha { reference }) => steps::validate::sha(&reference),
        Command::Validate(Validate::Draft(release)) => steps::validate::draft(&release.version, flags).await,
        Command::Validate(Validate::Key) => steps::validate::key(flags),
        Command::Validate(Validate::Apple) => steps::validate::apple(flags),
        Command::Bump(release) => steps::bump::command(&release.version),
        Command::Withdraw { release, reason } => steps::withdraw::command(&release.version, &reason, flags).await,
        Command::Cert => steps::cert::command(flags),
        Command::Draft { release, notes_file } => steps::draft::command(&release.version, notes_file, flags).await,
        Command::Test(release) => steps::test::command(&release.version, flags).await,
        Command::Build(release) => steps::build::command(&release.version, flags).await,
        Command::Notarize(release) => steps::notarize::command(&release.version, flags),
        Command::Smoke { release, emulate } => steps::smoke::command(&release.version, emulate, flags),
        Command::Package(release) => steps::package::command(&release.version, flags),
        Command::Sign(release) => steps::sign::command(&release.version, flags),
        Command::Upload(release) => steps::upload::command(&release.version, flags).await,
        Command::Verify { release, rebuild, run } => {
            steps::verify::command(&release.version, rebuild, run, flags).await
        }
        Command::Publish { release, expect } => {
            steps::publish::command(&release.version, expect.as_deref(), flags).await
        }
    }
}
