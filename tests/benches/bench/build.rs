//! A cold rehearsal of HEAD, and a release for one platform of each operating system. This takes about half an hour on
//! two cores.

use std::fs;
use std::time::Duration;

use end_to_end::release::{Desk, NATIVE, VERSION, files_in};
use end_to_end::workspace_root;

use crate::measure::{cpu_time_of_children, megabytes, milliseconds, row, time, time_of};

const FURTHER_PLATFORMS: [&str; 2] = ["darwin_arm64", "windows_amd64"];
const MOST_CRATES: usize = 750;

pub fn run() {
    let mut desk = Desk::new();
    fs::remove_dir_all(desk.path("clone")).unwrap();
    duct::cmd!("git", "clone", "--quiet", workspace_root(), desk.path("clone")).run().unwrap();
    desk.set("CARGO_TARGET_DIR", desk.path("clone/target"));
    desk.commit = desk.git(&["rev-parse", "HEAD"]);
    let first = time(|| rehearse(&desk)) + time(|| build_further_platforms(&desk));

    desk.draft();
    FURTHER_PLATFORMS.iter().chain([&NATIVE]).for_each(|platform| desk.pass(&["--platform", platform]));
    let release = desk.xtask_command(&["release", VERSION, "--skip-tests"]);
    let first = first + time_of(&release);
    for (name, bytes) in files_in(&desk.dist().join("bin")) {
        let platform = name.split_once(&format!("{VERSION}_")).unwrap().1;
        figure(&format!("size of {platform}"), megabytes(bytes.len() as f64));
    }
    let zips = files_in(&desk.dist()).into_iter().filter(|(name, _)| name.ends_with(".zip"));
    let ours = zips.map(|(_, bytes)| bytes.len() as f64).sum::<f64>();
    let script = r#"for each in dist/"$0"/bin/*; do zip -qXj - "$each"; done | wc -c"#;
    let theirs: f64 = desk.command("/bin/sh", &["-c", script, VERSION]).read().unwrap().trim().parse().unwrap();
    let cells = [megabytes(ours), megabytes(theirs), format!("{:.3}×", ours / theirs), "1.05×".into()];
    row("the zips' size, beside zip's", cells, ours <= theirs * 1.05);

    desk.github.clear_requests();
    let again = time_of(&release);
    let (ratio, sent) = (again.div_duration_f64(first), desk.writes().len());
    let cells = [milliseconds(again), seconds(first), format!("{ratio:.3}×, {sent} writes"), "0.05×, none".into()];
    row("`release --skip-tests` with nothing changed, beside all of the above", cells, ratio <= 0.05 && sent == 0);
}

fn rehearse(desk: &Desk) {
    let log = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("rehearsal.log");
    let make = duct::cmd!("make", "rehearse", "REBUILD=1").dir(desk.path("clone")).env_remove("CARGO_TARGET_DIR");
    let make = make.stderr_to_stdout().stdout_path(&log);
    let cpu_time = cpu_time_of_children(|| assert!(make.run().is_ok(), "the rehearsal failed; see {}", log.display()));
    figure("CPU time of a cold `make rehearse REBUILD=1`", seconds(cpu_time));
    let log = fs::read_to_string(log).unwrap();
    let crates = log.split_once("==> rebuild ").unwrap().0.matches("   Compiling ").count();
    let cells = [String::new(), String::new(), crates.to_string(), MOST_CRATES.to_string()];
    row("crates that it compiles before the rebuild", cells, crates <= MOST_CRATES);
}

fn build_further_platforms(desk: &Desk) {
    for platform in FURTHER_PLATFORMS {
        let build = desk.xtask_command(&["build", VERSION, "--commit", &desk.commit, "--platform", platform]);
        let cpu_time = cpu_time_of_children(|| drop(build.stdout_null().run().unwrap()));
        figure(&format!("CPU time of a further platform, {platform}"), seconds(cpu_time));
    }
}

fn figure(work: &str, result: String) {
    row(work, [String::new(), String::new(), result, String::new()], true);
}

fn seconds(time: Duration) -> String {
    format!("{:.0} s", time.as_secs_f64())
}
