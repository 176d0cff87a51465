//! Where the plugin listens on Unix. Any client can run programs, so the socket's folder admits its owner alone.

use std::env;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio_stream::wrappers::UnixListenerStream;

use crate::process::{Parent, Report};

/// Removes the socket and its folder when dropped.
pub struct Endpoint {
    socket: String,
    _folder: TempDir,
}

impl Endpoint {
    /// As the handshake spells it.
    pub fn address(&self) -> String {
        format!("unix|{}", self.socket)
    }
}

pub fn listen(_: &Parent) -> Result<(Endpoint, UnixListenerStream)> {
    // A socket's path is limited to about 100 bytes, which a build system's TMPDIR can use up.
    listen_under(&env::temp_dir())
        .or_else(|error| listen_under(Path::new("/tmp")).map_err(|_| error))
        .context("cannot create a socket in TMPDIR or /tmp; set TMPDIR to a writable folder with a short path")
}

fn listen_under(parent: &Path) -> Result<(Endpoint, UnixListenerStream)> {
    let folder =
        tempfile::Builder::new().prefix("tf-engine-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
    let path = folder.path().join("socket");
    let socket = path.to_str().filter(|path| !path.contains(['|', '\n']));
    let socket = socket.context("the handshake cannot carry its path")?.to_owned();
    let connections = UnixListenerStream::new(UnixListener::bind(&socket)?);
    Report::Listening(socket.clone()).send(&[]);
    Ok((Endpoint { socket, _folder: folder }, connections))
}
