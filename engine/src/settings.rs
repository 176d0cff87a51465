//! What users can set. One table gives each setting its `meta` key, its variable and its flag.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tf_install::Mirror;
use tf_versions::{Request, Tool};

use crate::environment::Environment;

#[derive(Default, Clone)]
pub struct Settings {
    pub tool: Option<Tool>,
    pub binary: Option<PathBuf>,
    pub version: Option<Wanted>,
    pub mirror: Option<Mirror>,
    pub signing_key: Option<PathBuf>,
    pub install_dir: Option<PathBuf>,
    pub offline: bool,
    pub allow_tool_switch: bool,
    pub exit_code_file: Option<PathBuf>,
}

#[derive(Clone)]
pub enum Wanted {
    /// Whatever the unit's files ask for.
    Auto,
    Named(Request),
}

pub struct Key {
    pub name: &'static str,
    /// The value's name in the help; none for a switch.
    pub value: Option<&'static str>,
    pub help: &'static str,
    /// Its errors don't quote the text, which may come from the environment.
    pub set: fn(&mut Settings, &str) -> Result<()>,
}

#[expect(clippy::unit_arg, reason = "it keeps each setter to one line")]
pub const KEYS: &[Key] = &[
    Key {
        name: "tool",
        value: Some("TOOL"),
        help: "terraform (the default) or opentofu",
        set: |settings, text| Ok(settings.tool = Some(text.parse()?)),
    },
    Key {
        name: "binary",
        value: Some("PATH"),
        help: "The executable to run, whatever else is set",
        set: |settings, text| Ok(settings.binary = Some(path(text)?)),
    },
    Key {
        name: "version",
        value: Some("VERSION"),
        help: "Install and use it: exact, a constraint, latest or auto",
        set: |settings, text| Ok(settings.version = Some(text.parse()?)),
    },
    Key {
        name: "mirror",
        value: Some("URL"),
        help: "Download from here, with the vendor's paths",
        set: |settings, text| Ok(settings.mirror = Some(text.parse()?)),
    },
    Key {
        name: "signing_key",
        value: Some("FILE"),
        help: "The certificate to trust in place of the vendor's",
        set: |settings, text| Ok(settings.signing_key = Some(path(text)?)),
    },
    Key {
        name: "install_dir",
        value: Some("DIR"),
        help: "The store of installed versions",
        set: |settings, text| Ok(settings.install_dir = Some(path(text)?)),
    },
    Key {
        name: "offline",
        value: None,
        help: "Use only what is installed",
        set: |settings, text| Ok(settings.offline = switch(text)?),
    },
    Key {
        name: "allow_tool_switch",
        value: None,
        help: "Run although the other tool wrote the lock file",
        set: |settings, text| Ok(settings.allow_tool_switch = switch(text)?),
    },
    Key {
        name: "exit_code_file",
        value: Some("FILE"),
        help: "Where to record the tool's true exit code",
        set: |settings, text| Ok(settings.exit_code_file = Some(path(text)?)),
    },
    // The OpenTofu engine's keys.
    Key {
        name: "tofu_version",
        value: Some("VERSION"),
        help: "The same as `version`, with `tool` set to opentofu",
        set: |settings, text| {
            ensure!(settings.tool != Some(Tool::Terraform), "it asks for OpenTofu, but `tool` is terraform; keep one");
            ensure!(settings.version.is_none(), "`version` is set too; keep one");
            Ok((settings.tool, settings.version) = (Some(Tool::OpenTofu), Some(text.parse()?)))
        },
    },
    Key {
        name: "tofu_install_dir",
        value: Some("DIR"),
        help: "The same as `install_dir`",
        set: |settings, text| {
            ensure!(settings.install_dir.is_none(), "`install_dir` is set too; keep one");
            Ok(settings.install_dir = Some(path(text)?))
        },
    },
];

impl FromStr for Wanted {
    type Err = tf_versions::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("auto") { Ok(Self::Auto) } else { text.parse().map(Self::Named) }
    }
}

impl Key {
    pub fn variable(&self) -> String {
        format!("TF_ENGINE_{}", self.name.to_uppercase())
    }
}

impl Settings {
    /// `given` has the `meta` keys or the flags, which override the variables. Empty text counts as not given.
    pub fn new(given: impl Fn(&Key) -> Result<Option<String>>, environment: &Environment) -> Result<Self> {
        let (mut only_given, mut all) = (Self::default(), Self::default());
        for key in KEYS {
            let in_meta = || format!("bad value for `{}`", key.name);
            if let Some(text) = given(key).with_context(in_meta)?.filter(|text| !text.trim().is_empty()) {
                (key.set)(&mut only_given, text.trim()).with_context(in_meta)?;
                (key.set)(&mut all, text.trim()).ok();
            } else if let Some(text) = environment.get(&key.variable()).filter(|_| !only_given.overrides(key)) {
                (key.set)(&mut all, text.trim()).with_context(|| format!("bad value for {}", key.variable()))?;
            }
        }
        // These have two names each, and a key under one overrides a variable under the other.
        Ok(Self {
            tool: only_given.tool.or(all.tool),
            version: only_given.version.or(all.version),
            install_dir: only_given.install_dir.or(all.install_dir),
            ..all
        })
    }

