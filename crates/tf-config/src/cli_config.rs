//! Terraform's own settings: `.terraformrc` and the credentials that `terraform login` saves.

use std::path::{Path, PathBuf};

use tf_versions::Tool;

use crate::tree::Item;
use crate::{Error, File};

/// Has no `Debug`, because it holds tokens.
#[derive(Default)]
pub struct CliConfig {
    plugin_cache_dir: Option<String>,
    tokens: Vec<(String, String)>,
    /// Host, service and URL, from `host` blocks.
    services: Vec<[String; 3]>,
}

impl CliConfig {
    /// `variable` looks up the environment that the tool would run in.
    pub fn read(tool: Tool, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let mut config = Self::default();
        for path in paths(tool, variable) {
            let Some(file) = File::read_if_present(&path)? else { continue };
            for item in file.items()? {
                match (&*item.name, &item.labels[..], item.child("token").and_then(|token| token.text())) {
                    ("credentials", [host], Some(token)) => config.tokens.push((host.to_lowercase(), token.into())),
                    ("host", [host], _) => {
                        let services = item.child("services").map(Item::children).unwrap_or_default().iter();
                        let entry =
                            |each: &Item<'_>| Some([host.to_lowercase(), each.name.to_string(), each.text()?.into()]);
                        config.services.extend(services.filter_map(entry));
                    }
                    ("plugin_cache_dir", ..) => {
                        // `${HOME}` is a variable here, and not a template.
                        let written = String::from_utf8_lossy(&file.bytes[item.value.span.clone()]);
                        config.plugin_cache_dir = Some(item.text().unwrap_or(written.trim_matches('"')).into());
                    }
                    _ => {}
                }
            }
        }
        Ok(config)
    }

    /// As written, with any `$VARIABLE` still in it.
    pub fn plugin_cache_dir(&self) -> Option<&str> {
        self.plugin_cache_dir.as_deref()
    }

    /// The URL that stands in for discovering a service, such as `modules.v1`.
    pub fn service(&self, host: &str, service: &str) -> Option<&str> {
        self.services.iter().rfind(|[known, name, _]| known == host && name == service).map(|[.., url]| url.as_str())
    }

    /// `host` is in lower case, with its port if it has one.
    pub fn token(&self, host: &str) -> Option<&str> {
        self.tokens.iter().rfind(|(known, _)| known == host).map(|(_, token)| token.as_str())
    }
}

fn paths(tool: Tool, variable: &dyn Fn(&str) -> Option<String>) -> Vec<PathBuf> {
    let (home, dot, rc) = if cfg!(windows) { ("APPDATA", "", ".rc") } else { ("HOME", ".", "rc") };
    let in_home = |name: String| variable(home).map(|home| Path::new(&home).join(name));
    let settings_of = |tool: Tool| in_home(format!("{dot}{}{rc}", tool.program()));
    let settings = variable("TF_CLI_CONFIG_FILE").map(PathBuf::from);
    let settings = settings.or(settings_of(tool).filter(|path| path.exists())).or(settings_of(Tool::Terraform));
    settings.into_iter().chain(in_home(format!("{dot}terraform.d/credentials.tfrc.json"))).collect()
}
