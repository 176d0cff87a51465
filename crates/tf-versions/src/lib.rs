//! Versions and constraints by the rules of Terraform and OpenTofu, which differ from Cargo's and npm's. No I/O.
//!
//! `1.2` is exactly 1.2.0, a range never selects a prerelease, and build metadata never makes a version newer.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod constraint;
mod request;
mod tool;
mod version;

pub use constraint::{Clause, Constraint, Operator, Rules};
pub use request::Request;
pub use tool::Tool;
pub use version::Version;

/// No variant quotes the text, which may come from the environment.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not a version, such as 1.5.7 or 1.6.0-rc1")]
    Version,
    #[error("it is not a version or a constraint, such as `1.5.7`, `~> 1.5.0` or `>= 1.5, < 2.0`")]
    Constraint,
    #[error("a provider's constraint takes no `v`, at most three numbers, and at most one space after the operator")]
    ProviderConstraint,
    #[error("a constraint on Terraform or OpenTofu cannot name a prerelease; ask for that version alone")]
    Prerelease,
    #[error("builds with a `+`, such as Terraform Enterprise's, are never installed")]
    Metadata,
    #[error("the value is longer than {MAX_LENGTH} characters")]
    TooLong,
    #[error("the tool must be terraform or opentofu")]
    Tool,
    #[error("what follows `latest:` is not a regular expression, such as `^1\\.9\\.`")]
    Pattern,
}

const MAX_LENGTH: usize = 1024;
