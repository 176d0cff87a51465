//! The kinds of certificate chain that companies have. The real Terraform judges each one first.
//!
//! Only on Linux, since Terraform asks the keychain on macOS.

mod authority;

use std::fs;
use std::io::{BufRead, BufReader};

use authority::{Chain, Fault, HOST, Issued, P256, P384, P521, PLAIN};
use end_to_end::mirror::{PREFIX, zip};
use end_to_end::release::{Desk, VERSION};
use end_to_end::server::Reply;
use end_to_end::{Outcome, built, tool};
use fake_github::TOKEN;
use rustls::SignatureScheme::{ECDSA_NISTP256_SHA256, ECDSA_NISTP384_SHA384, ECDSA_NISTP521_SHA512, RSA_PSS_SHA256};
use rustls::version::TLS12;

use crate::Machine;

const RSA: &str = "RSA -pkeyopt rsa_keygen_bits:2048";
const ALL_P521: Chain = Chain { keys: [P521; 3], signing: "-sha512", scheme: ECDSA_NISTP521_SHA512, ..PLAIN };
const POLICIES: &str = "certificatePolicies=critical,2.999.1";
const POLICIES_OF_INTERMEDIATE: Chain = Chain { extensions: ["", POLICIES, ""], ..PLAIN };
const ADD_THE_AUTHORITY: &str = "such as certificate policies. If it is an authority's certificate, add it to the file";

/// The pairs of curve and hash that ring lacks, each in both signatures of the chain and in a TLS 1.2 handshake. The
/// last is the only one that TLS 1.3 allows in a handshake.
fn beyond_ring() -> [Chain; 6] {
    let with = |key, signing, scheme| Chain { keys: [key; 3], signing, scheme, version: &TLS12, ..PLAIN };
    [
        with(P256, "-sha512", ECDSA_NISTP521_SHA512),
        with(P384, "-sha512", ECDSA_NISTP521_SHA512),
        with(P521, "-sha256", ECDSA_NISTP256_SHA256),
        with(P521, "-sha384", ECDSA_NISTP384_SHA384),
        with(P521, "-sha512", ECDSA_NISTP521_SHA512),
        ALL_P521,
    ]
}

fn machine() -> Machine {
    let machine = Machine::with(&["1.5.7"]);
    machine.mirror.put("/module.zip", zip("main.tf", b"", 0));
    machine
}

/// What Terraform and then the engine make of the mirror at `url`, each with nothing cached.
fn both_at(machine: &Machine, url: &str, module: &str, proxy: &str) -> [Outcome; 2] {
    machine.unit.write("main.tf", &format!("module \"m\" {{\n  source = \"{url}/{module}\"\n}}\n"));
    let _ = ["unit/.terraform", "home/.cache"].map(|cache| fs::remove_dir_all(machine.unit.path(cache)));
    let variables = [("HTTPS_PROXY", proxy), ("SSL_CERT_FILE", "trusted.pem")];
    let terraform = machine.command(&tool("terraform"), &["get", "-no-color"], &variables).into();
    [terraform, machine.engine_with(&["install", "1.5.7", "--mirror", url], &variables)]
}

fn both(machine: &Machine, issued: &Issued, trusted: &[&str]) -> [Outcome; 2] {
    machine.unit.write("trusted.pem", &String::from_iter(trusted.iter().map(|name| issued.pem(name))));
    let proxy = issued.serve(&machine.mirror.server.url).proxy();
    both_at(machine, &format!("https://{HOST}{PREFIX}"), "module.zip", &proxy.url)
}

#[track_caller]
fn both_accept(machine: &Machine, issued: &Issued, trusted: &[&str]) {
    let [terraform, engine] = both(machine, issued, trusted);
    terraform.succeeded();
    engine.succeeded();
}

/// A test's output is shown if the test fails, and then its last line names the case.
fn issue(chain: Chain) -> Issued {
    println!("{chain:?}");
    chain.issue()
}

/// rustls prints its causes as Rust values, such as `Other(OtherError(..))`, `DnsName("..")` or `Context { .. }`.
#[track_caller]
fn refused_plainly(outcome: Outcome, cause: &str) {
    outcome.refused(cause).never_printed("Error(").never_printed("Name(").never_printed(" { ");
}

#[test]
fn ecdsa_with_p521_or_sha512_is_accepted() {
    let machine = machine();
    for chain in beyond_ring() {
        both_accept(&machine, &issue(chain), &["root"]);
    }
}

