//! One module a step. Each has a `command` for the command line; those that `release` chains also have a `run`.

pub mod build;
pub mod cert;
pub mod draft;
pub mod notarize;
pub mod package;
pub mod publish;
pub mod release;
pub mod sign;
pub mod test;
pub mod upload;
pub mod validate;
pub mod verify;
