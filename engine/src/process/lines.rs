//! Adapts the child's output to Terragrunt's logger. The logger shows only whole lines, which hides a prompt. It also
//! puts a prefix before each line, which breaks JSON of several lines.

use crate::caller::Stream;

const PROMPT: &str = "Enter a value:";
/// Terraform's prompt, with its indent and colours, is shorter than this many bytes.
const LONGEST_PROMPT: usize = 64;

pub struct Lines {
    pub stream: Stream,
    /// The part of the last line that has been sent. `None` once that part is too long to be Terraform's prompt.
    unfinished: Option<String>,
    json: Option<Place>,
}

/// Where in the output of `output -json` the next character stands. Warnings can surround the object.
#[derive(Clone, Copy)]
enum Place {
    LineStart,
    Text,
    JsonLineStart,
    JsonIndent,
    Json,
}

impl Lines {
    pub fn new(stream: Stream, json_on_one_line: bool) -> Self {
        Self { stream, unfinished: Some(String::new()), json: json_on_one_line.then_some(Place::LineStart) }
    }

    /// What to send for the next piece of output.
    pub fn shape(&mut self, mut text: String) -> String {
        if let Some(place) = &mut self.json {
            text.retain(|character| place.keeps(character));
        }
        let (before, last) = match text.rsplit_once('\n') {
            Some((_, last)) => (Some(String::new()), last),
            None => (self.unfinished.take(), text.as_str()),
        };
        self.unfinished = before.filter(|line| line.len() + last.len() <= LONGEST_PROMPT).map(|line| line + last);
        text
    }

    /// Whether to end the unfinished line if the child now pauses, so that the user sees a prompt. Stdout may be piped
    /// into a program, so on stdout only Terraform's own prompt counts.
    pub fn may_end_in_prompt(&self) -> bool {
        match (self.stream, &self.unfinished) {
            (Stream::Stdout, line) => line.as_ref().is_some_and(|line| line.contains(PROMPT)),
            (Stream::Stderr, line) => line.as_deref() != Some(""),
        }
    }
}

impl Place {
    /// Drops the object's line breaks and indents. A JSON string holds no line break, so none is touched.
    fn keeps(&mut self, character: char) -> bool {
        let (next, keeps) = match (*self, character) {
            (Self::LineStart, '{') => (Self::Json, true),
            (Self::LineStart | Self::Text, '\n') => (Self::LineStart, true),
            (Self::LineStart | Self::Text, _) | (Self::JsonLineStart, '}') => (Self::Text, true),
            (_, '\r' | '\n') => (Self::JsonLineStart, false),
            (Self::JsonLineStart | Self::JsonIndent, ' ') => (Self::JsonIndent, false),
            _ => (Self::Json, true),
        };
        *self = next;
        keeps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_joined_wherever_the_reads_fall() {
        let printed = "Warning: {a}\n{\n  \"a\": {\n    \"b\": \" x\\n  é\"\n  }\n}\n after\n";
        for split in (0..printed.len()).filter(|split| printed.is_char_boundary(*split)) {
            let mut lines = Lines::new(Stream::Stdout, true);
            let sent = lines.shape(printed[..split].into()) + &lines.shape(printed[split..].into());
            assert_eq!(sent, "Warning: {a}\n{\"a\": {\"b\": \" x\\n  é\"}}\n after\n");
        }
    }

    #[test]
    fn on_stdout_only_terraforms_prompt_counts_as_one() {
        let ends_in_prompt = |stream, pieces: &[&str]| {
            let mut lines = Lines::new(stream, false);
            pieces.iter().for_each(|piece| drop(lines.shape((*piece).into())));
            lines.may_end_in_prompt()
        };
        assert!(ends_in_prompt(Stream::Stdout, &["Sure?\n\n  \x1b[1mEnter a", " value:\x1b[0m \x1b[0m"]));
        assert!(!ends_in_prompt(Stream::Stdout, &["Enter a value: ", "\n"]));
        assert!(!ends_in_prompt(Stream::Stdout, &["{\"half\": "]));
        assert!(!ends_in_prompt(Stream::Stdout, &[&"x".repeat(100), "Enter a value: "]));
        assert!(ends_in_prompt(Stream::Stderr, &["MFA code: "]));
        assert!(!ends_in_prompt(Stream::Stderr, &["done\n"]));
    }
}
