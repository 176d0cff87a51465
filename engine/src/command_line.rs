//! How the user started Terragrunt. The protocol does not say whose command a run is, so the engine reads Terragrunt's
//! own command line, where the system shows it.

use std::collections::HashMap;

use crate::ancestor;
use crate::environment::Environment;

/// The flags of Terragrunt that the engine asks about. Each has a variable too, such as TG_WORKING_DIR.
const FLAGS_WITH_A_VALUE: [&str; 8] =
    ["config", "download-dir", "filter", "json-out-dir", "log-custom-format", "log-level", "tf-path", "working-dir"];
const SWITCHES: [&str; 5] = ["all", "filter-affected", "graph", "log-disable", "provider-cache"];

pub struct CommandLine {
    /// Terragrunt's variables, with each known flag in place of its variable.
    pub variables: Environment,
    /// The other arguments, with one dash before each flag. `None` if the system does not show them.
    rest: Option<Vec<String>>,
}

impl CommandLine {
    /// `arguments` starts with the program's name.
    pub fn new(arguments: Option<&[String]>, environment: &Environment) -> Self {
        let mut variables: HashMap<String, String> =
            environment.iter().map(|(name, value)| (name.into(), value.into())).collect();
        // Terragrunt ignores a PWD that its own parent left behind. The engine starts in Terragrunt's folder.
        variables.retain(|name, value| name != "PWD" || same_file::is_same_file(value, ".").unwrap_or(false));
        let mut rest = Vec::new();
        let mut words = arguments.into_iter().flatten().skip(1);
        let mut is_for_the_tool = false;
        while let Some(word) = words.next() {
            is_for_the_tool |= word == "--";
            let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else {
                rest.push(word.clone());
                continue;
            };
            let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let name = if name == "a" { "all" } else { name };
            let value = if !is_for_the_tool && FLAGS_WITH_A_VALUE.contains(&name) {
                value.or_else(|| words.next().map(String::as_str)).unwrap_or_default()
            } else if !is_for_the_tool && SWITCHES.contains(&name) {
                value.unwrap_or("true")
            } else {
                rest.push(format!("-{flag}"));
                continue;
            };
            variables.insert(format!("TG_{}", name.to_uppercase().replace('-', "_")), value.into());
        }
        Self { variables: variables.into(), rest: arguments.map(|_| rest) }
    }

    /// The variables of a link or a command, with the flags of any Terragrunt that has started it.
    pub fn variables_below_terragrunt(environment: &Environment) -> Environment {
        let arguments = ancestor::terragrunt().map(|terragrunt| terragrunt.arguments);
        // This process runs in another folder than Terragrunt, so its PWD cannot be checked.
        Self::new(arguments.as_deref(), environment)
            .variables
            .with(environment.get("PWD").map(|folder| ("PWD", folder)))
    }

    /// Whether the user typed this word or flag. `None` if the command line cannot be seen.
    pub fn has(&self, word: &str) -> Option<bool> {
        Some(self.rest.as_ref()?.iter().any(|each| each == word))
    }

    /// Whether Terragrunt is known to run the command in several units.
    pub fn covers_several_units(&self) -> bool {
        ["TG_ALL", "TG_GRAPH", "TG_FILTER_AFFECTED"].iter().any(|name| self.is_on(name))
            || self.variables.get("TG_FILTER").is_some()
            || self.is_for_a_stack()
    }

    /// Whether the user surely typed the name of one output. A word after another flag could be that flag's value.
    pub fn names_an_output(&self) -> bool {
        let arguments = self.rest.iter().flatten().skip_while(|word| *word != "output").skip(1);
        let mut others = arguments.filter(|word| !["-", "-json", "-raw", "-no-color"].contains(&word.as_str()));
        others.next().is_some_and(|word| !word.starts_with('-'))
    }

    /// `stack output` reads each unit's outputs as it reads a dependency's, and prints them in a form of its own.
    pub fn is_stack_output(&self) -> bool {
        self.is_for_a_stack() && self.has("run") == Some(false)
    }

    /// Whether Terragrunt's logger prints each line that is not blank as it is.
    pub fn logs_bare_lines(&self) -> bool {
        self.variables.get("TG_LOG_CUSTOM_FORMAT") == Some("%msg")
            && self.variables.get("TG_LOG_LEVEL").is_none_or(|level| !level.eq_ignore_ascii_case("stderr"))
            && !self.hides_its_log()
    }

    /// Whether Terragrunt shows nothing that a run sends.
    pub fn hides_its_log(&self) -> bool {
        // Terragrunt sets this level under --log-disable, so it shows even where the command line does not.
        self.is_on("TG_LOG_DISABLE") || self.variables.get("TG_ENGINE_LOG_LEVEL") == Some("off")
    }

    /// Whether Terragrunt is known to run its provider cache server.
    pub fn caches_providers(&self) -> bool {
        self.is_on("TG_PROVIDER_CACHE") || self.is_on("TERRAGRUNT_PROVIDER_CACHE")
    }

    fn is_for_a_stack(&self) -> bool {
        // An output can be named `stack` too.
        let command = self.rest.iter().flatten().find(|word| ["stack", "run", "output"].contains(&word.as_str()));
        command.is_some_and(|command| command == "stack")
    }

    fn is_on(&self, variable: &str) -> bool {
        self.variables.get(variable).is_some_and(is_true)
    }
}

/// By the rules of Go, in which Terragrunt and Terraform are written.
pub fn is_true(value: &str) -> bool {
    matches!(value, "1" | "t" | "T" | "true" | "True" | "TRUE")
}

#[cfg(test)]
impl CommandLine {
    pub fn of(typed: &str, variables: &[(&str, &str)]) -> Self {
        let arguments: Vec<String> = typed.split(' ').map(String::from).collect();
        Self::new(Some(&arguments), &Environment::of(variables))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_overrides_its_variable_in_each_spelling() {
        for typed in ["tg plan --working-dir output", "tg -working-dir=output plan"] {
            let line = CommandLine::of(typed, &[("TG_WORKING_DIR", "other")]);
            assert_eq!(line.variables.get("TG_WORKING_DIR"), Some("output"));
            assert_eq!((line.has("plan"), line.has("output")), (Some(true), Some(false)));
        }
    }

    #[test]
    fn several_units_are_told_from_one() {
        for typed in ["tg run --all plan", "tg plan -a", "tg run --filter app plan", "tg --no-color stack run plan"] {
            assert!(CommandLine::of(typed, &[]).covers_several_units(), "{typed}");
        }
        for typed in ["tg plan", "tg run --all=false plan", "tg output stack", "tg run -- plan -all"] {
            assert!(!CommandLine::of(typed, &[]).covers_several_units(), "{typed}");
        }
    }
}
