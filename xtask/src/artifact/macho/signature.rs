//! An embedded code signature: a directory of the code's page hashes, and a CMS signature of that directory.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use cryptographic_message_syntax::SignedData;
use object::BigEndian;
use object::macho::{CS_HASHTYPE_SHA256, CS_RUNTIME, CSSLOT_CODEDIRECTORY, CSSLOT_SIGNATURESLOT};
use object::read::macho::{CodeDirectory, CodeSignature, CodeSignatureBlob};
use signed_sums::Digest;

use super::layout::Layout;

/// Real signatures have about five blobs.
const MAX_BLOBS: usize = 32;
/// The extension that marks a "Developer ID Application" certificate.
const DEVELOPER_ID: &str = "1.2.840.113635.100.6.1.13";
const MALFORMED: &str = "the code signature is malformed";

#[derive(Debug, PartialEq, Eq)]
pub enum Signature {
    Absent,
    /// The linker's signature, which has hashes but no signer.
    AdHoc,
    OtherCertificate {
        subject: String,
    },
    DeveloperId {
        subject: String,
        issuer: String,
        hardened: bool,
    },
}

impl Signature {
    /// Checks every hash and the signer's signature, but not that Apple issued the certificate.
    pub(super) fn read(layout: &Layout) -> Result<Self> {
        let embedded = layout.signature()?;
        if embedded.is_empty() {
            return Ok(Self::Absent);
        }
        let signature = CodeSignature::parse(&embedded).context(MALFORMED)?;
        ensure!(signature.index().len() <= MAX_BLOBS, MALFORMED);
        let blobs = signature.blobs().collect::<Result<Vec<_>, _>>().context(MALFORMED)?;
        let blob = |slot| blobs.iter().find(|blob| blob.slot() == slot);
        let directory_bytes = blob(CSSLOT_CODEDIRECTORY).context(MALFORMED)?.data();
        let directory = CodeDirectory::parse(directory_bytes).context(MALFORMED)?;
        check_hashes(&directory, layout, &blobs)?;
        match blob(CSSLOT_SIGNATURESLOT).map(CodeSignatureBlob::contents) {
            None | Some([]) => Ok(Self::AdHoc),
            Some(cms) => {
                read_signer(cms, directory_bytes, directory.header().flags.get(BigEndian).contains(CS_RUNTIME))
            }
        }
    }
}

fn check_hashes(directory: &CodeDirectory<'_>, layout: &Layout, blobs: &[CodeSignatureBlob<'_>]) -> Result<()> {
    let (header, limit) = (directory.header(), directory.code_limit());
    ensure!(header.hash_type == CS_HASHTYPE_SHA256, "the code signature does not use SHA-256");
    ensure!(limit == layout.code_end, "the code signature does not cover all of the code");
    ensure!((12..=16).contains(&header.page_size), MALFORMED);
    let page_size = 1_u64 << header.page_size;

    for (page, start) in (0..).zip((0..limit).step_by(page_size as usize)) {
        let digest = Digest::of(&layout.bytes(start..limit.min(start + page_size))?);
        let is_intact = directory.code_hash(page).context(MALFORMED)? == digest.as_bytes();
        ensure!(is_intact, "the code was changed after signing, in the page at byte {start}");
    }
    let special_slots = 1..=header.n_special_slots.get(BigEndian);
    for blob in blobs.iter().filter(|blob| special_slots.contains(&blob.slot().0)) {
        let is_intact = directory.special_hash(blob.slot()).context(MALFORMED)? == Digest::of(blob.data()).as_bytes();
        ensure!(is_intact, "the binary's requirements or entitlements were changed after signing");
    }
    Ok(())
}

fn read_signer(cms: &[u8], directory: &[u8], hardened: bool) -> Result<Signature> {
    let signed = SignedData::parse_ber(cms).map_err(|error| anyhow!("{MALFORMED}: {error}"))?;
    let signer = signed.signers().next().context("the code signature names no signer")?;
    signer
        .verify_signature_with_signed_data(&signed)
        .map_err(|error| anyhow!("the code signature does not verify with the signer's certificate: {error}"))?;
    ensure!(
        signer.signed_attributes().is_some_and(|signed| signed.message_digest() == Digest::of(directory).as_bytes()),
        "the code signature was made for other code"
    );
    let certificate = signed
        .certificates()
        .find(|held| signer.certificate_issuer_and_serial() == Some((held.issuer_name(), held.serial_number_asn1())))
        .context("the code signature lacks the signer's certificate")?;

    let subject = certificate.subject_common_name().unwrap_or_default();
    if !certificate.iter_extensions().any(|extension| extension.id.to_string() == DEVELOPER_ID) {
        return Ok(Signature::OtherCertificate { subject });
    }
    let issuer = certificate.issuer_common_name().unwrap_or_default();
    Ok(Signature::DeveloperId { subject, issuer, hardened })
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => write!(formatter, "unsigned"),
            Self::AdHoc => write!(formatter, "signed ad hoc"),
            Self::OtherCertificate { subject } => write!(formatter, "signed by {subject:?}"),
            Self::DeveloperId { subject, issuer, .. } if subject == issuer => {
                write!(formatter, "self-signed by {subject:?}")
            }
            Self::DeveloperId { subject, issuer, .. } => write!(formatter, "signed by {subject:?}, issuer {issuer:?}"),
        }
    }
}
