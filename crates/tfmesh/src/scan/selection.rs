//! Which folders and files a run reads, by their names.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use globset::{GlobBuilder, GlobMatcher};
use tf_config::{CodeFile, VERSION_FILES};

use crate::options::Options;
use crate::usage::WrongUsage;

const DEFAULT_PATTERN: &str = "{*.tf,*.tofu,*.tf.json,*.tofu.json,terragrunt.hcl}";
/// Folders with copies that tools make, and with the templates of Terragrunt's `scaffold`.
const NEVER_READ: [&str; 5] = [".git", ".terraform", ".terragrunt-cache", ".terragrunt-stack", ".boilerplate"];

pub struct Selection {
    pub is_recursive: bool,
    /// None selects every kind of file that holds pins.
    pattern: Option<(String, GlobMatcher)>,
}

/// Whether the name is that of a Terraform, OpenTofu or Terragrunt file.
fn is_code(name: &str) -> bool {
    CodeFile::named(name).is_some() || name.trim_end_matches(".json").ends_with(".hcl")
}

impl Selection {
    pub const EVERYTHING: Self = Self { is_recursive: true, pattern: None };

    pub fn new(options: &Options<'_>) -> Result<Self> {
        let is_recursive = options.is_recursive()?;
        let pattern = options.file_pattern().or((!is_recursive).then_some(DEFAULT_PATTERN));
        let Some(pattern) = pattern else { return Ok(Self { is_recursive, pattern: None }) };
        if pattern.starts_with('/') || pattern.starts_with("../") {
            bail!(WrongUsage(
                "--terraform-file-pattern cannot start with `/` or `../`; name the folder with \
                 --terraform-folder instead"
                    .into()
            ));
        }
        let pattern = pattern.trim_start_matches("./");
        let pattern = if is_recursive && !pattern.contains('/') { format!("**/{pattern}") } else { pattern.into() };
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        let glob = glob
            .map_err(|error| WrongUsage(format!("bad value for --terraform-file-pattern: {error}")))?
            .compile_matcher();
        Ok(Self { is_recursive, pattern: Some((pattern, glob)) })
    }

    pub fn has_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    /// Whether to read a subfolder. A direct child of the run's folder has depth 1.
    pub fn enters(&self, name: &str, depth: usize) -> bool {
        let is_within_reach = |pattern: &str| pattern.contains("**") || depth <= pattern.matches('/').count();
        self.pattern.as_ref().is_none_or(|(pattern, _)| is_within_reach(pattern))
            && if self.is_recursive { !NEVER_READ.contains(&name) } else { self.is_visible(name) }
    }

    /// Whether to read a file. `inside` is the path from the run's folder to the file's folder.
    pub fn takes(&self, name: &str, inside: &Path) -> bool {
        let is_version_file = self.is_recursive && VERSION_FILES.contains(&name);
        (is_version_file || self.is_visible(name))
            && match &self.pattern {
                Some((_, glob)) => glob.is_match(inside.join(name)),
                None => is_version_file || is_code(name),
            }
    }

    /// A hidden name is skipped unless the pattern spells it out. That skips .terraform, .terragrunt-cache and the lock
    /// file, whose pins are not the user's own.
    fn is_visible(&self, name: &str) -> bool {
        !name.starts_with('.') || self.pattern.iter().flat_map(|(text, _)| text.split('/')).any(|part| part == name)
    }

    pub fn nothing_found(&self, folder: &Path) -> anyhow::Error {
        let folder = folder.display();
        match &self.pattern {
            Some((pattern, _)) if !self.is_recursive => anyhow!(
                "no file in {folder} matches {pattern}. To read subfolders too, pass --recursive, or run \
                 `tfmesh init` to make that the default. To read another folder, pass --terraform-folder"
            ),
            Some((pattern, _)) => anyhow!("no file in {folder} matches {pattern}; check .gitignore and --exclude too"),
            None => anyhow!(
                "found no Terraform, OpenTofu or Terragrunt file in or below {folder}; check \
                 --terraform-folder, .gitignore and --exclude"
            ),
        }
    }
}
