//! On Windows, the engine listens on a loopback port. Any client could make the engine run programs, so the engine
//! accepts connections only from its parent process.
#![expect(unsafe_code, reason = "std cannot tell which process owns a connection")]

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::{env, io};

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio_stream::{Stream, StreamExt};
use tonic::transport::server::TcpIncoming;
use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{GetExtendedTcpTable, TCP_TABLE_OWNER_PID_ALL};
use windows_sys::Win32::Networking::WinSock::AF_INET;

use crate::process::{Parent, Roster};

pub struct Endpoint {
    address: SocketAddr,
    pub folder: TempDir,
}

impl Endpoint {
    /// The address in the form of go-plugin's handshake.
    pub fn address(&self) -> String {
        format!("tcp|{}", self.address)
    }
}

pub fn listen(parent: Arc<Parent>) -> Result<(Endpoint, impl Stream<Item = io::Result<TcpStream>>)> {
    let connections = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into())
        .context("cannot listen on 127.0.0.1; check that no firewall forbids it")?;
    let address = connections.local_addr().context("cannot tell which port was assigned")?;
    let folder =
        Roster::folder_in(&env::temp_dir()).context("cannot create a folder in TEMP; set TEMP to a writable folder")?;
    let parent = parent.terragrunt().id();
    let is_from_parent = move |connection: &io::Result<TcpStream>| {
        let peer = connection.as_ref().ok().and_then(|connection| connection.peer_addr().ok());
        peer.and_then(|peer| owner(peer, address)) == Some(parent)
    };
    // Replies are small, and Nagle's algorithm would hold each one back.
    Ok((Endpoint { address, folder }, connections.with_nodelay(Some(true)).filter(is_from_parent)))
}

/// The process that holds the `client` end of a connection to `server`.
fn owner(client: SocketAddr, server: SocketAddr) -> Option<u32> {
    let end = |address: u32, port: u32| SocketAddr::from((address.to_ne_bytes(), u16::from_be(port as u16)));
    let table = connection_table()?;
    let (count, rows) = table.split_first()?;
    rows.as_chunks().0.iter().take(*count as usize).find_map(
        |&[_state, local, local_port, remote, remote_port, owner]| {
            (end(local, local_port) == client && end(remote, remote_port) == server).then_some(owner)
        },
    )
}

/// The system's TCP connections as a MIB_TCPTABLE_OWNER_PID: one 32-bit count, and then six 32-bit words a connection.
fn connection_table() -> Option<Vec<u32>> {
    let mut size: u32 = 4096;
    loop {
        let mut table = vec![0_u32; size.div_ceil(4) as usize];
        let (buffer, family) = (table.as_mut_ptr().cast(), AF_INET.into());
        // SAFETY: the buffer is writable, aligned for the table, and holds `size` bytes.
        match unsafe { GetExtendedTcpTable(buffer, &mut size, 0, family, TCP_TABLE_OWNER_PID_ALL, 0) } {
            NO_ERROR => return Some(table),
            ERROR_INSUFFICIENT_BUFFER => {}
            _ => return None,
        }
    }
}
