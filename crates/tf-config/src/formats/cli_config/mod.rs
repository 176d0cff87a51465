//! Terraform's own settings: `.terraformrc`, the `*.tfrc` files, and the credentials that `terraform login` saves.

mod hcl1;
mod paths;

use std::path::Path;

use tf_versions::Tool;

use crate::{Error, File};

/// The CLI configuration of Terraform or OpenTofu. The type has no `Debug`, because it holds tokens.
#[derive(Default)]
pub struct CliConfig {
    plugin_cache_dir: Option<String>,
    /// Pairs of host and token. The last token for a host is the one that applies.
    tokens: Vec<(String, String)>,
    /// The same, from the default files that the tool does not read in this environment.
    last_resort_tokens: Vec<(String, String)>,
    /// Host, service and URL, from `host` blocks.
    services: Vec<[String; 3]>,
}

impl CliConfig {
    /// Skips the files that cannot be read, as Terraform and OpenTofu do, and returns an error for each of them.
    /// `variable` looks up the environment that the tool would run in.
    pub fn read(tool: Tool, variable: &dyn Fn(&str) -> Option<String>) -> (Self, Vec<Error>) {
        let mut config = Self::default();
        let mut errors = Vec::new();
        let paths = paths::of_tool(tool, variable);
        for path in paths::last_resort(tool, variable).iter().filter(|path| !paths.contains(path)) {
            config.last_resort_tokens.extend(Self::of_file(path).unwrap_or_default().tokens);
        }
        for path in paths {
            match Self::of_file(&path) {
                // The plugin cache comes from the first file that names one. A host's token comes from the last such
                // file.
                Ok(Self { plugin_cache_dir, tokens, services, .. }) => {
                    config.plugin_cache_dir = config.plugin_cache_dir.or(plugin_cache_dir);
                    config.tokens.extend(tokens);
                    config.services.extend(services);
                }
                Err(error) => errors.push(error),
            }
        }
        (config, errors)
    }

    fn of_file(path: &Path) -> Result<Self, Error> {
        let mut config = Self::default();
        let Some(file) = File::read_if_present(path)? else { return Ok(config) };
        let read = hcl1::read(&file.bytes, file.start()?, &mut |keys, text| config.set(keys, text));
        read.map_err(|hcl1::Fault { offset, problem }| file.invalid(offset, problem))?;
        Ok(config)
    }

    fn set(&mut self, keys: &[String], text: String) {
        // HCL 1 ignores case in the names of settings.
        let is = |key: &str, name: &str| key.eq_ignore_ascii_case(name);
        let plain = |host: &str| host.strip_suffix(":443").unwrap_or(host).to_lowercase();
        match keys {
            [key] if is(key, "plugin_cache_dir") => self.plugin_cache_dir = Some(text).filter(|text| !text.is_empty()),
            [block, host, key] if is(block, "credentials") && key == "token" => self.tokens.push((plain(host), text)),
            [block, host, key, service] if is(block, "host") && is(key, "services") => {
                self.services.push([plain(host), service.clone(), text]);
            }
            _ => {}
        }
    }

    /// The folder as it is written. A `$VARIABLE` in it is not expanded.
    pub fn plugin_cache_dir(&self) -> Option<&str> {
        self.plugin_cache_dir.as_deref()
    }

    /// The URL that a `host` block gives for a service such as `modules.v1`. It replaces service discovery.
    pub fn service(&self, host: &str, service: &str) -> Option<&str> {
        self.services.iter().rfind(|[known, name, _]| known == host && name == service).map(|[.., url]| url.as_str())
    }

    /// `host` is in lower case, with its port if it has one.
    pub fn token(&self, host: &str) -> Option<&str> {
        last_for(&self.tokens, host)
    }

    /// A token that the tool itself would not find, for example because `TF_CLI_CONFIG_FILE` names another file.
    pub fn last_resort_token(&self, host: &str) -> Option<&str> {
        last_for(&self.last_resort_tokens, host)
    }
}

fn last_for<'a>(tokens: &'a [(String, String)], host: &str) -> Option<&'a str> {
    tokens.iter().rfind(|(known, _)| known == host).map(|(_, token)| token.as_str())
}
