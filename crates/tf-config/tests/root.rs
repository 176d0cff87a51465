//! The root model.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use tf_config::{Affects, Cause, Fetched, File, Files, Inputs, Kind, Loader, Location, RemoteState, Root, Supplies};
use tf_versions::Tool;

struct Repository(TempDir);

impl Repository {
    fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        repository.write(".git", "");
        files.iter().for_each(|(name, text)| repository.write(name, text));
        repository
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn load_with(&self, loader: &Loader, folder: &str) -> Root {
        loader.load(&Location::of_folder(self.path(folder)), |_| Tool::Terraform)
    }

    fn load(&self, folder: &str) -> Root {
        self.load_with(&Loader::new(Inputs::default()), folder)
    }
}

/// The requirements on the tool, then each provider with its requirements, then what each unknown affects.
fn summary(root: &Root) -> String {
    let tool = root.tool_requirements().map(|requirement| requirement.text.clone());
    let providers = root.providers().into_iter().map(|(provider, requirements)| {
        format!("{}({})", provider.name, Vec::from_iter(requirements.iter().map(|it| it.text.as_str())).join("; "))
    });
    let unknowns = root.unknowns().map(|unknown| format!("?{:?}", unknown.affects));
    Vec::from_iter(tool.chain(providers).chain(unknowns)).join(" ")
}

fn version(constraint: &str) -> String {
    format!("terraform {{\nrequired_version = \"{constraint}\"\n}}\n")
}

fn provider(name: &str, constraint: &str) -> String {
    format!("terraform {{\nrequired_providers {{\n{name} = {{ version = \"{constraint}\" }}\n}}\n}}\n")
}

fn call(name: &str, source: &str) -> String {
    format!("module \"{name}\" {{\nsource = \"{source}\"\n}}\n")
}

fn generate(label: &str, attributes: &str, contents: &str) -> String {
    format!("generate \"{label}\" {{\n{attributes}\ncontents = <<E\n{contents}\nE\n}}\n")
}

#[test]
fn a_computed_part_of_a_generated_file_affects_what_it_could_hold() {
    for (contents, expected) in [
        ("provider \"aws\" {\nregion = \"X\"\nlist = X\nassume_role {\nX\n}\n}", "aws()"),
        ("resource \"null_resource\" \"X\" {\nX\n}\n# X", "null()"),
        ("terraform {\nbackend \"s3\" {\nX\n}\nrequired_version = \"< 2\"\n}", "< 2"),
        ("provider \"aws\" {}\n%{ if X }\nprovider \"aws\" { alias = \"a\" }\n%{ endif }", "aws()"),
        ("terraform {\nrequired_providers { X }\n}", "?Providers"),
        ("terraform {\nrequired_providers {\na = { version = \"X\" }\n}\n}", "a() ?Providers"),
        ("terraform {\nrequired_providers {\n%{ if X }\na = {}\n%{ endif }\nb = {}\n}\n}", "b() ?Providers"),
        ("provider \"X\" {}", "?Providers"),
        ("resource \"X_thing\" \"a\" {}", "?Providers"),
        ("provider \"aws\" {\nX\n}", "aws() ?Providers"),
        ("terraform { required_version = \">= X\" }", "?ToolVersion"),
        ("%{ if X }\nterraform { required_version = \"1\" }\n%{ endif }", "?ToolVersion"),
        ("terraform {\nX\n}", "?Both"),
        ("terraform { required_version = \"< 2\" }\nX", "< 2 ?Both"),
        ("module \"m\" { source = \"X\" }", "?Both"),
        ("terraform { required_version = \"< 2\" }\nbroken {", "< 2 ?Both"),
    ] {
        let contents = contents.replace("if X", "if true").replace('X', "${true ? 1 : 2}");
        let repository = Repository::with(&[("u/terragrunt.hcl", &generate("g", "path = \"g.tf\"", &contents))]);
        assert_eq!(summary(&repository.load("u")), expected, "{contents}");
    }
}

