//! An Enterprise Server behind a company's proxy and CA. Real gh judges each set-up first.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use end_to_end::release::{Desk, REPOSITORY, VERSION};
use end_to_end::server::Server;
use end_to_end::terragrunt::dead_end_proxy;
use end_to_end::tls::{Identity, Tls};
use end_to_end::{Outcome, tool};
use fake_github::TOKEN;

/// It resolves nowhere, so only the test's proxy leads there.
const HOST: &str = "github.company.invalid";

/// Gives the desk a draft on `HOST`, and no token. Every host leads to the loopback GitHub, through the proxy.
fn company(mut desk: Desk) -> (Desk, Tls, Server) {
    desk.draft();
    desk.github.link_with_https();
    let tls = Tls::in_front_of_url(&desk.github.url(), &[HOST, "api.github.com", "localhost", "0.0.0.0"]);
    let proxy = tls.proxy();
    fs::write(desk.path("ca.pem"), &tls.certificate).unwrap();
    desk.environment.retain(|name, _| !name.to_string_lossy().to_uppercase().ends_with("_PROXY"));
    desk.unset("GH_TOKEN");
    desk.set("HTTPS_PROXY", &proxy.url);
    desk.unset("SSL_CERT_DIR");
    desk.set("SSL_CERT_FILE", desk.path("ca.pem"));
    desk.set("GITHUB_API_URL", format!("https://{HOST}/api/v3"));
    (desk, tls, proxy)
}

fn validate(desk: &Desk) -> Outcome {
    desk.xtask(&["validate", "draft", VERSION])
}

/// On macOS, gh asks the keychain and ignores SSL_CERT_FILE.
#[track_caller]
fn gh_gets_through(desk: &Desk, host: &str) {
    let outcome = Outcome::from(desk.command(
        tool("env"),
        &[
            &format!("GH_HOST={host}"),
            tool("gh").to_str().unwrap(),
            "api",
            &format!("https://{host}/api/v3/repos/{REPOSITORY}"),
        ],
    ));
    if cfg!(target_os = "macos") {
        outcome.printed("certificate")
    } else {
        outcome.succeeded()
    };
}

#[test]
fn a_whole_release_goes_through_the_proxy_and_trusts_the_companys_ca() {
    let (mut desk, _tls, proxy) = company(Desk::signed());
    desk.set("GH_ENTERPRISE_TOKEN", TOKEN);
    desk.set("GH_TOKEN", "for-another-host");
    gh_gets_through(&desk, HOST);
    for command in ["upload", "verify"] {
        desk.xtask(&[command, VERSION]).succeeded();
    }

    desk.unset("HTTPS_PROXY");
    desk.set("https_proxy", proxy.url.replace("http://", "user:password@"));
    desk.set("NO_PROXY", "other.invalid, company.invalid:8443");
    gh_gets_through(&desk, HOST);
    desk.xtask(&["publish", VERSION]).succeeded().printed(&format!("https://{HOST}/{REPOSITORY}/releases/download/"));

    desk.unset("SSL_CERT_FILE");
    validate(&desk).refused("set SSL_CERT_FILE to").never_printed("password");
}

#[test]
fn a_servers_own_certificate_may_be_the_trusted_one() {
    let (mut desk, _tls, _proxy) = company(Desk::new());
    desk.set("GH_ENTERPRISE_TOKEN", TOKEN);
    let present = |desk: &mut Desk, identity, host| {
        let tls = Tls::presenting(&desk.github.url(), &[host], identity);
        let proxy = tls.proxy();
        fs::write(desk.path("ca.pem"), &tls.certificate).unwrap();
        desk.set("HTTPS_PROXY", &proxy.url);
        proxy
    };
    for identity in [Identity::SelfSignedCa, Identity::IssuedByUnknownCa, Identity::IssuedByCa] {
        let _proxy = present(&mut desk, identity, HOST);
        gh_gets_through(&desk, HOST);
        validate(&desk).succeeded();

        fs::write(desk.path("ca.pem"), Tls::presenting(&desk.github.url(), &[HOST], identity).certificate).unwrap();
        validate(&desk).refused("SSL_CERT_FILE");
    }
    for (identity, host, cause) in
        [(Identity::SelfSignedCa, "other.invalid", "not valid for name"), (Identity::ExpiredCa, HOST, "expired")]
    {
        let _proxy = present(&mut desk, identity, host);
        validate(&desk).refused(cause);
    }
}

