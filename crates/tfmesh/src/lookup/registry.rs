//! Module and provider registries, found and entered as Terraform does it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tf_config::CliConfig;
use tf_install::http::{Cause, Client, Get};
use tf_versions::{Tool, Version};
use url::{Position, Url};

use crate::report::note;
use crate::source::Service;
use crate::variables::{Variables, name_for_host};

/// The longest lists, of modules with hundreds of releases, are some megabytes.
const MAX_REPLY: u64 = 64 << 20;
const TOKEN: &str = "TF_TOKEN_";

type Discovery = OnceLock<Result<Value, String>>;
/// The tool's own CLI configuration, and then OpenTofu's as a last resort.
type Configs = [CliConfig; 2];

pub struct Registries<'a> {
    client: &'a Client,
    variables: &'a Variables,
    terraforms: OnceLock<Configs>,
    opentofus: OnceLock<Configs>,
    /// By host, so that each is asked once.
    discoveries: Mutex<HashMap<String, Arc<Discovery>>>,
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
}

impl<'a> Registries<'a> {
    pub fn new(client: &'a Client, variables: &'a Variables) -> Self {
        Self {
            client,
            variables,
            terraforms: OnceLock::new(),
            opentofus: OnceLock::new(),
            discoveries: Mutex::default(),
        }
    }

    pub fn versions(&self, tool: Tool, host: &str, service: Service, path: &str) -> Result<Vec<Version>> {
        let id = if service == Service::Modules { "modules.v1" } else { "providers.v1" };
        let configs = self.configs(tool);
        // Only the user's own `host` block can send a host's token elsewhere.
        let (mut url, account) = match configs.iter().find_map(|config| config.service(host, id)) {
            Some(base) => (Url::parse(base).context("its `host` block holds no URL")?, host.to_owned()),
            None => self
                .discover(host, id, configs)
                .map(|base| (base.clone(), base[Position::BeforeHost..Position::AfterPort].into()))?,
        };
        url.set_path(&format!("{}/{path}/versions", url.path().trim_end_matches('/')));
        let listed = match service {
            Service::Modules => self
                .get::<Modules>(&url, &account, configs)?
                .modules
                .into_iter()
                .next()
                .context("it lists no module")?,
            Service::Providers => self.get::<Versions>(&url, &account, configs)?,
        };
        Ok(listed.versions.iter().flat_map(|entry| entry.version.parse()).collect())
    }

    fn discover(&self, host: &str, service: &str, configs: &Configs) -> Result<Url> {
        let document =
            Url::parse(&format!("https://{host}/.well-known/terraform.json")).context("its host is not valid")?;

        let discovery =
            self.discoveries.lock().unwrap_or_else(PoisonError::into_inner).entry(host.into()).or_default().clone();
        let services =
            discovery.get_or_init(|| self.get(&document, host, configs).map_err(|error| format!("{error:#}")));
        let base = services.as_ref().map_err(|error| anyhow!("{error}"))?[service].as_str();
        let base =
            document.join(base.with_context(|| format!("{host} is no registry for {service}; check the source"))?)?;
        ensure!(base.scheme() == "https", "{host} offers {service} without https");
        Ok(base)
    }

    /// With `host`'s token.
    fn get<T: DeserializeOwned>(&self, url: &Url, host: &str, configs: &Configs) -> Result<T> {
        let bearer_token =
            self.variables.for_host(TOKEN, host).or_else(|| configs.iter().find_map(|config| config.token(host)));
        let reply =
            self.client.bytes(&Get { url, bearer_token, limit: MAX_REPLY }).map_err(|error| match error.cause {
                Cause::Status(203 | 401 | 403 | 404) => {
                    let variable = name_for_host(TOKEN, host);
                    anyhow!("{error}. For a private registry, run `terraform login {host}` or set {variable}")
                }
                _ => error.into(),
            })?;
        serde_json::from_slice(&reply).with_context(|| format!("{url} does not answer as a registry does"))
    }

    fn configs(&self, tool: Tool) -> &Configs {
        let read = |tool| CliConfig::read_leniently(tool, &|name| self.variables.owned(name));
        let known = if tool == Tool::OpenTofu { &self.opentofus } else { &self.terraforms };
        known.get_or_init(|| {
            let (own, errors) = read(tool);
            for error in errors {
                note(&format!("warning: {error}; any token or `host` block in that file is not used"));
            }
            [own, read(Tool::OpenTofu).0]
        })
    }
}
