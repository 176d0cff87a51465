//! Reaching the user past Terragrunt's logger.

use std::fs::File;
use std::io::Write;

use super::platform::TERMINAL;
#[cfg(windows)]
use super::platform::Terragrunt;
#[cfg(unix)]
use super::terragrunt::Terragrunt;

/// Writes to Terragrunt's own stderr where the system allows that, or else to the terminal.
pub fn tell_user(terragrunt: &Terragrunt, text: &str) {
    if let Some(mut stream) = terragrunt.stderr().or_else(open_terminal) {
        let _ = stream.write_all(text.as_bytes());
    }
}

pub fn open_terminal() -> Option<File> {
    File::options().read(true).write(true).open(TERMINAL).ok()
}
