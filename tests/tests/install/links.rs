//! `link`, and Terragrunt through a link.

use std::fs;
use std::os::unix::fs::symlink;

use end_to_end::gpg::STRANGER;
use end_to_end::mirror::zip;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, built, code_blocks, tool};

use crate::Machine;

#[test]
fn link_is_safe_to_repeat_and_replaces_only_an_engine() {
    let machine = Machine::with(&["1.5.7"]);
    let (folder, link) = (machine.unit.path("unit/new folder"), || machine.engine(&["link", "new folder"]));
    let (terraform, tofu) = (folder.join("terraform"), folder.join("tofu"));
    for _ in 0..2 {
        assert_eq!(link().succeeded().stdout.lines().count(), 2);
    }
    Outcome::from(machine.command(&terraform, &["plan"], &[("TF_ENGINE_VERSION", "1.5.7")]))
        .printed("terraform 1.5.7: plan");

    [&terraform, &tofu].iter().for_each(|link| fs::remove_file(link).unwrap());
    fs::copy(built(ENGINE), &terraform).unwrap();
    symlink(format!("/deleted/{ENGINE}_rpc_v0.0.1_linux_amd64"), &tofu).unwrap();
    link().succeeded();
    assert_eq!(
        [&terraform, &tofu].map(|link| fs::read_link(link).unwrap()),
        [(); 2].map(|()| built(ENGINE).canonicalize().unwrap())
    );

    for other in [tool("tofu"), "/deleted/tofu".into()] {
        fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder)).unwrap();
        symlink(&other, &tofu).unwrap();
        link().refused("tofu is another program");
        assert_eq!((fs::read_link(&tofu).unwrap(), fs::read_dir(&folder).unwrap().count()), (other, 1));
    }
}

#[test]
fn a_link_warns_of_the_other_tools_lock_file_except_when_probed() {
    let machine = Machine::with(&["1.5.7"]);
    machine.engine(&["link", "../bin"]).succeeded();
    machine.unit.write(".terraform-version", "1.5.7");
    machine.unit.write(".terraform.lock.hcl", "# This file is maintained automatically by \"tofu init\".\n");
    let run = |arguments: &[&str], variables: &[(&str, &str)]| {
        Outcome::from(machine.command(&machine.unit.path("bin/terraform"), arguments, variables)).succeeded()
    };
    assert_eq!(run(&["init"], &[]).printed("last written by OpenTofu").stdout, "terraform 1.5.7: init\n");
    run(&["-version"], &[]).never_printed("warning");
    run(&["init"], &[("TF_ENGINE_ALLOW_TOOL_SWITCH", "true")]).never_printed("warning");
}

#[test]
fn the_manuals_recipe_gives_terragrunt_the_true_exit_code_and_clean_output_with_a_mirror_and_offline() {
    let machine = Machine::with(&[]);
    machine.mirror.publish_archive(
        "terraform",
        "1.5.7",
        &format!("{NATIVE}.zip"),
        zip("terraform", &fs::read(tool("terraform")).unwrap(), 0),
        &STRANGER,
    );
    machine.unit.write("terragrunt.hcl", "terraform_version_constraint = \"= 1.5.7\"\n");
    machine.unit.write(".terraform-version", "1.5.7");
    machine.unit.write("main.tf", "output \"text\" { value = \"clean\" }");
    symlink(built(ENGINE), machine.unit.path("bin").join(ENGINE)).unwrap();
    symlink(tool("terragrunt"), machine.unit.path("bin/terragrunt")).unwrap();
    let recipe = code_blocks("docs/versions.md", "sh")
        .into_iter()
        .find(|block| block.contains("TG_TF_PATH") && block.contains("MIRROR"))
        .unwrap();
    let recipe = recipe.replace("https://artifacts.example.com/hashicorp", &machine.mirror.url());
    let key = machine.unit.path("key.asc");
    let run = |then: &str| {
        let script = format!("{recipe}\n{then}");
        Outcome::from(machine.unit.program(
            "/bin/sh".as_ref(),
            &["-ec", &script],
            &[("TF_ENGINE_SIGNING_KEY", key.to_str().unwrap())],
        ))
    };

    assert_eq!(run("terragrunt plan -detailed-exitcode").code, Some(2));
    assert!(!machine.mirror.take_requests().is_empty());
    let offline = run("export TF_ENGINE_OFFLINE=true; terragrunt apply -auto-approve >&2; terragrunt output -raw text");
    assert_eq!((offline.succeeded().stdout.as_str(), machine.mirror.take_requests().len()), ("clean", 0));
}