#[test]
fn loopback_and_what_no_proxy_names_go_past_the_proxy() {
    let (mut desk, tls, _proxy) = company(Desk::new());
    desk.set("GH_ENTERPRISE_TOKEN", TOKEN);
    desk.set("HTTPS_PROXY", dead_end_proxy());
    desk.set("GITHUB_API_URL", format!("https://{}/api/v3", tls.address.replace("127.0.0.1", "localhost")));
    validate(&desk).succeeded();

    // This address leads to the test's own server, but does not count as loopback.
    let address = tls.address.replace("127.0.0.1", "0.0.0.0");
    desk.set("GITHUB_API_URL", format!("https://{address}/api/v3"));
    for list in ["*".to_owned(), "other.invalid, 0.0.0.0".into(), address.clone(), "0.0.0.0/8".into()] {
        desk.set("NO_PROXY", list);
        gh_gets_through(&desk, &address);
        validate(&desk).succeeded();
    }
}

#[test]
fn the_remotes_host_counts_only_if_gh_host_names_it_and_never_gets_gh_token() {
    let (mut desk, _tls, _proxy) = company(Desk::new());
    desk.unset("GITHUB_API_URL");
    desk.git(&["remote", "add", "origin", &format!("git@{HOST}:{REPOSITORY}.git")]);
    let reached_enterprise = |desk: &Desk| {
        let paths = Vec::from_iter(desk.github.requests().into_iter().map(|request| request.path));
        desk.github.clear_requests();
        paths.iter().all(|path| path.starts_with("/api/v3/"))
    };
    desk.set("GH_TOKEN", TOKEN);
    desk.set("GH_ENTERPRISE_TOKEN", "not-for-github.com");
    desk.set("GH_HOST", "github.com");
    validate(&desk).succeeded();
    assert!(!reached_enterprise(&desk));

    desk.set("GH_HOST", HOST);
    desk.unset("GH_ENTERPRISE_TOKEN");
    validate(&desk).refused("there is no token");
    desk.set("GH_ENTERPRISE_TOKEN", TOKEN);
    validate(&desk).succeeded();
    assert!(reached_enterprise(&desk));

    desk.set("GITHUB_API_URL", "https://api.github.com");
    desk.set("GH_ENTERPRISE_TOKEN", "not-for-github.com");
    validate(&desk).succeeded();
    assert!(!reached_enterprise(&desk));
}

#[test]
fn an_origin_on_another_host_is_never_taken_for_github_com_unless_it_is_an_ssh_alias() {
    let (mut desk, _tls, _proxy) = company(Desk::new());
    desk.unset("GITHUB_API_URL");
    desk.unset("GITHUB_REPOSITORY");
    desk.set("GH_TOKEN", TOKEN);
    // ssh ignores HOME, so a wrapper gives it the test's settings.
    desk.keep_on_path(&[]);
    fs::write(desk.path("ssh_config"), "Host work\n  HostName github.com\n").unwrap();
    let wrapper = format!("#!/bin/sh\nexec {:?} -F {:?} \"$@\"\n", tool("ssh"), desk.path("ssh_config"));
    fs::write(desk.path("path/ssh"), wrapper).unwrap();
    fs::set_permissions(desk.path("path/ssh"), PermissionsExt::from_mode(0o755)).unwrap();

    let with_origin = |start: &str| {
        desk.git(&["config", "remote.origin.url", &format!("{start}{REPOSITORY}.git")]);
        validate(&desk)
    };
    for start in [format!("git@{HOST}:"), format!("https://user:s3cret@{HOST}/")] {
        with_origin(&start).refused(&format!("GH_HOST={HOST:?}")).never_printed("s3cret");
    }
    assert!(desk.github.requests().is_empty());
    for start in ["https://GitHub.com/", "ssh://git@ssh.github.com:443/", "git@work:"] {
        with_origin(start).succeeded();
    }
}
