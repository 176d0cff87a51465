//! Where a registry says that a module's version is.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tf_config::{ModuleSource, Package};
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

/// The program that downloads the module in a real `init`. Each reads the registry's reply in its own way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reader {
    Terraform,
    OpenTofu,
    Terragrunt,
}

impl Reader {
    pub fn of(package: &Package, tool: Tool) -> Self {
        match package {
            Package::Registry { is_terragrunts: true, .. } => Self::Terragrunt,
            _ if tool == Tool::OpenTofu => Self::OpenTofu,
            _ => Self::Terraform,
        }
    }
}

#[derive(Default, Deserialize)]
struct Body {
    location: Option<String>,
    /// If this is present at all, the location is a plain URL.
    use_registry_credentials: Option<bool>,
}

impl Location {
    /// OpenTofu prefers the body, and the others the header.
    pub fn of(reply: &Reply<HeaderAndBody>, reader: Reader) -> Result<Self> {
        let (header, body) = &reply.body;
        let body: Body = serde_json::from_slice(body).unwrap_or_default();
        let in_header = header.as_deref().filter(|text| !text.is_empty()).map(|text| (text, None));
        let in_body = body.location.as_deref().map(|text| (text, body.use_registry_credentials));
        let found = if reader == Reader::OpenTofu { in_body.or(in_header) } else { in_header.or(in_body) };
        let (text, takes_token) = found.context("the registry's reply does not say where the module is")?;
        ensure!(!text.is_empty(), "the registry's reply has an empty location");

        let as_url = || reply.answered_at.join(text).context("the registry gave a location that is not a valid URL");
        if let Some(takes_token) = takes_token {
            let url = as_url()?;
            // Terragrunt's token goes only to its own host.
            let token = if reader == Reader::Terragrunt { reply.token_for(&url) } else { reply.token.as_deref() };
            let token = token.filter(|_| takes_token).map(String::from);
            return Ok(Self::Archive(Archive { url, token, checksum: None }));
        }
        let is_relative = ["/", "./", "../"].iter().any(|start| text.starts_with(start));
        Ok(Self::Source(if is_relative { ModuleSource::parse(as_url()?.as_str()) } else { ModuleSource::parse(text) }))
    }
}
