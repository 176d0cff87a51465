//! Mirrors and networks as companies have them.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use end_to_end::gpg::STRANGER;
use end_to_end::mirror::{Mirror, PREFIX};
use end_to_end::release::NATIVE;
use end_to_end::server::Reply;
use end_to_end::tls::Tls;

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
        let variables = [("NO_PROXY", exception), ("HTTP_PROXY", "socks5://127.0.0.1:1")];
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
fn a_sign_in_page_in_place_of_the_list_is_named() {
    let machine = Machine::with(&[]);
    machine.mirror.put("/terraform/index.json", "<html>Sign in</html>");
    machine.engine(&["install", "latest"]).refused("is not Terraform's list of releases");
}
