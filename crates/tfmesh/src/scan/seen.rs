//! What a scan has learnt besides its pins, so that a later step need not read the same folders and units again.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tf_config::terragrunt::{Configs, Finding};
use tf_config::{File, Kind};

/// The largest unit whose findings are kept, in bytes. A finding keeps its whole file in memory, so a larger unit is
/// read again when needed.
const LARGEST_KEPT: usize = 16 << 10;

/// `folders` and `passed_over` are filled only by a recursive scan.
#[derive(Default)]
pub struct Seen {
    /// The run's own folder comes first. Folders that could not be read are left out.
    pub folders: Vec<Arc<SeenFolder>>,
    /// Folders that the run leaves out, although they are not hidden and git does not ignore them.
    pub passed_over: Vec<PathBuf>,
    pub configs: Configs,
    /// Whether any of the files is a link.
    pub has_links: bool,
}

pub struct SeenFolder {
    pub absolute: PathBuf,
    /// `.git`, and the names of all files that may hold pins, including those that the run leaves out.
    pub names: Vec<OsString>,
    /// The findings of the folder's terragrunt.hcl, except for a remote source.
    pub unit: OnceLock<Vec<Arc<Finding>>>,
}

impl SeenFolder {
    pub(super) fn remember(&self, file: &File, findings: &[Arc<Finding>]) {
        let is_remote_source = |finding: &Finding| {
            finding.kind == Kind::UnitSource
                && finding.source.as_ref().is_none_or(|it| it.as_str().contains('?') || it.as_str().contains("://"))
        };
        if file.bytes.len() <= LARGEST_KEPT {
            self.unit.get_or_init(|| findings.iter().filter(|finding| !is_remote_source(finding)).cloned().collect());
        }
    }
}
