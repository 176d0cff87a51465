//! The public items of the library crates at 67864f8. Nothing here runs: the suite stops compiling if an item goes, or
//! if its signature changes.
#![expect(dead_code, reason = "the compiler is the test")]
#![allow(clippy::type_complexity, reason = "the signatures are spelled out on purpose")]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io::{self, Write};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use tf_versions::{Request, Tool, Version};

type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;

/// `implements!(TYPE: TRAITS)` compiles only if the type has the traits.
macro_rules! implements {
    ($type:ty: $($traits:tt)+) => {{
        fn check<T: $($traits)+>() {}
        check::<$type>();
    }};
}

fn signed_sums() {
    use signed_sums::{
        Certificate, CertificateError, Digest, HashingWriter, KeyError, SignatureError, SigningKey, Sums, SumsError,
        VerifiedSums,
    };

    let _: fn(&[u8]) -> Result<Certificate, CertificateError> = Certificate::parse;
    let _: fn(Certificate, Certificate) -> Result<Certificate, CertificateError> = Certificate::merge;
    let _: fn(&Certificate) -> String = Certificate::fingerprint;
    let _: fn(&Certificate) -> Result<String, CertificateError> = Certificate::to_armored;
    let _: [fn(&Certificate, &[u8], &[u8]) -> Result<VerifiedSums, SignatureError>; 2] =
        [Certificate::verify_sums, Certificate::verify_sums_strictly];
    let _: fn(&str, Option<&str>, &Certificate) -> Result<SigningKey, KeyError> = SigningKey::unlock;
    let _: fn(&SigningKey, &[u8]) -> Result<Vec<u8>, KeyError> = SigningKey::sign;
    let _: fn(&[u8]) -> Digest = Digest::of;
    let _: fn(io::Empty) -> io::Result<Digest> = Digest::of_reader;
    let _: fn(&Digest) -> &[u8; 32] = Digest::as_bytes;
    let _: fn(&str) -> Option<Digest> = Digest::from_hex;
    let _: fn(io::Sink) -> HashingWriter<io::Sink> = HashingWriter::new;
    let _: fn(HashingWriter<io::Sink>) -> (io::Sink, Digest) = HashingWriter::finish;
    let _: fn(&[u8]) -> Result<Sums, SumsError> = Sums::parse;
    let _: fn(&Sums, &str) -> Option<Digest> = Sums::get;
    let _: fn(&Sums) -> Option<&str> = |sums| sums.names().next();
    implements!(Certificate: Debug + Clone);
    implements!(VerifiedSums: Debug + Deref<Target = Sums>);
    implements!(Digest: Debug + Display + Copy + Eq);
    implements!(HashingWriter<io::Sink>: Write);
    implements!(Sums: Debug + Display + Default + Clone + Eq + FromIterator<(String, Digest)>);
    implements!(SumsError: std::error::Error + Eq);
    implements!(CertificateError: std::error::Error);
    implements!(SignatureError: std::error::Error + From<SumsError>);
    implements!(KeyError: std::error::Error + From<CertificateError>);

    let text = String::new;
    let _ = [SumsError::NotText, SumsError::ByteOrderMark, SumsError::Malformed { line: 1_usize }];
    let _ = SumsError::Conflict { line: 1_usize, name: text() };
    let _ = [CertificateError::Utf16, CertificateError::Secret];
    let _ = [CertificateError::Unreadable, CertificateError::Several].map(|variant| variant(text()));
    let _ = [CertificateError::Revoked, CertificateError::Expired].map(|variant| variant(text()));
    let _ = CertificateError::Invalid { fingerprint: text(), reason: text() };
    let _ = [SignatureError::Armored, SignatureError::OtherSigner { found: text(), trusted: text() }];
    let _ = [SignatureError::Unreadable, SignatureError::Mismatch, SignatureError::UnusableKey].map(|new| new(text()));
    let _ = SignatureError::Sums(SumsError::NotText);
    let _ = [KeyError::Empty, KeyError::Unreadable, KeyError::CannotSign];
    let _ = [KeyError::PassphraseMissing, KeyError::PassphraseWrong, KeyError::Unusable(CertificateError::Secret)];
    let _ = [KeyError::PublicHalf(text()), KeyError::Signing(text())];
    let _ = KeyError::OtherKey { found: text(), trusted: text() };
}

