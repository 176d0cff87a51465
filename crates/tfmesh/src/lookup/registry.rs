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

use crate::source::Service;
use crate::variables::{Variables, name_for_host};

/// The longest lists, of modules with hundreds of releases, are some megabytes.
const MAX_REPLY: u64 = 64 << 20;
const TOKEN: &str = "TF_TOKEN_";

type Discovery = OnceLock<Result<Value, String>>;

pub struct Registries<'a> {
    client: &'a Client,
    variables: &'a Variables,
    config: OnceLock<Result<CliConfig, String>>,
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
        Self { client, variables, config: OnceLock::new(), discoveries: Mutex::default() }
    }

    pub fn versions(&self, host: &str, service: Service, path: &str) -> Result<Vec<Version>> {
        let id = if service == Service::Modules { "modules.v1" } else { "providers.v1" };
        // Only the user's own `host` block can send a host's token elsewhere.
        let (mut url, account) = match self.config()?.service(host, id) {
            Some(base) => (Url::parse(base).context("its `host` block holds no URL")?, host.to_owned()),
            None => self
                .discover(host, id)
                .map(|base| (base.clone(), base[Position::BeforeHost..Position::AfterPort].into()))?,
        };
        url.set_path(&format!("{}/{path}/versions", url.path().trim_end_matches('/')));
        let listed = match service {
            Service::Modules => {
                self.get::<Modules>(&url, &account)?.modules.into_iter().next().context("it lists no module")?
            }
            Service::Providers => self.get::<Versions>(&url, &account)?,
        };
        Ok(listed.versions.iter().flat_map(|entry| entry.version.parse()).collect())
    }

    fn discover(&self, host: &str, service: &str) -> Result<Url> {
        let document =
            Url::parse(&format!("https://{host}/.well-known/terraform.json")).context("its host is not valid")?;

        let discovery =
            self.discoveries.lock().unwrap_or_else(PoisonError::into_inner).entry(host.into()).or_default().clone();
        let services = discovery.get_or_init(|| self.get(&document, host).map_err(|error| format!("{error:#}")));
        let base = services.as_ref().map_err(|error| anyhow!("{error}"))?[service].as_str();
        let base =
            document.join(base.with_context(|| format!("{host} is no registry for {service}; check the source"))?)?;
        ensure!(base.scheme() == "https", "{host} offers {service} without https");
        Ok(base)
    }

    /// With `host`'s token.
    fn get<T: DeserializeOwned>(&self, url: &Url, host: &str) -> Result<T> {
        let bearer_token = self.variables.for_host(TOKEN, host).or(self.config()?.token(host));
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

    fn config(&self) -> Result<&CliConfig> {
        // OpenTofu's way finds Terraform's files too.
        let read =
            || CliConfig::read(Tool::OpenTofu, &|name| self.variables.owned(name)).map_err(|error| error.to_string());
        self.config.get_or_init(read).as_ref().map_err(|error| anyhow!("{error}"))
    }
}
