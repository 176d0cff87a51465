//! The environment variables, overridden by `--var`.

use std::collections::BTreeMap;
use std::env;

use anyhow::{Context, Result};

use super::usage::WrongUsage;
use crate::pin::TerragruntRegistry;

/// The prefix of a git token's variable. The host's name follows the prefix.
pub const GIT_TOKEN: &str = "TFMESH_GIT_TOKEN_";
pub const TERRAGRUNT_TOKEN: &str = "TG_TF_REGISTRY_TOKEN";
const TERRAGRUNT_HOST: &str = "TG_TF_DEFAULT_REGISTRY_HOST";

/// This type has no `Debug`, because it holds tokens.
#[derive(Clone)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn new<'a>(assignments: impl Iterator<Item = &'a String>) -> Result<Self> {
        let inherited =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut variables = BTreeMap::from_iter(inherited);
        for assignment in assignments {
            let (name, value) = assignment.split_once('=').context(WrongUsage("--var takes NAME=VALUE".into()))?;
            // `full_name` drops digits. A host's name must keep its digits, or the token would go to another host.
            let for_host = name.split_at_checked("GIT_TOKEN_".len()).filter(|(start, _)| full_name(start) == GIT_TOKEN);
            let name =
                for_host.map_or_else(|| full_name(name), |(_, host)| GIT_TOKEN.to_owned() + &host.to_uppercase());
            variables.insert(name, value.into());
        }
        Ok(Self(variables))
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        // Windows keeps names in the case in which they were set.
        let any_case = || self.0.iter().find(|(known, _)| cfg!(windows) && known.eq_ignore_ascii_case(name));
        self.0.get(name).or_else(|| Some(any_case()?.1)).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn owned(&self, name: &str) -> Option<String> {
        self.get(name).map(String::from)
    }

    /// The value of the variable whose name is `prefix` followed by the host. In the name, `_` may stand for a dot and
    /// `__` for a dash.
    pub fn for_host(&self, prefix: &str, host: &str) -> Option<&str> {
        let is_for_host = |name: &&String| {
            name.strip_prefix(prefix)
                .is_some_and(|rest| rest.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host))
        };
        self.0.keys().filter(is_for_host).find_map(|name| self.get(name))
    }

    pub fn terragrunt_registry(&self) -> TerragruntRegistry {
        TerragruntRegistry { host: self.owned(TERRAGRUNT_HOST), has_token: self.get(TERRAGRUNT_TOKEN).is_some() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// The variable name for a host that [`Variables::for_host`] finds. It has no dots or dashes, so any shell can set it.
pub fn name_for_host(prefix: &str, host: &str) -> String {
    format!("{prefix}{}", host.replace('-', "__").replace('.', "_"))
}

/// An option's variable name. Like the original Python tfmesh, this keeps only letters and underscores.
pub fn full_name(name: &str) -> String {
    let kept: String =
        name.replace('-', "_").chars().filter(|each| each.is_ascii_alphabetic() || *each == '_').collect();
    format!("TFMESH_{}", kept.to_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_cleaned_and_the_last_value_counts() {
        let assignments = ["som3-v@r=first", "som_vr=this=that"].map(String::from);
        assert_eq!(Variables::new(assignments.iter()).unwrap().get("TFMESH_SOM_VR"), Some("this=that"));
    }

    #[test]
    fn a_token_is_for_the_host_as_it_was_typed() {
        for assignment in ["GIT_TOKEN_my__git2_test=a", "git-token-my-git2.test=a"] {
            let variables = Variables::new([assignment.to_owned()].iter()).unwrap();
            assert_eq!(variables.for_host(GIT_TOKEN, "my-git2.test"), Some("a"));
            assert_eq!(variables.for_host(GIT_TOKEN, "my-git.test"), None);
        }
    }
}
