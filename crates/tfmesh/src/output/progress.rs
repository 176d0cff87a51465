//! Progress bars, on stderr.

use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressBarIter, ProgressFinish, ProgressStyle};

/// Draws nothing unless stderr is a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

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
