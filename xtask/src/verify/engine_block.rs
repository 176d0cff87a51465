//! What users put in their Terragrunt configuration to get a published release.

use anyhow::{Context, Result};
use url::Url;

use super::report::Report;
use crate::github::Release;
use crate::plan::{Artifact, Plan};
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

pub fn engine_block(plan: &Plan, trust: &Trust, report: &Report, release: &Release) -> Result<String> {
    let is_on_github = Url::parse(&release.html_url)?.host_str() == Some("github.com");
    let source = if trust.identity.is_terragrunts && is_on_github {
        format!("\"github.com/{}\"", plan.repository)
    } else {
        pinned_urls(plan, report, release)?
    };
    Ok(format!("{PREAMBLE}\nengine {{\n  version = \"{}\"\n  source  = {source}\n}}\n", plan.tag))
}

/// Terragrunt accepts signatures only from its own key. A fork's users therefore get direct URLs with a checksum, which
/// Terragrunt also enforces.
fn pinned_urls(plan: &Plan, report: &Report, release: &Release) -> Result<String> {
    let mut table = String::new();
    for Artifact { platform, zip_name, .. } in &plan.artifacts {
        let digest = report.sha256_of(zip_name).with_context(|| format!("{zip_name} was not verified"))?;
        let url = release.download_url(&plan.tag, zip_name)?;
        table += &format!("    {platform:<13} = \"{url}?checksum=sha256:{digest}\"\n");
    }
    Ok(format!("{{\n{table}  }}[{THIS_PLATFORM}]"))
}