#[test]
fn each_form_of_generate_is_read_as_terragrunt_reads_it() {
    let file = |attributes: &str| generate("g", attributes, &version("< 3"));
    let attribute = "generate = {\ng = {\npath = \"g.tf\"\ncontents = file(\"../template\")\n}\n}";
    let include = "include { path = \"../root.hcl\" }\n";
    for (config, expected) in [
        (file("path = \"g.tf\""), "< 3 < 2"),
        (file("path = \"g.tf\"\ndisable = true"), "< 2"),
        (file("path = \"g.tf\"\ndisable = run_cmd(\"x\")"), "< 2 ?ToolVersion"),
        (file("path = \"main.tf\"\ndisable = true\nif_disabled = \"remove\""), ""),
        (file("path = \"./main.tf\""), "< 3"),
        (file("path = \"main.tf\"\nif_exists = \"skip\""), "< 2"),
        (file("path = \"a_override.tf\""), "< 3"),
        (file("path = \"g.txt\""), "< 2"),
        (file("path = \"g.tofu\""), "< 2"),
        (attribute.into(), "< 4 < 2"),
        (include.into(), "< 2 < 5"),
        (format!("{include}{attribute}"), "< 4 < 2"),
        (format!("{include}{}", file("path = \"g.tf\"\ndisable = true")), "< 2"),
        ("generate = read_terragrunt_config(\"../root.hcl\").generate".into(), "< 2 < 5"),
        ("generate = null".into(), "< 2"),
        ("generate = merge({})".into(), "< 2 ?Both"),
        ("generate = { for name in [] : name => {} }".into(), "< 2 ?Both"),
        ("remote_state { generate = { path = \"main.tf\" } }".into(), ""),
    ] {
        let repository = Repository::with(&[
            ("u/terragrunt.hcl", &config),
            ("u/main.tf", &version("< 2")),
            ("template", &version("< 4")),
            ("root.hcl", &generate("g", "path = \"root.tf\"", &version("< 5"))),
        ]);
        assert_eq!(summary(&repository.load("u")), expected, "{config}");
    }
}

#[test]
fn a_units_constraint_is_evaluated_or_unknown() {
    let chain = String::from_iter((0..60).map(|number| format!("l{number} = local.l{}\n", number + 1)));
    for (value, expected) in [
        ("1.50", Ok("1.5")),
        ("\">= 1.5.0-beta1, < 1.6\"", Ok(">= 1.5.0-beta1, < 1.6")),
        ("format(\"~> %s.%d\", \"1.5\", 7)", Ok("~> 1.5.7")),
        ("file(\"../version\")", Ok("1.8.2")),
        ("get_env(\"SET\", \"1.0.0\")", Ok("1.9.0")),
        ("get_env(\"UNSET\", \"1.0.0\")", Ok("1.0.0")),
        ("get_env(\"UNSET\")", Err(Cause::Broken)),
        ("file(\"../outside\")", Err(Cause::Unevaluated)),
        ("format(\"%5s\", \"1\")", Err(Cause::Unevaluated)),
        ("local.l0", Err(Cause::Unevaluated)),
    ] {
        let config = format!("locals {{\n{chain}l60 = \"1.0.0\"\n}}\nterraform_version_constraint = {value}");
        let repository = Repository::with(&[("u/terragrunt.hcl", &config), ("version", "1.8.2\n")]);
        let other = Repository::with(&[("version", "1.8.2")]);
        repository.write(
            "u/terragrunt.hcl",
            &config.replace("../outside", &other.path("version").to_string_lossy().replace('\\', "/")),
        );
        let variables = Arc::new(|name: &str| (name == "SET").then(|| "1.9.0".to_owned()));
        let root = repository.load_with(&Loader::new(Inputs { variables: Some(variables), ..Inputs::default() }), "u");
        let found = root
            .unit_constraint
            .as_ref()
            .map(|it| it.text.as_str())
            .ok_or_else(|| root.unknowns().next().unwrap().cause);
        assert_eq!(found, expected, "{value}");
    }
}

