//! Files, processes and the environment. Nothing here knows what a release is.

pub mod environment;
mod faults;
pub mod files;
pub mod process;
pub mod secrets;
mod staging;

pub use self::faults::Faults;
pub use self::staging::Staging;
