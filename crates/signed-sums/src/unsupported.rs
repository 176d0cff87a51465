//! Names the keys that work in gpg but not here. Sequoia reports them only as an unknown packet or as a missing
//! self-signature.

use sequoia_openpgp::crypto::mpi::PublicKey;
use sequoia_openpgp::packet::{Tag, Unknown};
use sequoia_openpgp::parse::Parse;
use sequoia_openpgp::types::{Curve, PublicKeyAlgorithm};
use sequoia_openpgp::{Cert, Error, Packet, PacketPile};

use crate::Digest;

/// 1.3.101.113
const ED448: &[u8] = &[0x2b, 0x65, 0x71];

/// A key or subkey whose signatures cannot be checked.
#[derive(Debug, thiserror::Error)]
#[error("key {fingerprint} uses the curve {curve}, which is not supported; use RSA, Ed25519 or a NIST curve")]
pub struct UnsupportedKey {
    pub fingerprint: String,
    curve: String,
}

impl UnsupportedKey {
    /// Keys that can only encrypt are left out.
    pub(crate) fn all_in(cert: &Cert) -> impl Iterator<Item = Self> {
        let parsed = cert.keys().filter_map(|key| match key.key().mpis() {
            PublicKey::ECDSA { curve, .. } | PublicKey::EdDSA { curve, .. } => {
                Self::on_curve(curve, key.key().fingerprint().to_hex())
            }
            _ => None,
        });
        parsed.chain(cert.unknowns().filter_map(|component| Self::of_version_5(component.unknown())))
    }

    /// The primary key that made the parser of certificates fail.
    pub(crate) fn behind(error: &Error) -> Option<Self> {
        let Error::UnsupportedCert(_, packets) = error else { return None };
        let Packet::Unknown(primary) = packets.first()? else { return None };
        Self::of_version_5(primary)
    }

    /// gpg writes an Ed448 key as a packet of version 5, which Sequoia does not parse.
    fn of_version_5(packet: &Unknown) -> Option<Self> {
        let is_key = matches!(packet.tag(), Tag::PublicKey | Tag::PublicSubkey | Tag::SecretKey | Tag::SecretSubkey);
        // The version, the creation time, the algorithm, and the length of the public part that follows.
        let ([5, _, _, _, _, algorithm, length @ ..], rest) = packet.body().split_first_chunk::<10>()? else {
            return None;
        };
        if !is_key || PublicKeyAlgorithm::from(*algorithm) != PublicKeyAlgorithm::EdDSA {
            return None;
        }
        let (oid_length, rest) = rest.split_first()?;
        let curve = Curve::from_oid(rest.get(..usize::from(*oid_length))?);
        let hashed_length = u32::from_be_bytes(*length).checked_add(10)?;
        let hashed = [&[0x9a][..], &hashed_length.to_be_bytes(), packet.body().get(..hashed_length as usize)?];
        Self::on_curve(&curve, Digest::of(&hashed.concat()).to_string().to_ascii_uppercase())
    }

    fn on_curve(curve: &Curve, fingerprint: String) -> Option<Self> {
        let name = || if curve.oid() == ED448 { "Ed448".into() } else { curve.to_string() };
        (!curve.is_supported()).then(|| Self { fingerprint, curve: name() })
    }

    /// The key of `cert` that a detached signature names as its maker, if that key is unsupported.
    pub(crate) fn that_made(signature: &[u8], cert: &Cert) -> Option<Self> {
        let packets = PacketPile::from_bytes(signature).ok()?;
        let names = |packet: &Packet, key: &Self| match packet {
            Packet::Signature(signature) => {
                signature.get_issuers().iter().any(|issuer| key.fingerprint.ends_with(&issuer.to_hex()))
            }
            Packet::Unknown(unparsed) => hex::encode_upper(unparsed.body()).contains(&key.fingerprint),
            _ => false,
        };
        Self::all_in(cert).find(|key| packets.children().any(|packet| names(packet, key)))
    }
}
