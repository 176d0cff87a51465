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
