//! A pin in Terragrunt's files, with its values worked out.

use std::ops::Range;
use std::sync::Arc;

use tf_versions::Tool;

use super::text::Text;
use crate::{File, Kind};

#[derive(Clone)]
#[non_exhaustive]
pub struct Finding {
    pub kind: Kind,
    /// A provider's or a module's, or a block's label; otherwise empty.
    pub name: String,
    pub source: Option<Text>,
    /// None also where the version is part of the source.
    pub version: Option<Text>,
    /// The file that sets it. The text of its values may be written elsewhere.
    pub file: Arc<File>,
    /// Where each block or attribute starts that has a part in it: its own, its source's, and a stack's that leads to it.
    pub sites: Vec<(Arc<File>, usize)>,
    /// The block or the entry that holds it.
    pub code: Range<usize>,
    /// The expression that gives the version, or else the source.
    pub holder: Range<usize>,
    /// Set for a generated file that only this tool reads.
    pub tool: Option<Tool>,
    /// Whether each unit that includes its file gets this very finding.
    pub is_shared: bool,
}

impl Finding {
    pub(super) fn new(kind: Kind, file: &Arc<File>, code: Range<usize>, holder: Range<usize>) -> Self {
        let (name, sites, file) = (String::new(), vec![(file.clone(), code.start)], file.clone());
        Self { kind, name, source: None, version: None, file, sites, code, holder, tool: None, is_shared: false }
    }

    pub(super) fn is_worked_out(&self) -> bool {
        self.source.iter().chain(&self.version).all(|text| text.problem().is_none())
    }
}
