//! Where a pin's versions are published.

use anyhow::{Context, Result, bail, ensure};
use tf_config::lock_file::Provider;
use tf_versions::Tool;

use super::{Pin, Target};
use crate::address::{git, without_extras};

/// The registry of a `tfr://` source that names no host.
#[derive(Default)]
pub struct TerragruntRegistry {
    /// None stands for the tool's public registry.
    pub host: Option<String>,
    pub has_token: bool,
}

/// Pins with equal sources cause one request.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Releases(Tool),
    /// Each tool has its own `host` blocks and tokens, so one tool's answer from a registry is not the other's.
    Registry(Tool, Address),
    /// The repository's address, as git takes it. The address may hold credentials.
    Git(String),
}

/// A module or a provider in a registry.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub host: String,
    pub service: Service,
    pub path: String,
    pub takes_terragrunt_token: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Service {
    Modules,
    Providers,
}

impl Source {
    pub fn of(pin: &Pin, registry: &TerragruntRegistry) -> Result<Self> {
        let tool = pin.tool_in_use();
        let address = pin.source.as_deref().unwrap_or(&pin.name);
        match pin.target {
            Target::Terraform => Ok(Self::Releases(tool)),
            Target::Provider => Ok(Self::Registry(tool, Address::of_provider(&Provider::parse(address, tool)?))),
            Target::Module | Target::Engine if let Some(rest) = address.strip_prefix("tfr://") => {
                Self::of_terragrunt(without_extras(rest), tool, registry)
            }
            Target::Module | Target::Engine if let Some(repository) = git::repository(address, pin.file.folder()) => {
                Ok(Self::Git(repository))
            }
            Target::Module => Ok(Self::Registry(tool, Address::of_module(without_extras(address), tool.registry())?)),
            Target::Engine => bail!("the engine's source is not a git repository"),
        }
    }

    /// `rest` follows `tfr://`, and starts with a slash if it names no host.
    fn of_terragrunt(rest: &str, tool: Tool, registry: &TerragruntRegistry) -> Result<Self> {
        let default_host = registry.host.as_deref().unwrap_or(tool.registry());
        let address = Address::of_module(rest.trim_start_matches('/'), default_host)?;
        let takes_terragrunt_token = registry.has_token && address.host == plain_host(default_host);
        Ok(Self::Registry(tool, Address { takes_terragrunt_token, ..address }))
    }
}

impl Address {
    pub fn of_provider(Provider { host, namespace, name }: &Provider) -> Self {
        let path = format!("{namespace}/{name}");
        Self { host: host.clone(), service: Service::Providers, path, takes_terragrunt_token: false }
    }

    fn of_module(address: &str, default_host: &str) -> Result<Self> {
        let form = "a git repository or [HOST/]NAMESPACE/NAME/SYSTEM";
        let parts: Vec<&str> = address.split('/').collect();
        let (host, names) =
            parts.split_at(parts.len().checked_sub(3).with_context(|| format!("the source is not {form}"))?);
        let is_made_of = |part: &&str, more: &str| {
            !part.is_empty() && part.chars().all(|each| each.is_alphanumeric() || more.contains(each))
        };
        ensure!(
            host.len() < 2
                && host.iter().all(|host| is_made_of(host, "-.:"))
                && names.iter().all(|name| is_made_of(name, "-_")),
            "the source is not {form}"
        );
        let host = plain_host(host.first().unwrap_or(&default_host));
        Ok(Self { host, service: Service::Modules, path: names.join("/"), takes_terragrunt_token: false })
    }
}

fn plain_host(host: &str) -> String {
    host.trim_end_matches(":443").to_lowercase()
}
