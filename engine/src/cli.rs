//! The engine when a person starts it.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::stamp;

const WRONG_USAGE: u8 = 2;

const SET_UP: &str = r#"Terragrunt starts this program itself. Name it in terragrunt.hcl:

  terraform_binary = "terraform"

  engine {
    source = "/path/to/terragrunt-iac-engine-terraform"
  }

and turn engines on, or Terragrunt silently ignores that block:

  TG_EXPERIMENTAL_ENGINE=1 terragrunt plan"#;

#[derive(Parser)]
#[command(about, version = stamp::version(), after_help = SET_UP)]
struct Arguments {}

pub fn run() -> Result<ExitCode> {
    let Arguments {} = Arguments::parse();
    write!(io::stderr(), "{}", Arguments::command().render_help())?;
    Ok(ExitCode::from(WRONG_USAGE))
}
