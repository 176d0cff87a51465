//! Tells what a file is when it is not plain text.

use memchr::memmem;

/// The first bytes of each program's encrypted files.
const ENCRYPTED: [(&[u8], &str); 7] = [
    (b"\0GITCRYPT", "git-crypt"),
    (b"age-encryption.org/", "age"),
    (b"-----BEGIN AGE ENCRYPTED FILE-----", "age"),
    (b"-----BEGIN PGP MESSAGE-----", "gpg"),
    (b"$ANSIBLE_VAULT;", "Ansible Vault"),
    (b"Salted__", "OpenSSL"),
    (b"U2FsdGVkX1", "OpenSSL or transcrypt"),
];
/// sops saves a file as JSON, and puts this near the end, after the keys.
const SOPS: &[u8] = br#""mac": "ENC[AES256_GCM,"#;
/// How many bytes are examined at each end of a file.
const SAMPLE: usize = 512;
const SOPS_SAMPLE: usize = 64 << 10;
/// A comment may hold a stray control character. A sample of random bytes has about fifty.
const MAX_CONTROLS: usize = 3;

/// What is wrong with a file that is encrypted, binary, UTF-16 or UTF-32, and how to mend it.
pub fn why_not_text(bytes: &[u8]) -> Option<String> {
    if let Some(program) = encrypted_with(bytes) {
        let fix = if program == "git-crypt" { "run `git-crypt unlock`" } else { "decrypt it first" };
        return Some(format!("the file is encrypted with {program}; {fix}"));
    }
    let start = &bytes[..bytes.len().min(SAMPLE)];
    if is_wide_text(start) {
        return Some("the file is UTF-16 or UTF-32; save it as UTF-8".into());
    }
    let is_binary = start.iter().take(2).any(|byte| *byte == 0)
        || start.iter().filter(|byte| is_control(**byte)).count() > MAX_CONTROLS;
    is_binary.then(|| "the file is binary, and may be encrypted or compressed; replace it with its text".into())
}

fn encrypted_with(bytes: &[u8]) -> Option<&'static str> {
    let end = &bytes[bytes.len().saturating_sub(SOPS_SAMPLE)..];
    let by_start = ENCRYPTED.iter().find(|(start, _)| bytes.starts_with(start)).map(|(_, program)| *program);
    by_start.or_else(|| (bytes.starts_with(b"{") && memmem::find(end, SOPS).is_some()).then_some("sops"))
}

/// Without a byte order mark, the first characters must be ASCII, each with the same zeros around it.
fn is_wide_text(start: &[u8]) -> bool {
    let is_ascii_at = |(width, place): (usize, usize)| {
        let is_ascii = |unit: &[u8]| {
            let mut bytes = unit.iter().enumerate();
            bytes.all(|(at, byte)| if at == place { byte.is_ascii() && !is_control(*byte) } else { *byte == 0 })
        };
        start.len() >= width && start.chunks_exact(width).take(2).all(is_ascii)
    };
    matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 0, 0xfe, 0xff, ..])
        || [(2, 0), (2, 1), (4, 0), (4, 3)].into_iter().any(is_ascii_at)
}

/// Blanks do not count, and neither does the escape that starts a terminal's colour code.
fn is_control(byte: u8) -> bool {
    byte < b' ' && !matches!(byte, b'\t'..=b'\r' | 0x1b)
}
