//! On Linux and macOS, the engine listens on a Unix socket. Any client could make the engine run programs, so only the
//! user who owns the socket's folder may enter that folder.

use std::path::Path;
use std::sync::Arc;
use std::{env, io};

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};
use tokio_stream::wrappers::UnixListenerStream;
use tokio_stream::{Stream, StreamExt};

use crate::process::{Parent, Report, Roster};

/// Removes the socket and its folder when dropped.
pub struct Endpoint {
    socket: String,
    pub folder: TempDir,
}

impl Endpoint {
    /// The address in the form of go-plugin's handshake.
    pub fn address(&self) -> String {
        format!("unix|{}", self.socket)
    }
}

pub fn listen(parent: Arc<Parent>) -> Result<(Endpoint, impl Stream<Item = io::Result<UnixStream>>)> {
    // A socket's path is limited to about 100 bytes, which a build system's TMPDIR can use up.
    let (endpoint, connections) = listen_under(&env::temp_dir())
        .or_else(|error| listen_under(Path::new("/tmp")).map_err(|_| error))
        .context("cannot create a socket in TMPDIR or /tmp; set TMPDIR to a writable folder with a short path")?;
    Ok((endpoint, connections.map(move |connection| connection.inspect(|client| parent.note_client(client)))))
}

fn listen_under(parent: &Path) -> Result<(Endpoint, UnixListenerStream)> {
    let folder = Roster::folder_in(parent)?;
    let path = folder.path().join("socket");
    let socket = path.to_str().filter(|path| !path.contains(['|', '\n']));
    let socket = socket.context("the socket's path must be UTF-8, without `|` or a line break")?.to_owned();
    let connections = UnixListenerStream::new(UnixListener::bind(&socket)?);
    Report::Listening(socket.clone()).send(&[]);
    Ok((Endpoint { socket, folder }, connections))
}
