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
    /// For `console` on a terminal.
    pub is_interactive: bool,
}

impl Job {
    pub(super) fn subcommand(&self) -> &str {
        self.arguments.iter().find(|argument| !argument.starts_with('-')).map_or("", String::as_str)
    }

    /// As Terragrunt does for a dependency, with any `extra_arguments` added.
    pub(super) fn reads_all_outputs(&self) -> bool {
        let mut words = self.arguments.iter().filter(|argument| !argument.starts_with('-'));
        self.subcommand() == "output" && words.nth(1).is_none() && self.arguments.iter().any(|flag| flag == "-json")
    }

    pub(super) fn terminal(&self) -> Terminal {
        match self.subcommand() {
            _ if self.is_interactive => Terminal::Whole,
            "init" | "get" => Terminal::ForPrompts,
            _ => Terminal::InputOnly,
        }
    }
}
