//! `link`, and Terragrunt through a link.

use std::fs;
use std::os::unix::fs::symlink;

use end_to_end::gpg::STRANGER;
use end_to_end::mirror::zip;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::{ENGINE, Unit, engine_block};
use end_to_end::{Outcome, built, code_blocks, tool};

use crate::Machine;

#[test]
fn which_prints_the_binary_that_a_link_would_run() {
    let machine = Machine::with(&["1.5.7", "1.8.2"]);
    machine.mirror.publish("tofu", "1.8.1", &STRANGER);
    machine.unit.write("terragrunt.hcl", "terraform_version_constraint = \">= 1.5\"\n");
    machine.unit.write(".tool-versions", "terraform 1.5.7\nopentofu 1.8.1\n");
    machine.engine(&["link", "../links"]).succeeded();
    let (copy, path) = (machine.unit.path(&format!("{ENGINE}_v0")), |name| machine.unit.path("links").join(name));
    end_to_end::write_executable(&copy, fs::read(built(ENGINE)).unwrap());
    symlink(copy, path("terraform1.8.2")).unwrap();
    for (variable, name, program, version) in [
        ("TG_TF_PATH", "terraform", "terraform", "1.5.7"),
        ("TG_TF_PATH", "tofu", "tofu", "1.8.1"),
        ("TF_ENGINE_BINARY", "terraform1.8.2", "terraform", "1.8.2"),
    ] {
        let link = path(name);
        let which = || machine.engine_with(&["which"], &[(variable, link.to_str().unwrap())]).succeeded();
        let binary = which().printed("it would be installed first").stdout.lines().next().unwrap().to_owned();
        assert!(binary.ends_with(&format!("/{version}/{program}")) && !fs::exists(&binary).unwrap(), "{binary}");
        Outcome::from(machine.command(&link, &["plan"], &[])).printed(&format!("{program} {version}: plan"));
        assert!(fs::exists(&binary).unwrap());
    }

    fs::remove_file(machine.unit.path("unit/.tool-versions")).unwrap();
    machine.unit.write("terragrunt.hcl", "");
    machine.unit.install("terraform");
    let which = machine.engine_with(&["which"], &[("TG_TF_PATH", path("terraform").to_str().unwrap())]).succeeded();
    assert_eq!(which.stdout.lines().next(), machine.unit.path("bin/terraform").to_str());
}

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
fn a_link_refuses_the_other_tools_lock_file_but_answers_for_its_version() {
    for (own, other, writer) in [("terraform", "tofu", "OpenTofu"), ("tofu", "terraform", "Terraform")] {
        let unit = Unit::new("");
        unit.install("tofu");
        unit.engine(&["link", "../links"], &[]).succeeded();
        let lock = format!("# This file is maintained automatically by \"{other} init\".\n");
        unit.write(".terraform.lock.hcl", &lock);
        let link = unit.path("links").join(own);
        let run =
            |arguments: &[&str], variables: &[(&str, &str)]| Outcome::from(unit.program(&link, arguments, variables));
        for arguments in [&["init"][..], &["apply", "-auto-approve"], &["-chdir=../unit", "state", "list"]] {
            let refusal = run(arguments, &[]).refused(&format!("last written by {writer}"));
            assert_eq!(refusal.printed("TF_ENGINE_ALLOW_TOOL_SWITCH=true").stdout, "");
        }
        let through_terragrunt = [("TG_TF_PATH", link.to_str().unwrap()), ("TG_EXPERIMENTAL_ENGINE", "false")];
        unit.run_with(&["init"], &through_terragrunt).refused("nothing was run");
        assert_eq!(fs::read_to_string(unit.path("unit/.terraform.lock.hcl")).unwrap(), lock);

        for arguments in [&["-version"][..], &["version", "-json"], &["-chdir=.", "version"]] {
            assert_eq!(run(arguments, &[]).succeeded().stderr, "");
        }
        run(&["init"], &[("TF_ENGINE_ALLOW_TOOL_SWITCH", "true")]).succeeded().printed("successfully initialized");
    }
}

