//! Verifies a server's certificate as rustls does. Like Terraform and gh, it also accepts a certificate without a
//! chain if that very certificate is trusted, such as a self-signed one in `SSL_CERT_FILE`.
//!
//! The signatures are checked by ring and by the RustCrypto crates. [`explain`] puts a failure in plain words.

mod algorithms;
mod explain;

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

pub use explain::{explain, tls_error};

/// A server's certificate must lead to one of `roots`, or be one of `trusted`. Without roots, no server is accepted.
pub fn client_config(roots: RootCertStore, trusted: Vec<CertificateDer<'static>>) -> Result<ClientConfig, Error> {
    let provider = Arc::new(algorithms::provider());
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    // The verifier cannot be built without roots, but a client that only speaks plain HTTP needs none.
    if roots.is_empty() {
        return Ok(builder.with_root_certificates(roots).with_no_client_auth());
    }
    let by_chain = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
    let verifier = Verifier { by_chain: by_chain.map_err(|error| Error::General(error.to_string()))?, trusted };
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

#[derive(Debug)]
struct Verifier {
    by_chain: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.by_chain.verify_server_cert(certificate, intermediates, name, ocsp_response, now) {
            Err(Error::InvalidCertificate(cause))
                if lacks_only_a_chain(&cause) && self.trusted.iter().any(|each| each[..] == certificate[..]) =>
            {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_chain.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_chain.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_chain.supported_verify_schemes()
    }
}

/// webpki checks the dates of the server's certificate before it can give any of these errors, so the dates are valid.
fn lacks_only_a_chain(cause: &CertificateError) -> bool {
    match cause {
        CertificateError::UnknownIssuer | CertificateError::UnsupportedSignatureAlgorithmContext { .. } => true,
        // `openssl req -x509` marks a self-signed certificate as a CA, which webpki refuses for a server.
        CertificateError::Other(other) => matches!(
            other.0.downcast_ref(),
            Some(webpki::Error::CaUsedAsEndEntity | webpki::Error::NameConstraintViolation)
        ),
        _ => false,
    }
}
