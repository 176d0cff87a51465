//! Memory follows a file's size, and work follows its pins.
#![cfg(target_os = "linux")]

use std::fs;

use end_to_end::{Outcome, built};

use crate::world::{World, module};

const PIN: &str = "terraform {\n  required_version = \"1.1.3\"\n}\n";

/// The most that a run has had resident, in bytes.
fn peak_memory(world: &World, line: &str) -> u64 {
    let running = world.command(line, &[]).stdin_null().stdout_null().start().unwrap();
    let (path, mut count) = (format!("/proc/{}/status", running.pids()[0]), 0);
    while running.try_wait().unwrap().is_none() {
        let text = fs::read_to_string(&path).unwrap_or_default();
        let found =
            text.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        count = found.unwrap_or(count);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    count * 1024
}

#[test]
fn a_file_of_50_mb_takes_at_most_four_times_its_size() {
    // A table of its lines would go over the limit. Most are in a comment, which a debug build reads quickly.
    let dense = format!("locals {{\n{}}}\n/*{}*/\n", "a=1\n".repeat(200_000), "\n".repeat(49_200_000));
    let world = World::new(&format!("{dense}{PIN}"));
    let peak = peak_memory(&world, "apply --auto-approve");
    assert!((50_000_000..200_000_000).contains(&peak), "{peak}");
    assert!(world.read("main.tf").ends_with(&PIN.replace("1.1.3", "1.1.4")));
}

#[test]
fn a_file_of_nothing_but_pins_is_refused_past_the_limit() {
    World::new(&"engine{}\n".repeat(100_001)).run("plan").refused("main.tf is over the limit of 100000 pins");
}

#[test]
fn the_code_of_thousands_of_blocks_is_read_from_their_file_once() {
    let text = module("m", "git::https://git.test/net.git?ref=v1.0.0").repeat(5000);
    let world = World::new(&text);
    // A shell's count of bytes read includes the children that it has waited for.
    let script = r#""$0" get module m code >../code && grep rchar /proc/$$/io"#;
    let run = world.program("/bin/sh".as_ref(), &["-c", script, built("tfmesh").to_str().unwrap()], &[]);
    let read: usize = Outcome::from(run).succeeded().stdout.trim_start_matches("rchar:").trim().parse().unwrap();
    assert!((text.len()..4 * text.len()).contains(&read), "{read}");
    assert_eq!(world.read("../code"), text);
}
