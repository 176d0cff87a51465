//! The command line.

use clap::{Arg, ArgAction, Command, value_parser};
use clap_complete::Shell;

use super::get::ATTRIBUTES;
use crate::output::stamp;

const AFTER_HELP: &str = "\
Example:
  tfmesh init    # write .tfmesh.toml, so that tfmesh reads the whole repository
  tfmesh plan    # show the updates
  tfmesh apply   # ask, then edit the files

A pin is a version that is written in your configuration. To limit how far a pin may move, write a constraint
in a comment after the pin:
  version = \"3.71.0\" # ~>3.0

Each option can also be set by a variable. For example, TFMESH_TERRAFORM_FOLDER sets --terraform-folder.

For private git repositories, set TFMESH_GITHUB_TOKEN, TFMESH_AZURE_DEVOPS_TOKEN, TFMESH_GITLAB_TOKEN or
TFMESH_BITBUCKET_TOKEN. For any other host, such as my.host.com, set TFMESH_GIT_TOKEN_my_host_com.";

pub fn command() -> Command {
    let universal = [
        value("terraform-folder", "DIR", "The folder to read [default: the current folder]"),
        value(
            "terraform-file-pattern",
            "GLOB",
            "The files to read [default: {*.tf,*.tofu,*.tf.json,*.tofu.json,terragrunt.hcl}]",
        ),
        setting("recursive", "Also read all subfolders, and every kind of file that holds pins").short('r'),
        value("tool", "TOOL", "terraform or opentofu [default: detected for each folder, else terraform]"),
        value(
            "mirror",
            "URL",
            "Read the releases of Terraform or OpenTofu from this mirror [default: TF_ENGINE_MIRROR]",
        ),
        switch("json", "Print the result as JSON"),
        switch("no-color", "Print no colours"),
    ];
    let check = switch("check", "Exit 1 if an update is due");
    let approve = switch("auto-approve", "Make the changes without asking");
    let shell = Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell));
    let command = Command::new("tfmesh")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(stamp::version())
        .after_help(AFTER_HELP)
        .args(universal.map(|option| option.global(true).help_heading("Options of every command")))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .subcommands([
            get(),
            set(),
            update("plan", "Show the updates that `apply` would make", "plan --check").args([
                check,
                switch("list-majors", "Print only each source with a major upgrade, as a pattern for --source"),
            ]),
            update("apply", "Update each pin to its newest allowed version", "apply --target provider aws")
                .arg(approve),
            described("lock", "Update each .terraform.lock.hcl to match its constraints", "lock --recursive")
                .arg(switch("check", "Exit 1 if a lock file is out of date, and write nothing"))
                .args([upgrade(), max_bump(), platform()]),
            described("init", "Write a .tfmesh.toml with settings for a whole repository", "init"),
            described("completions", "Print the completion script for a shell", "completions bash >~/.tfmesh.bash")
                .arg(shell),
            described(
                "licenses",
                "Print the licence of each library in tfmesh, and where to find the source code",
                "licenses",
            ),
        ]);
    with_var(command)
}

/// Adds `--var` and `--exclude` to each subcommand. They cannot be global options, because clap would then let the
/// values after a subcommand replace those before it.
fn with_var(command: Command) -> Command {
    let var = value("var", "NAME=VALUE", "Set the variable TFMESH_NAME; repeatable").action(ArgAction::Append);
    let exclude = value("exclude", "GLOB", "Skip the paths that match this .gitignore pattern; repeatable");
    let is_last_level = !command.has_subcommands();
    command.arg(var).args(is_last_level.then(|| exclude.action(ArgAction::Append))).mut_subcommands(with_var)
}

fn get() -> Command {
    let arguments = [
        attribute(&ATTRIBUTES),
        switch("allowed", "With `versions`: list only the versions that the constraint allows"),
        setting("exclude-prerelease", "With `versions`: leave prereleases out"),
        value("top", "N", "With `versions`: list only the newest N"),
    ];
    described("get", "Print a pin's version, source or other attribute", "get module s3 versions --allowed --top 10")
        .subcommand_required(true)
        .subcommands(subjects("get", "version").map(|subject| subject.args(&arguments)))
        .subcommand(described("providers", "List the names of the providers", "get providers"))
        .subcommand(described("modules", "List the names of the modules", "get modules"))
}

