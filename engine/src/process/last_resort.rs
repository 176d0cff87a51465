//! Ends Terragrunt when it would exit 0 for a `plan -detailed-exitcode` that has changes or failed. Terragrunt ignores
//! every other way in which an engine could report that.

use std::thread;
use std::time::Duration;

#[cfg(windows)]
use super::platform::Terragrunt;
use super::roster::Roster;
#[cfg(unix)]
use super::terragrunt::Terragrunt;
use crate::command_line::CommandLine;
use crate::environment::Environment;
use crate::stamp::NAME;

const IDLE_POLL: Duration = Duration::from_millis(20);
/// Terragrunt does not confirm that it has printed a message, so it gets this long to print the explanation.
const TIME_TO_PRINT: Duration = Duration::from_millis(500);

/// Waits until no engine of this Terragrunt has a run in progress. `own_loss` is this engine's entry in the roster.
pub fn end_terragrunt(terragrunt: &Terragrunt, roster: &Roster, own_loss: Option<String>, tell: impl Fn(String)) {
    roster.mark_as_waiting();
    let _idle = loop {
        match roster.hold_if_idle() {
            _ if !terragrunt.is_running() => return,
            Some(idle) => break idle,
            None => thread::sleep(IDLE_POLL),
        }
    };
    let mut losses = roster.losses();
    losses.extend(own_loss);
    losses.sort();
    losses.dedup();
    if losses.is_empty() {
        return;
    }
    tell(explanation(&losses, &CommandLine::new(terragrunt.arguments(), &Environment::current())));
    thread::sleep(TIME_TO_PRINT);
    if terragrunt.is_running()
        && let Err(error) = terragrunt.end()
    {
        tell(format!("{NAME}: cannot end Terragrunt, so its exit code is wrong: {error}\n"));
    }
}

fn explanation(losses: &[String], command_line: &CommandLine) -> String {
    let losses: String = losses.iter().map(|loss| format!("  {loss}\n")).collect();
    let is_one_unit = command_line.has("plan").is_some() && !command_line.covers_several_units();
    let others = match is_one_unit {
        true => "",
        false => "Other units may have gone unplanned: from 1.1.0, Terragrunt gets here before its last unit.\n",
    };
    format!(
        "{NAME}: through an engine, Terragrunt exits 0 for -detailed-exitcode, whatever the result. So the engine now \
         ends Terragrunt.\n{losses}{others}To get the true exit code, do one of these:\n  \
         - Run `{NAME} link DIR`, set TG_TF_PATH to the link, and add --no-engine.\n  \
         - Set `exit_code_file` in the engine block's meta, and add the hook in the engine's docs/reference/engine.md.\n"
    )
}
