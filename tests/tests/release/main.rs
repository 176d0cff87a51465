//! The release toolchain, judged by real git, gpg, gh and Terragrunt. The binaries come from a tiny fixture,
//! and all but this machine's are synthetic.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod building;
mod candidates;
mod clones;
mod faults;
mod github;
mod guards;
mod keys;
mod lags;
mod life;
mod networks;
mod other_projects;
mod packaging;
mod page;
mod paging;
mod products;
mod published;
mod publishing;
mod races;
mod recipes;
mod refusals;
mod review;
mod signers;
mod smoke;
mod subkeys;
mod terragrunt;
mod usable;
mod verifying;
mod whole;
mod workflow;
mod workflow_rules;
