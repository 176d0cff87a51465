//! The user's settings. Each comes from a `meta` key or a flag, or else from a variable.

mod keys;
mod values;

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tf_versions::Tool;

pub use self::keys::{KEYS, Key};
pub use self::values::{Settings, Wanted};
use crate::environment::Environment;

impl Settings {
    /// `given` looks up a `meta` key or a flag, which overrides the variable. A blank value counts as not set.
    pub fn new(given: impl Fn(&Key) -> Result<Option<String>>, environment: &Environment) -> Result<Self> {
        keys::refuse_misspelt_variables(environment)?;
        let (mut settings, mut not_given) = (Self::default(), Vec::new());
        for key in KEYS {
            let bad_value = || format!("bad value for `{}`", key.name);
            match given(key).with_context(bad_value)?.as_deref().and_then(trimmed) {
                Some(text) => (key.set)(&mut settings, text).with_context(bad_value)?,
                None => not_given.push(key),
            }
        }
        not_given.retain(|key| !settings.has_under_another_name(key));
        for key in not_given {
            if let Some(text) = environment.get(&key.variable()).and_then(trimmed) {
                (key.set)(&mut settings, text).with_context(|| format!("bad value for {}", key.variable()))?;
            }
        }
        Ok(settings)
    }

    /// Some settings have two names. A key under one name overrides the variable under the other name.
    fn has_under_another_name(&self, key: &Key) -> bool {
        match key.name {
            "tool" => self.tool.is_some(),
            "version" => self.version.is_some(),
            "tofu_version" => self.version.is_some() || self.tool == Some(Tool::Terraform),
            "install_dir" | "tofu_install_dir" => self.install_dir.is_some(),
            _ => false,
        }
    }

    /// Terragrunt sends each value as JSON.
    pub fn from_meta<'a>(meta: impl Iterator<Item = (&'a str, &'a str)>, environment: &Environment) -> Result<Self> {
        let meta: HashMap<&str, &str> = meta.collect();
        keys::refuse_unknown_keys(meta.keys().copied())?;
        Self::new(|key| meta.get(key.name).map_or(Ok(None), |json| text_of(json, key)), environment)
    }

    /// Only `exit_code_file`, if that is valid. It must record the failure that another setting causes.
    pub fn for_a_refusal<'a>(meta: impl Iterator<Item = (&'a str, &'a str)>, environment: &Environment) -> Self {
        let variable = environment.iter().filter(|(name, _)| *name == "TF_ENGINE_EXIT_CODE_FILE");
        let variable: HashMap<String, String> = variable.map(|(name, value)| (name.into(), value.into())).collect();
        Self::from_meta(meta.filter(|(name, _)| *name == "exit_code_file"), &variable.into()).unwrap_or_default()
    }
}

/// A file of variables with CRLF line ends leaves a carriage return in each value, even in an empty one.
fn trimmed(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

fn text_of(json: &str, key: &Key) -> Result<Option<String>> {
    match (serde_json::from_str(json).ok().context("the value is not the JSON that Terragrunt sends")?, key.value) {
        (Value::Null, _) => Ok(None),
        (Value::String(text), _) => Ok(Some(text)),
        (Value::Bool(is_on), None) => Ok(Some(is_on.to_string())),
        (_, None) => bail!("the value must be true or false"),
        (_, Some(_)) => bail!("the value must be text, in quotes"),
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
    fn a_blank_variable_is_not_set() {
        for key in KEYS {
            let settings = read(&[], &[(&key.variable(), " \r")]).unwrap();
            assert_eq!([settings.binary, settings.install_dir, settings.signing_key], [None, None, None]);
        }
    }

    #[test]
    fn a_key_overrides_the_variable_of_its_other_name() {
        for (key, variable) in
            [("install_dir", "TF_ENGINE_TOFU_INSTALL_DIR"), ("tofu_install_dir", "TF_ENGINE_INSTALL_DIR")]
        {
            assert_eq!(read(&[(key, r#""key""#)], &[(variable, "variable")]).unwrap().install_dir, Some("key".into()));
        }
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
