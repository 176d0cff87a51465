//! A real release of HEAD from an empty build cache, and again. This takes about half an hour on two cores.

use std::fs;

use end_to_end::release::{Desk, NATIVE, VERSION, files_in};
use end_to_end::workspace_root;

use crate::measure::{cpu_time_of_children, megabytes, milliseconds, row, time, time_of};

pub fn run() {
    let mut desk = Desk::new();
    fs::remove_dir_all(desk.path("clone")).unwrap();
    duct::cmd!("git", "clone", "--quiet", workspace_root(), desk.path("clone")).run().unwrap();
    desk.set("CARGO_TARGET_DIR", desk.path("cache"));
    desk.commit = desk.git(&["rev-parse", "HEAD"]);
    desk.draft();
    let seconds = |time: std::time::Duration| format!("{:.1} s", time.as_secs_f64());
    let figure = |work: &str, result: String| row(work, [String::new(), String::new(), result, String::new()], true);

    let build = desk.xtask_command(&["build", VERSION]);
    let cpu_time = |command: &duct::Expression| cpu_time_of_children(|| drop(command.stdout_null().run().unwrap()));
    let cold = time(|| {
        let first = cpu_time(&desk.xtask_command(&["build", VERSION, "--platform", NATIVE]));
        figure("CPU time of the first platform, cold", seconds(first));
        figure("CPU time of each further platform, on average", seconds(cpu_time(&build) / 6));
    });
    figure("build seven platforms, cold", seconds(cold));
    figure("build them again, warm", seconds(time_of(&build)));
    for (name, bytes) in files_in(&desk.dist().join("bin")) {
        figure(
            &format!("size of {}", name.split_once(&format!("{VERSION}_")).unwrap().1),
            megabytes(bytes.len() as f64),
        );
    }

    // The first run finds the build done, so that is added to it.
    let release = desk.xtask_command(&["release", VERSION, "--skip-tests"]);
    let first = cold + time_of(&release);
    let zips = files_in(&desk.dist()).into_iter().filter(|(name, _)| name.ends_with(".zip"));
    let ours = zips.map(|(_, bytes)| bytes.len() as f64).sum::<f64>();
    let by_zip = desk.command("/bin/sh", &["-c", r#"for each in dist/*/bin/*; do zip -qXj - "$each"; done | wc -c"#]);
    let theirs: f64 = by_zip.read().unwrap().trim().parse().unwrap();
    let cells = [megabytes(ours), megabytes(theirs), format!("{:.3}×", ours / theirs), "1.02×".into()];
    row("the seven zips' size, beside zip's", cells, ours <= theirs * 1.02);

    desk.github.clear_requests();
    let again = time_of(&release);
    let (ratio, sent) = (again.div_duration_f64(first), desk.writes().len());
    let cells = [milliseconds(again), seconds(first), format!("{ratio:.3}×, {sent} writes"), "0.05×, none".into()];
    row("`release --skip-tests` with nothing changed, beside the first", cells, ratio <= 0.05 && sent == 0);
}
