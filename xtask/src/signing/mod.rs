//! The certificate that users trust, and the key that signs for it.

mod gpg;
mod key;
mod signer;
mod terragrunt;
mod trust;

pub use self::signer::{Signer, SignerChoice, warn_of_expiry};
pub use self::trust::{Identity, Trust, TrustOptions};
