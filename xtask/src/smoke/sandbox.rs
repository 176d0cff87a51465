//! A private folder, and the processes that run in it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::{NamedTempFile, TempDir};

use super::interrupt::{self, Deferral};

/// The size limit for each of stdout and stderr. A good run prints a few kilobytes.
const MAX_OUTPUT: u64 = 1 << 20;
const POLL: Duration = Duration::from_millis(5);
/// How long an interrupted program may take to end, before it is killed.
const GRACE: Duration = Duration::from_secs(5);

pub struct Sandbox {
    folder: TempDir,
    /// Comes last, so that an interrupt ends xtask only after the folder is removed.
    _deferral: Deferral,
}

/// The process is killed when this is dropped, and on Unix so are its descendants.
pub struct Running {
    child: Child,
    /// stdout and stderr. They are files, because a pipe would stay open for as long as any descendant lives.
    outputs: [NamedTempFile; 2],
    started: Instant,
    limit: Duration,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let deferral = Deferral::start()?;
        let folder = TempDir::with_prefix("smoke-").context("cannot make a temporary folder")?;
        let sandbox = Self { folder, _deferral: deferral };
        for folder in ["home", "tmp"] {
            fs_err::create_dir_all(sandbox.path(folder))?;
        }
        Ok(sandbox)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The program inherits nothing but what Windows needs to load its own libraries.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null()).env_clear().env("HOME", self.path("home"));
        if cfg!(windows) {
            command.envs(env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
            command.envs(["USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, self.path("home"))));
            command.envs(["TEMP", "TMP"].map(|name| (name, self.path("tmp"))));
        } else {
            command.env("PATH", "/usr/bin:/bin").env("TMPDIR", self.path("tmp"));
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }

    pub fn start(&self, command: &mut Command, limit: Duration) -> Result<Running> {
        let outputs = [NamedTempFile::new_in(self.folder.path())?, NamedTempFile::new_in(self.folder.path())?];
        let child = command.stdout(outputs[0].reopen()?).stderr(outputs[1].reopen()?).spawn();
        let child = child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Running { child, outputs, started: Instant::now(), limit })
    }

    /// Runs the command to its end, and returns its stdout. Fails if the command fails.
    pub fn read(&self, command: &mut Command, limit: Duration) -> Result<String> {
        let mut running = self.start(command, limit)?;
        let status = running.wait()?;
        ensure!(status.success(), "the program ended with {status}{}", running.output_tail());
        Ok(running.stdout())
    }
}

impl Running {
    pub fn wait(&mut self) -> Result<ExitStatus> {
        self.wait_for("end", |running| Ok(running.child.try_wait()?))
    }

    /// The first line on stdout. The process must still be running then.
    pub fn first_line(&mut self) -> Result<String> {
        self.wait_for("print a line", |running| {
            if let Some(status) = running.child.try_wait()? {
                bail!("the program ended with {status}{}", running.output_tail());
            }
            Ok(running.stdout().split_once('\n').map(|(line, _)| line.trim_end().to_owned()))
        })
    }

    pub fn stdout(&self) -> String {
        text_of(&self.outputs[0])
    }

    /// Stdout, then stderr.
    pub fn output(&self) -> String {
        self.outputs.iter().map(text_of).collect()
    }

    /// The last lines of the output, to append to an error. Each line gets a prefix, so that GitHub Actions cannot
    /// mistake the line for a workflow command.
    pub fn output_tail(&self) -> String {
        const LINES: usize = 12;

        let output = self.output();
        let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        let printable = |line: &str| String::from_iter(line.chars().filter(|each| !each.is_control()).take(300));
        let last = lines[lines.len().saturating_sub(LINES)..].iter();
        last.map(|line| format!("\n      | {}", printable(line))).collect()
    }

    fn wait_for<T>(&mut self, what: &str, mut look: impl FnMut(&mut Self) -> Result<Option<T>>) -> Result<T> {
        loop {
            ensure!(!interrupt::has_arrived(), "the smoke test was interrupted");
            for output in &self.outputs {
                ensure!(
                    fs_err::metadata(output.path())?.len() <= MAX_OUTPUT,
                    "the program printed over {} MiB",
                    MAX_OUTPUT >> 20
                );
            }
            if let Some(found) = look(self)? {
                return Ok(found);
            }
            let seconds = self.limit.as_secs();
            ensure!(
                self.started.elapsed() < self.limit,
                "the program did not {what} within {seconds} s{}",
                self.output_tail()
            );
            thread::sleep(POLL);
        }
    }

    /// An engine runs Terraform in a session of its own, which the kill does not reach. Terraform would then write its
    /// state, and so make the removed folder again. An interrupted Terragrunt waits for Terraform to end.
    fn pass_on_interrupt(&mut self) {
        #[cfg(unix)]
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::INT);
        let interrupted = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && interrupted.elapsed() < GRACE {
            thread::sleep(POLL);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if interrupt::has_arrived() {
            self.pass_on_interrupt();
        }
        // These calls fail only if the processes have already ended.
        #[cfg(unix)]
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn text_of(output: &NamedTempFile) -> String {
    let mut bytes = Vec::new();
    // Output that cannot be read fails whichever check needed it.
    let _ = File::open(output).and_then(|file| file.take(MAX_OUTPUT).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn run(script: &str, limit: Duration) -> String {
        let sandbox = Sandbox::new().unwrap();
        sandbox.read(sandbox.command(Path::new("/bin/sh")).args(["-c", script]), limit).unwrap_err().to_string()
    }

    #[test]
    fn a_program_that_never_ends_or_never_stops_printing_is_ended() {
        assert!(run("sleep 600 & wait", Duration::ZERO).starts_with("the program did not end within 0 s"));
        assert_eq!(
            run("while :; do printf '%1000s' x; done", Duration::from_secs(600)),
            "the program printed over 1 MiB"
        );
    }
}
