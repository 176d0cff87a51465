//! Where a pin's versions are published.

use anyhow::{Context, Result, bail, ensure};
use tf_versions::Tool;

use crate::address::{git, without_extras};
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
