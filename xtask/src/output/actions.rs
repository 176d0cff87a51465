//! What xtask tells GitHub Actions. Outside a workflow, these functions do nothing.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context, Result};

use crate::system::environment;

pub fn is_in_a_workflow() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Sets a step's output. The value must be one line that xtask has validated.
pub fn set_output(name: &str, value: &str) -> Result<()> {
    append("GITHUB_OUTPUT", &format!("{name}={value}\n"))
}

pub fn add_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

/// Adds a warning to the job's summary, and returns the line that makes it an annotation too.
pub fn warn(text: &str) -> Option<String> {
    is_in_a_workflow().then_some(())?;
    // A summary that cannot be written must not end a release. The annotation still shows.
    let _ = add_summary(&format!("**Warning:** {}\n\n", escape_markdown(text)));
    Some(format!("::warning::{}", text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")))
}

/// Escapes text, such as a file's name, so that a job summary shows it literally, even in a table cell.
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\`*_[]<>|&~#!$@:".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

fn append(variable: &str, text: &str) -> Result<()> {
    let Some(path) = environment::variable(variable)? else { return Ok(()) };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write to {path}, the file that {variable} names"))
}
