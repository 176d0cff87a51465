//! Which folders and files a run reads, by their names.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use globset::{GlobBuilder, GlobMatcher};
use tf_config::{CodeFile, VersionFile};
use tf_versions::Tool;

use super::options::{Options, Origin, Setting};
use super::patterns::Paths;
use super::usage::WrongUsage;

const DEFAULT_PATTERN: &str = "{*.tf,*.tofu,*.tf.json,*.tofu.json,terragrunt.hcl}";
/// Folders with copies that tools make, and with the templates of Terragrunt's `scaffold`.
const NEVER_READ: [&str; 5] = [".git", ".terraform", ".terragrunt-cache", ".terragrunt-stack", ".boilerplate"];

#[derive(Clone)]
pub struct Selection {
    /// The folder that the run works in.
    pub folder: PathBuf,
    pub is_recursive: bool,
    pub excluded: Paths,
    /// From `--tool`.
    pub tool: Option<Tool>,
    /// The host of a `tfr://` source that names none.
    pub terragrunt_registry: Option<String>,
    /// None selects every kind of file that holds pins.
    pattern: Option<(String, GlobMatcher)>,
}

/// Whether the name is that of a Terraform, OpenTofu or Terragrunt file.
pub fn is_code(name: &str) -> bool {
    CodeFile::named(name).is_some() || name.trim_end_matches(".json").ends_with(".hcl")
}

impl Selection {
    pub(super) fn resolve(options: &Options<'_>) -> Result<Self> {
        let keys = &options.file.keys;
        let folder = options.folder();
        let is_recursive = options.turned_on("recursive", keys.recursive)?.is_some();
        let default = Setting { value: DEFAULT_PATTERN, origin: Origin::Flag("terraform-file-pattern") };
        let pattern = options.text("terraform-file-pattern", keys.terraform_file_pattern.as_deref());
        let pattern = pattern.or((!is_recursive).then_some(default));
        let pattern = pattern.map(|pattern| compile(&pattern, is_recursive)).transpose()?;

        let Setting { value: lines, origin } = options.list("exclude", &keys.exclude);
        let start = if matches!(origin, Origin::Key(_)) { &options.file.folder } else { &folder };
        let excluded = Paths::new(start, lines).map_err(|cause| origin.bad_value(cause))?;
        let terragrunt_registry = options.variables.terragrunt_registry().host;
        Ok(Self { folder, is_recursive, excluded, tool: options.parsed("tool")?, terragrunt_registry, pattern })
    }

    /// Every file in or below the same folder.
    pub fn everything(&self) -> Self {
        Self { is_recursive: true, excluded: Paths::none(), pattern: None, ..self.clone() }
    }

    /// Whether to read a subfolder. A direct child of the run's folder has depth 1.
    pub fn enters(&self, name: &str, depth: usize) -> bool {
        let is_within_reach = |pattern: &str| pattern.contains("**") || depth <= pattern.matches('/').count();
        self.pattern.as_ref().is_none_or(|(pattern, _)| is_within_reach(pattern))
            && if self.is_recursive { !NEVER_READ.contains(&name) } else { self.is_visible(name) }
    }

    pub fn never_enters(name: &str) -> bool {
        NEVER_READ.contains(&name)
    }

    /// Whether to read a file. `inside` is the path from the run's folder to the file's folder.
    pub fn takes(&self, name: &str, inside: &Path) -> bool {
        let is_version_file = self.is_recursive && VersionFile::folder_of(&inside.join(name)).is_some();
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

    /// What to change so that a run takes the files in a subfolder. The path is as it is shown.
    pub fn way_to_include(&self, folder: &Path) -> &'static str {
        match (self.is_recursive, &self.pattern) {
            _ if self.excluded.matches(folder, true) => "take it out of --exclude",
            (false, _) => "pass --recursive",
            (true, Some(_)) => "widen --terraform-file-pattern",
            (true, None) => "take its files out of --exclude or .gitignore",
        }
    }

    pub fn nothing_found(&self) -> anyhow::Error {
        let folder = self.folder.display();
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

fn compile(Setting { value, origin }: &Setting<&str>, is_recursive: bool) -> Result<(String, GlobMatcher)> {
    if value.starts_with('/') || value.starts_with("../") {
        bail!(WrongUsage(format!(
            "{origin} cannot start with `/` or `../`; name the folder with --terraform-folder instead"
        )));
    }
    let pattern = value.trim_start_matches("./");
    let pattern = if is_recursive && !pattern.contains('/') { format!("**/{pattern}") } else { pattern.into() };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build().map_err(|cause| origin.bad_value(cause))?;
    Ok((pattern, glob.compile_matcher()))
}
