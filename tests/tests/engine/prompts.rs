//! Whatever asks a question is seen, and can be answered.

use duct::Expression;
use end_to_end::terminal::Dialogue;
use end_to_end::terragrunt::Unit;

use crate::observe::recorded;

fn interactive(unit: &Unit, arguments: &[&str]) -> Expression {
    unit.program(&unit.terragrunt, arguments, &[("TG_NON_INTERACTIVE", "false"), ("TERM", "dumb")])
}

#[test]
fn the_approval_is_asked_for_and_the_answer_counts() {
    for start in [Dialogue::on_terminal, Dialogue::through_pipes] {
        let unit = Unit::new(r#"resource "terraform_data" "one" {}"#);
        let apply = interactive(&unit, &["apply"]);
        assert_eq!(start(&apply).expect("Enter a value:").send("no\n").expect("Apply cancelled").finish(), Some(1));
        assert_eq!(start(&apply).expect("Enter a value:").send("yes\n").expect("1 added").finish(), Some(0));
    }
}

#[test]
fn the_console_answers_each_line_on_a_terminal() {
    let unit = Unit::new("");
    let mut console = Dialogue::on_terminal(&interactive(&unit, &["run", "--", "console"]));
    console.expect("> ").send("1234 * 2\n").expect("2468").expect("> ").send("upper(\"abc\")\n").expect("ABC");
    assert_eq!(console.expect("> ").send("exit\n").finish(), Some(0));
}

#[test]
fn the_console_reads_a_pipe() {
    let unit = Unit::new("");
    let mut console = Dialogue::through_pipes(&interactive(&unit, &["run", "--", "console"]));
    assert_eq!(console.send("1234 * 2\n").finish(), Some(0));
    console.expect("2468");
}

#[test]
fn git_can_ask_for_a_password_during_init() {
    const ASK_ONCE: &str = r#"
        [ -e $SANDBOX/typed ] || { printf 'Passphrase: ' >/dev/tty; head -n 1 </dev/tty >$SANDBOX/typed; }
        exit 1"#;
    let unit = Unit::new("module \"private\" {\n  source = \"git::ssh://git@127.0.0.1/private.git\"\n}\n");
    unit.write_program("../bin/ssh", ASK_ONCE);
    let variables = [("GIT_SSH_VARIANT", "simple")];
    let mut init = Dialogue::on_terminal(&unit.program(&unit.terragrunt, &["init"], &variables));
    assert_eq!(init.expect("Passphrase: ").send("sesame\n").finish(), Some(1));
    assert_eq!(recorded(&unit, "typed"), "sesame\n");
}

#[test]
fn an_init_that_shares_the_terminal_gets_one_interrupt_too() {
    const COUNT_INTERRUPTS: &str = r#"
        [ $1 = init ] || { echo 'Terraform v1.5.7'; exit; }
        trap 'echo interrupted >>$SANDBOX/events' INT
        echo $(ps -o ppid= -p $(ps -o ppid= -p $PPID)) >$SANDBOX/terragrunt
        echo waiting
        while [ -d $SANDBOX ] && [ ! -s $SANDBOX/events ]; do sleep 0.05; done
        sleep 1"#;
    for is_typed in [true, false] {
        let unit = Unit::new("");
        unit.write_program("../bin/terraform", COUNT_INTERRUPTS);
        let mut init = Dialogue::on_terminal(&interactive(&unit, &["init"]));
        init.expect("waiting");
        if is_typed {
            init.send("\x03");
        } else {
            duct::cmd!("kill", recorded(&unit, "terragrunt").trim()).run().unwrap();
        }
        assert_ne!(init.finish(), Some(0));
        assert_eq!(recorded(&unit, "events"), "interrupted\n");
    }
}

#[test]
fn after_ctrl_z_the_shell_gets_what_is_typed_until_fg() {
    let unit = Unit::new(r#"resource "terraform_data" "one" {}"#);
    unit.install("terragrunt");
    let mut shell = Dialogue::on_terminal(&unit.program("/bin/bash".as_ref(), &["--norc", "-i"], &[]));
    shell.send("TG_NON_INTERACTIVE=false terragrunt apply\n").expect("Enter a value:").send("\x1a").expect("Stopped");
    std::thread::sleep(std::time::Duration::from_millis(500));
    shell.send("echo $((1234 * 2))\n").expect("2468").send("fg\n").expect("terragrunt apply");
    assert_eq!(shell.send("yes\n").expect("1 added").send("exit\n").finish(), Some(0));
}
