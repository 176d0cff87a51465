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
    /// The expressions that its gaps refer to.
    pub(super) mentions: Vec<(Arc<File>, Range<usize>)>,
}

impl Finding {
    pub(super) fn new(kind: Kind, file: &Arc<File>, code: Range<usize>, holder: Range<usize>) -> Self {
        let (name, sites, file) = (String::new(), vec![(file.clone(), code.start)], file.clone());
        let (source, version, mentions) = (None, None, Vec::new());
        Self { kind, name, source, version, file, sites, code, holder, tool: None, is_shared: false, mentions }
    }

    /// All the bytes that its source and its version may depend on.
    pub fn uses(&self) -> impl Iterator<Item = (Arc<File>, Range<usize>)> {
        self.source.iter().chain(&self.version).flat_map(Text::places).chain(self.mentions.iter().cloned())
    }

    pub(super) fn is_worked_out(&self) -> bool {
        self.source.iter().chain(&self.version).all(|text| text.problem().is_none())
    }
}
