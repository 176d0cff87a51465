//! One module per command. Each has a function `command` for the command line. The steps of `release` also have a
//! function `run`.
//!
//! The private modules hold what several steps share, such as working out the plan.

pub mod build;
pub mod bump;
pub mod cert;
pub mod draft;
mod folder;
mod latest;
pub mod notarize;
pub mod package;
pub mod publish;
pub mod release;
mod remote;
mod review;
mod rules;
pub mod sign;
pub mod smoke;
pub mod test;
pub mod upload;
pub mod validate;
pub mod verify;
pub mod withdraw;
