//! Says why TLS failed and what to do about it. rustls prints most causes as Rust values.

use std::io;

use rustls::pki_types::UnixTime;
use rustls::{AlertDescription, CertificateError, Error};

const TRUST_THE_SERVER: &str = "add the server's own certificate to the file that SSL_CERT_FILE names";
const MAX_NAMES: usize = 5;

/// The error of rustls, if `error` is one or holds one inside I/O errors.
pub fn tls_error<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a Error> {
    match error.downcast_ref::<io::Error>() {
        Some(outer) => tls_error(outer.get_ref()?),
        None => error.downcast_ref(),
    }
}

/// The cause and the way out, to follow a colon. There is no final full stop.
pub fn explain(error: &Error) -> String {
    use AlertDescription::{CertificateRequired, HandshakeFailure, InsufficientSecurity, ProtocolVersion};
    match error {
        Error::InvalidCertificate(cause) => return about_certificate(cause),
        Error::AlertReceived(HandshakeFailure | InsufficientSecurity) => {
            "the server refused the handshake. It may demand a client certificate, which is not supported, or share no \
             cipher or curve with this program. For example, a server with a P-521 key may need TLS 1.3. Ask the \
             server's administrator to turn on TLS 1.3"
        }
        Error::AlertReceived(CertificateRequired) => {
            "the server demands a client certificate, which is not supported. Use an address that needs none"
        }
        Error::AlertReceived(ProtocolVersion) | Error::PeerIncompatible(_) => {
            "the server lacks TLS 1.2 and 1.3, or a part of them that this program needs. Ask the server's \
             administrator to turn on TLS 1.3"
        }
        Error::AlertReceived(alert) => {
            let number = u8::from(*alert);
            return format!("the server ended the connection with TLS alert {number}. The server's log may say why");
        }
        Error::InvalidMessage(_) => {
            "the server's answer is not TLS. Check the port and any proxy, and whether the server speaks only http"
        }
        other => return format!("{other}. Check the address and any proxy"),
    }
    .into()
}

fn about_certificate(cause: &CertificateError) -> String {
    match cause {
        // The name in brackets is what people search the web for.
        CertificateError::UnknownIssuer => "no trusted authority issued the server's certificate (UnknownIssuer). If \
            your company has its own authority, set SSL_CERT_FILE to a file with its root and intermediate \
            certificates, or SSL_CERT_DIR to a folder with them. If the server's certificate is self-signed, use that \
            certificate"
            .into(),
        CertificateError::ExpiredContext { time, not_after } => format!(
            "a certificate in the server's chain expired {} ago. Have it renewed, or correct this machine's clock",
            between(*not_after, *time)
        ),
        CertificateError::NotValidYetContext { time, not_before } => format!(
            "a certificate in the server's chain only becomes valid in {}. Check this machine's clock",
            between(*time, *not_before)
        ),
        CertificateError::NotValidForNameContext { presented, .. } if presented.is_empty() => without_names(),
        CertificateError::NotValidForNameContext { expected, presented } => format!(
            "the server's certificate is not valid for name {}, only for {}. Use such a name in the address, or have \
             the certificate issued again",
            expected.to_str(),
            names(presented)
        ),
        CertificateError::InvalidPurposeContext { .. } => "a certificate in the server's chain is not meant for \
            servers. Have it issued again with serverAuth in its extended key usage"
            .into(),
        // ring gives the same answer for a wrong signature and for an RSA key whose size it refuses.
        CertificateError::BadSignature => "a signature of the server or in its chain is wrong, or comes from an RSA \
            key outside 2048 to 8192 bits. Have such a key replaced. Otherwise, check that SSL_CERT_FILE has the \
            authority's current certificate, and not an older one with the same name"
            .into(),
        CertificateError::UnsupportedSignatureAlgorithmContext { .. } => format!(
            "a certificate in the server's chain is signed with an unsupported algorithm, such as SHA-1, Ed448, or \
             RSA-PSS with a salt that is not as long as the hash. Have it signed again with SHA-256 and plain RSA or \
             ECDSA, or {TRUST_THE_SERVER}"
        ),
        CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => "a certificate in the server's \
            chain has an unsupported kind of key. Have it issued again with a plain RSA, P-256, P-384, P-521 or \
            Ed25519 key"
            .into(),
        CertificateError::Other(other) => other.0.downcast_ref().map_or_else(malformed, about_chain),
        _ => malformed(),
    }
}

/// The causes for which rustls has no name of its own.
fn about_chain(cause: &webpki::Error) -> String {
    match cause {
        // webpki ignores the extensions that it doesn't know in a trusted authority's certificate, and only there.
        webpki::Error::UnsupportedCriticalExtension => "a certificate in the server's chain has a critical extension \
            that this program cannot check, such as certificate policies. If it is an authority's certificate, add it \
            to the file that SSL_CERT_FILE names. If it is the server's own, have it issued again with that extension \
            not marked critical"
            .into(),
        webpki::Error::CaUsedAsEndEntity => "the server's own certificate is marked as an authority's, as self-signed \
            ones often are. To trust it, set SSL_CERT_FILE to a file with that certificate"
            .into(),
        webpki::Error::NameConstraintViolation => format!(
            "an authority in the server's chain has name constraints that exclude the server, or that limit directory \
             names, which this program cannot check. For directory names, {TRUST_THE_SERVER}. Otherwise, get a \
             certificate from an authority that may issue it"
        ),
        webpki::Error::EndEntityUsedAsCa | webpki::Error::PathLenConstraintViolated => "a certificate in the server's \
            chain has an issuer whose basic constraints forbid issuing it. Get a certificate from an authority that \
            may issue it"
            .into(),
        // Version 1 has no extensions, so it has no place for a host's name.
        webpki::Error::UnsupportedCertVersion => "a certificate in the server's chain has the old X.509 version 1. \
            Have it issued again as version 3. The server's own needs the host in its subjectAltName"
            .into(),
        _ => malformed(),
    }
}

fn without_names() -> String {
    "the server's certificate names no host in its subjectAltName, and a common name doesn't count. Have it issued \
     again with the host in its subjectAltName"
        .into()
}

fn malformed() -> String {
    "a certificate in the server's chain is malformed, or the chain is too long. `openssl s_client -showcerts -connect \
     HOST:PORT` shows the chain. Have the certificate issued again"
        .into()
}

/// webpki gives each name as `DnsName("example.com")` or `IpAddress(127.0.0.1)`. The server chose the text.
fn names(presented: &[String]) -> String {
    let bare = |name: &String| -> String {
        let inner = name.split_once('(').map_or(name.as_str(), |(_, inner)| inner);
        inner.trim_matches(['"', ')']).chars().filter(char::is_ascii_graphic).take(253).collect()
    };
    let shown = Vec::from_iter(presented.iter().take(MAX_NAMES).map(bare)).join(", ");
    match presented.len().saturating_sub(MAX_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

fn between(earlier: UnixTime, later: UnixTime) -> String {
    match later.as_secs().saturating_sub(earlier.as_secs()) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} minutes", seconds / 60),
        seconds @ ..172_800 => format!("{} hours", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
