//! Mirrors and networks as companies have them.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use end_to_end::built;
use end_to_end::gpg::STRANGER;
use end_to_end::mirror::{Mirror, PREFIX, path};
use end_to_end::release::NATIVE;
use end_to_end::server::Reply;
use end_to_end::tls::Tls;
use sha2::{Digest, Sha256};

use crate::Machine;

#[test]
fn credentials_go_to_the_mirror_but_to_no_other_host_and_no_message() {
    let (machine, storage) = (Machine::with(&["1.5.7"]), Mirror::start());
    *storage.files.lock().unwrap() = machine.mirror.files.lock().unwrap().clone();
    let elsewhere = storage.server.url.clone();
    machine.mirror.intercept(move |request| match request.headers.get("authorization") {
        // me:p@ss s3cret
        Some(given) if given == "Basic bWU6cEBzcyBzM2NyZXQ=" => request
            .path
            .ends_with(".zip")
            .then(|| Reply::new(302, "").with("Location", &format!("{elsewhere}{}", request.path))),
        _ => Some(Reply::new(401, "")),
    });
    let with = |password: &str| machine.mirror.url().replace("//", &format!("//me:{password}@")) + "/";

    machine.engine(&["install", "latest", "--mirror", &with("s3cret")]).refused("401").never_printed("s3cret");
    machine
        .engine(&["install", "latest", "--mirror", &with("/s3cret")])
        .printed("percent-encode")
        .never_printed("s3cret");
    machine.engine(&["install", "latest", "--mirror", &with("s3cret/")]).failed().never_printed("s3cret");
    machine.engine(&["install", "latest", "--mirror", &with("p%40ss%20s3cret")]).succeeded().never_printed("s3cret");
    let [download] = &storage.server.take_requests()[..] else { panic!("not one download") };
    assert!(!download.headers.contains_key("authorization"));
}

#[test]
fn passing_faults_are_retried_and_a_slow_download_shows_progress() {
    let machine = Machine::with(&["1.5.7"]);
    let (tries, files) = (AtomicUsize::new(0), machine.mirror.files.clone());
    machine.mirror.intercept(move |request| {
        let zip = files
            .lock()
            .unwrap()
            .get(request.path.strip_prefix(PREFIX).filter(|path| path.ends_with(".zip"))?)?
            .clone();
        let head = Reply::new(200, zip.clone());
        Some(match tries.fetch_add(1, Ordering::SeqCst) {
            0 => Reply::new(503, "").with("Retry-After", "1"),
            1 => Reply { send_body: Box::new(|connection| connection.write_all(b"cut")), ..head },
            // Silent until the engine hangs up.
            2 => Reply { send_body: Box::new(|connection| io::copy(connection, &mut io::sink()).map(drop)), ..head },
            _ => {
                let send_body = Box::new(move |connection: &mut TcpStream| {
                    thread::sleep(std::time::Duration::from_millis(2500));
                    connection.write_all(&zip)
                });
                Reply { send_body, ..head }
            }
        })
    });
    machine.engine(&["install", "1.5.7"]).succeeded().printed("downloaded 0.0 MB of");
}

#[test]
fn https_goes_through_the_proxy_and_trusts_ssl_cert_file() {
    let machine = Machine::with(&["1.5.7"]);
    let tls = Tls::in_front_of(&machine.mirror.server, &["mirror.test"]);
    let proxy = tls.proxy();
    machine.unit.write("ca.pem", &tls.certificate);
    let install = ["install", "1.5.7", "--mirror", &format!("https://mirror.test{PREFIX}")];
    let by_proxy = ("HTTPS_PROXY", &*proxy.url.replace("http://", "me:p%40ss@"));

    machine.engine_with(&install, &[by_proxy]).refused("set SSL_CERT_FILE");
    machine.engine_with(&install, &[by_proxy, ("SSL_CERT_FILE", "main.tf")]).refused("holds no certificate");
    machine.engine_with(&install, &[by_proxy, ("SSL_CERT_FILE", "ca.pem")]).succeeded();
    let tunnel = proxy.take_requests().pop().unwrap();
    assert_eq!([&tunnel.path, &tunnel.headers["proxy-authorization"]], ["mirror.test:443", "Basic bWU6cEBzcw=="]);
}

#[test]
fn no_proxy_takes_ranges() {
    let machine = Machine::with(&["1.5.7"]);
    machine.engine_with(&["install", "1.5.7"], &[("NO_PROXY", "example.test")]).refused("the connection failed");
    machine.engine_with(&["install", "1.5.7"], &[("NO_PROXY", "example.test, 127.0.0.0/8")]).succeeded();
    for exception in ["*", machine.mirror.server.url.trim_start_matches("http://")] {
        let variables = [("NO_PROXY", exception), ("HTTP_PROXY", "unusable://proxy")];
        machine.engine_with(&["install", "1.0.0"], &variables).refused("found no Terraform 1.0.0");
    }
}

#[test]
fn a_mirror_may_keep_only_opentofus_tarballs() {
    let machine = Machine::with(&[]);
    machine.unit.write_program("../packed/tofu", "echo from a tarball");
    machine.unit.write("../packed/README.md", "");
    let tarball = duct::cmd!("tar", "-cz", "README.md", "tofu").dir(machine.unit.path("packed")).stdout_capture();
    machine.mirror.publish_archive(
        "tofu",
        "1.8.1",
        &format!("{NATIVE}.tar.gz"),
        tarball.run().unwrap().stdout,
        &STRANGER,
    );
    machine.engine(&["exec", "--tofu-version", "1.8.1"]).succeeded().printed("from a tarball");
    assert_eq!(machine.stored().len(), 1);
}

