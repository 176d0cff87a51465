//! Checks that users' tools will accept a release's files, and that the binaries are for the commit that the tag names.
//!
//! Verification writes nothing to GitHub or to the dist folder. It reports every fault, not just the first.

mod check;
mod evidence;
mod forecast;
mod install;
mod notes;
mod page;
mod rebuild;
mod report;
mod standing;

pub use self::check::{assets, before_signing, draft, folder, unsigned_platforms};
pub use self::evidence::Evidence;
pub use self::forecast::Forecast;
pub use self::page::Page;
pub use self::rebuild::rebuild;
pub use self::report::Report;
pub use self::standing::{Place, standing};
