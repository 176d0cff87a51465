//! The engine without Terragrunt.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, built};

fn engine(arguments: &[&str], cookie: &str) -> Outcome {
    duct::cmd(built(ENGINE), arguments).full_env([("engine", cookie)]).into()
}

#[test]
fn the_version_says_that_this_is_no_release_whatever_the_cookie() {
    for cookie in ["", "terragrunt"] {
        let version = engine(&["--version"], cookie).succeeded().stdout;
        assert_eq!(version, format!("{ENGINE} {} (not a release build)\n", env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn the_help_gives_the_set_up() {
    engine(&["--help"], "").succeeded().printed("TG_EXPERIMENTAL_ENGINE=1").printed("terraform_binary");
}

#[test]
fn a_path_that_is_not_utf_8_is_refused_and_not_altered() {
    let outcome = Outcome::from(duct::cmd!(built(ENGINE), "list", "--install-dir", OsStr::from_bytes(b"/caf\xe9")));
    assert_eq!(outcome.printed("must be UTF-8").code, Some(2));
}

#[test]
fn without_the_cookie_it_explains_itself_and_serves_nobody() {
    let outcome = engine(&[], "something else").printed("Terragrunt starts this program itself");
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""));
}
