//! Where a pin's versions are published.

pub mod git;
mod redaction;

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use tf_versions::Tool;

pub use self::redaction::redacted;
use crate::pin::{Pin, Target};

/// Pins with equal sources cause one request.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Releases(Tool),
    Registry {
        host: String,
        service: Service,
        path: String,
    },
    /// As git takes it. It may hold credentials.
    Git(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Service {
    Modules,
    Providers,
}

impl Source {
    pub fn of(pin: &Pin, tool: Tool) -> Result<Self> {
        let address = pin.source.as_deref().unwrap_or(&pin.name);
        match pin.target {
            Target::Terraform => Ok(Self::Releases(tool)),
            Target::Provider if !address.contains('/') => {
                Self::registry(&format!("hashicorp/{address}"), Service::Providers, tool)
            }
            Target::Provider => Self::registry(address, Service::Providers, tool),
            Target::Module | Target::Engine => {
                match (git::repository(address, pin.file.folder()), address.strip_prefix("tfr://")) {
                    (_, Some(rest)) => {
                        Self::registry(without_extras(rest).trim_start_matches('/'), Service::Modules, tool)
                    }
                    (Some(repository), _) => Ok(Self::Git(repository)),
                    (None, _) if pin.target == Target::Module => {
                        Self::registry(without_extras(address), Service::Modules, tool)
                    }
                    (None, _) => bail!("its source is not a repository"),
                }
            }
        }
    }

    fn registry(address: &str, service: Service, tool: Tool) -> Result<Self> {
        let (length, form) = match service {
            Service::Modules => (3, "a git repository or [HOST/]NAMESPACE/NAME/SYSTEM"),
            Service::Providers => (2, "[HOST/]NAMESPACE/TYPE"),
        };
        let parts: Vec<&str> = address.split('/').collect();
        let (host, names) =
            parts.split_at(parts.len().checked_sub(length).with_context(|| format!("its source is not {form}"))?);
        let is_made_of = |part: &&str, more: &str| {
            !part.is_empty() && part.chars().all(|each| each.is_alphanumeric() || more.contains(each))
        };
        ensure!(
            host.len() < 2
                && host.iter().all(|host| is_made_of(host, "-.:"))
                && names.iter().all(|name| is_made_of(name, "-_")),
            "its source is not {form}"
        );
        let host = host.first().unwrap_or(&tool.registry()).trim_end_matches(":443").to_lowercase();
        let path = if service == Service::Providers { names.join("/").to_lowercase() } else { names.join("/") };
        Ok(Self::Registry { host, service, path })
    }
}

/// Without the `//subdir` and the query.
fn without_extras(address: &str) -> &str {
    let address = address.split('?').next().unwrap_or_default();
    let after_scheme = address.find("://").map_or(0, |at| at + 3);
    address[after_scheme..].find("//").map_or(address, |at| &address[..after_scheme + at])
}

/// Where the value of `ref`, or of a `tfr://` address's `version`, stands.
pub fn version_span(address: &str) -> Option<Range<usize>> {
    let key = if address.starts_with("tfr:") { "version=" } else { "ref=" };
    let mut start = address.find('?')? + 1;
    for parameter in address[start..].split('&') {
        if let Some(value) = parameter.strip_prefix(key) {
            // A `//subdir` is sometimes written after the query.
            return Some(start + key.len()..start + key.len() + value.find("//").unwrap_or(value.len()));
        }
        start += parameter.len() + 1;
    }
    None
}

/// Local paths, archives and buckets.
pub fn is_unversioned(address: &str) -> bool {
    let is_local = address.starts_with(['.', '/', '\\']) || address.starts_with("terraform.io/builtin/");
    let is_other_getter = address.contains("://") || address.contains("::");
    is_local || (is_other_getter && !address.starts_with("tfr:") && git::repository(address, "".as_ref()).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_versions_own_parameter_is_its_span() {
        for (address, expected) in [
            ("git::https://h/r.git//sub?depth=1&ref=v1.0.0&x=y", Some("v1.0.0")),
            ("git::https://h/r.git?href=a&ref=a/v1.0//sub", Some("a/v1.0")),
            ("tfr:///a/b/c?version=1.0.0", Some("1.0.0")),
            ("git::https://h/ref=1.0", None),
        ] {
            assert_eq!(version_span(address).map(|span| &address[span]), expected);
        }
    }
}
