//! How Terragrunt's users get a published engine.

use std::fmt;

use anyhow::{Context, Result};
use url::Url;

use super::page::Page;
use crate::github::Release;
use crate::plan::{Arch, Artifact, Os, Platform};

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

/// Windows runs only a file with an extension.
const EXTENSION: &str = r#"${get_platform() == "windows" ? ".exe" : ""}"#;

pub struct Install {
    /// Shell commands that put the engine where the block expects it, if Terragrunt cannot download it.
    pub download_steps: Option<String>,
    /// For terragrunt.hcl.
    pub block: String,
}

impl Page<'_> {
    pub fn install(&self, release: &Release) -> Result<Install> {
        let (tag, repository) = (&self.plan.tag, &self.plan.repository);
        let home = Url::parse(&release.html_url)?;
        let folder = format!(".terragrunt-engines/{repository}/{tag}");
        let source = if self.is_private {
            format!("pathexpand(\"~/{folder}/engine{EXTENSION}\")")
        } else if self.trust.identity.is_terragrunts && home.host_str() == Some("github.com") {
            format!("\"github.com/{repository}\"")
        } else {
            self.pinned_urls(release)?
        };
        Ok(Install {
            download_steps: self.is_private.then(|| self.download_steps(&home, &folder)).transpose()?,
            block: format!("{PREAMBLE}\nengine {{\n  version = \"{tag}\"\n  source  = {source}\n}}\n"),
        })
    }

    /// Terragrunt accepts signatures only from its own key. A fork's users therefore get direct URLs with a checksum,
    /// which Terragrunt also enforces.
    fn pinned_urls(&self, release: &Release) -> Result<String> {
        let mut table = String::new();
        for artifact @ Artifact { platform, zip_name, .. } in &self.plan.artifacts {
            let url = release.download_url(&self.plan.tag, zip_name)?;
            table += &format!("    {platform:<13} = \"{url}?checksum=sha256:{}\"\n", self.checksum(artifact)?);
        }
        Ok(format!("{{\n{table}  }}[{THIS_PLATFORM}]"))
    }

    /// A release's download URLs take no token, but gh has one. `folder` is below the user's home.
    fn download_steps(&self, home: &Url, folder: &str) -> Result<String> {
        let mut cases = String::new();
        for artifact @ Artifact { platform, .. } in &self.plan.artifacts {
            let (file, sum) = (platform.executable_name("engine"), self.checksum(artifact)?);
            cases += &format!("    {}) platform={platform} file={file} sum={sum} ;;\n", uname_pattern(*platform));
        }
        let (tag, repository, prefix) = (&self.plan.tag, &self.plan.repository, self.plan.prefix());
        // gh reaches an Enterprise Server by its name, over https.
        let server = Some(home.authority()).filter(|host| home.scheme() == "https" && *host != "github.com");
        let server = server.map(|host| format!("{host}/")).unwrap_or_default();
        Ok(format!(
            r#"(
  set -e
  case "$(uname -s) $(uname -m)" in
{cases}    *) echo "FAILED: this release has no engine for $(uname -sm)" >&2; exit 1 ;;
  esac
  name={prefix}_$platform
  mkdir -p "$HOME/{folder}"
  cd "$HOME/{folder}"
  gh release download {tag} --repo {server}{repository} --pattern "$name.zip" --clobber
  echo "$sum  $name.zip" | shasum -a 256 -c
  unzip -qo "$name.zip"
  mv "$name" "$file"
  rm "$name.zip"
)
"#
        ))
    }

    pub(super) fn checksum(&self, Artifact { zip_name, .. }: &Artifact) -> Result<&str> {
        self.report.sha256_of(zip_name).with_context(|| format!("{zip_name} was not verified"))
    }
}

/// A shell pattern for the system and the machine that `uname` prints. On Windows that is Git Bash's `uname`.
fn uname_pattern(platform: Platform) -> String {
    let system = match platform.os {
        Os::Darwin => "Darwin",
        Os::Linux => "Linux",
        Os::Windows => "*_NT",
    };
    let machine = match platform.arch {
        Arch::I386 => "i?86",
        Arch::Amd64 => "x86_64",
        Arch::Arm64 if platform.os == Os::Darwin => "arm64",
        Arch::Arm64 => "aarch64",
    };
    format!("{system}*{machine}")
}

const DOWNLOAD_FIRST: &str =
    "Terragrunt cannot download from a private repository. Run these commands once on each machine, with gh logged in";

impl Install {
    pub fn to_markdown(&self) -> String {
        let steps = self.download_steps.as_ref().map(|steps| format!("{DOWNLOAD_FIRST}:\n\n```sh\n{steps}```\n\n"));
        format!("{}Put this in `terragrunt.hcl`:\n\n```hcl\n{}```", steps.unwrap_or_default(), self.block)
    }
}

impl fmt::Display for Install {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(steps) = &self.download_steps {
            write!(formatter, "{DOWNLOAD_FIRST}:\n\n{steps}\nThen put this in terragrunt.hcl:\n\n")?;
        }
        formatter.write_str(&self.block)
    }
}
