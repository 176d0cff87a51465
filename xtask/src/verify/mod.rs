//! Checks that users' tools will accept a release's files, and that the binaries are for the commit that the tag names.
//!
//! Verification writes nothing to GitHub or to the dist folder. It reports every fault, not just the first.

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
