//! The release toolchain, judged by real git, gpg, gh and Terragrunt. The binaries come from a tiny fixture.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod building;
#[path = "../promises/executables.rs"]
mod executables;
mod expression;
mod faults;
mod github;
mod guards;
mod keys;
mod networks;
mod notarizing;
mod packaging;
mod page;
mod products;
mod publishing;
mod recipes;
mod refusals;
mod runner;
mod signers;
mod smoke;
mod synthetic;
mod terragrunt;
mod usable;
mod verifying;
mod whole;
mod workflow;
