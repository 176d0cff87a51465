//! Makes the notice that each program's `licenses` prints, and fails if it is out of date. `make licenses` rewrites it.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use end_to_end::terragrunt::ENGINE;
use end_to_end::{built, workspace_root};
use serde_json::Value;

const APACHE: &str = "Apache-2.0";

/// What zig links, and where it keeps the licence.
const FROM_ZIG: [(&str, &str, &str); 4] = [
    ("musl (on Linux)", "MIT", "lib/libc/musl/COPYRIGHT"),
    ("mingw-w64 (on Windows)", "ZPL-2.1", "lib/libc/mingw/COPYING"),
    ("LLVM's libunwind", "Apache-2.0 WITH LLVM-exception", "lib/libunwind/LICENSE.TXT"),
    ("Zig's compiler runtime", "MIT", "LICENSE"),
];

#[test]
fn the_engine_prints_the_notice_of_what_it_links() {
    check_notice(ENGINE, "engine/licenses.txt");
}

#[test]
fn tfmesh_prints_the_notice_of_what_it_links() {
    check_notice("tfmesh", "crates/tfmesh/licenses.txt");
}

/// `program` is also the name of its package, and `file` is the notice that it embeds.
fn check_notice(program: &str, file: &str) {
    let notice = notice(program);
    assert!(notice.len() < 130_000, "the notice has grown to {} bytes, and every binary carries it", notice.len());
    if env::var("UPDATE_LICENSES").is_ok_and(|value| value == "1") {
        return fs::write(workspace_root().join(file), notice).unwrap();
    }
    let version = duct::cmd!(built(program), "--version").read().unwrap();
    let printed = duct::cmd!(built(program), "licenses").read().unwrap();
    assert!(printed == format!("{version}\n\n{}", notice.trim_end()), "{file} is out of date; run `make licenses`");
}

struct Part {
    name: String,
    licence: String,
    holders: Vec<String>,
    texts: Vec<String>,
}

fn notice(program: &str) -> String {
    let metadata: Value = serde_json::from_str(&cargo(&["metadata", "--format-version=1"])).unwrap();
    let crates = linked_crates(program, &metadata);
    let field = |name: &str, key: &str| crates.iter().find(|one| one["name"] == name).unwrap()[key].as_str().unwrap();
    // A copy without the appendix filled in or cut off.
    let apache =
        read(&Path::new(field("ring", "manifest_path")).with_file_name("src/polyfill/once_cell/LICENSE-APACHE"));
    let mut parts: Vec<Part> = crates.iter().map(|package| crate_part(package)).collect();
    parts.push(standard_library(&metadata));
    parts.extend(zig_parts());

    let mut texts = vec![apache];
    let mut list = String::new();
    for part in &parts {
        let mut numbers = BTreeSet::from_iter(offers_apache(&part.licence).then_some(1));
        numbers.extend(texts_for(part, &parts).iter().map(|text| number_of(text, &mut texts)));
        list += &format!("{}, {} {:?}\n", part.name, part.licence, Vec::from_iter(numbers));
        list.extend(part.holders.iter().map(|holder| format!("  {holder}\n")));
    }
    let texts: String =
        texts.iter().zip(1..).map(|(text, number)| format!("\n======== [{number}] ========\n\n{text}\n")).collect();
    let (licence, source) = (field(program, "license"), field(program, "repository"));
    let sequoia_source = field("sequoia-openpgp", "repository");
    format!(
        r#"This program is under {licence}. Its source is at
  {source}
and a release is built from the commit that `--version` prints.

It links Sequoia (sequoia-openpgp and buffered-reader) statically. That library and its use are
covered by the GNU Library General Public License, version 2 or later. Its source is at
  {sequoia_source}
To rebuild this program with another Sequoia, check out that commit, add to its Cargo.toml

  [patch.crates-io]
  sequoia-openpgp = {{ path = "../sequoia/openpgp" }}
  buffered-reader = {{ path = "../sequoia/buffered-reader" }}

and run

  cargo update sequoia-openpgp buffered-reader
  cargo build --release --package {program}

In the same checkout, `cargo vendor` fetches the exact source of every crate below.

These parts are linked on at least one platform. The numbers name the texts that follow the list.
Where a part offers a choice that includes {APACHE}, it is used under that.

{list}{texts}"#
    )
}

