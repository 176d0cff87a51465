//! On Linux and macOS, the engine listens on a Unix socket. Any client could make the engine run programs, so only the
//! user who owns the socket's folder may enter that folder.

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
    /// The address in the form of go-plugin's handshake.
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
    let socket = socket.context("the socket's path must be UTF-8, without `|` or a line break")?.to_owned();
    let connections = UnixListenerStream::new(UnixListener::bind(&socket)?);
    Report::Listening(socket.clone()).send(&[]);
    Ok((Endpoint { socket, _folder: folder }, connections))
}
