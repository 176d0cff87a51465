//! What reaches the user. Results go to stdout, and the rest to stderr.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};

/// Colours show only on a terminal, and never under `NO_COLOR`.
pub fn print(text: &str, may_be_coloured: bool) -> Result<()> {
    let written = match may_be_coloured {
        true => AutoStream::new(io::stdout(), ColorChoice::Auto).write_all(text.as_bytes()),
        false => io::stdout().write_all(text.as_bytes()),
    };
    match written {
        // As with `| head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot print the result"),
    }
}

pub fn json(value: &serde_json::Value) -> Result<()> {
    print(&format!("{value:#}\n"), false)
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn error(error: &anyhow::Error) {
    note(&format!("error: {error:#}"));
}
