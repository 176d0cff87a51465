//! Output and progress bars. Results go to stdout, and everything else goes to stderr.

pub mod escape;
mod progress;
mod redaction;
pub mod stamp;

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};

use self::progress::BARS;
pub use self::progress::{Download, Progress};
pub use self::redaction::redacted;

/// Colours show only on a terminal, and never under `NO_COLOR`. The caller escapes what is not tfmesh's own text.
pub fn print(text: &str, may_be_coloured: bool) -> Result<()> {
    let written = match may_be_coloured {
        true => AutoStream::new(io::stdout(), ColorChoice::Auto).write_all(text.as_bytes()),
        false => io::stdout().write_all(text.as_bytes()),
    };
    match written {
        // The reader has stopped reading, as `| head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot print the result"),
    }
}

pub fn shows_colours() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub fn json(value: &serde_json::Value) -> Result<()> {
    print(&escape::json(&format!("{value:#}\n")), false)
}

/// Prints exactly one line, whatever `text` holds.
pub fn note(text: &str) {
    let _ = BARS.suspend(|| writeln!(io::stderr(), "{}", escape::line(text)));
}

pub fn error(error: &anyhow::Error) {
    note(&format!("error: {error:#}"));
}
