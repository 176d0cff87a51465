//! One module for each command. `plan` and `apply` share `update`.

pub mod get;
pub mod init;
pub mod licenses;
mod listing;
pub mod lock;
mod markdown;
pub mod set;
pub mod update;

/// A changed provider no longer matches the lock file, and a plain `terraform init` fails on that.
const LOCK_FILE_NOTE: &str =
    "A provider has changed. To update .terraform.lock.hcl, run `tfmesh lock` or `terraform init -upgrade`.";
