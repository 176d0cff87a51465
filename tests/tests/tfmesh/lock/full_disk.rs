//! A limit on the size of files stands for a full disk, because it stops even root.

use end_to_end::{Outcome, built};

use super::estate::{Estate, LOCK, requires};

fn run_without_space(estate: &Estate, line: &str) -> Outcome {
    let script = format!(r#"trap '' XFSZ; ulimit -f 0; exec "$0" {line}"#);
    estate.program("/bin/sh".as_ref(), &["-c", &script, built("tfmesh").to_str().unwrap()], &[]).into()
}

#[test]
fn init_leaves_no_file_that_blocks_the_next_run() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    run_without_space(&estate, "init").refused("cannot write .tfmesh.toml").printed("free space on that disk");
    assert!(!estate.unit.path("unit/.tfmesh.toml").exists());
    estate.run("init").succeeded();
}

#[test]
fn apply_names_the_disk_and_changes_nothing() {
    const APPLY: &str = "apply --lock --auto-approve";
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let lock = estate.lock_for_real();
    for line in [APPLY, &format!("{APPLY} --platform linux_amd64")] {
        let failed = run_without_space(&estate, line).refused("free space on that disk");
        failed.printed("tfmesh/hashes").never_printed("--platform");
        assert_eq!((estate.read("main.tf"), &estate.read(LOCK)), (requires("3.2.4"), &lock));
    }
    estate.run(APPLY).succeeded();
    estate.assert_as_real();
}
