//! Output and progress bars. Results go to stdout, and everything else goes to stderr.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressBarIter, ProgressFinish, ProgressStyle};

use crate::escape;

/// Draws nothing unless stderr is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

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

/// A bar that counts things done, and vanishes when it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(title: &'static str, count: usize) -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len} {elapsed}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = BARS.add(
            ProgressBar::new(count as u64).with_style(style).with_message(title).with_finish(ProgressFinish::AndClear),
        );
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self(bar)
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}

/// The bar of one download.
pub struct Download(ProgressBar);

impl Download {
    pub fn new(name: &str) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {bytes}/{total_bytes} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length().with_style(style).with_message(name.to_owned());
        Self(BARS.add(bar.with_finish(ProgressFinish::AndClear)))
    }

    /// Resets the bar, because a retry downloads from the start.
    pub fn watch<W: Write>(&self, length: Option<u64>, sink: W) -> ProgressBarIter<W> {
        self.0.reset();
        length.inspect(|length| self.0.set_length(*length));
        self.0.wrap_write(sink)
    }
}
