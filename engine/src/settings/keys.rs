//! What users can set. One table gives each setting its `meta` key, its variable and its flag.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use tf_versions::Tool;

use super::values::Settings;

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
        format!("TF_ENGINE_{}", self.name.to_uppercase())
    }
}

/// A warning for each key that the engine doesn't know.
pub fn unknown_keys<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    const LONGEST_SHOWN: usize = 80;

    let mut warnings = Vec::new();
    for name in names.filter(|name| KEYS.iter().all(|key| key.name != *name)) {
        let name: String = name.chars().take(LONGEST_SHOWN).collect();
        let likeness = |key: &Key| strsim::jaro_winkler(&name.to_lowercase(), key.name);
        let nearest = KEYS.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
        let nearest = nearest.map_or("", |key| key.name);
        warnings
            .push(format!("the engine ignores the unknown meta key {name:?}; the nearest known one is `{nearest}`"));
    }
    warnings.sort();
    warnings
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
            let warnings = unknown_keys([typed.to_owned(), "tool".to_owned()].iter());
            assert!(matches!(&warnings[..], [only] if only.ends_with(&format!("`{meant}`"))), "{warnings:?}");
        }
    }
}
