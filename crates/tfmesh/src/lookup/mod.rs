//! Asks sources for their versions. Each source is asked once, and several are asked in parallel.

mod git;
mod git_token;
mod published;
mod registry;

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;
use tf_install::Mirror;
use tf_install::http::Client;
use tf_versions::Tool;

pub use self::published::Published;
pub use self::registry::{Listed, Registries, Reply};
use crate::address::redacted;
use crate::options::Options;
use crate::pin::Pin;
use crate::report::{Progress, note};
use crate::source::Source;
use crate::threads::side_by_side;
use crate::usage::WrongUsage;
use crate::variables::Variables;

/// Hosts treat more requests than this at once as abuse.
const AT_ONCE: usize = 16;

/// The answers for some pins, in the pins' order. A source that fails affects only its own pins.
pub struct Answers {
    tools: Vec<Tool>,
    by_pin: Vec<Result<usize, String>>,
    by_source: Vec<Result<Published, String>>,
}

impl Answers {
    pub fn ask(pins: &[&Pin], options: &Options<'_>) -> Result<Self> {
        let (chosen, mut sources) = (options.value::<Tool>("tool")?, HashMap::new());
        let tools = Vec::from_iter(pins.iter().map(|pin| pin.tool.or(chosen).unwrap_or(pin.folder_tool)));
        let variables = &options.variables;
        let of_pins: Vec<_> =
            pins.par_iter().zip(&tools).map(|(pin, &tool)| Source::of(pin, tool, variables)).collect();
        let by_pin = Vec::from_iter(of_pins.into_iter().zip(&tools).map(|(source, &tool)| {
            let next = sources.len();
            let source = source.map_err(|error| error.to_string())?;
            // Each tool has its own `host` blocks and tokens, so one tool's answer from a registry is not the other's.
            let asker = matches!(source, Source::Registry(_)).then_some(tool);
            Ok(sources.entry((source, asker)).or_insert((next, tool)).0)
        }));
        let mut sources = Vec::from_iter(sources);
        sources.sort_unstable_by_key(|(_, (index, _))| *index);

        let mirror = mirror(options)?;
        let client = client(variables);
        let registries = Registries::new(&client, variables);
        let ask = |source: &Source, tool: Tool| match source {
            Source::Releases(tool) => Ok(Published::Versions(tf_install::published(*tool, mirror.as_ref(), &client)?)),
            Source::Registry(address) => registries.versions(tool, address).map(Published::Versions),
            Source::Git(repository) => git::refs(repository, variables),
        };
        let progress = Progress::new("Looking up sources", sources.len());
        let by_source = side_by_side(&sources, AT_ONCE, |((source, _), (_, tool))| {
            let answer = ask(source, *tool).map_err(|error| redacted(&format!("{error:#}")));
            progress.advance();
            answer
        });
        Ok(Self { tools, by_pin, by_source })
    }

    /// The tool by whose registry and rules the pin at `index` is judged.
    pub fn tool(&self, index: usize) -> Tool {
        self.tools[index]
    }

    pub fn iter(&self) -> impl Iterator<Item = Result<&Published, &String>> {
        self.by_pin.iter().map(|source| self.by_source[*source.as_ref()?].as_ref())
    }
}

pub fn client(variables: &Variables) -> Client {
    Client::new(&|name| variables.owned(name), |line| note(&redacted(&line)))
}

fn mirror(options: &Options<'_>) -> Result<Option<Mirror>> {
    if let Some(own) = options.value("mirror")? {
        return Ok(Some(own));
    }
    let engines = options.variables.get("TF_ENGINE_MIRROR").map(str::parse).transpose();
    Ok(engines.map_err(|cause| WrongUsage(format!("bad value for TF_ENGINE_MIRROR: {cause}")))?)
}
