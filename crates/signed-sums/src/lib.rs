//! `SHA256SUMS` files and their detached OpenPGP signatures. Nothing here touches the network.
//!
//! A [`VerifiedSums`] comes only from [`Certificate::verify_sums`] or, for a provider, from [`KeyRing::verify_sums`]. A
//! [`SigningKey`] comes only from a secret key that belongs to the certificate that consumers trust.

mod certificate;
mod detached;
mod digest;
mod key_ring;
mod policy;
mod signing_key;
mod sums;
mod unsupported;
mod verifier;

pub use certificate::{Certificate, CertificateError, VerifiedSums};
pub use detached::binary_signature;
pub use digest::{Digest, HashingWriter};
pub use key_ring::{Accepted, Flaw, KeyRing};
pub use signing_key::{ExportedKey, KeyError, SigningKey};
pub use sums::{Sums, SumsError};
pub use unsupported::UnsupportedKey;
pub use verifier::SignatureError;
