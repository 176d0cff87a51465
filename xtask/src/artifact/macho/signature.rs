//! An embedded code signature: a directory of the code's page hashes, and a CMS signature of that directory.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use cryptographic_message_syntax::SignedData;
use signed_sums::Digest;

use super::layout::Layout;

const EMBEDDED_SIGNATURE_MAGIC: usize = 0xfade_0cc0;
const DIRECTORY_SLOT: usize = 0;
const CMS_SLOT: usize = 0x1_0000;
const SHA256: u8 = 2;
const HARDENED_RUNTIME: usize = 0x1_0000;
/// The extension that marks a "Developer ID Application" certificate.
const DEVELOPER_ID: &str = "1.2.840.113635.100.6.1.13";
const MALFORMED: &str = "its code signature is malformed";

#[derive(Debug, PartialEq, Eq)]
pub enum Signature {
    Absent,
    /// The linker's: hashes, but no signer.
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
        let blobs = split(&embedded).context(MALFORMED)?;
        let blob = |wanted: usize| blobs.iter().find(|(slot, _)| *slot == wanted).map(|(_, bytes)| *bytes);
        let directory = Directory::parse(blob(DIRECTORY_SLOT).context(MALFORMED)?).context(MALFORMED)?;
        directory.check(layout, &blobs)?;
        match blob(CMS_SLOT).and_then(|wrapper| wrapper.get(8..)) {
            None | Some([]) => Ok(Self::AdHoc),
            Some(cms) => read_signer(cms, &directory),
        }
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

/// The signature's blobs, each with its slot.
fn split(embedded: &[u8]) -> Option<Vec<(usize, &[u8])>> {
    const MAX_BLOBS: usize = 32;

    let count = word(embedded, 8).filter(|count| *count <= MAX_BLOBS)?;
    let blobs = (0..count).map(|index| {
        let blob = embedded.get(word(embedded, 16 + 8 * index)?..)?;
        Some((word(embedded, 12 + 8 * index)?, blob.get(..word(blob, 4)?)?))
    });
    blobs.collect::<Option<_>>().filter(|_| word(embedded, 0) == Some(EMBEDDED_SIGNATURE_MAGIC))
}

struct Directory<'a> {
    bytes: &'a [u8],
    flags: usize,
    /// Page hashes count up from here, and the other blobs' hashes down.
    first_page_hash: usize,
    special_slots: usize,
    code_limit: u64,
    hash_type: u8,
    page_size: u64,
}

impl<'a> Directory<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        Some(Self {
            bytes,
            flags: word(bytes, 12)?,
            first_page_hash: word(bytes, 16)?,
            special_slots: word(bytes, 24)?,
            code_limit: word(bytes, 32)? as u64,
            hash_type: *bytes.get(37)?,
            page_size: 1 << bytes.get(39).filter(|exponent| (12..=16).contains(*exponent))?,
        })
    }

    fn holds(&self, offset: Option<usize>, hashed: &[u8]) -> bool {
        offset.and_then(|offset| self.bytes.get(offset..)?.first_chunk()) == Some(Digest::of(hashed).as_bytes())
    }

    fn check(&self, layout: &Layout, blobs: &[(usize, &[u8])]) -> Result<()> {
        ensure!(self.hash_type == SHA256, "its code signature does not use SHA-256");
        ensure!(self.code_limit == layout.code_end, "its code signature does not cover all of its code");
        for (page, start) in (0..self.code_limit).step_by(self.page_size as usize).enumerate() {
            let bytes = layout.bytes(start..self.code_limit.min(start + self.page_size))?;
            let is_intact = self.holds(Some(self.first_page_hash + 32 * page), &bytes);
            ensure!(is_intact, "its code was changed after signing, in the page at byte {start}");
        }
        for (slot, blob) in blobs.iter().filter(|(slot, _)| (1..=self.special_slots).contains(slot)) {
            let is_intact = self.holds(self.first_page_hash.checked_sub(32 * slot), blob);
            ensure!(is_intact, "its requirements or entitlements were changed after signing");
        }
        Ok(())
    }
}

fn read_signer(cms: &[u8], directory: &Directory<'_>) -> Result<Signature> {
    let signed = SignedData::parse_ber(cms).map_err(|error| anyhow!("{MALFORMED}: {error}"))?;
    let signer = signed.signers().next().context("its code signature names no signer")?;
    signer
        .verify_signature_with_signed_data(&signed)
        .map_err(|error| anyhow!("its code signature is not its certificate's: {error}"))?;
    ensure!(
        signer
            .signed_attributes()
            .is_some_and(|signed| signed.message_digest() == Digest::of(directory.bytes).as_bytes()),
        "its code signature was made for other code"
    );
    let certificate = signed
        .certificates()
        .find(|held| signer.certificate_issuer_and_serial() == Some((held.issuer_name(), held.serial_number_asn1())))
        .context("its code signature lacks the signer's certificate")?;

    let subject = certificate.subject_common_name().unwrap_or_default();
    if !certificate.iter_extensions().any(|extension| extension.id.to_string() == DEVELOPER_ID) {
        return Ok(Signature::OtherCertificate { subject });
    }
    let issuer = certificate.issuer_common_name().unwrap_or_default();
    Ok(Signature::DeveloperId { subject, issuer, hardened: directory.flags & HARDENED_RUNTIME != 0 })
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
