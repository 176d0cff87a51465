//! Progress on stderr: a bar on a terminal, plain lines in a log.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::actions;

/// Draws nothing unless stderr is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// `eprintln!` panics when the pipe is closed, for example by `head`. A closed pipe must not stop a release half-way.
pub fn plain(text: impl Display) {
    let _ = BARS.suspend(|| writeln!(io::stderr(), "{text}"));
}

pub fn step(title: impl Display) {
    plain(format_args!("==> {title}"));
}

pub fn note(text: impl Display) {
    plain(format_args!("    {text}"));
}

pub fn warn(text: impl Display) {
    plain(format_args!("warning: {text}"));
    if let Some(annotation) = actions::warn(&text.to_string()) {
        plain(annotation);
    }
}

pub fn error(text: impl Display) {
    plain(format_args!("error: {text}"));
}

/// Counts the files of a step that works on several files in parallel.
pub struct Counter(ProgressBar);

impl Counter {
    pub fn new(files: usize) -> Self {
        let style = ProgressStyle::with_template("    {spinner} {bar:30} {pos}/{len} {elapsed}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = BARS.add(ProgressBar::new(files as u64).with_style(style).with_finish(ProgressFinish::AndClear));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub fn done(&self, text: impl Display) {
        self.0.inc(1);
        note(text);
    }
}
