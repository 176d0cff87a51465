//! Runs the binaries that will ship, since no check of their bytes shows that they work.
//!
//! Each binary runs in a private folder, with a time limit and without secrets in its environment. This is not a
//! security boundary: the binary runs as the current user.

mod interrupt;
mod launcher;
mod sandbox;
mod smoker;
mod start;
mod terragrunt;
mod trial;

pub use self::smoker::Smoker;
pub use self::trial::Trial;