#[test]
fn a_list_that_was_saved_with_a_byte_order_mark_is_read() {
    let machine = Machine::with(&["1.5.7"]);
    machine.mirror.put("/terraform/index.json", "\u{feff}{\"versions\": {\"1.5.7\": {}}}");
    machine.engine(&["install", "latest"]).succeeded().printed("/1.5.7/terraform");
}

#[test]
fn a_sign_in_page_in_place_of_the_list_is_named() {
    let machine = Machine::with(&[]);
    machine.mirror.put("/terraform/index.json", "<html>Sign in</html>");
    machine.engine(&["install", "latest"]).refused("is not Terraform's list of releases");
}

#[test]
fn a_long_wait_for_a_retry_is_explained_and_a_short_one_is_not() {
    for (seconds, is_explained) in [("0", false), ("2", true)] {
        let (machine, tries) = (Machine::with(&["1.5.7"]), AtomicUsize::new(0));
        let busy = move || Reply::new(429, "").with("Retry-After", seconds);
        machine.mirror.intercept(move |_| (tries.fetch_add(1, Ordering::SeqCst) == 0).then(busy));
        let mirror = machine.mirror.url().replace("//", "//me:s3cret@");
        let outcome = machine.engine(&["install", "latest", "--mirror", &mirror]).succeeded().never_printed("s3cret");
        let line = format!(
            "waiting 2.5 s to ask again for {}/terraform/index.json: the server answered 429",
            machine.mirror.url()
        );
        assert_eq!(outcome.stderr.contains(&line), is_explained, "{outcome}");
    }
}

#[test]
fn a_mirror_may_have_tofudls_layout() {
    let machine = Machine::with(&[]);
    machine.mirror.publish("tofu", "1.8.1", &STRANGER);
    let files = std::mem::take(&mut *machine.mirror.files.lock().unwrap());
    for (path, bytes) in files {
        machine.mirror.put(path.trim_start_matches("/opentofu/opentofu/releases/download"), &*bytes);
    }
    machine.mirror.put("/api.json", r#"{"versions": [{"id": "1.8.1", "files": []}]}"#);
    assert_eq!(machine.install(&["latest", "--tool", "tofu"]), "1.8.1");
    machine.engine(&["install", "1.8.2", "--tool", "tofu"]).refused("found no OpenTofu 1.8.2");
}

#[test]
fn sums_may_be_whatever_sha256sum_checks() {
    let name = format!("terraform_1.5.7_{NATIVE}.zip");
    for template in ["UPPER  NAME\n", "# Built by us\nLOWER *NAME\n", "SHA256 (NAME) = LOWER\n"] {
        let machine = Machine::with(&["1.5.7"]);
        let archive = machine.mirror.files.lock().unwrap()[&format!("/terraform/1.5.7/{name}")].clone();
        let digest = hex::encode(Sha256::digest(&archive));
        let sums = template.replace("UPPER", &digest.to_uppercase()).replace("LOWER", &digest).replace("NAME", &name);
        std::fs::write(machine.unit.path(&name), archive).unwrap();
        #[cfg(target_os = "linux")]
        duct::cmd!("sha256sum", "--check", "--strict").dir(machine.unit.path("")).stdin_bytes(&*sums).read().unwrap();
        machine.mirror.put(&path("terraform", "1.5.7", "SHA256SUMS.sig"), STRANGER.sign(sums.as_bytes()));
        machine.mirror.put(&path("terraform", "1.5.7", "SHA256SUMS"), sums);
        assert_eq!(machine.install(&["1.5.7"]), "1.5.7");
    }
}

#[test]
fn ten_redirects_are_followed_and_eleven_are_not() {
    let machine = Machine::with(&["1.5.7"]);
    // Each `/hop` at the start of a path costs one redirect.
    machine.mirror.intercept(|request| Some(Reply::new(302, "").with("Location", request.path.strip_prefix("/hop")?)));
    let install = |hops| {
        let mirror = format!("{}{}{PREFIX}", machine.mirror.server.url, "/hop".repeat(hops));
        machine.engine(&["install", "1.5.7", "--mirror", &mirror])
    };
    install(11).refused("redirects over 10 times");
    install(10).succeeded();
}

#[test]
fn a_mirror_with_no_list_of_releases_serves_exact_versions_and_says_so() {
    for (tool, program, file, status) in [
        ("terraform", "terraform", "/terraform/index.json", 404),
        ("opentofu", "tofu", "/tofu/api.json", 404),
        ("terraform", "terraform", "/terraform/index.json", 403),
    ] {
        let machine = Machine::with(&[]);
        machine.mirror.publish(program, "1.8.1", &STRANGER);
        machine.mirror.intercept(move |request| request.path.ends_with(".json").then(|| Reply::new(status, "")));
        machine.unit.write(&format!(".{tool}-version"), "1.8.1");
        let tfmesh = machine.command(&built("tfmesh"), &["plan", "-r"], &[]);
        for outcome in [machine.engine(&["install", "latest", "--tool", tool]), tfmesh.into()] {
            let outcome = outcome.refused("exact version").printed(&format!("{}{file}", machine.mirror.url()));
            assert_eq!(outcome.to_string().contains("credentials"), status == 403, "{outcome}");
        }
        assert_eq!(machine.install(&["--tool", tool]), "1.8.1");
    }
}
