//! A company's certificates and its server's signatures. openssl makes them all, since rcgen and ring cannot.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use duct::Expression;
use end_to_end::tls::Tls;
use end_to_end::tool;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, Signer, SigningKey, SingleCertAndKey};
use rustls::{ServerConfig, SignatureAlgorithm, SignatureScheme, SupportedProtocolVersion};
use tempfile::TempDir;

pub const HOST: &str = "mirror.test";
pub const P256: &str = "EC -pkeyopt ec_paramgen_curve:P-256";
pub const P384: &str = "EC -pkeyopt ec_paramgen_curve:P-384";
pub const P521: &str = "EC -pkeyopt ec_paramgen_curve:P-521";

#[derive(Clone, Copy, Debug)]
pub struct Chain {
    /// Of the root, the intermediate authority and the server, as `openssl genpkey -algorithm` takes them.
    pub keys: [&'static str; 3],
    /// How both authorities sign, as options of `openssl x509`.
    pub signing: &'static str,
    /// Further extensions of the three certificates.
    pub extensions: [&'static str; 3],
    pub names_the_host: bool,
    pub version: &'static SupportedProtocolVersion,
    /// How the server signs the handshake. It must fit the server's key.
    pub scheme: SignatureScheme,
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// One bit of the signature on the server's certificate is wrong.
    Certificate,
    /// The server signs something other than the handshake.
    Handshake,
}

pub const PLAIN: Chain = Chain {
    keys: [P256; 3],
    signing: "-sha256",
    extensions: [""; 3],
    names_the_host: true,
    version: &rustls::version::TLS13,
    scheme: SignatureScheme::ECDSA_NISTP256_SHA256,
    fault: None,
};

/// A folder with NAME.key and NAME.pem for `root`, `intermediate` and `server`.
pub struct Issued {
    folder: Arc<TempDir>,
    chain: Chain,
}

impl Chain {
    pub fn issue(self) -> Issued {
        let issued = Issued { folder: TempDir::new().unwrap().into(), chain: self };
        let authority = "basicConstraints=critical,CA:true\nkeyUsage=critical,keyCertSign";
        let names = if self.names_the_host { format!("subjectAltName=DNS:{HOST},DNS:localhost") } else { "".into() };
        let certificates = [
            ("root", "Root", authority, "-key root.key"),
            ("intermediate", "Intermediate", authority, "-CA root.pem -CAkey root.key"),
            (
                "server",
                HOST,
                &format!("basicConstraints=CA:false\n{names}"),
                "-CA intermediate.pem -CAkey intermediate.key",
            ),
        ];
        for (index, (name, common_name, extensions, issuer)) in certificates.into_iter().enumerate() {
            fs::write(issued.path("extensions"), format!("{extensions}\n{}\n", self.extensions[index])).unwrap();
            issued.openssl(&format!("genpkey -quiet -out {name}.key -algorithm {}", self.keys[index])).run().unwrap();
            let subject = format!("-subj /CN={common_name} -force_pubkey {name}.key -extfile extensions");
            issued.openssl(&format!("x509 -new -out {name}.pem {subject} {issuer} {}", self.signing)).run().unwrap();
        }
        issued
    }
}

impl Issued {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn pem(&self, name: &str) -> String {
        fs::read_to_string(self.path(&format!("{name}.pem"))).unwrap()
    }

    pub fn openssl(&self, line: &str) -> Expression {
        openssl(self.folder.path(), line)
    }

    /// A server in front of `url` that sends its own certificate and the intermediate one.
    pub fn serve(&self, url: &str) -> Tls {
        let der = |name| CertificateDer::from_pem_slice(self.pem(name).as_bytes()).unwrap();
        let mut own = der("server").to_vec();
        if self.chain.fault == Some(Fault::Certificate) {
            *own.last_mut().unwrap() ^= 1;
        }
        let key = Arc::new(ServerKey { folder: self.folder.clone(), chain: self.chain });
        let identity = SingleCertAndKey::from(CertifiedKey::new(vec![own.into(), der("intermediate")], key));
        #[allow(deprecated, reason = "ring is the provider that the programs use")]
        let config = ServerConfig::builder_with_protocol_versions(&[self.chain.version]).with_no_client_auth();
        Tls::serving(url, config.with_cert_resolver(Arc::new(identity)), self.pem("root"))
    }
}

fn openssl(folder: &Path, line: &str) -> Expression {
    duct::cmd(tool("openssl"), line.split_whitespace()).dir(folder)
}

#[derive(Clone, Debug)]
struct ServerKey {
    folder: Arc<TempDir>,
    chain: Chain,
}

impl SigningKey for ServerKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.chain.scheme).then(|| Box::new(self.clone()) as _)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        if self.chain.keys[2].starts_with("RSA") { SignatureAlgorithm::RSA } else { SignatureAlgorithm::ECDSA }
    }
}

impl Signer for ServerKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let options = match self.chain.scheme {
            SignatureScheme::ECDSA_NISTP256_SHA256 => "-sha256",
            SignatureScheme::ECDSA_NISTP384_SHA384 => "-sha384",
            SignatureScheme::ECDSA_NISTP521_SHA512 => "-sha512",
            SignatureScheme::RSA_PSS_SHA256 => "-sha256 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest",
            other => panic!("no options for {other:?}"),
        };
        let message = if self.chain.fault == Some(Fault::Handshake) { &message[1..] } else { message };
        let signing = openssl(self.folder.path(), &format!("dgst -sign server.key {options}"));
        Ok(signing.stdin_bytes(message).stdout_capture().run().unwrap().stdout)
    }

    fn scheme(&self) -> SignatureScheme {
        self.chain.scheme
    }
}
