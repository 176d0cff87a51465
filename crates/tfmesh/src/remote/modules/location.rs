//! Where a registry says that a module's version is.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tf_config::ModuleSource;
use tf_install::http::HeaderAndBody;
use tf_versions::Tool;

use super::archive::Archive;
use crate::remote::registry::Reply;

pub const HEADER: &str = "X-Terraform-Get";

pub enum Location {
    /// An ordinary module source. It gets no token of the registry.
    Source(ModuleSource),
    Archive(Archive),
}

#[derive(Default, Deserialize)]
struct Body {
    location: Option<String>,
    /// If this is present at all, the location is a plain URL.
    use_registry_credentials: Option<bool>,
}

impl Location {
    /// Terraform reads the header. OpenTofu prefers the body.
    pub fn of(reply: &Reply<HeaderAndBody>, tool: Tool) -> Result<Self> {
        let (header, body) = &reply.body;
        let body: Body = serde_json::from_slice(body).unwrap_or_default();
        let in_header = header.as_deref().filter(|text| !text.is_empty()).map(|text| (text, None));
        let in_body = body.location.as_deref().map(|text| (text, body.use_registry_credentials));
        let found = if tool == Tool::OpenTofu { in_body.or(in_header) } else { in_header.or(in_body) };
        let (text, takes_token) = found.context("the registry's reply does not say where the module is")?;
        ensure!(!text.is_empty(), "the registry's reply has an empty location");

        let as_url = || reply.answered_at.join(text).context("the registry gave a location that is not a valid URL");
        if let Some(takes_token) = takes_token {
            let token = reply.token.clone().filter(|_| takes_token);
            return Ok(Self::Archive(Archive { url: as_url()?, token, checksum: None }));
        }
        let is_relative = ["/", "./", "../"].iter().any(|start| text.starts_with(start));
        Ok(Self::Source(if is_relative { ModuleSource::parse(as_url()?.as_str()) } else { ModuleSource::parse(text) }))
    }
}
