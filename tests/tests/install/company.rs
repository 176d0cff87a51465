//! Certificates and proxies. The real Terraform judges each set-up first, by fetching a module from the same mirror.
//!
//! Only on Linux, since Terraform asks the keychain on macOS.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::{fs, thread};

use end_to_end::mirror::{PREFIX, zip};
use end_to_end::terragrunt::{ENGINE, dead_end_proxy};
use end_to_end::tls::{Identity, Tls};
use end_to_end::{Outcome, built, tool};

use crate::Machine;

struct Company {
    machine: Machine,
    tls: Tls,
    proxy: String,
    /// The mirror's, as the programs know it.
    host: String,
    /// Runs a program, which is its arguments.
    script: &'static str,
}

impl Company {
    /// The mirror's certificate, or that of its issuer, is in `certs/company.crt`.
    fn new(identity: Identity) -> Self {
        let machine = Machine::with(&["1.5.7"]);
        machine.mirror.put("/module.zip", zip("main.tf", b"", 0));
        let tls = Tls::presenting(&machine.mirror.server.url, &["mirror.test", "localhost", "127.0.0.1"], identity);
        machine.unit.write("certs/company.crt", &tls.certificate);
        Self { machine, proxy: tls.proxy().url, tls, host: "mirror.test".into(), script: r#"exec "$@""# }
    }

    /// What Terraform and then the engine make of it, each with nothing cached.
    fn both(&self, variables: &[(&str, &str)]) -> [Outcome; 2] {
        let (unit, url) = (&self.machine.unit, format!("https://{}{PREFIX}", self.host));
        unit.write("main.tf", &format!("module \"m\" {{\n  source = \"{url}/module.zip\"\n}}\n"));
        let _ = ["unit/.terraform", "home/.cache"].map(|cache| fs::remove_dir_all(unit.path(cache)));
        let variables = [&[("HTTPS_PROXY", self.proxy.as_str())], variables].concat();
        [(tool("terraform"), &["get"][..]), (built(ENGINE), &["install", "1.5.7", "--mirror", &url])].map(
            |(program, rest)| {
                let arguments = [&["-c", self.script, "sh", program.to_str().unwrap()], rest].concat();
                self.machine.command("/bin/sh".as_ref(), &arguments, &variables).into()
            },
        )
    }

    #[track_caller]
    fn accepts(&self, variables: &[(&str, &str)]) {
        let [terraform, engine] = self.both(variables);
        terraform.succeeded();
        engine.succeeded();
    }

    #[track_caller]
    fn refuses(&self, variables: &[(&str, &str)], cause: &str) {
        let [terraform, engine] = self.both(variables);
        terraform.refused("x509");
        engine.refused(cause);
    }
}

const IN_FILE: (&str, &str) = ("SSL_CERT_FILE", "certs/company.crt");

#[test]
fn ssl_cert_dir_adds_certificates() {
    let company = Company::new(Identity::IssuedByCa);
    company.machine.unit.write("certs/README", "not a certificate");
    company.machine.unit.write("other.pem", &Company::new(Identity::SelfSigned).tls.certificate);
    company.refuses(&[], "SSL_CERT_DIR");
    company.accepts(&[("SSL_CERT_DIR", "missing:certs")]);
    company.accepts(&[("SSL_CERT_DIR", "certs"), ("SSL_CERT_FILE", "other.pem")]);
    company.accepts(&[("SSL_CERT_DIR", "certs"), ("SSL_CERT_FILE", "missing.pem")]);
    company.refuses(&[("SSL_CERT_FILE", "missing.pem")], "cannot read SSL_CERT_FILE");
}

#[test]
#[cfg(target_os = "linux")] // A user namespace gives the programs a system store of their own.
fn the_systems_store_counts_unless_ssl_cert_file_replaces_it() {
    let script = r#"exec unshare -rm sh -c 'mount --bind certs /etc/ssl/certs && exec "$@"' sh "$@""#;
    let company = Company { script, ..Company::new(Identity::IssuedByCa) };
    company.accepts(&[]);
    let unit = &company.machine.unit;
    fs::rename(unit.path("unit/certs/company.crt"), unit.path("unit/certs/ca-certificates.crt")).unwrap();
    unit.write("more/other.pem", &Company::new(Identity::SelfSigned).tls.certificate);
    company.accepts(&[("SSL_CERT_DIR", "more")]);
    company.refuses(&[("SSL_CERT_DIR", "more"), ("SSL_CERT_FILE", "more/other.pem")], "UnknownIssuer");
}

#[test]
fn a_servers_own_certificate_may_be_the_trusted_one() {
    for identity in [Identity::SelfSigned, Identity::SelfSignedCa, Identity::IssuedByUnknownCa] {
        let mut company = Company::new(identity);
        company.accepts(&[IN_FILE]);
        company.machine.unit.write("other.pem", &Company::new(identity).tls.certificate);
        company.refuses(&[("SSL_CERT_FILE", "other.pem")], "TLS failed");
        company.host = "other.test".into();
        company.refuses(&[IN_FILE], "not valid for name");
    }
    Company::new(Identity::ExpiredCa).refuses(&[IN_FILE], "expired");
}

#[test]
fn a_socks_all_proxy_is_ignored() {
    let mut company = Company::new(Identity::SelfSigned);
    let socks = dead_end_proxy().replace("http", "socks5");
    // Terraform, and then the engine, each with a name for loopback that it does send through a proxy.
    for (program, name) in ["LOCALHOST", "127.0.0.1"].into_iter().enumerate() {
        company.host = company.tls.address.replace("127.0.0.1", name);
        let outcomes = company.both(&[IN_FILE, ("NO_PROXY", ""), ("HTTPS_PROXY", &socks)]);
        outcomes.into_iter().nth(program).unwrap().failed();
        let ignored = [IN_FILE, ("NO_PROXY", ""), ("HTTPS_PROXY", ""), ("ALL_PROXY", &socks), ("all_proxy", &socks)];
        company.accepts(&ignored);
    }
}

#[test]
fn an_http_all_proxy_is_used() {
    let company = Company::new(Identity::SelfSigned);
    let install = ["install", "1.5.7", "--mirror", &format!("https://mirror.test{PREFIX}")];
    company.machine.engine_with(&install, &[IN_FILE, ("HTTPS_PROXY", ""), ("ALL_PROXY", &company.proxy)]).succeeded();
}

#[test]
fn https_proxy_may_be_socks() {
    let company = Company::new(Identity::SelfSigned);
    let (listener, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), company.tls.address.clone());
    let proxy = format!("socks5://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(&address).unwrap();
            thread::spawn(move || relay_socks(&client, &server));
        }
    });
    company.accepts(&[IN_FILE, ("HTTPS_PROXY", &proxy)]);
}

/// SOCKS 5 with no password, for `mirror.test:443` alone.
fn relay_socks(mut client: &TcpStream, mut server: &TcpStream) -> io::Result<u64> {
    const CONNECT: &[u8] = b"\x05\x01\x00\x03\x0bmirror.test\x01\xbb";
    let (mut greeting, mut request) = ([0; 2], [0; CONNECT.len()]);
    client.read_exact(&mut greeting)?;
    client.read_exact(&mut vec![0; greeting[1].into()])?;
    client.write_all(&[5, 0])?;
    client.read_exact(&mut request)?;
    assert_eq!(request, CONNECT);
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || io::copy(&mut from, &mut to));
    io::copy(&mut server, &mut client)
}
