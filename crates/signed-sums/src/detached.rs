//! Converts the signature that another program printed, such as gpg, to the binary form.

use sequoia_openpgp::packet::Tag;
use sequoia_openpgp::parse::Parse;
use sequoia_openpgp::serialize::SerializeInto;
use sequoia_openpgp::types::SignatureType;
use sequoia_openpgp::{Packet, PacketPile};

use crate::SignatureError;

/// Takes one detached signature of exact bytes, armoured or not, and returns its binary form. It verifies nothing.
pub fn binary_signature(printed: &[u8]) -> Result<Vec<u8>, SignatureError> {
    // The parser's error is dropped because it may quote the input. A wrongly set up signer may have printed a secret.
    let unreadable = |why: &str| SignatureError::Unreadable(why.to_owned());
    let packets =
        PacketPile::from_bytes(printed).map_err(|_| unreadable("neither binary nor armoured OpenPGP data"))?;
    match Vec::from_iter(packets.children())[..] {
        [packet @ Packet::Signature(signature)] => match signature.typ() {
            SignatureType::Binary => packet.to_vec().map_err(|error| unreadable(&error.to_string())),
            SignatureType::Text => Err(SignatureError::TextMode),
            other => Err(unreadable(&format!("its type is {other}"))),
        },
        [Packet::Unknown(unparsed)] if unparsed.tag() == Tag::Signature && unparsed.body().starts_with(&[5]) => {
            Err(SignatureError::Version5)
        }
        [Packet::Signature(_), Packet::Signature(_), ..] => {
            Err(unreadable("the data holds several signatures; sign with one key only"))
        }
        _ => Err(unreadable("the data holds something other than one detached signature")),
    }
}
