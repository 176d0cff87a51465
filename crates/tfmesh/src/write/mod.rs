//! Changes the files: `edit` makes each file's new bytes, and `staging` replaces all the files or none.

mod edit;
mod interrupt;
mod staging;
mod writer_lock;

pub use self::edit::{Batch, Edit};
pub use self::interrupt::report_interrupts;
pub use self::staging::Staging;
