//! A program that a test talks to, on a terminal or through pipes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::sync::{Arc, Mutex};
use std::thread;

use duct::{Expression, Handle};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::{process, pty};

use crate::wait_until;

pub struct Dialogue {
    program: Handle,
    input: Option<Box<dyn Write>>,
    /// What has been printed, and not yet been expected.
    unread: Arc<Mutex<String>>,
}

impl Dialogue {
    pub fn through_pipes(command: &Expression) -> Self {
        let ((their_input, input), (output, their_output)) = (io::pipe().unwrap(), io::pipe().unwrap());
        Self::start(&command.stdin_file(their_input).stderr_to_stdout().stdout_file(their_output), input, output)
    }

    #[expect(unsafe_code, reason = "only a new session can take a controlling terminal")]
    pub fn on_terminal(command: &Expression) -> Self {
        let ours = File::from(pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap());
        fcntl_setfd(&ours, FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        let size = rustix::termios::Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        rustix::termios::tcsetwinsize(&theirs, size).unwrap();

        let command = command.stdin_file(theirs.try_clone().unwrap()).stderr_to_stdout().stdout_file(theirs);
        let command = command.before_spawn(|command| {
            let take_terminal =
                || Ok(process::setsid().and_then(|_| process::ioctl_tiocsctty(rustix::stdio::stdin()))?);
            // SAFETY: between fork and exec this makes two system calls and allocates nothing.
            unsafe { command.pre_exec(take_terminal) };
            Ok(())
        });
        Self::start(&command, ours.try_clone().unwrap(), ours)
    }

    fn start(command: &Expression, input: impl Write + 'static, mut output: impl Read + Send + 'static) -> Self {
        let program = command.unchecked().start().unwrap();
        let dialogue = Self { program, input: Some(Box::new(input)), unread: Arc::default() };
        let unread = dialogue.unread.clone();
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut bytes) {
                let text = String::from_utf8_lossy(&bytes[..length]);
                print!("{text}"); // shown if the test fails
                unread.lock().unwrap().push_str(&text);
            }
        });
        dialogue
    }

    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        wait_until(&format!("{text:?} is printed"), || {
            let mut unread = self.unread.lock().unwrap();
            unread.find(text).map(|start| unread.replace_range(..start + text.len(), "")).is_some()
        });
        self
    }

    pub fn send(&mut self, text: &str) -> &mut Self {
        self.input.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        self
    }

    /// Ends the input, and returns the exit code.
    #[track_caller]
    pub fn finish(&mut self) -> Option<i32> {
        self.input = None;
        wait_until("the program exits", || self.program.try_wait().unwrap().is_some());
        self.program.wait().unwrap().status.code()
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        let _ = self.program.kill();
    }
}