#[test]
fn a_wrong_signature_with_p521_or_sha512_is_refused() {
    let machine = machine();
    for chain in beyond_ring() {
        for (fault, by_terraform) in [(Fault::Certificate, "x509"), (Fault::Handshake, "tls:")] {
            let [terraform, engine] = both(&machine, &issue(Chain { fault: Some(fault), ..chain }), &["root"]);
            terraform.refused(by_terraform);
            refused_plainly(engine, "a signature of the server or in its chain is wrong");
        }
    }
}

#[test]
fn other_usual_chains_are_accepted() {
    let machine = machine();
    let pss = "-sha512 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest";
    // Five primes are found much faster than two, and the public key looks the same.
    let large = "RSA -pkeyopt rsa_keygen_bits:8192 -pkeyopt rsa_keygen_primes:5";
    for chain in [
        Chain { keys: [large, RSA, RSA], signing: pss, scheme: RSA_PSS_SHA256, ..PLAIN },
        Chain { keys: ["ED25519", "ED25519", P256], signing: "", ..PLAIN },
        Chain {
            extensions: [POLICIES, "nameConstraints=critical,permitted;DNS:test,permitted;DNS:localhost", ""],
            ..PLAIN
        },
    ] {
        both_accept(&machine, &issue(chain), &["root"]);
    }
}

#[test]
fn what_only_terraform_accepts_is_named_and_the_advice_works() {
    let machine = machine();
    let directory_names = "nameConstraints=permitted;dirName:allowed\n[allowed]\nCN=mirror.test";
    for (chain, cause, to_trust) in [
        (POLICIES_OF_INTERMEDIATE, ADD_THE_AUTHORITY, Some("intermediate")),
        (Chain { extensions: ["", "", POLICIES], ..PLAIN }, "with that extension not marked critical", None),
        (
            Chain { extensions: ["", directory_names, ""], ..PLAIN },
            "For directory names, add the server's own",
            Some("server"),
        ),
        (Chain { keys: ["RSA -pkeyopt rsa_keygen_bits:1024", P256, P256], ..PLAIN }, "outside 2048 to 8192 bits", None),
    ] {
        let issued = issue(chain);
        let [terraform, engine] = both(&machine, &issued, &["root"]);
        terraform.succeeded();
        refused_plainly(engine, cause);
        if let Some(name) = to_trust {
            both_accept(&machine, &issued, &["root", name]);
        }
    }
}

#[test]
fn what_terraform_refuses_too_is_named() {
    let machine = machine();
    let long_salt = "-sha256 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:max";
    let extended = |extensions| Chain { extensions, ..PLAIN };
    for (chain, cause, to_trust) in [
        (Chain { signing: "-sha1", ..PLAIN }, "unsupported algorithm, such as SHA-1", Some("server")),
        (Chain { keys: [RSA, RSA, P256], signing: long_salt, ..PLAIN }, "RSA-PSS with a salt", Some("server")),
        (Chain { keys: [P256, "EC -pkeyopt ec_paramgen_curve:P-192", P256], ..PLAIN }, "unsupported kind of key", None),
        (Chain { names_the_host: false, ..PLAIN }, "a common name doesn't count", None),
        (
            Chain { names_the_host: false, ..extended(["", "", "subjectAltName=DNS:a.test,IP:127.0.0.1"]) },
            "not valid for name mirror.test, only for a.test, 127.0.0.1.",
            None,
        ),
        (
            Chain { signing: "-not_before 20200101000000Z -not_after 20210101000000Z", ..PLAIN },
            " days ago. Have it renewed",
            None,
        ),
        (
            Chain { signing: "-not_before 29990101000000Z -not_after 29990102000000Z", ..PLAIN },
            "only becomes valid in",
            None,
        ),
        (
            extended(["", "nameConstraints=critical,permitted;DNS:other.test", ""]),
            "name constraints that exclude",
            None,
        ),
        (extended(["", "", "2.999.2=critical,ASN1:NULL"]), "has a critical extension", None),
        (extended(["", "", "extendedKeyUsage=clientAuth"]), "with serverAuth in its extended key usage", None),
    ] {
        let issued = issue(chain);
        let [terraform, engine] = both(&machine, &issued, &["root"]);
        terraform.refused("certificate");
        refused_plainly(engine, cause);
        if let Some(name) = to_trust {
            both_accept(&machine, &issued, &["root", name]);
        }
    }
}

