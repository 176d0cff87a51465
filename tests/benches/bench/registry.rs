//! A registry that spends little CPU time, because it shares the machine's cores with the program that is timed.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use end_to_end::modules::zip_of;
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::pki_types::PrivateKeyDer;
use rustls::{NamedGroup, ServerConfig, ServerConnection, StreamOwned};

const SERVICES: &str = r#"{"modules.v1": "/", "providers.v1": "/"}"#;
const VERSIONS: &str = r#"{"versions": [{"version": "1.1.0"}], "modules": [{"versions": [{"version": "1.1.0"}]}]}"#;

/// Offers version 1.1.0 of every module and provider. As public registries do, it accepts a client's X25519 and keeps
/// connections open.
pub struct Registry {
    pub address: String,
    /// In PEM.
    pub certificate: String,
    /// The path of each request for versions.
    pub lookups: Arc<Mutex<Vec<String>>>,
}

impl Registry {
    pub fn start() -> Self {
        // Not rcgen's default, P-384, which few servers use and which takes 3 ms a handshake.
        let pair = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().self_signed(&pair).unwrap();
        let key = PrivateKeyDer::Pkcs8(pair.serialize_der().into());
        #[allow(deprecated, reason = "ring is the provider that the programs use")]
        let mut provider = rustls::crypto::ring::default_provider();
        provider.kx_groups.retain(|group| group.name() == NamedGroup::X25519);
        let builder =
            ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
        let config =
            Arc::new(builder.with_no_client_auth().with_single_cert(vec![certificate.der().clone()], key).unwrap());

        let (listener, lookups) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<_>>::default());
        let address = listener.local_addr().unwrap().to_string();
        let registry = Self { address, certificate: certificate.pem(), lookups: lookups.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (connection, lookups) = (ServerConnection::new(config.clone()).unwrap(), lookups.clone());
                thread::spawn(move || serve(StreamOwned::new(connection, client), &lookups));
            }
        });
        registry
    }
}

/// Each version of each module is a zip of its own, with no constraint.
pub fn body_for(path: &str) -> Vec<u8> {
    match path.rsplit('/').next().unwrap() {
        "terraform.json" => SERVICES.into(),
        "download" => r#"{"location": "./module.zip"}"#.into(),
        "module.zip" => zip_of(&[("main.tf", &format!("# {path}\n"))]),
        _ => VERSIONS.into(),
    }
}

fn serve(client: StreamOwned<ServerConnection, TcpStream>, lookups: &Mutex<Vec<String>>) -> io::Result<()> {
    client.sock.set_nodelay(true)?;
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while client.read_line(&mut head)? > 0 {
        if head.ends_with("\r\n\r\n") {
            let path = head.split(' ').nth(1).unwrap();
            lookups.lock().unwrap().extend(path.ends_with("/versions").then(|| path.to_owned()));
            let body = body_for(path);
            let start = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            client.get_mut().write_all(&[start.as_bytes(), &body].concat())?;
            head.clear();
        }
    }
    Ok(())
}
