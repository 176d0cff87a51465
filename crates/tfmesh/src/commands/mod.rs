//! One module for each command. `plan` and `apply` share `update`, and all that write share `planner`.

mod entries;
mod get;
mod init;
mod licenses;
mod loading;
mod lock;
mod lock_hashes;
mod locks;
mod planner;
mod run_init;
mod set;
mod units;
mod unused_rules;
mod update;
mod writing;

use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

use crate::settings::{Command, cli};
use crate::{output, write};

pub fn run(command: Command) -> Result<ExitCode> {
    if matches!(command, Command::Set(_) | Command::Apply { .. } | Command::Lock(_)) {
        write::report_interrupts()?;
    }
    match command {
        Command::Get(settings) => get::run(&settings),
        Command::Set(settings) => set::run(&settings),
        Command::Plan { update, is_check } => update::plan(&update, is_check),
        Command::Apply { update, is_approved } => update::apply(&update, is_approved),
        Command::Lock(settings) => lock::run(&settings),
        Command::Init { folder, as_json } => init::run(&folder, as_json),
        Command::Licenses => licenses::run(),
        Command::Completions(shell) => print_completions(shell),
    }
}

fn print_completions(shell: Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli::command(), "tfmesh", &mut script);
    output::print(&String::from_utf8_lossy(&script), false).map(|()| ExitCode::SUCCESS)
}
