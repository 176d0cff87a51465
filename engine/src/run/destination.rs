//! Decides where a run's stdout goes. Terragrunt passes all that an engine sends through its logger, which shows what a
//! hook suppresses, and spoils data with prefixes or drops it.

use std::path::Path;

use anyhow::{Result, anyhow};

use super::hook;
use super::job::Job;
use crate::caller::Notice;
use crate::process::{Destination, TerragruntsStdout};
use crate::unit;

/// Who asked for a run that prints data.
#[derive(Debug, PartialEq)]
enum Asker {
    User,
    /// Terragrunt, for a `dependency` block. It finds the JSON among the log's prefixes.
    Dependent,
    /// Terragrunt, to save the output in a file as it is.
    Saver,
    /// `run --all -- output -json` runs the same command for the user and for each `dependency` block.
    UserOrDependent,
    /// Terragrunt, for its log, as with the `init` that it runs by itself.
    Logger,
}

/// `program` is the binary that would run, for the advice in a refusal.
pub fn choose(job: &Job, program: &Path, notify: &dyn Fn(Notice)) -> Result<Destination> {
    if let Some(name) = job.hook() {
        return Ok(if hook::shows_stdout(job, name, notify) { Destination::Log } else { Destination::Withheld });
    }
    if !job.prints_data() {
        return Ok(Destination::Log);
    }
    let asker = asker(job, || unit::is_where_terragrunt_started(&job.folder, &job.command_line.variables));
    for_data(job, &asker, || job.terragrunt.stdout()).map_err(|cause| {
        anyhow!(
            "`{}` was not run, because Terragrunt would put log prefixes into its output, or drop it. {cause}. To run \
             without the engine, add --no-engine and set TG_TF_PATH to `{}`, or to the engine's link. Without \
             TG_TF_PATH, --no-engine can switch to OpenTofu",
            job.subcommand(),
            program.display()
        )
    })
}

fn asker(job: &Job, is_the_users_unit: impl FnOnce() -> bool) -> Asker {
    let line = &job.command_line;
    let may_be_typed = line.has(job.subcommand()) != Some(false);
    if job.reads_all_outputs() {
        let may_be_typed = may_be_typed && !line.names_an_output() && !line.is_stack_output();
        return match line.covers_several_units() {
            // A unit is never its own dependency.
            false if may_be_typed && is_the_users_unit() => Asker::User,
            true if may_be_typed && line.has("-json") == Some(true) => Asker::UserOrDependent,
            _ => Asker::Dependent,
        };
    }
    match job.subcommand() {
        "show" if job.has_flag("json") && line.variables.get("TG_JSON_OUT_DIR").is_some() => Asker::Saver,
        "init" if line.has("init") != Some(true) => Asker::Logger,
        _ if may_be_typed => Asker::User,
        _ => Asker::Saver,
    }
}

/// The error is the cause of a refusal.
fn for_data(job: &Job, asker: &Asker, stdout: impl FnOnce() -> TerragruntsStdout) -> Result<Destination, &'static str> {
    // JSON has no blank line, which is all that the logger drops.
    let survives_the_log = job.has_flag("json") && job.command_line.logs_bare_lines();
    match asker {
        Asker::Logger => Ok(Destination::Log),
        Asker::Dependent => Ok(Destination::Captured { on_one_line: true }),
        Asker::UserOrDependent if survives_the_log => Ok(Destination::Captured { on_one_line: false }),
        Asker::UserOrDependent => Err("With several units, the engine cannot tell your `output -json` from the one \
             that reads a dependency. Name one output, or run one unit at a time"),
        Asker::Saver => Err("Terragrunt would save that output in a file, as --json-out-dir and `backend migrate` do"),
        Asker::User => match stdout() {
            TerragruntsStdout::Open(stdout) => Ok(Destination::Straight(stdout)),
            _ if survives_the_log => Ok(Destination::Log),
            TerragruntsStdout::Unsafe => Err("The engine can write past Terragrunt only to a pipe or a terminal. To \
                 save the output, use `| cat >FILE` in place of `>FILE`"),
            TerragruntsStdout::OutOfReach if job.prints_a_machine_format() => {
                Err("On this system, or as this user, the engine cannot write to Terragrunt's stdout itself")
            }
            TerragruntsStdout::OutOfReach => Ok(Destination::Log),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command_line::CommandLine;
    use crate::environment::Environment;

    /// As on Windows. The end-to-end tests cover Linux, where the engine sees the command line and reaches stdout.
    fn unseen(
        arguments: &str,
        variables: &[(&str, &str)],
        is_the_users_unit: bool,
    ) -> Result<Destination, &'static str> {
        let job = Job::of(arguments, CommandLine::new(None, &Environment::of(variables)));
        for_data(&job, &asker(&job, || is_the_users_unit), || TerragruntsStdout::OutOfReach)
    }

    #[test]
    fn out_of_reach_the_users_machine_formats_are_refused() {
        for arguments in ["output -json", "output -raw a", "state pull", "show -json plan", "plan -json"] {
            assert!(unseen(arguments, &[], true).is_err(), "{arguments}");
        }
        for arguments in ["output", "state list", "graph", "init -json"] {
            assert!(matches!(unseen(arguments, &[], true), Ok(Destination::Log)), "{arguments}");
        }
        let bare = [("TG_LOG_CUSTOM_FORMAT", "%msg")];
        assert!(matches!(unseen("output -json", &bare, true), Ok(Destination::Log)));
        assert!(unseen("output -raw a", &bare, true).is_err());
    }

    #[test]
    fn out_of_reach_a_dependency_is_still_read() {
        for (variables, is_the_users_unit) in [(&[][..], false), (&[("TG_ALL", "true")], true)] {
            let destination = unseen("output -json", variables, is_the_users_unit);
            assert!(matches!(destination, Ok(Destination::Captured { on_one_line: true })));
        }
    }

    #[test]
    fn what_terragrunt_runs_by_itself_is_not_the_users() {
        for (typed, arguments, expected) in [
            ("tg stack output --json", "output -json", Asker::Dependent),
            ("tg stack run -- output -json", "output -json", Asker::UserOrDependent),
            ("tg run --all -- output -json name", "output -json", Asker::Dependent),
            ("tg output --all -json --parallelism 2", "output -json", Asker::UserOrDependent),
            ("tg run --all -- plan -json", "output -json", Asker::Dependent),
            ("tg backend migrate a b", "state pull", Asker::Saver),
        ] {
            assert_eq!(asker(&Job::of(arguments, CommandLine::of(typed, &[])), || true), expected, "{typed}");
        }
    }
}
