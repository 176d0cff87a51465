//! What the child prints arrives whole.

use end_to_end::Outcome;
use end_to_end::terragrunt::Unit;

fn plan_with(script: &str) -> Outcome {
    let unit = Unit::new("");
    unit.replace_terraform(script);
    unit.run(&["plan", "--log-custom-format", "%msg"])
}

#[test]
fn the_two_streams_stay_apart() {
    let outcome = plan_with("echo result; echo remark >&2").succeeded();
    assert_eq!(outcome.stdout, "result\n");
    assert!(outcome.stderr.contains("remark"), "{outcome}");
}

#[test]
fn invalid_utf8_is_replaced_and_the_run_goes_on() {
    let outcome = plan_with(r"printf 'a\377b\n'; echo after").succeeded();
    assert_eq!(outcome.stdout, "a\u{fffd}b\nafter\n");
}

#[test]
fn a_character_split_between_writes_survives() {
    let outcome = plan_with(r"printf 'a\342\224'; sleep 0.3; printf '\202b\n'").succeeded();
    assert_eq!(outcome.stdout, "a│b\n");
}

#[test]
fn output_far_larger_than_any_buffer_arrives_in_order() {
    let outcome = plan_with("seq 20000 | sed 's/$/ ││││││││││││││││││││/'").succeeded();
    let expected: String = (1..=20_000).map(|line| format!("{line} {}\n", "│".repeat(20))).collect();
    assert!(outcome.stdout == expected, "{} of {} bytes arrived", outcome.stdout.len(), expected.len());
}

#[test]
fn a_pause_does_not_split_a_line_of_stdout() {
    assert_eq!(plan_with("printf '{\"half\": '; sleep 0.4; echo '1}'").succeeded().stdout, "{\"half\": 1}\n");
}

#[test]
fn a_background_process_that_holds_the_pipes_does_not_hold_up_the_run() {
    // Each lives until the test's folder is removed, so a run that waited for it would never end.
    for body in ["sleep 0.05", "echo chatter; sleep 0.01", "echo flood flood flood flood flood flood flood flood flood"]
    {
        let script = format!("seq 5000; (while [ -d $SANDBOX ]; do {body}; done) &");
        assert!(plan_with(&script).succeeded().stdout.contains("4999\n5000\n"));
    }
}
