//! Processes and console events on Windows.
#![expect(unsafe_code, reason = "std has neither console events nor a process's parent")]

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};
use windows_sys::Win32::Foundation::{INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, OpenProcess, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess,
    WaitForSingleObject,
};

use super::straight::TerragruntsStdout;

const PARENT_POLL: Duration = Duration::from_millis(250);
/// The exit code that a Unix shell gives after SIGKILL. A 2 could hide the failure of another unit.
const KILLED: u32 = 137;

pub const TERMINAL: &str = "CONOUT$";

/// While this value lives, the engine survives the Ctrl-C and Ctrl-Break that are sent to Terragrunt's whole console.
pub struct Signals {
    _handlers: (CtrlC, CtrlBreak),
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self { _handlers: (ctrl_c()?, ctrl_break()?) })
    }
}

/// Starts a child, and makes sure that the child gets exactly one interrupt if the run is cancelled.
pub struct Leash(u32);

impl Leash {
    /// The child gets a new process group, which keeps the console but doesn't receive the console's Ctrl-C.
    pub fn spawn(command: &mut Command, _wants_terminal: bool) -> io::Result<(Child, Self)> {
        let child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
        let id = child.id().ok_or(io::ErrorKind::InvalidData)?;
        Ok((child, Self(id)))
    }

    /// Ctrl-Break is the only event that can be sent to one group. Go programs take it as an interrupt.
    pub async fn interrupt_when(&mut self, cancelled: impl Future<Output = ()>) -> io::Result<()> {
        cancelled.await;
        // SAFETY: the call takes no pointers.
        match unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, self.0) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    /// Windows cannot tell whether a group has members.
    pub async fn all_interrupted_have_exited(&self) {}

    pub fn release(self) {}
}

/// The process that started this one.
pub struct Parent(Arc<Terragrunt>);

pub struct Terragrunt {
    id: u32,
    /// While this handle is open, Windows gives the id to no other process.
    handle: OwnedHandle,
}

impl Parent {
    pub fn find() -> io::Result<Self> {
        let id = parent_id()?;
        Ok(Self(Arc::new(Terragrunt { id, handle: open_process(id, PROCESS_SYNCHRONIZE)? })))
    }

    pub fn terragrunt(&self) -> Arc<Terragrunt> {
        self.0.clone()
    }

    /// Windows has no fork, so the engine is one process, and Terragrunt waits for it to exit.
    pub fn release(&self) {}

    pub async fn exited(&self) {
        while self.0.is_running() {
            tokio::time::sleep(PARENT_POLL).await;
        }
    }
}

impl Terragrunt {
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Windows has no documented call that gives another process's command line.
    pub fn arguments(&self) -> Option<&[String]> {
        None
    }

    pub fn is_running(&self) -> bool {
        // SAFETY: the handle stays open for as long as `self` lives.
        unsafe { WaitForSingleObject(self.handle.as_raw_handle(), 0) == WAIT_TIMEOUT }
    }

    pub fn end(&self) -> io::Result<()> {
        let process = open_process(self.id, PROCESS_TERMINATE)?;
        // SAFETY: the handle is open.
        match unsafe { TerminateProcess(process.as_raw_handle(), KILLED) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    /// Windows has no path for another process's stdout or stderr.
    pub fn stdout(&self) -> TerragruntsStdout {
        TerragruntsStdout::OutOfReach
    }

    pub(super) fn stderr(&self) -> Option<File> {
        None
    }
}

fn open_process(id: u32, rights: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes no pointers.
    let handle = unsafe { OpenProcess(rights, 0, id) };
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is open and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn parent_id() -> io::Result<u32> {
    // SAFETY: the call takes no pointers.
    let handle = unsafe { CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0) };
    if handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is open and nothing else owns it.
    let snapshot = unsafe { OwnedHandle::from_raw_handle(handle) };
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the snapshot is open, and `entry` is writable and states its size.
    let mut found = unsafe { Process32FirstW(snapshot.as_raw_handle(), &mut entry) };
    while found != 0 {
        if entry.th32ProcessID == std::process::id() {
            return Ok(entry.th32ParentProcessID);
        }
        // SAFETY: as for the first entry.
        found = unsafe { Process32NextW(snapshot.as_raw_handle(), &mut entry) };
    }
    Err(io::Error::last_os_error())
}
