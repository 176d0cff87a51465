//! The certificate that users trust, and the key that signs for it.

mod choice;
mod gpg;
mod key;
mod signer;
mod terragrunt;
mod trust;

pub use self::signer::{Signed, Signer, SignerChoice};
pub use self::trust::{Identity, Trust, TrustOptions};
