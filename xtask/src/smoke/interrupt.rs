//! Ctrl-C must not end xtask while a sandbox exists. The sandbox's processes have a process group of their own, so the
//! signal does not reach them, and they would outlive xtask.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::output::progress;

/// The number of the signal that has arrived, or 0.
static ARRIVED: AtomicUsize = AtomicUsize::new(0);
/// A handler cannot be removed again, so it acts as the default does while this is true.
static ENDS_AT_ONCE: AtomicBool = AtomicBool::new(true);
static DEFERRALS: Mutex<usize> = Mutex::new(0);
static HANDLERS: LazyLock<io::Result<()>> = LazyLock::new(|| {
    signals().into_iter().try_for_each(|signal| {
        flag::register_usize(signal, &ARRIVED, signal as usize)?;
        flag::register_conditional_default(signal, &ENDS_AT_ONCE).map(drop)
    })
});

/// While one of these exists, a signal is only recorded. Dropping the last one lets that signal end xtask.
pub struct Deferral(());

impl Deferral {
    pub fn start() -> Result<Self> {
        HANDLERS.as_ref().map_err(|error| anyhow!("cannot catch signals: {error}"))?;
        let mut count = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        *count += 1;
        ENDS_AT_ONCE.store(false, SeqCst);
        Ok(Self(()))
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut count = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        ENDS_AT_ONCE.store(*count == 0, SeqCst);
        if *count == 0 && has_arrived() {
            progress::error("the smoke test was interrupted");
            // A shell stops its script only if the signal itself ends the program.
            let _ = low_level::emulate_default_handler(ARRIVED.load(SeqCst) as c_int);
        }
    }
}

pub fn has_arrived() -> bool {
    ARRIVED.load(SeqCst) != 0
}

#[cfg(not(unix))]
fn signals() -> Vec<c_int> {
    vec![SIGINT, SIGTERM]
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "std cannot tell how a signal is handled")]
fn signals() -> Vec<c_int> {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only writes to `current`.
    let is_under_nohup = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    };
    [SIGINT, SIGTERM, libc::SIGQUIT].into_iter().chain((!is_under_nohup).then_some(libc::SIGHUP)).collect()
}
