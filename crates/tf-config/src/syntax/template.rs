//! Generated code whose template could be evaluated only in part.

use std::ops::Range;

use super::hcl::tokens::{Kind, Token, Tokens};
use super::text::Text;

/// A gap is at least as long as `${a}`, and no real name has so many underscores in a row.
const MASK: &str = "____";

/// Every offset is one in `text`, and also in the code that [`Template::parse`] returns.
pub struct Template {
    pub text: Text,
    /// The gaps that stand where a whole block, attribute or member could.
    pub holes: Vec<Range<usize>>,
    /// The text inside `%{ if }` and `%{ for }`, in order.
    conditional: Vec<Range<usize>>,
}

impl Template {
    /// Also returns the text in a form that parses as code. There, each byte of a directive or of a hole is a space, and
    /// each byte of any other gap is a `_`.
    pub fn parse(text: Text) -> (Self, Vec<u8>) {
        let mut code = text.masked().into_owned().into_bytes();
        let mut conditional = Vec::new();
        let mut depth = 0_usize;
        for gap in text.gaps() {
            let Some(directive) = text.as_str()[gap.clone()].strip_prefix("%{") else { continue };
            code[gap.clone()].fill(b' ');
            match directive.split(|each: char| !each.is_ascii_alphabetic()).find(|word| !word.is_empty()) {
                Some("if" | "for") => {
                    conditional.extend((depth == 0).then_some(gap.start..code.len()));
                    depth += 1;
                }
                Some("endif" | "endfor") => {
                    if let (1, Some(open)) = (depth, conditional.last_mut()) {
                        open.end = gap.end;
                    }
                    depth = depth.saturating_sub(1);
                }
                _ => {}
            }
        }
        let holes = if text.problem().is_some() { holes_in(&code, &text) } else { Vec::new() };
        holes.iter().for_each(|hole| code[hole.clone()].fill(b' '));
        (Self { text, holes, conditional }, code)
    }

    pub fn is_conditional(&self, offset: usize) -> bool {
        let index = self.conditional.partition_point(|range| range.end <= offset);
        self.conditional.get(index).is_some_and(|range| range.contains(&offset))
    }

    /// Whether a name in the code is computed, in whole or in part.
    pub fn hides(&self, name: &str) -> bool {
        self.text.problem().is_some() && name.contains(MASK)
    }
}

/// A syntax error ends the search. The parser reports that error later.
fn holes_in(code: &[u8], text: &Text) -> Vec<Range<usize>> {
    let mut tokens = Tokens::new(code, 0);
    let mut holes = Vec::new();
    let mut may_start_an_item = true;
    let is_a_gap = |token: Token| {
        let bytes = token.start..token.end;
        token.kind == Kind::Word
            && code[bytes.clone()].iter().all(|byte| *byte == b'_')
            && text.problem_in(bytes).is_some()
    };
    while let Some(token) = tokens.next().ok().filter(|token| token.kind != Kind::End) {
        // A gap before `=`, a label or `{` is only a name.
        let ends_an_item =
            |next: Token| matches!(next.kind, Kind::LineEnd | Kind::End | Kind::Close(b'}') | Kind::Word);
        if may_start_an_item && is_a_gap(token) && tokens.clone().next().is_ok_and(ends_an_item) {
            holes.push(token.start..token.end);
        } else {
            may_start_an_item =
                matches!(token.kind, Kind::LineEnd | Kind::Open(b'{') | Kind::Close(b'}') | Kind::Comma);
        }
    }
    holes
}
