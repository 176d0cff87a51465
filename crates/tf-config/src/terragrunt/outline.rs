//! The part of a generated file that is certain, when its template cannot be evaluated in full.

use super::text::Text;

/// Stands for a computed value. It is a valid name outside a string, and not a valid version inside one.
const UNKNOWN: &str = "__";

#[derive(Default)]
pub struct Outline {
    pub code: String,
    /// Whether the text that was left out could name a version of the tool.
    pub may_lack_a_pin: bool,
}

pub fn mentions_a_pin(code: &str) -> bool {
    code.contains("required_version") || code.contains("compatible_with")
}

/// Leaves out the text inside `%{ if }` and `%{ for }`. Returns None if those directives are malformed.
pub fn outline(contents: &Text) -> Option<Outline> {
    let (text, mut copied) = (contents.as_str(), 0);
    let (mut found, mut left_out, mut depth) = (Outline::default(), String::new(), 0_usize);
    for gap in contents.gaps() {
        let kept = if depth == 0 { &mut found.code } else { &mut left_out };
        kept.push_str(&text[copied..gap.start]);
        copied = gap.end;
        let starts_a_line = matches!(kept.trim_end_matches([' ', '\t']).chars().next_back(), None | Some('\n'));
        let ends_a_line = matches!(text[gap.end..].chars().next(), None | Some('\r' | '\n'));
        if let Some(directive) = text[gap].strip_prefix("%{") {
            // A directive inside a string makes the whole string unknown.
            if depth == 0 && !starts_a_line {
                kept.push_str(UNKNOWN);
            }
            match directive.split(|each: char| !each.is_ascii_alphabetic()).find(|word| !word.is_empty())? {
                "if" | "for" => depth += 1,
                "endif" | "endfor" => depth = depth.checked_sub(1)?,
                _ => {}
            }
        } else if starts_a_line && ends_a_line {
            found.may_lack_a_pin = true;
        } else {
            kept.push_str(UNKNOWN);
        }
    }
    found.code.push_str(&text[copied..]);
    found.may_lack_a_pin |= mentions_a_pin(&left_out);
    (depth == 0).then_some(found)
}
