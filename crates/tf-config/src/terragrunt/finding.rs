//! A pin in Terragrunt's files, with its values evaluated.

use std::ops::Range;
use std::sync::Arc;

use tf_versions::Tool;

use crate::{File, Kind, Text};

#[derive(Clone)]
pub struct Finding {
    pub kind: Kind,
    /// The name of the provider or module, or the block's label. Empty for other kinds.
    pub name: String,
    pub source: Option<Text>,
    /// None if there is no version, or if the version is part of the source.
    pub version: Option<Text>,
    /// The file that sets the pin. The text of the pin's values may be written in another file.
    pub file: Arc<File>,
    /// The start of each block or attribute that contributes to the pin: the pin's own block, the block of its source,
    /// and any stack's block that leads to it.
    pub sites: Vec<(Arc<File>, usize)>,
    /// The span of the block or entry that holds the pin.
    pub code: Range<usize>,
    /// The expression that gives the version, or else the source.
    pub holder: Range<usize>,
    /// Set if the pin is in a generated file that only this tool reads.
    pub tool: Option<Tool>,
    /// Whether the finding is identical for every unit that includes `file`.
    pub is_shared: bool,
    /// The expressions that the gaps in `source` and `version` refer to.
    pub(super) mentions: Vec<(Arc<File>, Range<usize>)>,
}

impl Finding {
    pub(super) fn new(kind: Kind, file: &Arc<File>, code: Range<usize>, holder: Range<usize>) -> Self {
        let name = String::new();
        let sites = vec![(file.clone(), code.start)];
        let file = file.clone();
        let source = None;
        let version = None;
        let mentions = Vec::new();
        Self { kind, name, source, version, file, sites, code, holder, tool: None, is_shared: false, mentions }
    }

    /// The spans of all bytes that the source and the version may depend on.
    pub fn uses(&self) -> impl Iterator<Item = (Arc<File>, Range<usize>)> {
        self.source.iter().chain(&self.version).flat_map(Text::places).chain(self.mentions.iter().cloned())
    }

    pub(super) fn is_worked_out(&self) -> bool {
        self.source.iter().chain(&self.version).all(|text| text.problem().is_none())
    }
}
