//! Daily commands with real Terraform.

use end_to_end::terragrunt::{ENGINE, Unit};

use crate::observe::recorded;

/// The provisioners record the command line of Terraform's parent.
const GREETING: &str = r#"
variable "name" {}

resource "terraform_data" "greeting" {
  input = "hello, ${var.name}"

  provisioner "local-exec" {
    command = "ps -ww -o args= -p $(ps -o ppid= -p $PPID) >$SANDBOX/created-under"
  }

  provisioner "local-exec" {
    when    = destroy
    command = "ps -ww -o args= -p $(ps -o ppid= -p $PPID) >$SANDBOX/destroyed-under"
  }
}

output "greeting" {
  value = terraform_data.greeting.output
}
"#;

#[test]
fn a_resource_is_created_read_and_destroyed_through_the_engine() {
    let unit = Unit::new(GREETING);
    unit.configure(r#"inputs = { name = "wörld" }"#);

    unit.run(&["init"]).succeeded().printed("Terraform has been successfully initialized");
    unit.run(&["plan"]).succeeded().printed("1 to add");
    unit.run(&["apply", "-auto-approve"]).succeeded().printed("1 added");
    unit.run(&["output", "greeting"]).succeeded().printed("\"hello, wörld\"");
    unit.run(&["destroy", "-auto-approve"]).succeeded().printed("1 destroyed");

    // Terragrunt can ignore an engine without a word, and everything above would still pass.
    for record in ["created-under", "destroyed-under"] {
        let parent = recorded(&unit, record);
        assert!(parent.trim().ends_with(ENGINE), "{record} {parent:?}");
    }
}

#[test]
fn a_temporary_folder_too_deep_for_a_socket_is_no_obstacle() {
    let unit = Unit::new("");
    let deep = unit.path(&"deep".repeat(30));
    std::fs::create_dir(&deep).unwrap();
    unit.run_with(&["plan"], &[("TMPDIR", deep.to_str().unwrap())]).succeeded().printed("No changes");
}
