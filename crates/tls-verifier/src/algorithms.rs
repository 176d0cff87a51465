//! ring's algorithms, and the ECDSA that ring lacks: the curve P-521 and the hash SHA-512. With these, the list is that
//! of aws-lc-rs without ML-DSA. They come from the RustCrypto crates that the programs already link for OpenPGP.

use std::sync::LazyLock;

use p256::ecdsa::signature::hazmat::PrehashVerifier;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id};
use rustls::{NamedGroup, SignatureScheme};
use sha2::{Digest, Sha256, Sha384, Sha512};

pub fn provider() -> CryptoProvider {
    static PROVIDER: LazyLock<CryptoProvider> = LazyLock::new(|| {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is small and cross-builds")]
        let mut provider = rustls::crypto::ring::default_provider();
        // The first group is the one that a handshake uses. P-384, which ring lists first, is many times slower.
        provider.kx_groups.sort_by_key(|group| group.name() != NamedGroup::X25519);
        provider.signature_verification_algorithms = extend(provider.signature_verification_algorithms);
        provider
    });
    PROVIDER.clone()
}

/// TLS 1.3 uses only the first algorithm of a scheme, so P-521 must be the first for SHA-512. TLS 1.2 uses them all.
static ADDED: [Ecdsa; 5] = [
    Ecdsa(Curve::P521, Hash::Sha512),
    Ecdsa(Curve::P384, Hash::Sha512),
    Ecdsa(Curve::P256, Hash::Sha512),
    Ecdsa(Curve::P521, Hash::Sha384),
    Ecdsa(Curve::P521, Hash::Sha256),
];

/// rustls wants lists that live forever, so this leaks them. It runs once.
fn extend(ring: WebPkiSupportedAlgorithms) -> WebPkiSupportedAlgorithms {
    let (mut all, mut mapping) = (ring.all.to_vec(), ring.mapping.to_vec());
    mapping.push((SignatureScheme::ECDSA_NISTP521_SHA512, &[]));
    for added in &ADDED {
        all.push(added);
        for (_, algorithms) in mapping.iter_mut().filter(|(scheme, _)| *scheme == added.1.scheme()) {
            *algorithms = [*algorithms, &[added]].concat().leak();
        }
    }
    WebPkiSupportedAlgorithms { all: all.leak(), mapping: mapping.leak() }
}

#[derive(Debug)]
struct Ecdsa(Curve, Hash);

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        self.0.verify(key, &self.1.digest(message), signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self.0 {
            Curve::P256 => alg_id::ECDSA_P256,
            Curve::P384 => alg_id::ECDSA_P384,
            Curve::P521 => alg_id::ECDSA_P521,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self.1 {
            Hash::Sha256 => alg_id::ECDSA_SHA256,
            Hash::Sha384 => alg_id::ECDSA_SHA384,
            Hash::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}

#[derive(Debug)]
enum Curve {
    P256,
    P384,
    P521,
}

impl Curve {
    fn verify(&self, key: &[u8], digest: &[u8], signature: &[u8]) -> Result<(), p256::ecdsa::Error> {
        match self {
            Self::P256 => p256::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(digest, &p256::ecdsa::Signature::from_der(signature)?),
            Self::P384 => p384::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(digest, &p384::ecdsa::Signature::from_der(signature)?),
            Self::P521 => {
                // The crate refuses a digest as short as SHA-256's. It pads the longer ones with the same zeros.
                let mut padded = p521::FieldBytes::default();
                let start = padded.len() - digest.len();
                padded[start..].copy_from_slice(digest);
                p521::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                    .verify_prehash(&padded, &p521::ecdsa::Signature::from_der(signature)?)
            }
        }
    }
}

#[derive(Debug)]
enum Hash {
    Sha256,
    Sha384,
    Sha512,
}

impl Hash {
    fn digest(&self, message: &[u8]) -> Vec<u8> {
        match self {
            Self::Sha256 => Sha256::digest(message).to_vec(),
            Self::Sha384 => Sha384::digest(message).to_vec(),
            Self::Sha512 => Sha512::digest(message).to_vec(),
        }
    }

    /// In TLS 1.2, a scheme fixes only the hash, although its name also has a curve.
    fn scheme(&self) -> SignatureScheme {
        match self {
            Self::Sha256 => SignatureScheme::ECDSA_NISTP256_SHA256,
            Self::Sha384 => SignatureScheme::ECDSA_NISTP384_SHA384,
            Self::Sha512 => SignatureScheme::ECDSA_NISTP521_SHA512,
        }
    }
}