#[test]
fn trusting_the_servers_own_certificate_leaves_the_other_checks_in_force() {
    let (machine, sha1) = (machine(), Chain { signing: "-sha1", ..PLAIN });
    for (chain, cause) in [
        (Chain { signing: "-sha1 -not_before 20200101000000Z -not_after 20210101000000Z", ..sha1 }, "expired"),
        (Chain { names_the_host: false, ..sha1 }, "names no host"),
        (Chain { fault: Some(Fault::Handshake), ..sha1 }, "is wrong"),
    ] {
        let [terraform, engine] = both(&machine, &issue(chain), &["root", "server"]);
        terraform.failed();
        refused_plainly(engine, cause);
    }
}

/// In TLS 1.2, OpenSSL only uses a P-521 key if the client also offers that curve for the key exchange. Neither ring
/// nor aws-lc-rs does.
#[test]
fn a_handshake_that_an_openssl_server_refuses_is_explained() {
    let (machine, issued) = (machine(), ALL_P521.issue());
    machine.unit.write("trusted.pem", &issued.pem("root"));
    // The server has only a status page. A complaint about that page shows that the handshake worked.
    for (options, by_terraform, by_engine) in [
        ("-tls1_2", "no source URL", "a server with a P-521 key may need TLS 1.3"),
        ("-tls1_3", "no source URL", "the data is not an OpenPGP signature"),
        ("-tls1_3 -Verify 1", "certificate required", "the server demands a client certificate"),
        ("-tls1_1 -cipher DEFAULT:@SECLEVEL=0", "protocol version", "the server lacks TLS 1.2 and 1.3"),
    ] {
        let identity = "-key server.key -cert server.pem -cert_chain intermediate.pem";
        let server = issued.openssl(&format!("s_server -www -accept 127.0.0.1:0 {options} {identity}"));
        let server = server.stdin_null().stderr_null().reader().unwrap();
        let mut lines = BufReader::new(&server).lines().map(Result::unwrap);
        let port = lines.find_map(|line| line.strip_prefix("ACCEPT 127.0.0.1:").map(String::from)).unwrap();
        let [terraform, engine] = both_at(&machine, &format!("https://localhost:{port}"), "module", "");
        server.kill().unwrap();
        // Terraform breaks its lines at places that depend on the port's length.
        Outcome { stderr: terraform.stderr.replace('\n', " "), ..terraform }.refused(by_terraform);
        refused_plainly(engine, by_engine);
    }
}

#[test]
fn tfmesh_checks_chains_as_the_engine_does() {
    let machine = machine();
    machine.mirror.intercept(|request| match request.path.as_str() {
        "/.well-known/terraform.json" => Some(Reply::new(200, r#"{"modules.v1": "/modules/"}"#)),
        "/modules/a/b/c/versions" => Some(Reply::new(200, r#"{"modules": [{"versions": [{"version": "1.1.0"}]}]}"#)),
        path if path.ends_with("/download") => {
            Some(Reply::new(204, "").with("X-Terraform-Get", &format!("https://{HOST}{PREFIX}/module.zip")))
        }
        _ => None,
    });
    let pin = format!("module \"m\" {{\n  source = \"{HOST}/a/b/c\"\n  version = \"1.0.0\" # >=1.0.0\n}}\n");
    machine.unit.write("main.tf", &pin);
    let plan = |chain: Chain| -> Outcome {
        let issued = chain.issue();
        machine.unit.write("trusted.pem", &issued.pem("root"));
        let proxy = issued.serve(&machine.mirror.server.url).proxy();
        let variables = [("HTTPS_PROXY", proxy.url.as_str()), ("SSL_CERT_FILE", "trusted.pem")];
        machine.command(&built("tfmesh"), &["plan"], &variables).into()
    };
    plan(ALL_P521).succeeded().printed("1.1.0");
    refused_plainly(plan(POLICIES_OF_INTERMEDIATE), ADD_THE_AUTHORITY);
}

#[test]
fn xtask_checks_chains_as_the_engine_does() {
    let mut desk = Desk::new();
    desk.draft();
    desk.github.link_with_https();
    desk.set("GH_ENTERPRISE_TOKEN", TOKEN);
    let mut validate = |chain: Chain| {
        let issued = chain.issue();
        let tls = issued.serve(&desk.github.url());
        desk.set("SSL_CERT_FILE", issued.path("root.pem"));
        desk.set("GITHUB_API_URL", format!("https://{}/api/v3", tls.address.replace("127.0.0.1", "localhost")));
        desk.xtask(&["validate", "draft", VERSION])
    };
    validate(ALL_P521).succeeded();
    refused_plainly(validate(POLICIES_OF_INTERMEDIATE), ADD_THE_AUTHORITY);
}
