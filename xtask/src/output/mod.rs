//! What xtask says: results on stdout, progress on stderr, and outputs and summaries on GitHub Actions.

pub mod actions;
mod outcome;
pub mod progress;

pub use self::outcome::{Outcome, WrongUsage, report};
pub use self::progress::Counter;
