//! The release toolchain, judged by real git, gpg, gh and Terragrunt. The binaries come from a tiny fixture.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod building;
mod faults;
mod keys;
mod notarizing;
mod packaging;
mod publishing;
mod refusals;
mod terragrunt;
mod verifying;
mod whole;
mod workflow;
