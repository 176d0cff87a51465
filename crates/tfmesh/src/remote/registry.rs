//! Module and provider registries. Service discovery and authentication work as they do in Terraform.

use std::fmt;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tf_config::CliConfig;
use tf_install::http::{self, Cause, Client, Get, HeaderAndBody};
use tf_versions::{Tool, Version};
use url::{Position, Url};

use super::memo::Memo;
use crate::output::note;
use crate::pin::{Address, Service};
use crate::settings::variables::{TERRAGRUNT_TOKEN, Variables, name_for_host};

/// The longest lists, of modules with hundreds of releases, are some megabytes.
const MAX_REPLY: u64 = 64 << 20;
const TOKEN: &str = "TF_TOKEN_";
/// The major versions of the plugin protocol that both tools speak.
const PROTOCOLS: [&str; 2] = ["5", "6"];

/// A host's service discovery document, and the address that the document came from.
type Discovery = Arc<(Value, Url)>;
/// The tool's own CLI configuration, and then OpenTofu's as a last resort for tokens.
type Configs = [CliConfig; 2];

pub struct Registries<'a> {
    pub client: Client,
    variables: &'a Variables,
    terraforms: OnceLock<Configs>,
    opentofus: OnceLock<Configs>,
    /// By the host, and the token that it is asked with.
    discoveries: Memo<(String, Option<String>), Discovery>,
    lists: Memo<(Tool, Address), Arc<[Listed]>>,
    missing_downloads: Memo<(Tool, Address, String), bool>,
}

/// The message for a 404. It has its own type so that a caller can tell a 404 from other failures.
#[derive(Debug)]
struct NotFound(String);

impl fmt::Display for NotFound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Deserialize)]
struct Modules {
    modules: Vec<Versions>,
}

#[derive(Deserialize)]
struct Versions {
    versions: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    version: String,
    protocols: Option<Vec<String>>,
    platforms: Option<Vec<Platform>>,
}

#[derive(Deserialize)]
struct Platform {
    #[serde(default)]
    os: String,
    #[serde(default)]
    arch: String,
}

pub struct Listed {
    pub version: Version,
    /// A provider's platforms, if the registry names them.
    pub platforms: Vec<String>,
    /// False for a provider that lists only plugin protocols which the tools lack.
    pub can_run: bool,
}

pub struct Reply<T> {
    pub body: T,
    /// The address that answered, after any redirects. Relative links in the body start from here.
    pub answered_at: Url,
    asked: Url,
    pub token: Option<String>,
}

impl<T> Reply<T> {
    /// The token for a link in the reply. A link to another origin gets no token.
    pub fn token_for(&self, link: &Url) -> Option<&str> {
        self.token.as_deref().filter(|_| link.origin() == self.asked.origin())
    }
}

impl<'a> Registries<'a> {
    pub fn new(client: Client, variables: &'a Variables) -> Self {
        Self {
            client,
            variables,
            terraforms: OnceLock::new(),
            opentofus: OnceLock::new(),
            discoveries: Memo::default(),
            lists: Memo::default(),
            missing_downloads: Memo::default(),
        }
    }

    pub fn listed(&self, tool: Tool, address: &Address) -> Result<Arc<[Listed]>> {
        self.lists.get((tool, address.clone()), || self.list(tool, address))
    }

    /// True only if the version is not listed and its download answers 404. Any other failure proves nothing.
    pub fn has_removed(&self, tool: Tool, provider: &Address, version: &Version) -> bool {
        let ask = || {
            let listed = self.listed(tool, provider)?;
            if listed.iter().any(|it| it.version == *version) {
                return Ok(false);
            }
            // A 404 for a platform that the provider never had would say nothing about the version.
            let platforms = listed.iter().max_by_key(|it| &it.version).map_or(&[][..], |newest| &newest.platforms);
            let usual = "linux_amd64";
            let other = platforms.first().filter(|_| !platforms.iter().any(|platform| platform == usual));
            let platform = other.map_or(usual, String::as_str).replacen('_', "/", 1);
            let reply = self.ask::<Value>(tool, provider, &format!("{version}/download/{platform}"));
            Ok(reply.is_err_and(|error| error.is::<NotFound>()))
        };
        self.missing_downloads.get((tool, provider.clone(), version.to_string()), ask).unwrap_or(false)
    }

    fn list(&self, tool: Tool, address: &Address) -> Result<Arc<[Listed]>> {
        let listed = match address.service {
            Service::Modules => {
                let modules = self.ask::<Modules>(tool, address, "versions")?.body.modules;
                modules.into_iter().next().context("the registry's reply lists no module")?
            }
            Service::Providers => self.ask::<Versions>(tool, address, "versions")?.body,
        };
        let read = |entry: Entry| {
            let platforms = entry.platforms.into_iter().flatten().map(|Platform { os, arch }| format!("{os}_{arch}"));
            let protocols = entry.protocols.unwrap_or_default();
            let is_spoken = |protocol: &String| protocol.split('.').next().is_some_and(|it| PROTOCOLS.contains(&it));
            let can_run = protocols.is_empty() || protocols.iter().any(is_spoken);
            Some(Listed { version: entry.version.parse().ok()?, platforms: platforms.collect(), can_run })
        };
        Ok(listed.versions.into_iter().filter_map(read).collect())
    }

