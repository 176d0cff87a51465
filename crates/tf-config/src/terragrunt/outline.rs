//! What is certain of a generated file whose template also holds something that cannot be worked out.

use std::ops::Range;

use super::evaluation::template_inside;
use crate::hcl::tokens::{Kind, Token, Tokens};
use crate::tree::MAX_TEXT;

/// A name outside a string, and no version inside one.
const UNKNOWN: &str = "__";

#[derive(Default)]
pub struct Outline {
    pub bytes: Vec<u8>,
    /// Whether what was left out could name a version of the tool.
    pub may_lack_a_pin: bool,
}

pub fn mentions_a_pin(bytes: &[u8]) -> bool {
    ["required_version", "compatible_with"].iter().any(|word| memchr::memmem::find(bytes, word.as_bytes()).is_some())
}

/// Leaves out what stands within `%{ if }` and `%{ for }`. None unless `span` is one string or heredoc.
pub fn outline(
    file: &[u8],
    span: Range<usize>,
    mut evaluate: impl FnMut(Range<usize>) -> Option<String>,
) -> Option<Outline> {
    let token = Tokens::new(&file[..span.end], span.start).next().ok()?;
    let is_template = matches!(token.kind, Kind::Text | Kind::Heredoc | Kind::Template);
    if !is_template || !file[token.end..span.end].trim_ascii().is_empty() {
        return None;
    }
    let Range { start: mut at, end } = template_inside(file, token.start..token.end);
    let (bytes, is_quoted) = (&file[..end], file[token.start] == b'"');
    let (mut found, mut left_out, mut depth) = (Outline::default(), Vec::new(), 0_usize);
    while at < end {
        let kept = if depth == 0 { &mut found.bytes } else { &mut left_out };
        at += match bytes[at..] {
            [sign @ (b'$' | b'%'), again, b'{', ..] if sign == again => {
                kept.extend([sign, b'{']);
                3
            }
            [sign @ (b'$' | b'%'), b'{', ..] => {
                let open = Token { kind: Kind::Open(b'{'), start: at + 1, end: at + 2 };
                let after = Tokens::new(bytes, open.end).skip_brackets(open).ok()?.0;
                let inner = open.end..after - 1;
                let is_last = matches!(bytes[after..], [] | [b'\r' | b'\n', ..] | [b'\\', b'n', ..]);
                let last = kept.iter().rfind(|byte| !b" \t".contains(byte));
                let is_a_line = is_last && matches!(last, None | Some(b'\n'));
                if sign == b'%' {
                    // A directive within a string makes all of that string unknown.
                    if depth == 0 && !matches!(last, None | Some(b'\n')) {
                        kept.extend(UNKNOWN.bytes());
                    }
                    match bytes[inner].split(|byte| !byte.is_ascii_alphabetic()).find(|word| !word.is_empty())? {
                        b"if" | b"for" => depth += 1,
                        b"endif" | b"endfor" => depth = depth.checked_sub(1)?,
                        _ => {}
                    }
                } else if let Some(text) = evaluate(inner) {
                    kept.extend(text.bytes());
                } else if is_a_line {
                    found.may_lack_a_pin = true;
                } else {
                    kept.extend(UNKNOWN.bytes());
                }
                after - at
            }
            [b'\\', letter, ..] if is_quoted => {
                kept.push(match letter {
                    b'n' => b'\n',
                    b'r' | b't' => b' ',
                    _ => letter,
                });
                2
            }
            _ => {
                kept.push(bytes[at]);
                1
            }
        };
        if found.bytes.len() + left_out.len() > MAX_TEXT {
            return None;
        }
    }
    found.may_lack_a_pin |= mentions_a_pin(&left_out);
    Some(found)
}