fn set() -> Command {
    let new_value = Arg::new("value").value_name("VALUE").required(true);
    let arguments = [
        attribute(&["version", "constraint"]),
        new_value.clone().help("The new value. For `constraint`, '' removes the constraint comment"),
    ];
    let of_source =
        described("source", "Every pin of a source, whatever its name", "set source acme/net/aws version 1.0.0").args(
            [
                Arg::new("glob").value_name("GLOB").required(true).help("The source, such as '*github.com/acme/net*'"),
                attribute(&["version"]).required(true),
                new_value.help("The new version"),
            ],
        );
    let options = [
        setting("exclude-prerelease", "Refuse a prerelease"),
        switch("what-if", "Show the change, and write nothing"),
        setting("ignore-constraints", "Allow a version that the constraint comment excludes"),
        switch("force", "Write the value without checking it, and leave the lock files and the network alone"),
        lock(),
        run_init(),
        platform(),
    ];
    described("set", "Change a pin's version or its constraint comment", "set module s3 version 1.0.0 --what-if")
        .subcommand_required(true)
        .subcommands(subjects("set", "constraint '~>1.5'").map(|subject| subject.args(&arguments).args(&options)))
        .subcommand(of_source.args(&options))
}

fn subjects(verb: &str, example: &str) -> [Command; 4] {
    let subject = |name, about, label: &str| described(name, about, &format!("{verb} {name} {label}{example}"));
    let name = Arg::new("name").value_name("NAME").required(true).help("The name in your configuration");
    [
        subject("terraform", "The version of Terraform or OpenTofu, as in required_version", ""),
        subject("provider", "One provider", "aws ").arg(&name),
        subject("module", "One module, or a Terragrunt unit's source", "s3 ").arg(&name),
        subject("engine", "Terragrunt's engine block", ""),
    ]
}

fn attribute(names: &[&'static str]) -> Arg {
    // For `get`, clap does not require the attribute, so that tfmesh's own error can list the attributes.
    let attribute = Arg::new("attribute").value_name("ATTRIBUTE").help("Which attribute of the pin");
    attribute.value_parser(names.to_vec()).required(names.len() == 2)
}

fn update(name: &'static str, about: &'static str, example: &str) -> Command {
    let target = Arg::new("target").long("target").value_names(["TYPE", "NAME"]).num_args(1..=2);
    described(name, about, example).args([
        target
            .action(ArgAction::Append)
            .help("Update only these pins: terraform, engine, provider NAME or module NAME; repeatable"),
        value("source", "GLOB", "Update only the pins of this source, such as '*github.com/acme/*'; repeatable")
            .action(ArgAction::Append),
        max_bump(),
        value(
            "ranges",
            "MODE",
            "What to do with a range such as \"~> 4.0\": keep it, widen it to allow the newest release, or \
             bump its lower bound too [default: keep]",
        ),
        switch("no-major", "Leave major upgrades out. Unlike --max-bump minor, this keeps a stricter limit of a rule"),
        setting("commit-pins", "Also move `?ref=COMMIT # TAG`: the commit and its comment together"),
        lock(),
        upgrade(),
        run_init(),
        platform(),
        setting("exclude-prerelease", "Never move to a prerelease. A stable pin moves to one only if this is false"),
        setting("ignore-constraints", "Ignore the constraint comments, and take the newest version"),
        switch("markdown", "Print the plan as the body of a pull request"),
        switch("verbose", "List every pin on its own, also those that are current"),
    ])
}

fn max_bump() -> Arg {
    value("max-bump", "STEP", "The largest upgrade that a version may take: patch, minor or major [default: major]")
}

fn lock() -> Arg {
    setting("lock", "On by default. --lock=false leaves each .terraform.lock.hcl alone, and fetches no module")
}

fn upgrade() -> Arg {
    setting("upgrade", "Move each locked provider to the newest version that is allowed")
}

fn run_init() -> Arg {
    switch("run-init", "Also make the moves that tfmesh cannot prove, and run the real `init` to prove them")
}

fn platform() -> Arg {
    value(
        "platform",
        "OS_ARCH",
        "Lock for this platform, such as linux_amd64; repeatable [default: each lock file's own platforms]",
    )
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
        .hide_default_value(true)
}

fn value(name: &'static str, placeholder: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(placeholder).help(help)
}
