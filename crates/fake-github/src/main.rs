//! Prints the URL of a fake GitHub, and serves until killed.

use std::process::ExitCode;
use std::time::Duration;

use fake_github::FakeGitHub;

fn main() -> ExitCode {
    let github = FakeGitHub::start();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if configure(&github, &arguments).is_none() {
        eprintln!("usage: fake-github [--latency-ms N] [--git OWNER/NAME FOLDER]");
        return ExitCode::from(2);
    }
    println!("{}", github.url());
    loop {
        std::thread::park();
    }
}

fn configure(github: &FakeGitHub, mut arguments: &[String]) -> Option<()> {
    loop {
        arguments = match arguments {
            [] => return Some(()),
            [flag, value, rest @ ..] if flag == "--latency-ms" => {
                github.set_latency(Duration::from_millis(value.parse().ok()?));
                rest
            }
            [flag, name, folder, rest @ ..] if flag == "--git" => {
                github.repo(name).serve_git(folder.as_ref());
                rest
            }
            _ => return None,
        };
    }
}
