//! The certificate that users trust, and the key that signs for it.

pub mod key;
mod terragrunt;
mod trust;

pub use self::trust::{Identity, Trust, TrustOptions};
