//! Where the plugin listens on Windows: a loopback port, which other users of the machine can reach too.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use tonic::transport::server::TcpIncoming;

pub struct Endpoint(SocketAddr);

impl Endpoint {
    /// As the handshake spells it.
    pub fn address(&self) -> String {
        format!("tcp|{}", self.0)
    }
}

pub fn listen() -> Result<(Endpoint, TcpIncoming)> {
    let connections = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into())
        .context("cannot listen on 127.0.0.1; check that no firewall forbids it")?;
    let address = connections.local_addr().context("cannot tell which port was assigned")?;
    // Replies are small, and Nagle's algorithm would hold each one back.
    Ok((Endpoint(address), connections.with_nodelay(Some(true))))
}
