//! What users have set, from `meta` or the flags, and from the variables.

mod keys;
mod values;

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tf_versions::Tool;

pub use self::keys::{KEYS, Key, unknown_keys};
pub use self::values::{Settings, Wanted};
use crate::environment::Environment;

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

fn text_of(json: &str, key: &Key) -> Result<Option<String>> {
    match (serde_json::from_str(json).ok().context("it is not the JSON that Terragrunt sends")?, key.value) {
        (Value::Null, _) => Ok(None),
        (Value::String(text), _) => Ok(Some(text)),
        (Value::Bool(is_on), None) => Ok(Some(is_on.to_string())),
        (_, None) => bail!("it must be true or false"),
        (_, Some(_)) => bail!("it must be text, in quotes"),
    }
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
}