#[test]
fn a_link_downloads_nothing_for_a_refused_run_and_sees_through_the_next_program_on_path() {
    let machine = Machine::with(&["1.5.7"]);
    machine.engine(&["link", "../links"]).succeeded();
    let init = |writer: &str, variables: &[(&str, &str)]| {
        let header = format!("# This file is maintained automatically by \"{writer} init\".\n");
        machine.unit.write(".terraform.lock.hcl", &header);
        Outcome::from(machine.command(&machine.unit.path("links/terraform"), &["init"], variables))
    };
    init("tofu", &[("TF_ENGINE_VERSION", "1.5.7")]).refused("but Terraform would run");
    assert!(machine.mirror.take_requests().is_empty());
    symlink(tool("tofu"), machine.unit.path("bin/terraform")).unwrap();
    init("terraform", &[]).refused("but OpenTofu would run");
}

#[test]
fn a_unit_that_is_entered_through_a_symbolic_link_keeps_its_repositorys_pin() {
    let machine = Machine::with(&["1.8.2", "1.10.2"]);
    let unit = &machine.unit;
    machine.install(&["1.10.2"]);
    machine.engine(&["link", "../links"]).succeeded();
    unit.write_program("../bin/terraform", "echo 'Terraform v1.5.7'");
    unit.write("../repository/.git/HEAD", "");
    unit.write("../repository/.terraform-version", "1.8.2");
    unit.write("../repository/live/app/main.tf", "terraform { required_version = \">= 1.0\" }");
    unit.write("../repository/live/app/terragrunt.hcl", &engine_block(&built(ENGINE), "version = \"auto\""));
    let link = unit.path("links/terraform");
    let apply_in = |entrance: &str| {
        let entrance = unit.path(entrance);
        fs::create_dir_all(entrance.parent().unwrap()).unwrap();
        let _ = symlink(unit.path("repository/live/app"), &entrance);
        // A shell's `cd` keeps the link in PWD, and Terragrunt takes its paths from there.
        let script = format!("cd {entrance:?} && exec {:?} apply", unit.terragrunt);
        let through_link = [("TG_TF_PATH", link.to_str().unwrap()), ("TG_EXPERIMENTAL_ENGINE", "false")];
        [&[][..], &through_link]
            .map(|variables| Outcome::from(machine.command("/bin/sh".as_ref(), &["-c", &script], variables)))
    };
    let applies_with_the_pin =
        |entrance| apply_in(entrance).map(|run| run.succeeded().printed("terraform 1.8.2: apply"));
    // Terragrunt takes the version from the first line of the answer.
    let script = b"#!/bin/sh\necho Terraform v1.8.2\necho terraform 1.8.2: \"$@\"\n";
    machine.mirror.publish_archive(
        "terraform",
        "1.8.2",
        &format!("{NATIVE}.zip"),
        zip("terraform", script, 0),
        &STRANGER,
    );

    applies_with_the_pin("outside/app");
    unit.write("../outside/.terraform-version", "1.10.2");
    applies_with_the_pin("outside/app");
    applies_with_the_pin("repository/prod/app");
    unit.write("../repository/prod/.terraform-version", "1.10.2");
    for run in apply_in("repository/prod/app") {
        run.refused("no version can satisfy `1.8.2`").printed("prod/.terraform-version:1");
    }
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
    let blocks = code_blocks("docs/engine.md", "sh").into_iter();
    let recipe = String::from_iter(blocks.filter(|block| block.contains("MIRROR") || block.contains("TG_TF_PATH")));
    let recipe = recipe.replace("https://artifacts.example.com/hashicorp", &machine.mirror.url());
    let recipe = recipe.replace("/etc/terraform/builds.asc", "$SANDBOX/key.asc").replace(" link ", " >&2 link ");
    let run = |then: &str| {
        let script = format!("{recipe}\n{then}");
        Outcome::from(machine.unit.program("/bin/sh".as_ref(), &["-ec", &script], &[]))
    };

    assert_eq!(run("terragrunt plan -detailed-exitcode").code, Some(2));
    assert!(!machine.mirror.take_requests().is_empty());
    let offline = run("export TF_ENGINE_OFFLINE=true; terragrunt apply -auto-approve >&2; terragrunt output -raw text");
    assert_eq!((offline.succeeded().stdout.as_str(), machine.mirror.take_requests().len()), ("clean", 0));
}