/// `cargo metadata` alone would add what only other members' features bring in.
fn linked_crates<'a>(program: &str, metadata: &'a Value) -> Vec<&'a Value> {
    let mut arguments = vec!["tree", "--package", program, "--edges=normal,no-proc-macro", "--prefix=none"];
    for target in metadata["metadata"]["xtask"]["platforms"].as_object().unwrap().values() {
        arguments.extend(["--target", target.as_str().unwrap()]);
    }
    let tree = cargo(&arguments);
    let linked: BTreeSet<_> = tree.lines().filter_map(|line| line.split(" (").next()?.split_once(" v")).collect();
    let packages = metadata["packages"].as_array().unwrap();
    let find = |(name, version)| packages.iter().find(|one| one["name"] == name && one["version"] == version).unwrap();
    linked.into_iter().map(find).collect()
}

fn crate_part(package: &Value) -> Part {
    let field = |key: &str| package[key].as_str().unwrap();
    let folder = Path::new(field("manifest_path")).parent().unwrap();
    // A member's folder also holds the notice itself.
    let files = if package["source"].is_null() { vec![folder.join("LICENSE")] } else { licence_files(folder) };
    let has_choice = offers_apache(field("license")) && !field("license").contains(" AND ");
    let is_a_choice = |file: &Path| {
        let name = file_name(file);
        has_choice && file.parent() == Some(folder) && !name.contains("notice") && !name.contains("third")
    };
    let texts = files.iter().filter(|file| !is_a_choice(file)).map(|file| terms(&read(file)));
    Part {
        // A member has no version here, so that a program's version stands in one line.
        name: if package["source"].is_null() {
            field("name").into()
        } else {
            format!("{} {}", field("name"), field("version"))
        },
        licence: field("license").to_owned(),
        holders: holders(package, &files),
        texts: texts.filter(|text| !text.is_empty()).collect(),
    }
}

fn standard_library(metadata: &Value) -> Part {
    // Not every installation of Rust has its licence files, but this crate has the same text.
    let lender = metadata["packages"].as_array().unwrap().iter().find(|one| one["name"] == "unicode-ident").unwrap();
    let unicode = read(&Path::new(lender["manifest_path"].as_str().unwrap()).with_file_name("LICENSE-UNICODE"));
    Part {
        name: "Rust's standard library".to_owned(),
        licence: "(MIT OR Apache-2.0) AND Unicode-3.0".to_owned(),
        holders: vec!["Copyright (c) The Rust Project Contributors".to_owned(), "Copyright Unicode, Inc.".to_owned()],
        texts: vec![unicode],
    }
}

fn zig_parts() -> [Part; 4] {
    let installed = duct::cmd!("mise", "where", "pipx:ziglang").dir(workspace_root()).read().unwrap();
    let python = Path::new(&installed).join("ziglang/bin/python");
    let zig = duct::cmd!(python, "-c", "import ziglang; print(ziglang.__path__[0])").read().unwrap();
    FROM_ZIG.map(|(name, licence, file)| {
        let text = read(&Path::new(&zig).join(file));
        let holders = copyright_lines(&text).take(1).collect();
        Part { name: name.to_owned(), licence: licence.to_owned(), holders, texts: vec![terms(&text)] }
    })
}

/// Subfolders count, since borrowed code keeps its licence beside it.
fn licence_files(folder: &Path) -> Vec<PathBuf> {
    let is_licence = |name: String| {
        ["license", "licence", "copying", "copyright", "notice"].iter().any(|start| name.starts_with(start))
    };
    let paths: BTreeSet<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let within = |path: PathBuf| match path.is_dir() {
        true => licence_files(&path),
        false => Vec::from_iter(is_licence(file_name(&path)).then_some(path)),
    };
    paths.into_iter().flat_map(within).collect()
}

