//! Text from `file()` or `get_env()` may be a secret, and a plan may be posted in public. So such text is shown only if
//! it is the version or the source that was expected.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::config::Configs;
use super::evaluation::Evaluation;
use super::finding::Finding;
use super::scope::Scope;
use crate::files::paths;
use crate::{Error, File, Kind, ModuleSource, Origin, Package, Text};

/// Stands for text that is not shown.
pub const HIDDEN: &str = "(not shown)";

impl Evaluation<'_> {
    /// Like [`Self::text`], and tells whether `file()` or `get_env()` had a part in the text.
    pub(super) fn text_and_privacy(&mut self, scope: &Scope, span: Range<usize>) -> Result<(Text, bool), Error> {
        let before = self.private_reads;
        Ok((self.text(scope, span)?, self.private_reads > before))
    }
}

/// An error in reading a file names its path, so it is replaced if that path is private.
pub fn without_private_path<T>(error: Error, is_private: bool, scope: &Scope, offset: usize) -> Result<T, Error> {
    match &error {
        Error::Read { cause, .. } if is_private => {
            let problem = format!("cannot read the path from `file()` or `get_env()`: {}", cause.kind());
            if error.is_missing_file() { scope.fail(offset, problem) } else { scope.skip(offset, problem) }
        }
        _ => Err(error),
    }
}

/// A gap in place of the text that `code` gives.
pub fn hidden(expected: &str, file: &Arc<File>, code: Range<usize>) -> Text {
    Text::unknown(HIDDEN.as_bytes(), &format!("`file()` gives text that is not a {expected}"), true)
        .written_at(file, code)
}

impl Configs {
    pub(super) fn is_from_a_file(&self, text: &Text) -> bool {
        text.places().any(|(file, _)| self.is_text_file(&file))
    }

    pub(crate) fn may_show_version(&self, text: &Text) -> bool {
        !self.is_from_a_file(text) || Origin::Terragrunt.parse(text.as_str().trim()).is_ok()
    }

    /// Any word could be a path, so a local source must name a folder or start like a path.
    pub(crate) fn may_show_source(&self, text: &Text, folder: &Path) -> bool {
        if !self.is_from_a_file(text) {
            return true;
        }
        let masked = text.masked();
        let source = masked.trim_end();
        match ModuleSource::parse_for_terragrunt(source).package {
            Package::Local(path) if self.files().is_folder(&paths::resolve(folder, &path)) => !source.contains('?'),
            _ if source.contains(char::is_whitespace) => false,
            Package::Local(_) => {
                text.origin(0..source.len()).is_some() && (source.starts_with("./") || source.starts_with("../"))
            }
            package => !matches!(package, Package::Invalid),
        }
    }

    /// Replaces each value that may not be shown. A local source starts from `folder`.
    pub(super) fn screen(&self, finding: &mut Arc<Finding>, folder: &Path) {
        let is_in_a_registry = |source: &str| match finding.kind {
            Kind::Module => matches!(ModuleSource::parse(source).package, Package::Registry { .. }),
            Kind::Provider => {
                let is_plain = source.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.:/".contains(&byte));
                source == finding.name || (is_plain && (1..=2).contains(&source.matches('/').count()))
            }
            _ => false,
        };
        if finding
            .source
            .as_ref()
            .is_some_and(|text| !self.may_show_source(text, folder) && !is_in_a_registry(text.as_str()))
        {
            Arc::make_mut(finding).source = Some(hidden("source", &finding.file, finding.code.clone()));
        }
        if finding.version.as_ref().is_some_and(|text| !self.may_show_version(text)) {
            Arc::make_mut(finding).version = Some(hidden("version", &finding.file, finding.code.clone()));
        }
    }
}
