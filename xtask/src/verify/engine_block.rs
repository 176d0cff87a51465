//! What users put in their Terragrunt configuration to get a published release.

use anyhow::{Context, Result};
use url::Url;

use super::report::Report;
use crate::github::{Asset, Release};
use crate::plan::Plan;
use crate::signing::Trust;

const PREAMBLE: &str = "\
# Run Terragrunt with TG_EXPERIMENTAL_ENGINE=1; without it, the engine block is ignored.
# terraform_binary keeps a run on Terraform even then.
terraform_binary = \"terraform\"
";

/// Terragrunt has a function for the OS, but none for the architecture.
const THIS_PLATFORM: &str = r#"join("_", [get_platform(), {
    x86_64 = "amd64", amd64 = "amd64", aarch64 = "arm64", arm64 = "arm64", i386 = "386", i686 = "386", x86 = "386"
  }[lower(trimspace(run_cmd("--terragrunt-quiet", (
    get_platform() == "windows" ? ["cmd", "/c", "echo %PROCESSOR_ARCHITECTURE%"] : ["uname", "-m"]
  )...)))]])"#;

pub fn engine_block(
    plan: &Plan,
    trust: &Trust,
    report: &Report,
    release: &Release,
    assets: &[Asset],
) -> Result<String> {
    let is_on_github = Url::parse(&release.html_url)?.host_str() == Some("github.com");
    let source = if trust.identity.is_terragrunts && is_on_github {
        format!("\"github.com/{}\"", plan.repository)
    } else {
        pinned_urls(plan, report, assets)?
    };
    Ok(format!("{PREAMBLE}\nengine {{\n  version = \"{}\"\n  source  = {source}\n}}\n", plan.tag))
}

/// Terragrunt accepts no other key's signature, but for a direct URL it enforces a checksum.
fn pinned_urls(plan: &Plan, report: &Report, assets: &[Asset]) -> Result<String> {
    let mut table = String::new();
    for artifact in &plan.artifacts {
        let name = &artifact.zip_name;
        let asset = assets.iter().find(|asset| asset.name == *name).with_context(|| format!("{name} has vanished"))?;
        let digest = report.sha256_of(name).with_context(|| format!("{name} was not verified"))?;
        let url = Url::parse(&asset.browser_download_url)?;
        table += &format!("    {:<13} = \"{url}?checksum=sha256:{digest}\"\n", artifact.platform);
    }
    Ok(format!("{{\n{table}  }}[{THIS_PLATFORM}]"))
}