/// The crate's copyright lines, with its authors if those name nobody.
fn holders(package: &Value, files: &[PathBuf]) -> Vec<String> {
    let texts: Vec<String> = files.iter().map(|file| read(file)).collect();
    let lines: BTreeSet<String> = texts.iter().flat_map(|text| copyright_lines(text)).collect();
    let names_someone = |line: &&String| line.replace("Copyright", "").matches(char::is_alphabetic).count() > 1;
    let mut holders: Vec<String> = lines.iter().filter(names_someone).cloned().collect();
    if holders.is_empty() || holders.len() < lines.len() {
        let authors = package["authors"].as_array().unwrap().iter();
        let names: Vec<&str> = authors.filter_map(|author| author.as_str()?.split(" <").next()).collect();
        holders.push(match names.is_empty() {
            true => format!("By the authors of {}", package["repository"].as_str().unwrap()),
            false => format!("By {}", names.join(", ")),
        });
    }
    holders
}

fn copyright_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().filter(|line| is_copyright(line)).map(|line| line.trim_matches([' ', '\t', '/', '*']).to_owned())
}

fn is_copyright(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '/', '*']);
    let of_the_licence_itself =
        ["yyyy", "<year>", "Free Software Foundation", "Copyright notices", "Copyright remains"];
    ["Copyright ", "(C) "].iter().any(|start| line.starts_with(start))
        && !of_the_licence_itself.iter().any(|words| line.contains(words))
}

/// A licence file without what the notice has elsewhere: the copyright lines at its head, and the Apache licence.
fn terms(text: &str) -> String {
    let is_head = |line: &&str| {
        let is_title = line.contains("MIT License") && line.len() < 30;
        line.trim().is_empty() || is_title || is_copyright(line) || line.trim() == "All rights reserved."
    };
    let text = text.lines().skip_while(is_head).collect::<Vec<_>>().join("\n");
    let Some((before, rest)) = text.split_once("Version 2.0, January 2004") else { return text };
    let before = before.trim_end().trim_end_matches("Apache License").trim_end();
    let (_, after) = rest.split_once("END OF TERMS AND CONDITIONS").unwrap();
    let after = after.split_once("limitations under the License.").map_or(after, |(_appendix, after)| after);
    if before.is_empty() && after.is_empty() { String::new() } else { format!("{before}\n\n(See text [1].){after}") }
}

/// A crate that ships no text gets the plainest one of its licence.
fn texts_for<'a>(part: &'a Part, parts: &'a [Part]) -> &'a [String] {
    if !part.texts.is_empty() || offers_apache(&part.licence) {
        return &part.texts;
    }
    let alike = parts.iter().filter(|other| other.licence == part.licence && other.texts.len() == 1);
    let plainest = alike.min_by_key(|other| other.texts[0].len());
    &plainest.unwrap_or_else(|| panic!("no crate has the text of {}, which {} needs", part.licence, part.name)).texts
}

/// Texts that differ only in layout share a number.
fn number_of(text: &str, texts: &mut Vec<String>) -> usize {
    let letters = |text: &str| text.to_lowercase().replace(|sign: char| !sign.is_alphanumeric(), "");
    let wanted = letters(text);
    let index = texts.iter().position(|known| letters(known) == wanted).unwrap_or_else(|| {
        texts.push(text.to_owned());
        texts.len() - 1
    });
    index + 1
}

fn offers_apache(licence: &str) -> bool {
    licence.contains(APACHE)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap().to_string_lossy().to_lowercase()
}

fn read(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    text.trim_end().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

fn cargo(arguments: &[&str]) -> String {
    let arguments = [arguments, &["--locked", "--color=never"]].concat();
    duct::cmd(env!("CARGO"), arguments).dir(workspace_root()).read().unwrap()
}
