//! Prints the URL of a fake GitHub, and serves until killed.

use std::process::ExitCode;
use std::time::Duration;

use fake_github::FakeGitHub;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let latency_ms = match arguments.as_slice() {
        [] => Some(0),
        [flag, value] if flag == "--latency-ms" => value.parse().ok(),
        _ => None,
    };
    let Some(latency_ms) = latency_ms else {
        eprintln!("usage: fake-github [--latency-ms N]");
        return ExitCode::from(2);
    };
    let github = FakeGitHub::start();
    github.set_latency(Duration::from_millis(latency_ms));
    println!("{}", github.url());
    loop {
        std::thread::park();
    }
}
