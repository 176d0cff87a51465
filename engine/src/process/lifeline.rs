//! The connection between the engine's two processes: the worker reports on it, and the guardian listens.
//!
//! The connection closes when either process dies, which is how the other process learns of that.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use rustix::process::Pid;

/// Set in the worker only.
pub static WORKERS_END: OnceLock<UnixStream> = OnceLock::new();

/// Room for a child's stdout and stderr.
const PIPES_SPACE: usize = rustix::cmsg_space!(ScmRights(2));

pub enum Report {
    /// The worker listens on the socket at this path.
    Listening(String),
    /// The child's pipes come with this report.
    Started(Pid),
    Interrupted(Pid),
    Ended(Pid),
    /// Terragrunt has called Shutdown, and no child runs any more.
    ShutDown,
}

impl Report {
    /// Sends a letter for the kind, then a number, then the path if there is one.
    ///
    /// Errors are ignored: sending fails when the guardian is dead, and the worker then finishes alone.
    pub fn send(&self, pipes: &[BorrowedFd<'_>]) {
        let Some(lifeline) = WORKERS_END.get() else { return };
        let id = |child: &Pid| child.as_raw_nonzero().get().unsigned_abs();
        let (kind, number, path) = match self {
            Self::Listening(path) => (b'L', u32::try_from(path.len()).unwrap_or(0), path.as_str()),
            Self::Started(child) => (b'S', id(child), ""),
            Self::Interrupted(child) => (b'I', id(child), ""),
            Self::Ended(child) => (b'E', id(child), ""),
            Self::ShutDown => (b'D', 0, ""),
        };
        let bytes = [&[kind][..], &number.to_ne_bytes(), path.as_bytes()].concat();
        let mut space = [MaybeUninit::uninit(); PIPES_SPACE];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        if !pipes.is_empty() {
            attached.push(SendAncillaryMessage::ScmRights(pipes));
        }
        let _ = sendmsg(lifeline, &[IoSlice::new(&bytes)], &mut attached, SendFlags::empty());
    }

    /// The next report and its pipes. Fails with `UnexpectedEof` once the worker is gone.
    pub fn receive(mut lifeline: &UnixStream) -> io::Result<(Self, Vec<OwnedFd>)> {
        let (mut head, mut space) = ([0; 5], [MaybeUninit::uninit(); PIPES_SPACE]);
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        let length = recvmsg(lifeline, &mut [IoSliceMut::new(&mut head)], &mut attached, RecvFlags::empty())?.bytes;
        lifeline.read_exact(&mut head[length..])?;

        let [kind, number @ ..] = head;
        let number = u32::from_ne_bytes(number);
        let child = || i32::try_from(number).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidData);
        let report = match kind {
            b'L' => Self::Listening(io::read_to_string(lifeline.take(number.into()))?),
            b'S' => Self::Started(child()?),
            b'I' => Self::Interrupted(child()?),
            b'E' => Self::Ended(child()?),
            b'D' => Self::ShutDown,
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        let pipes = attached.drain().filter_map(|message| match message {
            RecvAncillaryMessage::ScmRights(pipes) => Some(pipes),
            _ => None,
        });
        Ok((report, pipes.flatten().collect()))
    }
}
