//! The engine when a person starts it.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Arg, ArgMatches, Command};

use crate::choice::{Choice, Question};
use crate::environment::Environment;
use crate::settings::{KEYS, Key, Settings};
use crate::{NAME, stamp};

const SET_UP: &str = r#"Terragrunt starts this program itself. Example, in terragrunt.hcl:

  terraform_binary = "terraform"

  engine {
    source = "/path/to/terragrunt-iac-engine-terraform"
  }

Turn engines on, or Terragrunt silently ignores that block:

  TG_EXPERIMENTAL_ENGINE=1 terragrunt plan

Each option is also a key in that block's `meta`, such as `exit_code_file`, and a variable, such as
TF_ENGINE_EXIT_CODE_FILE."#;

pub fn run() -> Result<ExitCode> {
    let matches = command().get_matches();
    let environment = Environment::current();
    let settings = Settings::new(|key| Ok(given(&matches, key)), &environment)?;
    let folder = env::current_dir().context("cannot read the current folder")?;
    let command = environment.get("TG_TF_PATH").unwrap_or_default();
    let Choice { program, reason, .. } =
        Question { settings: &settings, command, folder: &folder, environment: &environment }.choose()?;
    writeln!(io::stdout(), "{}\nbecause {reason}", program.display())?;
    Ok(ExitCode::SUCCESS)
}

fn command() -> Command {
    let which = Command::new("which")
        .about("Say what would run in this folder, and why")
        .after_help(format!("Example:\n  {NAME} which --tool opentofu"));
    Command::new(NAME)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(stamp::version())
        .after_help(SET_UP)
        .args(KEYS.iter().map(flag))
        .subcommand(which)
        .subcommand_required(true)
        .arg_required_else_help(true)
}

fn flag(key: &'static Key) -> Arg {
    // Tried here, so that a bad value is wrong usage.
    let checked = |text: &str| (key.set)(&mut Settings::default(), text).map(|()| text.to_owned());
    let flag = Arg::new(key.name).long(key.name.replace('_', "-")).help(key.help).global(true).value_parser(checked);
    match key.value {
        Some(name) => flag.value_name(name),
        None => flag.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true"),
    }
}

fn given(matches: &ArgMatches, key: &Key) -> Option<String> {
    matches.get_one(key.name).cloned()
}
