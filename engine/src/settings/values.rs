//! The settings, once they are parsed.

use std::path::PathBuf;
use std::str::FromStr;

use tf_install::Mirror;
use tf_versions::{Request, Tool};

#[derive(Default, Clone)]
pub struct Settings {
    pub tool: Option<Tool>,
    pub binary: Option<PathBuf>,
    pub version: Option<Wanted>,
    pub mirror: Option<Mirror>,
    pub signing_key: Option<PathBuf>,
    pub install_dir: Option<PathBuf>,
    pub offline: bool,
    pub allow_tool_switch: bool,
    pub exit_code_file: Option<PathBuf>,
}

#[derive(Clone)]
pub enum Wanted {
    /// Whatever the unit's files ask for.
    Auto,
    Named(Request),
}

impl FromStr for Wanted {
    type Err = tf_versions::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("auto") { Ok(Self::Auto) } else { text.parse().map(Self::Named) }
    }
}
