//! Runs the binaries that will ship, since no check of their bytes shows that they work.
//!
//! A binary gets a private folder, a time limit and no secret, but it runs as the user.

mod launcher;
mod sandbox;
mod smoker;
mod start;
mod terragrunt;
mod trial;

pub use self::smoker::Smoker;
pub use self::trial::Trial;