fn tf_versions(tool: Tool, request: Request, rules: tf_versions::Rules, clause: tf_versions::Clause) {
    use tf_versions::{Clause, Constraint, Error, Operator, Rules};

    let _: fn(&Version) -> &str = Version::as_str;
    let _: fn(&Version) -> &[u64] = Version::numbers;
    let _: [fn(&Version) -> bool; 2] = [Version::is_prerelease, Version::has_metadata];
    let _: fn(&str, Rules) -> Result<Constraint, Error> = Constraint::parse;
    let _: fn(&Constraint) -> &[Clause] = Constraint::clauses;
    let _: fn(Constraint, &Constraint) -> Constraint = Constraint::and;
    let _: fn(&Constraint, &Version) -> bool = Constraint::allows;
    let _: fn(&Constraint, &'static [Version]) -> Option<&'static Version> = Constraint::select;
    let _: fn(&Constraint) -> Option<Version> = Constraint::lowest_allowed;
    let _: fn(Operator) -> &'static str = Operator::symbol;
    let _: for<'a> fn(&Request, &'a [Version]) -> Option<&'a Version> = Request::select;
    let _: fn(Request, &Constraint) -> Option<Request> = Request::within;
    let _: [Tool; 2] = Tool::BOTH;
    let _: [fn(Tool) -> &'static str; 3] = [Tool::name, Tool::program, Tool::registry];
    let _: fn(Tool) -> Tool = Tool::other;
    let _: &Version = &clause.version;
    implements!(Version: Debug + Display + Clone + Ord + FromStr<Err = Error>);
    implements!(Request: Debug + Display + Clone + FromStr<Err = Error>);
    implements!(Tool: Debug + Display + Copy + Eq + Hash + FromStr<Err = Error>);
    implements!(Constraint: Debug + Display + Clone);
    implements!(Clause: Debug + Clone);
    implements!(Rules: Debug + Copy + Eq);
    implements!(Operator: Debug + Copy + Eq);
    implements!(Error: std::error::Error + Clone + Eq);
    let _ = [Error::Version, Error::Constraint, Error::ProviderConstraint, Error::Prerelease];
    let _ = [Error::Metadata, Error::TooLong, Error::Tool];

    // Users may match these enums without a wildcard, so a new variant would break their code too.
    let (Tool::Terraform | Tool::OpenTofu) = tool;
    let (Rules::Core | Rules::Module(Tool::Terraform | Tool::OpenTofu) | Rules::Provider) = rules;
    let (Request::Exact(Version { .. }) | Request::Range(Constraint { .. }) | Request::Latest(None | Some(_))) =
        request;
    match clause.operator {
        Operator::Equal | Operator::NotEqual | Operator::Pessimistic => {}
        Operator::Greater | Operator::GreaterOrEqual | Operator::Less | Operator::LessOrEqual => {}
    }
}

fn tf_install<'a>(store: &'a tf_install::Store, entry: tf_install::Entry, error: tf_install::http::Error) {
    use tf_install::http::{self, Cause, Client, Get};
    use tf_install::{Entry, Error, Installer, Mirror, Options, Progress, Store, published};

    let _: fn(&Path) -> Store = Store::at;
    let _: fn(&Store) -> Result<Vec<Entry>, Error> = Store::entries;
    let _: (Tool, Version, String, PathBuf) = (entry.tool, entry.version, entry.signer, entry.program);
    let _: fn(Options<'a>) -> Result<Installer<'a>, Error> = Installer::new;
    let _: fn(&Installer<'a>, &Version) -> PathBuf = Installer::program;
    let _: fn(&Installer<'a>, &Request) -> Result<Version, Error> = Installer::resolve;
    let _: fn(&Installer<'a>, &Version) -> Result<PathBuf, Error> = Installer::install;
    let _: fn(Tool, Option<&Mirror>, &Client) -> Result<Vec<Version>, Error> = published;
    let _: fn(Variable<'_>) -> Result<Client, Error> = Client::new;
    let _: fn(&Client, &Get<'_>) -> Result<Vec<u8>, http::Error> = Client::bytes;
    let _: fn(&Client, &Get<'_>) -> Result<io::Sink, http::Error> =
        |client, get| client.stream(get, |_: Option<u64>| Ok(io::sink()));
    implements!(Mirror: Clone + FromStr<Err = Error>);
    implements!(Error: std::error::Error + From<http::Error>);
    implements!(http::Error: std::error::Error);
    implements!(Cause: std::error::Error);

    // Users write these structs out, so a new field would break their code too.
    let (mirror, signing_key): (Option<&Mirror>, Option<&Path>) = (None, None);
    let (variable, progress): (Variable<'_>, Progress<'_>) = (&|_| None, &drop::<String>);
    let _ = Options { tool: Tool::Terraform, store, mirror, signing_key, offline: true, variable, progress };
    let _ = Get { url: &"https://example.invalid".parse().unwrap(), bearer_token: Some(""), limit: 1_u64 };

    let cause = || io::Error::other("");
    let _: &Cause = &error.cause;
    let _ = [Cause::Status(1_u16), Cause::Silence, Cause::TooLarge(1_u64), Cause::Write(cause())];
    let _ = [Cause::Connection(String::new()), Cause::Refused(String::new())];
    let _ = [Error::Unavailable, Error::Unverified, Error::Invalid].map(|variant| variant(String::new()));
    let _ = [Error::Http(error), Error::Store { path: PathBuf::new(), cause: cause() }];
}

fn tf_config(pin: tf_config::Pin, value: tf_config::Value, place: tf_config::Place, wanted: tf_config::Wanted) {
    use tf_config::{CliConfig, Error, File, Kind, LOCK_FILE, Pin, Place, Value, Wanted, lock_file_writer};

    let _: fn(Tool, Variable<'_>) -> Result<CliConfig, Error> = CliConfig::read;
    let _: fn(&CliConfig) -> Option<&str> = CliConfig::plugin_cache_dir;
    let _: for<'a> fn(&'a CliConfig, &str, &str) -> Option<&'a str> = CliConfig::service;
    let _: for<'a> fn(&'a CliConfig, &str) -> Option<&'a str> = CliConfig::token;
    let _: fn(&Path) -> Result<File, Error> = File::read;
    let _: fn(&File) -> Result<Vec<Pin>, Error> = File::pins;
    let _: fn(&File, usize) -> Range<usize> = File::after_code;
    let _: fn(&File, usize) -> Place = File::place;
    let _: fn(&Path) -> Result<Option<Tool>, Error> = lock_file_writer;
    let _: fn(Tool, &Path, &Path) -> Result<Option<Wanted>, Error> = tf_config::wanted;
    let _: &str = LOCK_FILE;
    let _: (Kind, String, Range<usize>) = (pin.kind, pin.name, pin.code);
    let _: [Option<Value>; 2] = [pin.source, pin.version];
    let _: (Option<String>, Range<usize>, usize) = (value.text, value.span, value.end);
    let _: (&PathBuf, usize) = (&place.path, place.line);
    let _: (Request, Vec<Place>) = (wanted.request, wanted.places);
    let _ = File { path: PathBuf::new(), bytes: Vec::<u8>::new() };
    implements!(CliConfig: Default);
    implements!(Kind: Debug + Copy + Eq);
    implements!(Pin: Debug + Clone + Eq);
    implements!(Value: Debug + Clone + Eq);
    implements!(Place: Debug + Display + Clone + Eq);
    implements!(Wanted: Debug);
    implements!(Error: std::error::Error);
    let _ = [Kind::Core, Kind::Provider, Kind::ProviderBlock, Kind::Module, Kind::UnitSource, Kind::Engine];
    let _ = Error::Read { path: PathBuf::new(), cause: io::Error::other("") };
    let _ = [Error::Invalid { place, problem: String::new() }, Error::Conflict(vec![String::new()])];
}
