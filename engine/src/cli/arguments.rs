//! The command line.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, Command, value_parser};
use tf_versions::Version;

use crate::settings::{KEYS, Key, Settings};
use crate::stamp::{self, NAME};

const SET_UP: &str = r#"Terragrunt starts this program itself, once terragrunt.hcl names it. Example:

  terraform_binary = "terraform"

  engine {
    source = "/path/to/terragrunt-iac-engine-terraform"
  }

Terragrunt silently ignores the `engine` block unless you turn engines on:

  TG_EXPERIMENTAL_ENGINE=1 terragrunt plan

Each option above is also a key in the block's `meta`, and an environment variable. For example,
--exit-code-file is the key `exit_code_file` and the variable TF_ENGINE_EXIT_CODE_FILE. The version to run
has no option: set the key `version` or the variable TF_ENGINE_VERSION.

If you start this program through a link named terraform, tofu or terraform1.8.2, it runs that tool."#;

pub fn command() -> Command {
    let subcommand = |name: &'static str, about: &'static str, example: &str| {
        Command::new(name).about(about).after_help(format!("Example:\n  {example}"))
    };
    let is_version = |key: &&Key| key.name == "version";
    let version = KEYS.iter().filter(is_version).map(|key| argument(key).help(format!("{} [default: auto]", key.help)));
    let arguments = Arg::new("arguments")
        .value_name("ARGS")
        .help("The arguments for Terraform or OpenTofu")
        .num_args(0..)
        .last(true);
    let folder = Arg::new("folder").value_name("DIR").help("The folder for the links; put it first on PATH");
    Command::new(NAME)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(stamp::version())
        .after_help(SET_UP)
        .args(KEYS.iter().filter(|key| !is_version(key)).map(flag))
        .subcommands([
            subcommand(
                "install",
                "Install a version of Terraform or OpenTofu, and print the path of its binary",
                &format!("{NAME} install '~> 1.5.0'"),
            )
            .args(version),
            subcommand(
                "which",
                "Print which binary would run in this folder, and why",
                &format!("{NAME} which --tool opentofu"),
            ),
            subcommand(
                "list",
                "List the installed versions, of both tools unless --tool names one: tool, version, signing key and path",
                &format!("{NAME} list"),
            ),
            subcommand(
                "link",
                "Create links named `terraform` and `tofu` that run the version a folder asks for",
                &format!("{NAME} link ~/.local/share/terraform-links"),
            )
            .arg(folder.required(true).value_parser(value_parser!(PathBuf))),
            subcommand("prune", "Remove installed versions, and the partial downloads of installs that were killed", &format!("{NAME} prune --unused-for 30"))
                .args(prune_arguments())
                .group(ArgGroup::new("what").args(["versions", "unused-for"]).required(true).multiple(true)),
            subcommand(
                "licenses",
                "Print the licences of this program and its libraries, and where to get their source",
                &format!("{NAME} licenses"),
            ),
            subcommand(
                "exec",
                "Run Terraform or OpenTofu without Terragrunt; `which` shows the binary",
                &format!("TF_ENGINE_VERSION=auto {NAME} exec -- plan"),
            )
            .arg(arguments.value_parser(value_parser!(OsString))),
        ])
        .subcommand_required(true)
        .arg_required_else_help(true)
}

fn prune_arguments() -> [Arg; 3] {
    // 1.5.7+ent compares as equal to 1.5.7, so it would remove that version.
    let exact = |text: &str| match text.parse::<Version>()? {
        version if version.has_metadata() => Err(tf_versions::Error::Metadata),
        version => Ok(version),
    };
    [
        Arg::new("versions")
            .value_name("VERSION")
            .num_args(1..)
            .value_parser(exact)
            .help("The exact versions to remove, of both tools unless --tool names one"),
        Arg::new("unused-for")
            .long("unused-for")
            .value_name("DAYS")
            .value_parser(value_parser!(u32))
            .help("Remove only the versions that have not run for this many days"),
        Arg::new("dry-run")
            .long("dry-run")
            .action(ArgAction::SetTrue)
            .help("Print what would be removed, and remove nothing"),
    ]
}

fn argument(key: &'static Key) -> Arg {
    // The value is checked during parsing, so that a bad value exits 2 as wrong usage. A closure cannot do the check,
    // because clap's error would then quote the value, which may hold a password.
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
        let refuse = |cause: &dyn Display| {
            let message = format!("bad value for `{}`: {cause}", self.0.name);
            command.clone().error(clap::error::ErrorKind::ValueValidation, message)
        };
        let text = value.to_str().ok_or_else(|| refuse(&"the value must be UTF-8 text"))?;
        if !text.trim().is_empty() {
            (self.0.set)(&mut Settings::default(), text.trim()).map_err(|cause| refuse(&cause))?;
        }
        Ok(text.to_owned())
    }
}
