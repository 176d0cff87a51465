//! The engine, judged by real Terragrunt. The topics are modules of one test program, so that it links once.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod by_hand;
mod choice;
#[cfg(target_os = "linux")]
mod data;
mod exit_codes;
mod failures;
mod hooks;
mod last_resort;
mod lifecycle;
mod observe;
mod output;
mod plugin_cache;
mod prompts;
mod provider_cache;
mod shutdown;
mod signals;
mod stacks;
mod state;
