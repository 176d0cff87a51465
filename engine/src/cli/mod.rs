//! The engine when a person or a script starts it.

mod arguments;
mod hand_over;
mod link;
mod make_links;
mod prune;
#[cfg_attr(windows, path = "supervise_windows.rs")]
mod supervise;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tf_install::Entry;

pub use self::link::Link;
use crate::choice::{Choice, Chooser, Purpose, Read};
use crate::command_line::CommandLine;
use crate::environment::Environment;
use crate::settings::{Settings, Wanted};
use crate::stamp::{self, NAME};

/// With only these arguments, the tool prints its version or its help, and changes nothing.
const HARMLESS_ARGUMENTS: [&str; 8] = ["version", "-version", "--version", "-v", "-json", "-help", "--help", "-h"];

pub fn run() -> Result<ExitCode> {
    let matches = arguments::command().get_matches();
    let (command, own) = matches.subcommand().context("no command")?;
    if command == "licenses" {
        return print(&format!("{NAME} {}\n\n{}", stamp::version(), include_str!("../../licenses.txt")));
    }
    if command == "link" {
        return print(&make_links::in_folder(own.get_one::<PathBuf>("folder").context("no folder")?)?);
    }
    let environment = Environment::current();
    let mut settings = Settings::new(|key| Ok(own.try_get_one(key.name).ok().flatten().cloned()), &environment)?;
    if command == "install" {
        settings.binary = None;
        settings.version.get_or_insert(Wanted::Auto);
    }
    let tool_arguments: Vec<OsString> =
        own.try_get_many("arguments").ok().flatten().into_iter().flatten().cloned().collect();
    let chooser = Chooser {
        settings: &settings,
        command: environment.get("TG_TF_PATH").unwrap_or_default(),
        is_engine: false,
        folder: &working_folder(&tool_arguments)?,
        environment: &environment,
        terragrunt: &CommandLine::variables_below_terragrunt(&environment),
        progress: &report,
        purpose: match command {
            "which" => Purpose::Show,
            "install" => Purpose::Install,
            _ => purpose_of(&tool_arguments, &environment),
        },
        read: Read::default(),
    };
    let result = match command {
        "exec" => {
            return hand_over::to(&chooser, || chooser.choose(), &tool_arguments, settings.exit_code_file.as_deref());
        }
        "install" => format!("{}\n", chooser.choose_to_install()?.program.display()),
        "prune" => {
            let (removed, failures) = prune::run(&chooser.store()?, settings.tool, own)?;
            print(&removed)?;
            ensure!(failures.is_empty(), failures.join("\n"));
            return Ok(ExitCode::SUCCESS);
        }
        "which" => which(&chooser.choose()?),
        _ => {
            let is_listed = |entry: &&Entry| entry.is_whole && settings.tool.is_none_or(|tool| tool == entry.tool);
            chooser.store()?.entries()?.iter().filter(is_listed).map(list_line).collect()
        }
    };
    print(&result)
}

fn print(result: &str) -> Result<ExitCode> {
    match io::stdout().write_all(result.as_bytes()) {
        // A closed pipe, as with `| head`, is no failure.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot print the result"),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn which(Choice { program, reason, .. }: &Choice) -> String {
    format!("{}\nbecause {reason}\n", program.display())
}

fn list_line(Entry { tool, version, signer, program, .. }: &Entry) -> String {
    format!("{}\t{version}\t{signer}\t{}\n", tool.name(), program.display())
}

fn purpose_of(arguments: &[OsString], environment: &Environment) -> Purpose {
    let is_harmless = |argument: &str| HARMLESS_ARGUMENTS.contains(&argument) || argument.starts_with("-chdir=");
    if arguments == ["-version"] && environment.get("TG_CTX_HOOK_NAME").is_none() {
        Purpose::Probe
    } else if arguments.iter().all(|argument| argument.to_str().is_some_and(is_harmless)) {
        Purpose::Answer
    } else {
        Purpose::Run
    }
}

/// The folder whose files decide the version: the current folder, or the one that the tool's `-chdir` names.
fn working_folder(arguments: &[OsString]) -> Result<PathBuf> {
    let current = env::current_dir().context("cannot read the current folder")?;
    let mut options = arguments.iter().map_while(|argument| argument.to_str()?.strip_prefix('-'));
    let Some(named) = options.find_map(|option| option.strip_prefix("chdir=")) else { return Ok(current) };
    current.join(named).canonicalize().with_context(|| format!("cannot find the folder of -chdir={named}"))
}

fn report(line: String) {
    let _ = writeln!(io::stderr(), "{NAME}: {line}");
}
