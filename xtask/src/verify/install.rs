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

const PRIVATE: &str =
    "Terragrunt cannot download from a private repository. Run these commands once on each machine, with gh logged in";
const ON_WINDOWS: &str = "On Windows, Terragrunt cannot use these URLs. There, run these commands once in Git Bash";

pub struct Install {
    /// Shell commands that put the engine where the block expects it, if Terragrunt cannot download it.
    pub download_steps: Option<String>,
    /// For terragrunt.hcl.
    pub block: String,
    /// Terragrunt makes a URL with a checksum into a file's name, which Windows refuses.
    on_windows: Option<Box<Install>>,
}

impl Page<'_> {
    pub fn install(&self, release: &Release) -> Result<Install> {
        let (tag, repository) = (&self.plan.tag, &self.plan.repository);
        let home = Url::parse(&release.html_url)?;
        let block =
            |source: String| format!("{PREAMBLE}\nengine {{\n  version = \"{tag}\"\n  source  = {source}\n}}\n");
        let folder = format!(".terragrunt-engines/{repository}/{tag}");
        let local = Install {
            download_steps: Some(self.download_steps(&folder)?),
            block: block(format!("pathexpand(\"~/{folder}/engine{EXTENSION}\")")),
            on_windows: None,
        };
        if self.is_private {
            return Ok(local);
        }
        if self.trust.identity.is_terragrunts && home.host_str() == Some("github.com") {
            let block = block(format!("\"github.com/{repository}\""));
            return Ok(Install { download_steps: None, block, on_windows: None });
        }
        let has_windows = self.plan.artifacts.iter().any(|artifact| artifact.platform.os == Os::Windows);
        let hint = if has_windows {
            "# This block does not work on Windows. The release's notes give another way.\n"
        } else {
            ""
        };
        let block = hint.to_owned() + &block(self.pinned_urls(release)?);
        Ok(Install { download_steps: None, block, on_windows: has_windows.then(|| Box::new(local)) })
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
    fn download_steps(&self, folder: &str) -> Result<String> {
        let mut cases = String::new();
        for artifact @ Artifact { platform, .. } in &self.plan.artifacts {
            let (file, sum) = (platform.executable_name("engine"), self.checksum(artifact)?);
            cases += &format!("    {}) platform={platform} file={file} sum={sum} ;;\n", uname_pattern(*platform));
        }
        let prefix = self.plan.prefix();
        let download =
            self.plan.gh(format_args!(r#"release download {} --pattern "$name.zip" --clobber"#, self.plan.tag));
        Ok(format!(
            r#"(
  set -e
  case "$(uname -s) $(uname -m)" in
{cases}    *) echo "FAILED: this release has no engine for $(uname -sm)" >&2; exit 1 ;;
  esac
  name={prefix}_$platform
  mkdir -p "$HOME/{folder}"
  cd "$HOME/{folder}"
  {download}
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

impl Install {
    pub fn to_markdown(&self) -> String {
        let on_windows = self.on_windows.as_ref().map(|local| format!("\n\n{}", local.fenced(ON_WINDOWS)));
        self.fenced(PRIVATE) + &on_windows.unwrap_or_default()
    }

    fn fenced(&self, why_download: &str) -> String {
        let steps = self.download_steps.as_ref().map(|steps| format!("{why_download}:\n\n```sh\n{steps}```\n\n"));
        format!("{}Put this in `terragrunt.hcl`:\n\n```hcl\n{}```", steps.unwrap_or_default(), self.block)
    }
}

impl fmt::Display for Install {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(steps) = &self.download_steps {
            write!(formatter, "{PRIVATE}:\n\n{steps}\nThen put this in terragrunt.hcl:\n\n")?;
        }
        formatter.write_str(&self.block)
    }
}
