//! The command line. Options are read through `Options`, since each is also a variable.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use crate::commands::get::ATTRIBUTES;
use crate::{report, stamp};

const ABOUT_VARIABLES: &str = "\
Example:
  tfmesh init && tfmesh plan

A comment after a pin bounds it:  version = \"3.71.0\" # ~>3.0

Each option is also a variable, such as TFMESH_TERRAFORM_FOLDER. Tokens for git hosts are TFMESH_GITHUB_TOKEN,
TFMESH_AZURE_DEVOPS_TOKEN, TFMESH_GITLAB_TOKEN, TFMESH_BITBUCKET_TOKEN and TFMESH_GIT_TOKEN_my_host_com.";

pub fn command() -> Command {
    let universal = [
        value("terraform-folder", "DIR", "The folder to read [default: .]"),
        value(
            "terraform-file-pattern",
            "GLOB",
            "The files in it [default: {*.tf,*.tofu,*.tf.json,*.tofu.json,terragrunt.hcl}]",
        ),
        setting("recursive", "Read every folder below, and every kind of file that holds pins").short('r'),
        value("tool", "TOOL", "terraform or opentofu [default: as a folder's files tell, else terraform]"),
        value("mirror", "URL", "Where to list that tool's releases [default: TF_ENGINE_MIRROR, else the vendor]"),
        switch("json", "Print the result as JSON"),
        switch("no-color", "Print no colours"),
    ];
    let check = switch("check", "Exit 1 if an update is due");
    let approve = switch("auto-approve", "Don't ask first");
    let shell = Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell));
    let command = Command::new("tfmesh")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(stamp::version())
        .after_help(ABOUT_VARIABLES)
        .args(universal.map(|option| option.global(true).help_heading("Options of every command")))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .subcommands([
            get(),
            set(),
            update("plan", "Show the updates that `apply` would make", "plan --check").arg(check),
            update("apply", "Move each pin to its newest allowed version", "apply --target provider aws").arg(approve),
            described("lock", "Bring each .terraform.lock.hcl up to date with its constraints", "lock --recursive")
                .args([switch("check", "Exit 1 if a lock file is out of date, and write nothing"), platform()]),
            described("init", "Write a .tfmesh.toml with settings for a whole repository", "init"),
            described("completions", "Print completions for a shell", "completions bash >~/.tfmesh.bash").arg(shell),
            described("licenses", "Print the licences of all that is linked, and where its source is", "licenses"),
        ]);
    with_var(command)
}

/// At each level, since the values of a global option at one level would hide those at another.
fn with_var(command: Command) -> Command {
    let var = value("var", "NAME=VALUE", "Set the variable TFMESH_NAME; repeatable").action(ArgAction::Append);
    let exclude = value("exclude", "GLOB", "Leave these paths out, by .gitignore's rules; repeatable");
    let is_last_level = !command.has_subcommands();
    command.arg(var).args(is_last_level.then(|| exclude.action(ArgAction::Append))).mut_subcommands(with_var)
}

pub fn print_completions(arguments: &ArgMatches) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(
        *arguments.get_one::<Shell>("shell").context("no shell")?,
        &mut command(),
        "tfmesh",
        &mut script,
    );
    report::print(&String::from_utf8_lossy(&script), false).map(|()| ExitCode::SUCCESS)
}

fn get() -> Command {
    let arguments = [
        attribute(&ATTRIBUTES),
        switch("allowed", "With `versions`: only those that the constraint allows"),
        switch("exclude-prerelease", "With `versions`: no prereleases"),
        value("top", "N", "With `versions`: only the newest N"),
    ];
    described("get", "Print what is pinned", "get module s3 versions --allowed --top 10")
        .subcommand_required(true)
        .subcommands(subjects("get", "version").map(|subject| subject.args(&arguments)))
        .subcommand(described("providers", "The names of the providers", "get providers"))
        .subcommand(described("modules", "The names of the modules", "get modules"))
}

fn set() -> Command {
    let arguments = [
        attribute(&["version", "constraint"]),
        Arg::new("value").value_name("VALUE").required(true).help("The new value; '' removes a constraint"),
        switch("exclude-prerelease", "Refuse a prerelease"),
        switch("what-if", "Show the change, and don't make it"),
        switch("ignore-constraints", "Allow a version outside the constraint"),
        switch("force", "Write the value as it is, unchecked and offline"),
    ];
    described("set", "Change a version or a constraint", "set module s3 version 1.0.0 --what-if")
        .subcommand_required(true)
        .subcommands(subjects("set", "constraint '~>1.5'").map(|subject| subject.args(&arguments)))
}

fn subjects(verb: &str, example: &str) -> [Command; 4] {
    let subject = |name, about, label: &str| described(name, about, &format!("{verb} {name} {label}{example}"));
    let name = Arg::new("name").value_name("NAME").required(true).help("As the configuration calls it");
    [
        subject("terraform", "Terraform or OpenTofu itself: required_version", ""),
        subject("provider", "One provider", "aws ").arg(&name),
        subject("module", "One module, or a Terragrunt unit's source", "s3 ").arg(&name),
        subject("engine", "Terragrunt's engine block", ""),
    ]
}

fn attribute(names: &[&'static str]) -> Arg {
    // Not required here, so that leaving it out can be answered with the list.
    Arg::new("attribute").value_name("ATTRIBUTE").value_parser(names.to_vec()).required(names.len() == 2)
}

fn update(name: &'static str, about: &'static str, example: &str) -> Command {
    let target = Arg::new("target").long("target").value_names(["TYPE", "NAME"]).num_args(1..=2);
    described(name, about, example).args([
        target.action(ArgAction::Append).help("Only this provider or module, or terraform or engine; repeatable"),
        value("source", "GLOB", "Only pins of this source, such as 'github.com/acme/*'; repeatable")
            .action(ArgAction::Append),
        value("max-bump", "STEP", "The largest step: patch, minor or major [default: major]"),
        value("ranges", "MODE", "What becomes of a range: keep, widen or bump [default: keep]"),
        setting("lock", "Keep each .terraform.lock.hcl up to date too"),
        platform(),
        setting("exclude-prerelease", "Never move to a prerelease"),
        setting("ignore-constraints", "Take the newest version, whatever the comments allow"),
        switch("markdown", "Print the plan as the body of a pull request"),
        switch("verbose", "Also show the pins that are current"),
    ])
}

fn platform() -> Arg {
    value("platform", "OS_ARCH", "A platform for the lock files; repeatable [default: those that a file has]")
        .action(ArgAction::Append)
}

fn described(name: &'static str, about: &'static str, example: &str) -> Command {
    Command::new(name).about(about).after_help(format!("Example:\n  tfmesh {example}"))
}

fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
}

/// A switch that `.tfmesh.toml` can turn on, and that `--NAME=false` turns off again.
fn setting(name: &'static str, help: &'static str) -> Arg {
    switch(name, help)
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
        .value_name("BOOL")
        .hide_possible_values(true)
}

fn value(name: &'static str, placeholder: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(placeholder).help(help)
}
