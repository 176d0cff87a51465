//! Edits change a pin's bytes and no others.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use end_to_end::terminal::Dialogue;

use crate::world::{SAMPLE, World, utf16};

const APPLY: &str = "apply --auto-approve --exclude-prerelease";

fn updated() -> String {
    SAMPLE.replace("1.1.3", "1.1.4").replace("3.71.0", "3.73.0").replace("1.9.0", "2.0.0").replace("0.5.0", "0.5.1")
}

#[test]
fn other_line_ends_encodings_and_spacing_give_the_same_result_and_stay() {
    let savings: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replacen('\n', "\r\n", 6).trim_end().into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace("    ", "\t").replace(" = ", "   =\t").replace('\n', "  \n").into(),
        |text| text.replace(" = ", "=").replace(" # ", "#").replace(", ", ",").into(),
        |text| text.replace(" # ", " //  ").into(),
        |text| [b"# caf\xe9, in Latin-1\n", text.as_bytes()].concat(),
    ];
    let world = World::new("");
    let path = world.unit.path("unit/main.tf");
    for save in savings {
        fs::write(&path, save(SAMPLE)).unwrap();
        world.run(APPLY).succeeded().printed("4 upgraded");
        assert_eq!(fs::read(&path).unwrap(), save(&updated()));
    }

    for (bytes, cause) in
        [(utf16(SAMPLE), "main.tf:1: the file is UTF-16"), (SAMPLE.replace('\n', "\r").into(), "CR alone")]
    {
        fs::write(&path, &bytes).unwrap();
        world.run(APPLY).refused(cause);
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn modes_and_links_stay_and_nothing_is_left_behind() {
    let world = World::new(SAMPLE);
    let path = |name: &str| world.unit.path("unit").join(name);
    fs::set_permissions(path("main.tf"), fs::Permissions::from_mode(0o440)).unwrap();
    let without_the_link = world.get("plan");
    symlink("main.tf", path("link.tf")).unwrap();
    let summary = |plan: &str| plan.split_once("Plan: ").unwrap().1.to_owned();
    assert_eq!(summary(&world.get("plan")), summary(&without_the_link), "a linked file's pins count once");
    world.run(APPLY).succeeded();
    assert_eq!(
        (world.read("main.tf"), fs::metadata(path("main.tf")).unwrap().permissions().mode() & 0o777),
        (updated(), 0o440)
    );
    assert!(path("link.tf").is_symlink());
    assert_eq!(fs::read_dir(path("")).unwrap().count(), 2);
}

#[test]
fn nothing_is_written_if_a_file_changed_since_it_was_read() {
    let world = World::new(SAMPLE);
    world.unit.write("z.tf", SAMPLE);
    let mut apply = Dialogue::through_pipes(&world.command("apply", &[]));
    apply.expect("Type `yes` to confirm");
    world.unit.write("z.tf", &SAMPLE.replace("consul\" {", "nomad1\" {"));
    assert_eq!(apply.send("yes\n").expect("z.tf has changed since tfmesh read it").finish(), Some(1));
    assert_eq!((world.read("main.tf"), world.read("z.tf").contains("nomad1")), (SAMPLE.into(), true));
}

#[test]
fn modules_that_share_a_name_are_all_set() {
    let world = World::new(SAMPLE);
    world.unit.write("other/main.tf", &SAMPLE.replace("0.5.0", "0.1.0"));
    assert_eq!(world.get("get module consul version --terraform-file-pattern **/*.tf"), "0.5.0 0.1.0");
    world.run("set module consul version 0.5.1 --terraform-file-pattern **/*.tf").succeeded();
    assert_eq!([world.read("main.tf"), world.read("other/main.tf")], [0, 0].map(|_| SAMPLE.replace("0.5.0", "0.5.1")));
}

#[test]
fn json_is_edited_in_place_too() {
    let world = World::new("");
    let json =
        r#"{"module":{"m":{ "version" : "0.5.0","source":"hashicorp/consul/aws"}},"locals":{"version":"0.5.0"}}"#;
    world.unit.write("main.tf.json", json);
    world.run("apply --auto-approve --terraform-file-pattern *.json").succeeded();
    world.run("set module m constraint <1 --terraform-file-pattern *.json").refused("JSON has no comments");
    assert_eq!(world.read("main.tf.json"), json.replacen("0.5.0", "0.11.0", 1));
}

#[test]
fn a_pasted_space_or_quote_in_code_is_refused_as_terraform_refuses_it() {
    for (pasted, cause) in [
        ("version\u{a0}= \"3.71.0\"", "U+00A0"),
        ("\u{200b}version = \"3.71.0\"", "U+200B"),
        ("version = \u{201c}3.71.0\u{201d}", "U+201C"),
    ] {
        World::new(&SAMPLE.replace("version = \"3.71.0\"", pasted)).run("plan").refused(cause).printed("main.tf:7");
    }
    assert_eq!(World::new(&SAMPLE.replace("aws =", "re\u{301}seau =")).get("get providers"), "re\u{301}seau azurerm");
}

#[test]
fn an_include_that_is_a_fifo_is_not_waited_for() {
    let world = World::new("");
    world.unit.write("terragrunt.hcl", "include {\n  path = \"pipe.hcl\"\n}\n");
    world.unit.write(".terraform-version", "1.1.3");
    duct::cmd!("mkfifo", world.unit.path("unit/pipe.hcl")).run().unwrap();
    world.run("plan -r").printed("pipe.hcl").printed("not a regular file");
}