#[test]
fn a_requirement_has_the_span_of_its_pin_and_a_pending_edit_counts() {
    let locals = "locals { aws = \"5.1.0\" }\n";
    let config = format!("{locals}{}", generate("g", "path = \"g.tf\"", &provider("aws", "= ${local.aws}")));
    let repository = Repository::with(&[("u/terragrunt.hcl", &config), (".terraform-version", "1.5.7")]);
    let root = repository.load("u");
    let span = root.providers().into_values().next().unwrap()[0].span.clone().unwrap();
    assert_eq!((&config[span.bytes], span.path), ("5.1.0", repository.path("u/terragrunt.hcl")));

    let edits = [("u/terragrunt.hcl", config.replace("5.1.0", "6.0.0")), (".terraform-version", "1.9.0".into())];
    let files = Files::with_edits(edits.map(|(name, text)| (repository.path(name), text.into())).into());
    let edited = repository.load_with(&Loader::new(Inputs { files, ..Inputs::default() }), "u");
    assert_eq!(summary(&edited), "aws(= 6.0.0)");
    assert_eq!(edited.wanted().unwrap().unwrap().request.to_string(), "1.9.0");
}

#[test]
fn a_missing_source_is_returned_and_a_supplied_package_is_read_within_its_bounds() {
    let repository = Repository::with(&[
        ("u/terragrunt.hcl", "terraform { source = \"git::https://h.test/r.git//app?ref=app%401.0.0\" }"),
        ("fetched/r/app/main.tf", &(call("common", "../common") + &call("escape", "../../secret"))),
        ("fetched/r/common/main.tf", "module \"net\" {\nsource = \"acme/net/aws//inner\"\nversion = \"~> 1.0\"\n}"),
        ("fetched/secret/main.tf", &version("0.1.0")),
        ("fetched/net/top/inner/main.tf", &provider("aws", "< 6")),
    ]);
    let (loader, mut supplies) = (Loader::new(Inputs::default()), Supplies::default());
    for (folder, inside) in [("fetched/r", ""), ("fetched/net", "*")] {
        let root = repository.load_with(&loader.with_supplies(supplies.clone()), "u");
        assert!(root.unknowns().any(|it| it.cause == Cause::NotFetched && it.affects == Affects::Both));
        let [missing] = Vec::from_iter(root.missing())[..] else { panic!("expected one missing source") };
        supplies
            .packages
            .insert(missing.source.package.clone(), Fetched { folder: repository.path(folder), inside: inside.into() });
    }
    let root = repository.load_with(&loader.with_supplies(supplies), "u");
    assert_eq!(summary(&root), "aws(< 6) ?Both");
    assert!(root.unknowns().all(|unknown| unknown.problem.contains("leads outside its package")));
    assert!(root.remotes.iter().all(|remote| remote.state == RemoteState::Fetched));
}

#[test]
fn a_working_copy_is_found_by_the_hashes_that_terragrunt_gives_it() {
    // Terragrunt 1.0.6 made these names.
    let download = "u/.terragrunt-cache/unit/Oxdxa8w0H4hySlbvl2wI_51obzA";
    let repository = Repository::with(&[
        (&format!("{download}/.terragrunt-source-version"), "tw2wQhuagrDaAlMJ4xMMAJGIOdk"),
        (&format!("{download}/s/main.tf"), &version("< 2")),
    ]);
    for (source, expected) in [
        ("https://github.com/acme/net//s?ref=net%401.0.0", "< 2"),
        ("github.com/acme/net.git//s?ref=net@1.0.0", "< 2"),
        ("https://github.com/acme/net//s?ref=net%402.0.0", "?Both"),
    ] {
        repository.write("u/terragrunt.hcl", &format!("terraform {{ source = {source:?} }}"));
        assert_eq!(summary(&repository.load("u")), expected, "{source}");
    }
}

