//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, Command, value_parser};
use tf_versions::Version;

use crate::settings::{KEYS, Key, Settings};
use crate::stamp::{self, NAME};

const SET_UP: &str = r#"Terragrunt starts this program itself. Example, in terragrunt.hcl:

  terraform_binary = "terraform"

  engine {
    source = "/path/to/terragrunt-iac-engine-terraform"
  }

Turn engines on, or Terragrunt silently ignores that block:

  TG_EXPERIMENTAL_ENGINE=1 terragrunt plan

Each option above is also a key in that block's `meta`, such as `exit_code_file`, and a variable, such as
TF_ENGINE_EXIT_CODE_FILE. So is `version`. Through a link named terraform, tofu or terraform1.8.2, this
program acts as that tool."#;

pub fn command() -> Command {
    let subcommand = |name: &'static str, about: &'static str, example: &str| {
        Command::new(name).about(about).after_help(format!("Example:\n  {example}"))
    };
    let is_version = |key: &&Key| key.name == "version";
    let version = KEYS.iter().filter(is_version).map(|key| argument(key).help(format!("{} [default: auto]", key.help)));
    let arguments = Arg::new("arguments").value_name("ARGS").help("The tool's own").num_args(0..).last(true);
    Command::new(NAME)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(stamp::version())
        .after_help(SET_UP)
        .args(KEYS.iter().filter(|key| !is_version(key)).map(flag))
        .subcommands([
            subcommand("install", "Install a version, and print its path", &format!("{NAME} install '~> 1.5.0'"))
                .args(version),
            subcommand("which", "Say what would run in this folder, and why", &format!("{NAME} which --tool opentofu")),
            subcommand("list", "List what is installed: tool, version, signer and path", &format!("{NAME} list")),
            subcommand(
                "link",
                "Make `terraform` and `tofu` in a folder, which stand for this program",
                &format!("{NAME} link ~/.local/share/terraform-links"),
            )
            .arg(Arg::new("folder").value_name("DIR").required(true).value_parser(value_parser!(PathBuf))),
            subcommand("prune", "Remove installed versions", &format!("{NAME} prune --unused-for 30"))
                .args(prune_arguments())
                .group(ArgGroup::new("what").args(["versions", "unused-for"]).required(true).multiple(true)),
            subcommand(
                "licenses",
                "Print the licences of all that is linked, and where its source is",
                &format!("{NAME} licenses"),
            ),
            subcommand("exec", "Run what `which` names", &format!("TF_ENGINE_VERSION=auto {NAME} exec -- plan"))
                .arg(arguments.value_parser(value_parser!(OsString))),
        ])
        .subcommand_required(true)
        .arg_required_else_help(true)
}

fn prune_arguments() -> [Arg; 3] {
    let exact =
        |text: &str| text.strip_prefix('v').unwrap_or(text).parse::<Version>().map_err(|error| error.to_string());
    [
        Arg::new("versions")
            .value_name("VERSION")
            .num_args(1..)
            .value_parser(exact)
            .help("Exact versions, of both tools unless --tool names one"),
        Arg::new("unused-for")
            .long("unused-for")
            .value_name("DAYS")
            .value_parser(value_parser!(u32))
            .help("Only versions that have not run for this many days"),
        Arg::new("dry-run").long("dry-run").action(ArgAction::SetTrue).help("Only say what would be removed"),
    ]
}

fn argument(key: &'static Key) -> Arg {
    // Tried here, so that a bad value is wrong usage. Not by a plain closure, whose error would quote a password.
    let checked = clap::builder::ValueParser::new(Checked(key));
    Arg::new(key.name).help(key.help).value_name(key.value.unwrap_or("BOOL")).value_parser(checked)
}

fn flag(key: &'static Key) -> Arg {
    let flag = argument(key).long(key.name.replace('_', "-")).global(true);
    if key.value.is_some() { flag } else { flag.num_args(0..=1).require_equals(true).default_missing_value("true") }
}

#[derive(Clone)]
struct Checked(&'static Key);

impl clap::builder::TypedValueParser for Checked {
    type Value = String;

    fn parse_ref(&self, command: &Command, _: Option<&Arg>, value: &std::ffi::OsStr) -> Result<String, clap::Error> {
        let text = value.to_string_lossy();
        let refuse = |cause| {
            let message = format!("bad value for `{}`: {cause}", self.0.name);
            command.clone().error(clap::error::ErrorKind::ValueValidation, message)
        };
        if !text.trim().is_empty() {
            (self.0.set)(&mut Settings::default(), text.trim()).map_err(refuse)?;
        }
        Ok(text.into_owned())
    }
}
