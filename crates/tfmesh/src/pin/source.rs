//! Where a pin's versions are published.

use anyhow::{Result, bail};
use tf_config::{ModuleSource, Package, Provider};
use tf_versions::Tool;

use super::{Pin, Target};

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
        match (pin.target, pin.package()) {
            (Target::Terraform, _) => Ok(Self::Releases(tool)),
            (Target::Provider, _) => {
                let provider = Provider::parse(pin.source.as_deref().unwrap_or(&pin.name), tool)?;
                Ok(Self::Registry(tool, Address::of_provider(&provider)))
            }
            (_, Some(Package::Git { repository, .. })) => Ok(Self::Git(repository)),
            (_, Some(Package::Registry { host, path, is_terragrunts, .. })) => {
                Ok(Self::Registry(tool, Address::of_module(host, path, is_terragrunts.then_some(registry), tool)))
            }
            (Target::Module, _) => bail!("the source is not a git repository or [HOST/]NAMESPACE/NAME/SYSTEM"),
            (Target::Engine, _) => bail!("the engine's source is not a git repository"),
        }
    }

    /// The source of the same kind that has this name, as a rule would write it. None if no such source can exist.
    pub fn renamed(self, name: &str) -> Option<Self> {
        let (host, path) = host_and_path(name)?;
        let whole = if host.is_empty() { path.into() } else { format!("{host}/{path}") };
        let is_a_host = host.contains(['.', ':']);
        match self {
            Self::Releases(_) => None,
            Self::Registry(tool, address) => {
                let is_a_path = |text: &str| text.matches('/').count() == address.path.matches('/').count();
                let address = match (is_a_path(&whole), is_a_path(path)) {
                    (true, _) => Address { path: whole, ..address },
                    (_, true) if host == address.host => Address { path: path.into(), ..address },
                    (_, true) if is_a_host => {
                        Address { host: host.into(), path: path.into(), takes_terragrunt_token: false, ..address }
                    }
                    _ => return None,
                };
                Some(Self::Registry(tool, address))
            }
            Self::Git(repository) => {
                let (own_host, own_path) = host_and_path(&repository)?;
                let start = repository.rfind(own_path)?;
                let with_path =
                    |path| format!("{}{path}{}", &repository[..start], &repository[start + own_path.len()..]);
                // The credentials in the repository's address are only for its own host.
                let other = match own_host {
                    "" => with_path(whole.as_str()),
                    own if own.eq_ignore_ascii_case(host) => with_path(path),
                    _ => is_a_host.then(|| format!("https://{whole}"))?,
                };
                Some(Self::Git(other))
            }
        }
    }
}

/// Splits an address after its first part, and drops its scheme, user, subfolder, query and `.git`.
pub fn host_and_path(address: &str) -> Option<(&str, &str)> {
    let address = ModuleSource::split(address).0;
    let (has_scheme, rest) = address.split_once("://").map_or((false, address), |(_, rest)| (true, rest));
    let (has_user, rest) = rest.split_once('@').map_or((false, rest), |(_, rest)| (true, rest));
    let (host, path) = rest.split_once(if has_user && !has_scheme { ':' } else { '/' })?;
    Some((host, path.trim_end_matches(".git")))
}

impl Address {
    /// `terragrunts` is given for a `tfr://` source.
    pub fn of_module(host: Option<String>, path: String, terragrunts: Option<&TerragruntRegistry>, tool: Tool) -> Self {
        let default = terragrunts.and_then(|registry| registry.host.as_deref()).unwrap_or(tool.registry());
        let default = default.trim_end_matches(":443").to_lowercase();
        let takes_terragrunt_token =
            terragrunts.is_some_and(|registry| registry.has_token) && host.as_ref().is_none_or(|host| *host == default);
        Self { host: host.unwrap_or(default), service: Service::Modules, path, takes_terragrunt_token }
    }

    pub fn of_provider(Provider { host, namespace, name }: &Provider) -> Self {
        let path = format!("{namespace}/{name}");
        Self { host: host.clone(), service: Service::Providers, path, takes_terragrunt_token: false }
    }
}

impl Pin {
    /// What the source of a module or of the engine names. Of a computed source, only the start can be trusted.
    pub fn package(&self) -> Option<Package> {
        let text = self.source.as_deref().filter(|_| self.target != Target::Provider)?;
        let source = match self.is_terragrunts && !self.is_source_computed {
            true => ModuleSource::parse_for_terragrunt(text),
            false => ModuleSource::parse(text.trim_start_matches('"')),
        };
        Some(source.written_in(self.file.real_folder()).package)
    }

    /// Whether the source is a path on this machine, or a provider that is built into the tool.
    pub fn is_local(&self) -> bool {
        let is_built_in = self.target == Target::Provider && self.source.as_deref().is_some_and(Provider::is_built_in);
        is_built_in || matches!(self.package(), Some(Package::Local(_)))
    }

    /// Whether the source is an archive, a bucket or another kind that has no list of versions.
    pub fn is_unversioned(&self) -> bool {
        !self.is_source_computed && matches!(self.package(), Some(Package::Archive(_) | Package::Other(_)))
    }

    /// Whether Terraform and OpenTofu may find different versions for this pin.
    pub fn depends_on_the_tool(&self) -> bool {
        matches!(self.target, Target::Terraform | Target::Provider)
            || matches!(self.package(), Some(Package::Registry { .. }))
    }
}
