//! A signal never ends a run between two writes, and the run's last line says whether the files were changed.

use std::borrow::Cow;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output;

pub const UNCHANGED: &str = "no file was changed";
/// Polling works on Windows too, where signal-hook cannot wait for a signal.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The number of the signal that has arrived, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// What has happened to the files. Whoever writes files holds this lock.
static OUTCOME: Mutex<Cow<'static, str>> = Mutex::new(Cow::Borrowed(UNCHANGED));

/// A command that may write calls this once, at its start.
pub fn report_interrupts() -> Result<()> {
    catch(&[SIGINT, SIGTERM])?;
    let watch = || {
        while arrived().is_none() {
            thread::sleep(POLL_INTERVAL);
        }
        exit_if_interrupted(&OUTCOME.lock().unwrap_or_else(PoisonError::into_inner));
    };
    thread::Builder::new().spawn(watch).map(drop).context("cannot start a thread")
}

/// While this exists, a signal is only recorded. Dropping it ends the process if a signal has arrived.
pub struct Deferral(MutexGuard<'static, Cow<'static, str>>);

impl Deferral {
    pub fn start() -> Result<Self> {
        // These are caught only now, because a handler would cancel the effect of `nohup` for the whole run.
        #[cfg(unix)]
        catch(&[signal_hook::consts::SIGHUP, signal_hook::consts::SIGQUIT])?;
        Ok(Self(OUTCOME.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Fails if a signal has arrived, so that the caller undoes its work.
    pub fn check(&self) -> Result<()> {
        ensure!(arrived().is_none(), "interrupted");
        Ok(())
    }

    pub fn set_outcome(&mut self, outcome: String) {
        *self.0 = outcome.into();
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        exit_if_interrupted(&self.0);
    }
}

fn catch(signals: &[c_int]) -> Result<()> {
    for &signal in signals {
        signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize).context("cannot catch signals")?;
    }
    Ok(())
}

fn arrived() -> Option<c_int> {
    Some(SIGNAL.load(Ordering::SeqCst) as c_int).filter(|signal| *signal != 0)
}

fn exit_if_interrupted(outcome: &str) {
    if let Some(signal) = arrived() {
        output::note(&format!("Interrupted: {outcome}."));
        // The code that a shell shows for a program that the signal killed.
        process::exit(128 + signal);
    }
}
