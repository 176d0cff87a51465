//! Choosing the binary to run. One tool never stands in for the other, as that can rewrite a unit's state.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::environment::Environment;

/// The executable for the `command` that Terragrunt asked to run in `folder`.
pub fn choose(command: &str, environment: &Environment, folder: &Path) -> Result<PathBuf> {
    let name = intended(command, environment);
    which::which_in(name, environment.get("PATH"), folder).map_err(|_| {
        let found = if name.contains(std::path::is_separator) { "is not an executable file" } else { "is not on PATH" };
        anyhow!("`{name}` {found}; install it, or set TG_TF_PATH to the binary to run")
    })
}

/// Terragrunt asks for `tofu` wherever that is installed, so the name is a choice only with `TG_TF_PATH` behind it.
fn intended<'a>(command: &'a str, environment: &Environment) -> &'a str {
    let is_default = command == "tofu" && environment.get("TG_TF_PATH") != Some("tofu");
    if is_default || command.is_empty() { "terraform" } else { command }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn with_tf_path(value: Option<&str>) -> Environment {
        HashMap::from_iter(value.map(|value| ("TG_TF_PATH".to_owned(), value.to_owned()))).into()
    }

    #[test]
    fn only_terragrunts_default_is_overridden() {
        for (command, tf_path, expected) in [
            ("terraform", None, "terraform"),
            ("", None, "terraform"),
            ("tofu", None, "terraform"),
            ("tofu", Some("tofu"), "tofu"),
            ("/opt/tofu", None, "/opt/tofu"),
        ] {
            assert_eq!(intended(command, &with_tf_path(tf_path)), expected, "{command:?} with {tf_path:?}");
        }
    }

    #[test]
    fn a_missing_binary_is_named() {
        for (command, expected) in
            [("terraform", "`terraform` is not on PATH"), ("no/such", "`no/such` is not an executable file")]
        {
            let error = choose(command, &with_tf_path(None), Path::new(".")).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
