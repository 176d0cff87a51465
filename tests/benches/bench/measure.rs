//! Timing, memory, and the rows that report them.

use std::fs;
use std::time::{Duration, Instant};

pub fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The CPU time of the programs that `work` runs and waits for.
pub fn cpu_time_of_children(work: impl FnOnce()) -> Duration {
    // Fields 16 and 17, in hundredths of a second. The program's name, in brackets, is field 2.
    let so_far = || -> u64 {
        let status = fs::read_to_string("/proc/self/stat").unwrap();
        let fields = status.rsplit_once(')').unwrap().1.split_whitespace();
        fields.skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    };
    let before = so_far();
    work();
    Duration::from_millis((so_far() - before) * 10)
}

/// Each contender's median. They take turns, so that a busy moment hits all alike; the first round only warms up.
pub fn medians<const N: usize>(rounds: usize, mut contenders: [&mut dyn FnMut() -> Duration; N]) -> [Duration; N] {
    let results: Vec<[Duration; N]> = (0..=rounds).map(|_| contenders.each_mut().map(|run| run())).skip(1).collect();
    std::array::from_fn(|contender| {
        let mut own: Vec<Duration> = results.iter().map(|round| round[contender]).collect();
        own.sort();
        own[rounds / 2]
    })
}

/// The most that a running process has had resident, in bytes.
pub fn peak_memory(process: u32) -> f64 {
    resident_peak(process).unwrap()
}

pub fn milliseconds(time: Duration) -> String {
    let milliseconds = time.as_secs_f64() * 1000.0;
    format!("{milliseconds:.*} ms", usize::from(milliseconds < 100.0))
}

pub fn megabytes(bytes: f64) -> String {
    format!("{:.1} MB", bytes / 1e6)
}

pub fn ratio_row(work: &str, [ours, beside]: [Duration; 2], limit: f64) {
    let ratio = ours.as_secs_f64() / beside.as_secs_f64();
    row(work, [milliseconds(ours), milliseconds(beside), format!("{ratio:.2}×"), format!("{limit}×")], ratio <= limit);
}

pub fn added_row(work: &str, [ours, beside]: [Duration; 2], limit: Duration) {
    let added = ours.saturating_sub(beside);
    row(work, [ours, beside, added, limit].map(milliseconds), added <= limit);
}

pub fn size_row(work: &str, bytes: f64, limit: f64) {
    row(work, [String::new(), String::new(), megabytes(bytes), megabytes(limit)], bytes <= limit);
}

pub fn row(work: &str, [ours, beside, result, limit]: [String; 4], is_met: bool) {
    println!("| {work} | {ours} | {beside} | {result} | {limit}{} |", if is_met { "" } else { " (missed)" });
}

/// The same for a whole run, which must succeed. Polling misses a peak only in its last millisecond.
pub fn peak_memory_of(command: &duct::Expression) -> f64 {
    let (running, mut peak) = (command.stdout_null().stderr_null().start().unwrap(), 0.0);
    while running.try_wait().unwrap().is_none() {
        peak = resident_peak(running.pids()[0]).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    peak
}

fn resident_peak(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0)
}

/// A quiet run that must succeed.
pub fn time_of(command: &duct::Expression) -> Duration {
    time(|| drop(command.stdout_null().stderr_null().run().unwrap()))
}
