//! What users can set. One table gives each setting its `meta` key, its variable and its flag.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use tf_versions::Tool;

use super::values::Settings;
use crate::environment::{Environment, is_same_name};

const PREFIX: &str = "TF_ENGINE_";
const LONGEST_SHOWN: usize = 80;

pub struct Key {
    pub name: &'static str,
    /// The name of the value in the help. `None` for a switch.
    pub value: Option<&'static str>,
    pub help: &'static str,
    /// Parses the text and stores it. An error never quotes the text, which may be a secret from the environment.
    pub set: fn(&mut Settings, &str) -> Result<()>,
}

#[expect(clippy::unit_arg, reason = "it keeps each setter to one line")]
pub const KEYS: &[Key] = &[
    Key {
        name: "tool",
        value: Some("TOOL"),
        help: "The tool to run: terraform (the default) or opentofu",
        set: |settings, text| Ok(settings.tool = Some(text.parse()?)),
    },
    Key {
        name: "binary",
        value: Some("PATH"),
        help: "Run this executable; it overrides the tool and the version",
        set: |settings, text| Ok(settings.binary = Some(path(text)?)),
    },
    Key {
        name: "version",
        value: Some("VERSION"),
        help: "An exact version, a constraint, `latest`, or `auto` for the version that this folder's files ask for",
        set: |settings, text| Ok(settings.version = Some(text.parse()?)),
    },
    Key {
        name: "mirror",
        value: Some("URL"),
        help: "Download releases from this mirror, which has the same paths as the vendor's site",
        set: |settings, text| Ok(settings.mirror = Some(text.parse()?)),
    },
    Key {
        name: "signing_key",
        value: Some("FILE"),
        help: "Trust this OpenPGP certificate instead of the vendor's",
        set: |settings, text| Ok(settings.signing_key = Some(path(text)?)),
    },
    Key {
        name: "install_dir",
        value: Some("DIR"),
        help: "The folder for installed versions [default: terragrunt-engine-terraform in the user's cache]",
        set: |settings, text| Ok(settings.install_dir = Some(path(text)?)),
    },
    Key {
        name: "offline",
        value: None,
        help: "Download nothing, and use only the installed versions",
        set: |settings, text| Ok(settings.offline = switch(text)?),
    },
    Key {
        name: "allow_tool_switch",
        value: None,
        help: "Run Terraform although OpenTofu wrote .terraform.lock.hcl, or the other way round",
        set: |settings, text| Ok(settings.allow_tool_switch = switch(text)?),
    },
    Key {
        name: "exit_code_file",
        value: Some("FILE"),
        help: "Write the tool's exit code to this file",
        set: |settings, text| Ok(settings.exit_code_file = Some(path(text)?)),
    },
    // The OpenTofu engine has these two keys, so a configuration that was written for it keeps working.
    Key {
        name: "tofu_version",
        value: Some("VERSION"),
        help: "Use this version of OpenTofu; the same as setting `version`, and `tool` to opentofu",
        set: |settings, text| {
            ensure!(
                settings.tool != Some(Tool::Terraform),
                "this setting asks for OpenTofu, but `tool` is terraform; remove one of the two"
            );
            ensure!(settings.version.is_none(), "`version` is set too; remove one of the two");
            Ok((settings.tool, settings.version) = (Some(Tool::OpenTofu), Some(text.parse()?)))
        },
    },
    Key {
        name: "tofu_install_dir",
        value: Some("DIR"),
        help: "Another name for --install-dir",
        set: |settings, text| {
            ensure!(settings.install_dir.is_none(), "`install_dir` is set too; remove one of the two");
            Ok(settings.install_dir = Some(path(text)?))
        },
    },
];

impl Key {
    pub fn variable(&self) -> String {
        format!("{PREFIX}{}", self.name.to_uppercase())
    }
}

/// A setting that the engine ignored could make it run another version than the user meant.
pub fn refuse_unknown_keys<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    let Some(name) = names.filter(|name| KEYS.iter().all(|key| key.name != *name)).min() else { return Ok(()) };
    let name: String = name.chars().take(LONGEST_SHOWN).collect();
    let likeness = |key: &Key| strsim::jaro_winkler(&name.to_lowercase(), key.name);
    let nearest = KEYS.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    let nearest = nearest.map_or("", |key| key.name);
    bail!("the meta key {name:?} is unknown, so nothing was run. The nearest known key is `{nearest}`")
}

/// Other programs may use the prefix too, so only a near miss is refused.
pub fn refuse_misspelt_variables(environment: &Environment) -> Result<()> {
    const MOST_EDITS: usize = 2;

    let is_known = |name: &str| KEYS.iter().any(|key| is_same_name(&key.variable(), name));
    let set = environment.iter().filter(|(_, value)| !value.trim().is_empty()).map(|(name, _)| name);
    for name in set.filter(|name| name.starts_with(PREFIX) && name.len() <= LONGEST_SHOWN && !is_known(name)) {
        let edits = |key: &&Key| strsim::damerau_levenshtein(&name.to_uppercase(), &key.variable());
        // Two edits turn a short word into another word.
        let is_near = |key: &&Key| edits(key) <= MOST_EDITS.min(key.name.len() / 3);
        if let Some(key) = KEYS.iter().filter(is_near).min_by_key(edits) {
            bail!("the variable {name:?} is unknown, so nothing was run. Unset it, or rename it to {}", key.variable());
        }
    }
    Ok(())
}

fn switch(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => bail!("the value must be true or false"),
    }
}

fn path(text: &str) -> Result<PathBuf> {
    ensure!(!text.contains(['\0', '\n']), "the value must be a path, on one line");
    Ok(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_key_gets_the_nearest_known_one() {
        for (typed, meant) in [("Tool", "tool"), ("exitcode_file", "exit_code_file"), ("binary_path", "binary")] {
            let error = refuse_unknown_keys([typed, "tool"].into_iter()).unwrap_err().to_string();
            assert!(error.ends_with(&format!("`{meant}`")), "{error}");
        }
    }

    #[test]
    fn only_a_variable_that_nearly_is_ours_is_refused() {
        let check = |name, value| refuse_misspelt_variables(&Environment::of(&[(name, value)]));
        for name in ["TF_ENGINE_VERISON", "TF_ENGINE_VERSIONS"] {
            assert!(check(name, "1.5.7").unwrap_err().to_string().ends_with("TF_ENGINE_VERSION"));
        }
        for (name, value) in [("TF_ENGINE_VERSION", "1"), ("TF_ENGINE_ROOT", "a"), ("TF_ENGINE_VERISON", "")] {
            check(name, value).unwrap();
        }
    }
}