    /// Requests the path `rest` below the module's or provider's own path in the registry.
    pub fn ask<T: DeserializeOwned>(&self, tool: Tool, address: &Address, rest: &str) -> Result<Reply<T>> {
        let (url, token) = self.endpoint(tool, address, rest)?;
        let (body, answered_at) = self.get(&url, &address.host, token)?;
        Ok(Reply { body, answered_at, asked: url, token: token.map(String::from) })
    }

    /// Like [`Self::ask`], for a reply that may be in a header.
    pub fn ask_header(&self, tool: Tool, address: &Address, rest: &str, name: &str) -> Result<Reply<HeaderAndBody>> {
        let (url, token) = self.endpoint(tool, address, rest)?;
        let reply = self.client.fetch_header(&Get { url: &url, bearer_token: token, limit: MAX_REPLY }, name);
        let (body, answered_at) = reply.map_err(|error| with_advice(error, &address.host))?;
        Ok(Reply { body, answered_at, asked: url, token: token.map(String::from) })
    }

    /// The address of that path, and the token for it.
    pub fn endpoint(&self, tool: Tool, address: &Address, rest: &str) -> Result<(Url, Option<&str>)> {
        let Address { host, service, path, .. } = address;
        let id = if *service == Service::Modules { "modules.v1" } else { "providers.v1" };
        let configs = self.configs(tool);
        let own = self.token(host, configs);
        let of_terragrunt = self.variables.get(TERRAGRUNT_TOKEN).filter(|_| address.takes_terragrunt_token);

        let (mut url, token) = match configs[0].service(host, id) {
            Some(base) => {
                let base = Url::parse(base)
                    .context("the registry's `host` block in the CLI configuration has no valid URL")?;
                // Another host gets only the token that the tool itself would send there.
                let token = match base[Position::BeforeHost..Position::AfterPort] == **host {
                    true => own.or(of_terragrunt),
                    false => self.variables.for_host(TOKEN, host).or_else(|| configs[0].token(host)),
                };
                (base, token)
            }
            None => {
                let base = self.discover(address, id, own.or(of_terragrunt))?;
                let serving = &base[Position::BeforeHost..Position::AfterPort];
                // The registry protocol sends the source host's token to that host's services, even on another host.
                // Terragrunt's token goes only to its own host.
                let token = self.token(serving, configs).or(own).or(of_terragrunt.filter(|_| serving == host));
                (base, token)
            }
        };
        url.set_path(&format!("{}/{path}/{rest}", url.path().trim_end_matches('/')));
        Ok((url, token))
    }

    fn discover(&self, address: &Address, service: &str, token: Option<&str>) -> Result<Url> {
        let host = &address.host;
        let url = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
            .context("the source's host name is not valid")?;
        let key = (host.clone(), token.map(String::from));
        let discovery = self.discoveries.get(key, || self.get(&url, host, token).map(Arc::new))?;
        let (services, answered_at) = &*discovery;
        let base = services[service].as_str().with_context(|| {
            format!("{host} does not offer the registry service {service}; check the host in the source")
        })?;
        let base = answered_at.join(base)?;
        ensure!(
            base.scheme() == "https",
            "{host} offers {service} without https, and tfmesh uses a registry only over https"
        );
        Ok(base)
    }

    fn token<'t>(&'t self, host: &str, configs: &'t Configs) -> Option<&'t str> {
        let saved = |config: &'t CliConfig| config.token(host).or_else(|| config.last_resort_token(host));
        self.variables.for_host(TOKEN, host).or_else(|| configs.iter().find_map(saved))
    }

    fn get<T: DeserializeOwned>(&self, url: &Url, host: &str, bearer_token: Option<&str>) -> Result<(T, Url)> {
        let (reply, answered_at) = self
            .client
            .fetch(&Get { url, bearer_token, limit: MAX_REPLY }, |_| Ok(Vec::new()))
            .map_err(|error| with_advice(error, host))?;
        Ok((
            serde_json::from_slice(&reply)
                .with_context(|| format!("the reply from {url} does not follow the registry protocol"))?,
            answered_at,
        ))
    }

    fn configs(&self, tool: Tool) -> &Configs {
        let read = |tool| CliConfig::read(tool, &|name| self.variables.owned(name));
        let known = if tool == Tool::OpenTofu { &self.opentofus } else { &self.terraforms };
        known.get_or_init(|| {
            let (own, errors) = read(tool);
            for error in errors {
                note(&format!("warning: {error}. tfmesh ignores the tokens and `host` blocks in that file"));
            }
            [own, read(Tool::OpenTofu).0]
        })
    }
}

/// `host` is the host that the user would log in to.
fn with_advice(error: http::Error, host: &str) -> anyhow::Error {
    let Cause::Status(status @ (203 | 401 | 403 | 404)) = error.cause else { return error.into() };
    let variable = name_for_host(TOKEN, host);
    let message = format!("{error}. For a private registry, run `terraform login {host}` or set {variable}");
    if status == 404 { anyhow!(NotFound(message)) } else { anyhow!(message) }
}
