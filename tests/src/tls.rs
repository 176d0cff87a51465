//! TLS in front of a loopback server, with a certificate that no client trusts until it is told to.

use std::net::{Shutdown, TcpListener};
use std::sync::Arc;
use std::{io, thread};

use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use crate::server::{Reply, Server};

pub struct Tls {
    /// `127.0.0.1:PORT`
    pub address: String,
    /// In PEM.
    pub certificate: String,
}

impl Tls {
    pub fn in_front_of(server: &Server, hosts: &[&str]) -> Self {
        Self::in_front_of_url(&server.url, hosts)
    }

    pub fn in_front_of_url(url: &str, hosts: &[&str]) -> Self {
        let identity =
            rcgen::generate_simple_self_signed(Vec::from_iter(hosts.iter().map(|&host| host.into()))).unwrap();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the provider that the programs use")]
        let config =
            ServerConfig::builder().with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
        let (acceptor, behind) = (TlsAcceptor::from(Arc::new(config.unwrap())), url.replace("http://", ""));

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let tls = Self { address: listener.local_addr().unwrap().to_string(), certificate: identity.cert.pem() };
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
