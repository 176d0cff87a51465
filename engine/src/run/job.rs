//! A run as Terragrunt asked for it, and what its arguments mean.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use crate::command_line::{CommandLine, is_true};
use crate::environment::Environment;
use crate::process::{Terminal, Terragrunt};
use crate::settings::Settings;

/// What Terragrunt asked for.
pub struct Job {
    pub settings: Settings,
    pub command: String,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub environment: Environment,
    /// Terragrunt sets this for `console` on a terminal.
    pub is_interactive: bool,
    pub terragrunt: Arc<Terragrunt>,
    pub command_line: Arc<CommandLine>,
}

impl Job {
    /// Whether Terragrunt will ignore this run's exit code, with no `exit_code_file` to make up for that.
    pub fn loses_its_exit_code(&self) -> bool {
        // Terragrunt knows no other spelling of the flag, and does not look into TF_CLI_ARGS.
        let has_the_flag = self.arguments.iter().any(|each| each == "-detailed-exitcode");
        has_the_flag && self.hook().is_none() && self.settings.exit_code_file.is_none()
    }

    /// Whether this run asks Terragrunt's provider cache server for providers. The server fails the first such run on
    /// purpose, and Terragrunt then looks for "423 Locked" in the output. It drops the output of an engine's failed run.
    pub(super) fn asks_the_provider_cache(&self) -> bool {
        let installs_providers = self.subcommand() == "init" || self.words().take(2).eq(["providers", "lock"]);
        installs_providers && self.command_line.caches_providers()
    }

    /// The name of the hook whose command this is.
    pub(super) fn hook(&self) -> Option<&str> {
        // A Terragrunt that was itself started by a hook passes that hook's variables on to all of its runs.
        let is_inherited = |name: &&str| env::var(name).ok().as_deref() == self.environment.get(name);
        self.environment
            .get("TG_CTX_HOOK_NAME")
            .filter(|_| !["TG_CTX_HOOK_NAME", "TG_CTX_COMMAND"].iter().all(is_inherited))
    }

    /// Whether stdout is a result that people save or pipe, as opposed to a report of progress.
    pub(super) fn prints_data(&self) -> bool {
        match self.subcommand() {
            "output" | "graph" => true,
            "console" => !self.is_interactive,
            "state" if matches!(self.words().nth(1), Some("list" | "show")) => true,
            _ => self.prints_a_machine_format(),
        }
    }

    pub(super) fn prints_a_machine_format(&self) -> bool {
        self.has_flag("json") || self.has_flag("raw") || self.words().take(2).eq(["state", "pull"])
    }

    pub(super) fn subcommand(&self) -> &str {
        self.words().next().unwrap_or("")
    }

    /// The arguments that are not flags.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'))
    }

    /// Whether a boolean flag of Terraform is on, in the arguments or in `TF_CLI_ARGS`. As in Terraform, the flag's
    /// last occurrence counts, and its value is read by Go's rules.
    pub(super) fn has_flag(&self, name: &str) -> bool {
        let variables = [format!("TF_CLI_ARGS_{}", self.subcommand()), "TF_CLI_ARGS".to_owned()];
        let added = variables.iter().filter_map(|name| self.environment.get(name)).flat_map(str::split_whitespace);
        let flags = added.chain(self.arguments.iter().map(String::as_str)).filter(|flag| flag.starts_with('-'));
        let mut settings =
            flags.map(|flag| flag.trim_start_matches('-')).map(|flag| flag.split_once('=').unwrap_or((flag, "true")));
        let last = settings.rfind(|(flag, _)| *flag == name);
        last.is_some_and(|(_, value)| is_true(value))
    }

    /// Whether this could be the `output -json` that Terragrunt runs for a dependency. `extra_arguments` may have added
    /// flags.
    pub(super) fn reads_all_outputs(&self) -> bool {
        self.subcommand() == "output"
            && self.words().nth(1).is_none()
            && self.arguments.iter().any(|flag| flag == "-json")
    }

    pub(super) fn terminal(&self) -> Terminal {
        match self.subcommand() {
            _ if self.is_interactive => Terminal::Whole,
            "init" | "get" => Terminal::ForPrompts,
            _ => Terminal::InputOnly,
        }
    }
}

#[cfg(test)]
impl Job {
    pub fn of(arguments: &str, command_line: CommandLine) -> Self {
        Self {
            settings: Settings::default(),
            command: String::new(),
            arguments: arguments.split(' ').map(String::from).collect(),
            folder: PathBuf::new(),
            environment: Environment::of(&[]),
            is_interactive: false,
            terragrunt: crate::process::Parent::find().unwrap().terragrunt(),
            command_line: Arc::new(command_line),
        }
    }
}
