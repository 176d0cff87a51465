//! What a root's files say about which tool it uses. Each program applies its own documented order to this.

use tf_versions::Tool;

use crate::{Error, Place};

#[derive(Debug, Clone)]
pub struct Sign {
    pub tool: Tool,
    pub place: Place,
}

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// The comment at the top of the lock file.
    pub lock_header: Option<Sign>,
    /// The registry of the lock file's providers.
    pub lock_hosts: Option<Sign>,
    /// Why a lock file that exists could not be read.
    pub unreadable_lock: Option<Error>,
    /// `tool` in the `meta` of the unit's `engine` block.
    pub engine_tool: Option<Sign>,
    /// `terraform_binary`.
    pub binary: Option<Sign>,
    /// Why a `terraform_binary` could not be evaluated.
    pub unknown_binary: Option<Error>,
    /// A `.tofu` file of the root module. A remote source counts only in a working copy.
    pub tofu_file: Option<Place>,
    /// Such a file with no `.tf` file of the same name. Terraform would run without its resources.
    pub lone_tofu_file: Option<Place>,
    /// For each folder whose version files name a tool, the tools that they name. The nearest folder comes first.
    pub version_files: Vec<Vec<Sign>>,
}

impl Evidence {
    /// The tool that last wrote the lock file.
    pub fn lock_file(&self) -> Option<&Sign> {
        self.lock_header.as_ref().or(self.lock_hosts.as_ref())
    }

    /// The tool that the nearest folder with version files names, unless that folder names both.
    pub fn nearest_version_file(&self) -> Option<&Sign> {
        if let [only] = &self.version_files.first()?[..] { Some(only) } else { None }
    }
}
