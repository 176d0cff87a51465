//! The fake as a client meets it.

mod client;
mod faults;
mod rules;
