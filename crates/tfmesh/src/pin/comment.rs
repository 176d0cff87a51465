//! The comment after a pin, which may hold a constraint.

use std::ops::Range;

use tf_config::File;
use tf_versions::{Constraint, Rules, Version};

/// The limit on the comments that are examined on one line.
pub(super) const MAX_COMMENTS: usize = 8;

#[derive(Clone, Default)]
pub struct Comment {
    /// Where the line's code ends.
    pub code_end: usize,
    /// Set if the comment starts like a constraint.
    pub candidate: Option<Box<Candidate>>,
    /// Whether the comment is where the version is used, in a different file from where the version is written.
    pub is_elsewhere: bool,
}

#[derive(Clone)]
pub struct Candidate {
    /// The comment's text up to any second comment marker. A remark may follow that marker.
    pub text: String,
    pub span: Range<usize>,
    /// Where the comment ends, or where its remark begins.
    pub end: usize,
}

impl Comment {
    /// The comment after the version. If that holds no constraint, the comment after the brace that closes the block.
    pub fn of(value_end: usize, block_end: usize, file: &File) -> Self {
        let own = Self::after(value_end, file);
        Some(Self::after(block_end, file))
            .filter(|last| own.candidate.is_none() && last.candidate.is_some())
            .unwrap_or(own)
    }

    fn after(value_end: usize, file: &File) -> Self {
        let rest = file.after_code(value_end);
        let from = |code_end: usize| Self::starting_at(code_end, rest.end, file);
        // A `/* */` comment can come before more code, and another tool's comment can come before the constraint.
        let later =
            rest.clone().filter(|at| file.bytes[*at..rest.end].starts_with(b" #")).take(MAX_COMMENTS).filter_map(from);
        let has_operator = |comment: &Self| {
            comment.candidate.as_ref().is_some_and(|found| !found.text.starts_with(char::is_alphanumeric))
        };
        [value_end, rest.start]
            .into_iter()
            .filter_map(from)
            .chain(later.filter(has_operator))
            .next()
            .unwrap_or(Self { code_end: rest.start, ..Self::default() })
    }

    /// None unless a comment starts here that looks like a constraint.
    pub(super) fn starting_at(code_end: usize, line_end: usize, file: &File) -> Option<Self> {
        let candidate = Candidate::read(&file.bytes[code_end..line_end], code_end)?;
        Some(Self { code_end, candidate: Some(candidate.into()), is_elsewhere: false })
    }

    /// Fails if the comment could be either a constraint or a remark.
    pub fn constraint(&self, rules: Rules) -> Result<Option<Constraint>, String> {
        let Some(Candidate { text, .. }) = self.candidate.as_deref() else { return Ok(None) };
        if text.parse::<Version>().is_ok() {
            return Err(format!(
                "the comment could be a remark or a constraint; write `# ={text}` to keep the pin at that \
                 version"
            ));
        }
        let unclear =
            |cause| format!("the comment starts like a constraint, but {cause}; put any remark after a second `#`");
        Constraint::parse(text, rules).map(Some).map_err(unclear)
    }
}

impl Candidate {
    fn read(rest_of_line: &[u8], offset: usize) -> Option<Self> {
        let comment = rest_of_line.trim_ascii_start();
        let (opening, closings): (usize, &[&[u8]]) = match comment {
            [b'/', b'*', ..] => (2, &[b"*/"]),
            [b'#' | b'/', ..] => {
                (comment.iter().take_while(|byte| b"#/".contains(byte)).count(), &[b"#", b"//", b"/*"])
            }
            _ => return None,
        };
        let inside = comment[opening..].trim_ascii_start();
        let closed_at = (0..inside.len()).find(|at| closings.iter().any(|closing| inside[*at..].starts_with(closing)));
        let text = inside[..closed_at.unwrap_or(inside.len())].trim_ascii_end();
        let start = offset + rest_of_line.len() - inside.len();
        let span = start..start + text.len();
        let end = if comment.starts_with(b"/*") { start + closed_at? + 2 } else { span.end };
        // Text that was pasted from a web page often has no-break spaces.
        let text = String::from_utf8_lossy(text).replace('\u{a0}', " ");
        let text = text.trim();
        looks_like_a_constraint(text).then(|| Self { text: text.into(), span, end })
    }
}

/// True for an operator followed by a number, and for a bare version with three numbers.
fn looks_like_a_constraint(text: &str) -> bool {
    let operand = text.trim_start_matches(['=', '!', '<', '>', '~', '^', ' ', '\t']);
    let is_number = operand.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    let is_whole = |first: &str| first.trim().parse().is_ok_and(|version: Version| version.numbers().len() > 2);
    is_number && (operand.len() < text.len() || text.split(',').next().is_some_and(is_whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(rest_of_line: &str) -> String {
        let bytes = format!("a = {{ version = \"1.0.0\"{rest_of_line}\r\n# <0.1\n").into_bytes();
        match Comment::after(23, &File { path: "main.tf".into(), bytes }).constraint(Rules::Provider) {
            Ok(constraint) => constraint.map_or("prose".into(), |constraint| constraint.to_string()),
            Err(_) => "unclear".into(),
        }
    }

    #[test]
    fn a_comment_is_a_constraint_only_if_it_plainly_is_one() {
        for (rest_of_line, expected) in [
            (" # ~>3", "~>3"),
            ("#>=1.0, <2.0, !=1.5.0  ", ">=1.0, <2.0, !=1.5.0"),
            (", source = \"a/b#c\" } // ~> 3.0 # until v4 works", "~> 3.0"),
            (" /* =1.0.0 */ }", "=1.0.0"),
            (" # tflint-ignore: all #\u{a0}~>1.0", "~>1.0"),
            ("", "prose"),
            (" # needs >= 2.0 for tags", "prose"),
            (" # 2024", "prose"),
            (" # 1.2.3 broke the build", "prose"),
            (" # <- keep", "prose"),
            (" # 1.2.3", "unclear"),
            (" # <2.0 until May", "unclear"),
            (" # ^1.2", "unclear"),
        ] {
            assert_eq!(read(rest_of_line), expected, "{rest_of_line}");
        }
    }
}
