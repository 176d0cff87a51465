//! The tests that need the cross-compiler or rcodesign. `make test-cross` runs them, and `cargo test` leaves them out.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod building;
mod notarizing;
mod workflow;
