//! No path in a module leads outside its package, and each limit is named.

use end_to_end::modules::{tar_gz_of, zip_of};
use walkdir::WalkDir;

use super::{ANY_MOVE, NET, WAS_READ, below_4, locked_estate};
use crate::world::module;

#[test]
fn an_archive_that_leads_outside_or_is_over_a_limit_is_refused() {
    let estate = locked_estate("terraform");
    let absolute = estate.unit.path("escaped.tf");
    for (name, archive, cause) in [
        ("up.zip", zip_of(&[("a/../../../escaped.tf", "")]), "which leads outside it"),
        ("up.tar.gz", tar_gz_of(&[("main.tf", ""), ("../escaped.tf", "")]), "which leads outside it"),
        ("absolute.zip", zip_of(&[(absolute.to_str().unwrap(), "")]), "which leads outside it"),
        ("deep.zip", zip_of(&[(&("a/".repeat(64) + "main.tf"), "")]), "deeper than the limit of 64 folders"),
    ] {
        estate.put_bytes(&format!("git.test/{name}"), archive);
        estate.plan_calling(&format!("https://git.test/{name}"), &[]).refused(cause).never_printed(ANY_MOVE);
        assert!(!WalkDir::new(estate.unit.path("")).into_iter().any(|it| it.unwrap().file_name() == "escaped.tf"));
    }

    estate.put_reply("git.test/large.zip", 200, &[("Content-Length", &(257 << 20).to_string())], "");
    estate.plan_calling("https://git.test/large.zip", &[]).refused("256 MiB");
}

#[test]
fn a_link_or_a_call_is_followed_only_inside_the_package() {
    let estate = locked_estate("terraform");
    estate.commit_in("outside", &[("main.tf", &below_4())], "");
    let outside = estate.unit.path("git/outside").display().to_string();
    let files = [
        ("real/main.tf", below_4()),
        ("up/main.tf", module("a", "../..")),
        ("absolute/main.tf", module("a", &outside)),
        ("through/main.tf", module("a", "../folder")),
        ("path/main.tf", module("a", &format!("git::{outside}"))),
        ("url/main.tf", module("a", &format!("git::file://{outside}"))),
    ];
    let links = format!(
        "mkdir inner file; ln -s ../real/main.tf inner; ln -s real alias; ln -s {outside}/main.tf file
        ln -s {outside} folder; git add .; git commit -qm Link"
    );
    estate.commit_in("net", &files.each_ref().map(|(name, text)| (*name, text.as_str())), &links);
    let plan = |folder: &str| estate.plan_calling(&format!("{NET}//{folder}"), &[]).succeeded();
    for folder in ["inner", "alias"] {
        plan(folder).printed(WAS_READ);
    }
    for folder in ["up", "absolute", "through", "file", "folder", "real/../.."] {
        plan(folder).printed("leads outside its package").never_printed(ANY_MOVE);
    }
    for folder in ["path", "url"] {
        plan(folder).printed("only the real tool can download").never_printed(ANY_MOVE);
    }
}

#[test]
fn remote_modules_may_call_each_other_twenty_deep() {
    let estate = locked_estate("terraform");
    let source = |level: usize| format!("https://git.test/{level}.zip");
    for level in 0..=20 {
        let main_tf = if level == 20 { below_4() } else { module("next", &source(level + 1)) };
        estate.put_bytes(&format!("git.test/{level}.zip"), zip_of(&[("main.tf", &main_tf)]));
    }
    estate.plan_calling(&source(1), &[]).succeeded().printed(WAS_READ);
    estate.plan_calling(&source(0), &[]).refused("deeper than the limit of 20 levels").never_printed(ANY_MOVE);
}
