//! Lock files in a plan that people review.

use super::estate::{Estate, LOCK, requires};

#[test]
fn a_plan_for_hundreds_of_held_stale_or_failing_units_stays_short() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let lock = estate.lock_for_real();
    let computed = "generate \"more\" {\npath = \"more.tf\"\nif_exists = \"skip\"\ncontents = get_env(\"MORE\")\n}\n";
    let kinds = [
        ("moving", requires("3.2.4"), ""),
        ("held", requires("3.2.4"), computed),
        ("ranged", requires(">= 3.2"), computed),
        ("stale", requires("4.0.0"), computed),
        ("failing", requires("> 9.0"), ""),
    ];
    for number in 0..40 {
        for (kind, main_tf, terragrunt_hcl) in &kinds {
            for (name, text) in [("main.tf", main_tf.as_str()), ("terragrunt.hcl", terragrunt_hcl), (LOCK, &lock)] {
                estate.unit.write(&format!("{kind}{number:02}/{name}"), text);
            }
        }
    }
    for options in ["", " --markdown"] {
        let plan = estate.run(&format!("plan --recursive --upgrade{options}")).refused("no release satisfies");
        assert!(plan.stdout.lines().count() + plan.stderr.lines().count() <= 50, "{plan}");
        plan.printed("proof: 40 pins and 40 lock files")
            .printed("left as it is: for example")
            .printed("and 39 more lock files");
    }
    let every_file = estate.run("plan --recursive --upgrade --verbose");
    assert_eq!(every_file.stdout.matches("left as it is").count(), 40, "{every_file}");
    assert_eq!(estate.run("plan --recursive --upgrade --json").json()["errors"].as_array().unwrap().len(), 40);
}

#[test]
fn a_major_upgrade_in_a_lock_file_alone_is_listed_and_can_be_left_out() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.lock_for_real();
    estate.unit.write("main.tf", &requires(">= 3.2"));
    assert_eq!(estate.get("plan --upgrade --list-majors"), "acme/null");
    assert_eq!(estate.get("plan --upgrade --list-majors --no-major"), "");
    estate.run("plan --upgrade --no-major").succeeded().printed("3.2.4 -> 3.3.0");
    estate.run("plan --upgrade --markdown --source acme/null").succeeded().printed("**major**");
}