    /// Whether these say what the OpenTofu engine's name for a setting would.
    fn overrides(&self, key: &Key) -> bool {
        match key.name {
            "tofu_version" => self.version.is_some() || self.tool == Some(Tool::Terraform),
            "tofu_install_dir" => self.install_dir.is_some(),
            _ => false,
        }
    }

    /// Terragrunt sends each value as JSON.
    pub fn from_meta<'a>(meta: impl Iterator<Item = (&'a str, &'a str)>, environment: &Environment) -> Result<Self> {
        let meta: HashMap<&str, &str> = meta.collect();
        Self::new(|key| meta.get(key.name).map_or(Ok(None), |json| text_of(json, key)), environment)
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

fn text_of(json: &str, key: &Key) -> Result<Option<String>> {
    match (serde_json::from_str(json).ok().context("it is not the JSON that Terragrunt sends")?, key.value) {
        (Value::Null, _) => Ok(None),
        (Value::String(text), _) => Ok(Some(text)),
        (Value::Bool(is_on), None) => Ok(Some(is_on.to_string())),
        (_, None) => bail!("it must be true or false"),
        (_, Some(_)) => bail!("it must be text, in quotes"),
    }
}

fn switch(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => bail!("it must be true or false"),
    }
}

fn path(text: &str) -> Result<PathBuf> {
    ensure!(!text.contains(['\0', '\n']), "it must be a path, on one line");
    Ok(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(meta: &[(&str, &str)], variables: &[(&str, &str)]) -> Result<Settings> {
        Settings::from_meta(meta.iter().copied(), &Environment::of(variables))
    }

    #[test]
    fn a_key_overrides_its_variable_unless_it_is_empty() {
        let tool = |json| read(&[("tool", json)], &[("TF_ENGINE_TOOL", "OpenTofu\r")]).unwrap().tool;
        assert_eq!(tool(r#""terraform""#), Some(Tool::Terraform));
        assert_eq!(tool(r#""""#), Some(Tool::OpenTofu));
        assert_eq!(tool("null"), Some(Tool::OpenTofu));
    }

    #[test]
    fn the_opentofu_engines_key_means_that_tool_and_conflicts_only_with_other_keys() {
        let tofu = ("tofu_version", r#""v1.9.1""#);
        let settings = read(&[tofu], &[("TF_ENGINE_TOOL", "terraform"), ("TF_ENGINE_VERSION", "auto")]).unwrap();
        assert!(matches!(settings, Settings { tool: Some(Tool::OpenTofu), version: Some(Wanted::Named(_)), .. }));
        let settings = read(&[("tool", r#""terraform""#)], &[("TF_ENGINE_TOFU_VERSION", "1.9.1")]).unwrap();
        assert!(matches!(settings, Settings { tool: Some(Tool::Terraform), version: None, .. }));
        assert!(read(&[tofu, ("tool", r#""terraform""#)], &[]).is_err());
        assert!(read(&[tofu, ("version", r#""1.8.0""#)], &[]).is_err());
    }

    #[test]
    fn a_switch_is_a_boolean_or_its_text() {
        for (json, expected) in [("true", true), (r#""TRUE""#, true), ("false", false), (r#""0""#, false)] {
            assert_eq!(read(&[("allow_tool_switch", json)], &[]).unwrap().allow_tool_switch, expected, "{json}");
        }
    }

    #[test]
    fn a_bad_value_is_refused_with_its_key() {
        for (key, json, cause) in [
            ("tool", r#""pulumi""#, "terraform or opentofu"),
            ("version", "1.10", "in quotes"),
            ("version", r#""^1.5""#, "not a version or a constraint"),
            ("mirror", r#""mirror.test/releases""#, "must be a URL"),
            ("binary", r#"["a"]"#, "in quotes"),
            ("binary", "a", "not the JSON"),
            ("allow_tool_switch", r#""maybe""#, "true or false"),
            ("allow_tool_switch", "2", "true or false"),
        ] {
            let error = format!("{:#}", read(&[(key, json)], &[]).err().unwrap());
            assert!(error.contains(key) && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_variables_value_is_never_quoted() {
        for key in KEYS {
            let error = read(&[], &[(&key.variable(), "s3cret\0?")]).err().unwrap();
            assert!(error.to_string().contains(&key.variable()) && !format!("{error:#}").contains("s3cret"));
        }
    }

    #[test]
    fn an_unknown_key_gets_the_nearest_known_one() {
        for (typed, meant) in [("Tool", "tool"), ("exitcode_file", "exit_code_file"), ("binary_path", "binary")] {
            let warnings = unknown_keys([typed.to_owned(), "tool".to_owned()].iter());
            assert!(matches!(&warnings[..], [only] if only.ends_with(&format!("`{meant}`"))), "{warnings:?}");
        }
    }
}
