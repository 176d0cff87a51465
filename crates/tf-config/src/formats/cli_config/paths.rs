//! Where Terraform and OpenTofu look for their CLI configuration. A returned path may not exist.

use std::path::{Path, PathBuf};

use tf_versions::Tool;

type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The tool's configuration files, in the order in which the tool reads them.
pub fn of_tool(tool: Tool, variable: Variable<'_>) -> Vec<PathBuf> {
    if let Some(only) = variable("TF_CLI_CONFIG_FILE").or_else(|| variable("TERRAFORM_CONFIG")) {
        return vec![only.into()];
    }
    let xdg = variable("XDG_CONFIG_HOME").filter(|_| tool == Tool::OpenTofu && !cfg!(windows));
    let xdg = xdg.map(|folder| Path::new(&folder).join("opentofu"));
    let main = main_file(tool, variable).or_else(|| Some(xdg.as_ref()?.join("tofurc")));
    let folder = in_home("terraform.d", variable).filter(|folder| folder.exists()).or(xdg);

    let entries = folder.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let mut others = Vec::from_iter(entries.map(|entry| entry.path()));
    others.retain(|path| [".tfrc", ".tfrc.json"].iter().any(|end| path.to_string_lossy().ends_with(end)));
    others.sort();
    main.into_iter().chain(others).collect()
}

/// The default files for tokens. They are used for a host that has no other token, even if `TF_CLI_CONFIG_FILE` names
/// another file.
pub fn last_resort(tool: Tool, variable: Variable<'_>) -> Vec<PathBuf> {
    main_file(tool, variable).into_iter().chain(in_home("terraform.d/credentials.tfrc.json", variable)).collect()
}

fn main_file(tool: Tool, variable: Variable<'_>) -> Option<PathBuf> {
    let end = if cfg!(windows) { ".rc" } else { "rc" };
    let names = [tool, Tool::Terraform].map(|tool| format!("{}{end}", tool.program()));
    names.iter().filter_map(|name| in_home(name, variable)).find(|path| path.exists())
}

fn in_home(name: &str, variable: Variable<'_>) -> Option<PathBuf> {
    let (home, dot) = if cfg!(windows) { ("APPDATA", "") } else { ("HOME", ".") };
    Some(Path::new(&variable(home)?).join(format!("{dot}{name}")))
}
