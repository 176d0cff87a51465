//! TLS in front of a loopback server, with a certificate that no client trusts until it is told to.

use std::net::{Shutdown, TcpListener};
use std::sync::Arc;
use std::{io, thread};

use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use crate::server::{Reply, Server};

pub struct Tls {
    /// `127.0.0.1:PORT`
    pub address: String,
    /// The one to trust, in PEM.
    pub certificate: String,
}

#[derive(Clone, Copy)]
pub enum Identity {
    SelfSigned,
    /// As `openssl req -x509` makes it.
    SelfSignedCa,
    ExpiredCa,
    IssuedByCa,
    /// The client gets only the server's own certificate.
    IssuedByUnknownCa,
}

impl Identity {
    /// The server's certificate, and the one to trust.
    fn certify(self, hosts: &[&str], key: &KeyPair) -> (Certificate, String) {
        let mut server = CertificateParams::new(Vec::from_iter(hosts.iter().map(|&host| host.into()))).unwrap();
        if matches!(self, Self::SelfSignedCa | Self::ExpiredCa) {
            server.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        }
        if matches!(self, Self::ExpiredCa) {
            server.not_after = rcgen::date_time_ymd(2020, 1, 1);
        }
        let mut ca = CertificateParams::default();
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.distinguished_name.push(DnType::CommonName, "Company");
        let ca = CertifiedIssuer::self_signed(ca, new_key()).unwrap();
        let presented = match self {
            Self::IssuedByCa | Self::IssuedByUnknownCa => server.signed_by(key, &ca).unwrap(),
            _ => server.self_signed(key).unwrap(),
        };
        let trusted = if matches!(self, Self::IssuedByCa) { ca.pem() } else { presented.pem() };
        (presented, trusted)
    }
}

/// ring has assembly for this curve. rcgen's default is P-384, which is slow in a debug build, at both ends.
fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

impl Tls {
    pub fn in_front_of(server: &Server, hosts: &[&str]) -> Self {
        Self::in_front_of_url(&server.url, hosts)
    }

    pub fn in_front_of_url(url: &str, hosts: &[&str]) -> Self {
        Self::presenting(url, hosts, Identity::SelfSigned)
    }

    pub fn presenting(url: &str, hosts: &[&str], identity: Identity) -> Self {
        let key = new_key();
        let (presented, certificate) = identity.certify(hosts, &key);
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the provider that the programs use")]
        let config = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![presented.der().clone()], key);
        Self::serving(url, config.unwrap(), certificate)
    }

    pub fn serving(url: &str, config: ServerConfig, certificate: String) -> Self {
        let (acceptor, behind) = (TlsAcceptor::from(Arc::new(config)), url.replace("http://", ""));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let tls = Self { address: listener.local_addr().unwrap().to_string(), certificate };
        let serve = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            while let Ok((client, _)) = listener.accept().await {
                client.set_nodelay(true).unwrap();
                let (handshake, behind) = (acceptor.accept(client), behind.clone());
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(behind).await?).await
                });
            }
        };
        thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(serve));
        tls
    }

    /// A proxy that leads here, whatever host it is asked for.
    pub fn proxy(&self) -> Server {
        let address = self.address.clone();
        Server::start(move |_| {
            let mut server = std::net::TcpStream::connect(&address).unwrap();
            server.set_nodelay(true).unwrap();
            let send_body = Box::new(move |client: &mut std::net::TcpStream| {
                let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
                thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write)));
                io::copy(&mut server, client).and_then(|_| client.shutdown(Shutdown::Both))
            });
            Reply { status: 200, headers: Vec::new(), send_body }
        })
    }
}
