//! One module a command. Each has a `command` for the command line; those that `release` chains also have a `run`.
//!
//! The private modules make the plan that a step works from.

pub mod build;
pub mod cert;
mod doubts;
pub mod draft;
mod folder;
mod folder_check;
pub mod notarize;
pub mod package;
pub mod publish;
pub mod release;
mod remote;
pub mod sign;
pub mod smoke;
pub mod test;
pub mod upload;
pub mod validate;
pub mod verify;
