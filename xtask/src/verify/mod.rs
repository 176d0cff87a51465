//! Proves that a release's bytes are those that its users will accept, built from the commit that the tag names.
//!
//! It writes nothing to GitHub or to the dist folder, and reports every fault, not just the first.

mod check;
mod engine_block;
mod evidence;
mod instructions;
mod rebuild;
mod report;

pub use self::check::{assets, draft, folder};
pub use self::engine_block::engine_block;
pub use self::evidence::{Evidence, check_not_latest};
pub use self::instructions::notes_with_instructions;
pub use self::rebuild::rebuild;
pub use self::report::Report;
