//! A provider's full address.

use std::fmt;

use tf_versions::Tool;

/// The fields are in the order by which a lock file is sorted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Provider {
    pub host: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the source is not [HOST/]NAMESPACE/TYPE")]
pub struct BadProviderSource;

impl Provider {
    /// `source` is spelled as in `required_providers`.
    pub fn parse(source: &str, tool: Tool) -> Result<Self, BadProviderSource> {
        let (host, namespace, name) = match Vec::from_iter(source.split('/'))[..] {
            [name] => (tool.registry(), "hashicorp", name),
            [namespace, name] => (tool.registry(), namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => return Err(BadProviderSource),
        };
        let part = |text: &str, signs: &str| {
            let is_valid = !text.is_empty() && text.chars().all(|each| each.is_alphanumeric() || signs.contains(each));
            is_valid.then(|| text.to_lowercase()).ok_or(BadProviderSource)
        };
        let host = part(host.trim_end_matches(":443"), "-.:")?;
        Ok(Self { host, namespace: part(namespace, "-_")?, name: part(name, "-_")? })
    }

    /// Whether the provider is part of the tool, so that it has no releases and no entry in a lock file.
    pub fn is_built_in(source: &str) -> bool {
        source == "terraform" || source.starts_with("terraform.io/builtin/")
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}
