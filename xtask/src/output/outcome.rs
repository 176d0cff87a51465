//! How a command's result or error reaches the user and the exit code.

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::progress;

/// What a command has to say, for people and for `--json`.
pub struct Outcome {
    /// Empty on success.
    pub errors: Vec<String>,
    pub text: String,
    /// Must be a JSON object, because [`report`] adds the keys `ok` and `errors`.
    pub json: Value,
}

impl Outcome {
    pub fn success(text: impl Into<String>, json: Value) -> Self {
        Self { errors: Vec::new(), text: text.into(), json }
    }

    /// The result of a step that makes files.
    pub fn files(paths: &[std::path::PathBuf]) -> Self {
        let paths: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
        Self::success(paths.join("\n"), json!({ "files": paths }))
    }
}

/// A usage error that clap cannot detect. xtask exits with code 2.
#[derive(Debug)]
pub struct WrongUsage(pub String);

impl fmt::Display for WrongUsage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for WrongUsage {}

pub fn report(result: Result<Outcome>, as_json: bool) -> ExitCode {
    let wrong_usage = result.as_ref().is_err_and(|error| error.is::<WrongUsage>());
    let Outcome { errors, text, mut json } = result.unwrap_or_else(|error| {
        progress::error(format!("{error:#}"));
        Outcome { errors: vec![format!("{error:#}")], text: String::new(), json: json!({}) }
    });
    let ok = errors.is_empty();
    (json["ok"], json["errors"]) = (ok.into(), errors.into());
    let text = if as_json { format!("{json:#}") } else { text };
    if !text.is_empty()
        && let Err(error) = writeln!(io::stdout(), "{}", text.trim_end())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        progress::error(format!("cannot print the result: {error}"));
        return ExitCode::FAILURE;
    }
    ExitCode::from(if wrong_usage { 2 } else { u8::from(!ok) })
}
