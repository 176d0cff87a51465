//! Keeps text from users' files and from servers from acting as a command to a terminal or to a CI runner.

/// The text as one line. Control characters appear as in a Rust string, such as `\n` and `\u{1b}`.
pub fn line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for each in text.chars() {
        match each != '\t' && is_invisible(each) {
            true => shown.extend(each.escape_default()),
            false => shown.push(each),
        }
    }
    // GitHub Actions obeys a line that starts with `::`, even after blanks.
    if shown.trim_start().starts_with("::") {
        shown = shown.replacen(':', r"\u{3a}", 1);
    }
    without_log_commands(shown, r"\u{23}")
}

/// Like `line`, but keeps the line ends. Use it only where they are known to be wanted.
pub fn lines(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(line)).join("\n")
}

/// The same JSON value, with the escapes that serde_json leaves out. The characters can occur only inside a string.
pub fn json(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for each in text.chars() {
        match each != '\n' && is_invisible(each) {
            true => shown += &format!("\\u{:04x}", u32::from(each)),
            false => shown.push(each),
        }
    }
    without_log_commands(shown, r"\u0023")
}

/// Control characters, Unicode's line separators, and the characters that reorder the text around them.
pub fn is_invisible(each: char) -> bool {
    each.is_control() || matches!(each, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// GitHub Actions and Azure Pipelines obey these anywhere in a line. `hash` is the escape for `#`.
fn without_log_commands(text: String, hash: &str) -> String {
    if !text.contains("##") {
        return text;
    }
    text.replace("##[", &format!("#{hash}[")).replace("##vso[", &format!("#{hash}vso["))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_act_is_escaped() {
        for (text, shown) in [
            ("a\r\n\u{1b}[2J\u{9b}\u{202e}", r"a\r\n\u{1b}[2J\u{9b}\u{202e}"),
            ("  ::error::a", r"  \u{3a}:error::a"),
            ("a ###[error] ##vso[task]", r"a ##\u{23}[error] #\u{23}vso[task]"),
            ("git::C:\\é\t\"a\" ## b", "git::C:\\é\t\"a\" ## b"),
        ] {
            assert_eq!(line(text), shown);
            let as_json = json(&serde_json::json!(text).to_string());
            assert_eq!(serde_json::from_str::<String>(&as_json).unwrap(), text);
            assert!(!as_json.contains(is_invisible) && !as_json.contains("##["), "{as_json}");
        }
    }
}