#[test]
fn a_long_chain_is_read_once_and_only_its_callers_are_roots() {
    let repository = Repository::with(&[
        ("a/main.tf", &call("m", "../chain/0")),
        ("a/tests/a.tftest.hcl", "run \"setup\" {\nmodule { source = \"../helper\" }\n}"),
        ("helper/main.tf", &provider("null", "< 4")),
        ("b/terragrunt.hcl", "terraform { source = \"../chain//0\" }"),
        ("chain/2000/main.tf", &version("< 2")),
        ("chain/2000/.terraform.lock.hcl", ""),
    ]);
    let mut folders = vec!["a".to_owned(), "b".into(), "helper".into(), "chain/2000".into()];
    for number in 0..2000 {
        repository.write(&format!("chain/{number}/main.tf"), &call("next", &format!("../{}", number + 1)));
        folders.push(format!("chain/{number}"));
    }
    let loader = Loader::new(Inputs::default());
    let survey = |folder: &String| loader.survey(&repository.path(folder), |_, _| Tool::Terraform);
    let surveys = Vec::from_iter(folders.iter().map(survey));
    let loaded = surveys.iter().flat_map(|survey| &survey.roots).map(|root| &root.location);
    let mut roots = Vec::from_iter(loaded.chain(tf_config::uncalled_modules(&surveys)).cloned());
    roots.sort();
    assert_eq!(roots, ["a", "b", "chain/2000"].map(|folder| Location::of_folder(repository.path(folder))));

    let [a, b] = ["a", "b"].map(|folder| repository.load_with(&loader, folder));
    assert_eq!([summary(&a), summary(&b)], ["< 2 null(< 4)", "< 2"]);
    assert!(std::ptr::eq(*a.modules().last().unwrap(), *b.modules().last().unwrap()));
    assert_eq!(a.modules_without_tests().len(), 2002);
}

#[test]
fn an_autoinclude_wins_over_the_units_own_file_and_its_pins_are_listed() {
    let member = |name: &str, source: &str, inside: &str| {
        format!("unit \"{name}\" {{\nsource = \"{source}\"\npath = \"{name}\"\n{inside}\n}}\n")
    };
    let autoinclude = "autoinclude {\nterraform_version_constraint = local.tf\n}";
    let stack = format!(
        "locals {{ tf = \"1.3.0\" }}\n{}{}{}",
        member("a", "../template", autoinclude),
        member("b", "../template", ""),
        member("c", "git::https://h.test/r.git?ref=v1", "")
    );
    let repository = Repository::with(&[
        ("template/terragrunt.hcl", "terraform_version_constraint = \"1.1.0\""),
        ("u/terragrunt.hcl", "terraform_version_constraint = \"1.1.0\""),
        ("u/terragrunt.autoinclude.hcl", "terraform_version_constraint = \"1.2.0\""),
        ("live/terragrunt.stack.hcl", &stack),
        ("root.hcl", "terraform_version_constraint = \"1.4.0\""),
    ]);
    let loader = Loader::new(Inputs::default());
    let surveys = ["live", "u"].map(|folder| loader.survey(&repository.path(folder), |_, _| Tool::Terraform));
    let summaries = Vec::from_iter(surveys.iter().flat_map(|survey| &survey.roots).map(summary));
    assert_eq!(summaries, ["1.3.0", "1.1.0", "1.4.0 ?Both", "1.2.0"]);

    for (file, expected) in [("live/terragrunt.stack.hcl", &["1.3.0", "1.1.0"][..]), ("u/terragrunt.hcl", &["1.2.0"])] {
        let pins = loader.configs().pins(&Arc::new(File::read(&repository.path(file)).unwrap())).unwrap();
        let constraints = pins.findings.iter().filter(|finding| finding.kind == Kind::Core);
        assert_eq!(Vec::from_iter(constraints.map(|it| it.version.as_ref().unwrap().as_str())), expected);
    }
}

#[test]
fn a_key_that_a_map_lacks_depends_on_none_of_the_maps_values() {
    for (key, uses_the_map) in [(".absent", false), ("[\"absent\"]", false), ("[run_cmd(\"x\")]", true)] {
        let config = format!(
            "locals {{ all = read_terragrunt_config(\"../map.hcl\") }}\n\
             terraform {{ source = \"git::https://h.test/r.git?ref=${{local.all.locals.refs{key}}}\" }}"
        );
        let repository =
            Repository::with(&[("u/terragrunt.hcl", &config), ("map.hcl", "locals { refs = { a = \"v1\" } }")]);
        let file = Arc::new(File::read(&repository.path("u/terragrunt.hcl")).unwrap());
        let pins = Loader::new(Inputs::default()).configs().pins(&file).unwrap();
        assert_eq!(pins.findings[0].uses().any(|(file, _)| file.path.ends_with("map.hcl")), uses_the_map, "{key}");
    }
}
