//! The certificates that TLS trusts. By default these are the built-in roots and the system's. `SSL_CERT_FILE` replaces
//! both, and `SSL_CERT_DIR` adds to them.

use std::path::Path;
use std::{env, io};

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::limited;

/// A system's whole bundle is about 200 kB.
const MAX_FILE: u64 = 16 << 20;

/// The values of `SSL_CERT_FILE` and `SSL_CERT_DIR`. No file is read before [`Sources::load`].
#[derive(Debug)]
pub struct Sources {
    file: Option<String>,
    /// A list of folders, separated as in PATH.
    folders: Option<String>,
}

pub struct Roots {
    pub store: RootCertStore,
    /// Every trusted certificate but the built-in roots. They are kept whole, because a server may present one as its
    /// own.
    pub certificates: Vec<CertificateDer<'static>>,
}

impl Sources {
    pub fn new(variable: &dyn Fn(&str) -> Option<String>) -> Self {
        Self { file: variable("SSL_CERT_FILE"), folders: variable("SSL_CERT_DIR") }
    }

    /// Like Terraform, this skips the files that it cannot read. It fails only if no trusted certificate is left.
    pub fn load(&self) -> Result<Roots, String> {
        let mut store = RootCertStore::empty();
        let (mut certificates, problem) = match self.file.as_ref().map(|path| in_file(path.as_ref())) {
            Some(Ok(found)) => (found, None),
            Some(Err(error)) => (Vec::new(), Some(format!("cannot read SSL_CERT_FILE: {error}"))),
            None => {
                store.roots.extend_from_slice(webpki_roots::TLS_SERVER_ROOTS);
                (of_system(), None)
            }
        };
        certificates.extend(self.folders.iter().flat_map(env::split_paths).flat_map(|folder| in_folder(&folder)));
        store.add_parsable_certificates(certificates.iter().map(|each| CertificateDer::from(&each[..])));
        if store.is_empty() {
            return Err(problem.unwrap_or_else(|| "SSL_CERT_FILE holds no certificate in PEM".into()));
        }
        Ok(Roots { store, certificates })
    }
}

fn in_file(path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let pem = limited::read(path, MAX_FILE)?;
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    Ok(CertificateDer::pem_slice_iter(pem).flatten().collect())
}

fn in_folder(folder: &Path) -> Vec<CertificateDer<'static>> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.is_file()).flat_map(|path| in_file(&path).unwrap_or_default()).collect()
}

/// The system's certificates. On macOS this leaves out the keychain, which only Apple's frameworks can read. The crate
/// rustls-native-certs is not used, because it links those frameworks, and because it drops the system's certificates
/// if `SSL_CERT_DIR` is set.
#[cfg(not(windows))]
fn of_system() -> Vec<CertificateDer<'static>> {
    let bundle = openssl_probe::probe().cert_file.and_then(|path| in_file(&path).ok());
    bundle.into_iter().flatten().chain(openssl_probe::candidate_cert_dirs().flat_map(in_folder)).collect()
}

/// The user's view of the store includes the machine's roots and those of group policy.
#[cfg(windows)]
fn of_system() -> Vec<CertificateDer<'static>> {
    use schannel::cert_context::{CertContext, ValidUses};

    const SERVER_AUTHENTICATION: &str = "1.3.6.1.5.5.7.3.1";
    let is_usable = |certificate: &CertContext| {
        let is_for_servers = certificate.valid_uses().is_ok_and(|uses| match uses {
            ValidUses::All => true,
            ValidUses::Oids(uses) => uses.iter().any(|each| each == SERVER_AUTHENTICATION),
        });
        is_for_servers && certificate.is_time_valid().unwrap_or(false)
    };
    let Ok(store) = schannel::cert_store::CertStore::open_current_user("ROOT") else { return Vec::new() };
    store.certs().filter(is_usable).map(|certificate| certificate.to_der().to_vec().into()).collect()
}
