//! A run as Terragrunt asked for it, and what its arguments mean.

use std::path::PathBuf;

use crate::environment::Environment;
use crate::process::Terminal;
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
}

impl Job {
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
        last.is_some_and(|(_, value)| matches!(value, "1" | "t" | "T" | "true" | "True" | "TRUE"))
    }

    /// Whether this is the `output -json` that Terragrunt runs for a dependency. `extra_arguments` may have added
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
