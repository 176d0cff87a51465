//! A `ref` that is a commit, with a comment that names the commit's tag: `?ref=COMMIT # v1.2.0`.

use std::ops::Range;

use tf_config::File;

use super::comment::{Candidate, Comment, MAX_COMMENTS};
use super::{Pin, Spelled, Written};

/// git abbreviates a commit to no fewer digits.
const SHORTEST: usize = 7;

#[derive(Clone)]
pub enum Commit {
    /// The pin is still the commit, so it stays.
    Labelled(Label),
    /// The pin is now the tag in the comment. An edit changes both.
    Followed { id: String, span: Range<usize> },
}

#[derive(Clone)]
pub struct Label {
    tag: String,
    span: Range<usize>,
    /// The constraint after the tag, or else the one after the block.
    rest: Comment,
}

impl Commit {
    /// `value_end` is where the string that holds the ref ends, and `block_end` is where the pin's code ends.
    pub(super) fn labelled(written: &Written, value_end: usize, block_end: usize, file: &File) -> Option<Box<Self>> {
        let Written::Text { text, span, is_ref: true } = written else { return None };
        if text.len() < SHORTEST || text.len() != span.len() || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        let line = file.after_code(value_end);
        let comment = file.bytes[line.clone()].trim_ascii_start();
        let words =
            [&b"#"[..], b"//", b"/*"].into_iter().find_map(|marker| comment.strip_prefix(marker))?.trim_ascii_start();
        let words = words.strip_prefix(b"tag=").unwrap_or(words);
        let is_the_end = |at: &usize| words[*at].is_ascii_whitespace() || b"#*".contains(&words[*at]);
        let length = (0..words.len()).find(is_the_end).unwrap_or(words.len());
        // A constraint such as `<2.0` is no tag.
        let is_a_tag = |tag: &&str| tag.starts_with(char::is_alphanumeric) && Spelled::tag(tag).is_some();
        let tag = str::from_utf8(&words[..length]).ok().filter(is_a_tag)?;
        let span = line.end - words.len()..line.end - words.len() + length;
        let mut later = (span.end..line.end).filter(|at| file.bytes[*at] == b'#').take(MAX_COMMENTS);
        let after_the_block = || (block_end > line.end).then(|| Comment::of(block_end, block_end, file));
        let rest = later.find_map(|at| Comment::starting_at(at, line.end, file)).or_else(after_the_block);
        let rest = rest.unwrap_or_default();
        Some(Self::Labelled(Label { tag: tag.into(), span, rest }).into())
    }
}

impl Pin {
    /// From now on, the tag in the comment is the pin's version.
    pub fn follow_commit(&mut self) {
        if let (Some(Commit::Labelled(label)), Written::Text { text, span, .. }) =
            (self.commit.as_deref(), &self.written)
        {
            let Label { tag, span: of_tag, rest } = label.clone();
            self.commit = Some(Commit::Followed { id: text.to_lowercase(), span: span.clone() }.into());
            let is_the_tag = |found: &Candidate| !self.comment.is_elsewhere && found.span.start == of_tag.start;
            // The pin may have a constraint from where the ref is used. That one stays.
            if self.comment.candidate.as_deref().is_none_or(is_the_tag) {
                self.comment = rest;
            }
            self.written = Written::Text { text: tag, span: of_tag, is_ref: true };
        }
    }
}
