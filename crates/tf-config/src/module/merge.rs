//! Puts the files of a module together. An override file replaces what the earlier files say.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use tf_versions::Tool;

use super::declarations::{Declarations, DeclaredCall, Required, Use};
use super::requirement::{Origin, Requirement};
use super::unknown::{Affects, Cause, Part, Unknown};
use super::{Call, Module};
use crate::{ModuleSource, Package, Place, Provider};

/// By local name.
#[derive(Default)]
struct Providers {
    required: BTreeMap<String, Vec<Required>>,
    configured: BTreeMap<(String, String), Vec<Requirement>>,
    used: BTreeMap<String, Use>,
}

impl Module {
    /// `files` has the override files last. No call has its `module` yet.
    pub(crate) fn of(folder: PathBuf, package: Option<PathBuf>, files: &[Arc<Declarations>], tool: Tool) -> Self {
        let mut module = Self {
            folder,
            tool_requirements: Vec::new(),
            providers: BTreeMap::new(),
            provider_names: BTreeMap::new(),
            calls: Vec::new(),
            unknowns: files.iter().flat_map(|file| file.unknowns.iter().cloned()).collect(),
            package,
            calls_a_remote: false,
        };
        let mut providers = Providers::default();
        let mut calls = BTreeMap::<&str, Vec<DeclaredCall>>::new();
        for file in files {
            module.add_tool_requirements(file);
            providers.add(file);
            for call in &file.calls {
                let namesakes = calls.entry(&call.name).or_default();
                match namesakes.last_mut().filter(|_| file.is_override) {
                    Some(base) => {
                        base.source = call.source.clone().or(base.source.take());
                        base.version = call.version.clone().or(base.version.take());
                    }
                    None => namesakes.push(call.clone()),
                }
            }
        }
        // A block that may be left out changes nothing if its provider is needed anyway.
        let is_needed = |name: &String| providers.required.contains_key(name) || providers.used.contains_key(name);
        let maybe_used = files.iter().flat_map(|file| &file.maybe_used);
        let maybe_needed = maybe_used.filter(|(name, _)| !is_needed(name) && !Provider::is_built_in(name));
        module.unknowns.extend(maybe_needed.map(|(_, unknown)| unknown.clone()));
        module.add_providers(providers, tool);
        calls.into_values().flatten().for_each(|call| module.add_call(call));
        module
    }

    fn add_tool_requirements(&mut self, file: &Declarations) {
        let is_language = |requirement: &Requirement| requirement.origin == Origin::Language;
        if file.is_override {
            let replaced: HashSet<bool> = file.tool_requirements.iter().map(is_language).collect();
            self.tool_requirements.retain(|old| !replaced.contains(&is_language(old)));
        }
        self.tool_requirements.extend(file.tool_requirements.iter().cloned());
    }

    fn add_providers(&mut self, Providers { required, configured, used }: Providers, tool: Tool) {
        for (name, used) in used.iter().filter(|(name, used)| !required.contains_key(*name) && !used.blocks.is_empty())
        {
            self.add_provider(name, name, &used.place, used.part, tool);
        }
        for Required { name, source, requirement, place, part } in required.into_values().flatten() {
            if let Some(requirements) = source.and_then(|source| self.add_provider(&name, &source, &place, part, tool))
            {
                requirements.extend(requirement);
            }
        }
        for ((name, _), requirements) in configured {
            if let Some(provider) = self.provider_names.get(&name) {
                self.providers.entry(provider.clone()).or_default().extend(requirements);
            }
        }
    }

    /// Returns the provider's list of requirements, unless the provider is built in or its source is not valid.
    fn add_provider(
        &mut self,
        name: &str,
        source: &str,
        place: &Place,
        part: Part,
        tool: Tool,
    ) -> Option<&mut Vec<Requirement>> {
        if Provider::is_built_in(source) {
            return None;
        }
        match Provider::parse(source, tool) {
            Ok(provider) => {
                self.provider_names.insert(name.into(), provider.clone());
                Some(self.providers.entry(provider).or_default())
            }
            Err(error) => {
                let problem = format!("the source of provider {name:?}: {error}");
                let affects = Affects::Providers;
                self.unknowns.push(Unknown { place: place.clone(), problem, cause: Cause::Broken, part, affects });
                None
            }
        }
    }

    fn add_call(&mut self, DeclaredCall { name, source, version, place }: DeclaredCall) {
        let broken = |problem: &str| Unknown {
            place: place.clone(),
            problem: format!("module {name:?} {problem}"),
            cause: Cause::Broken,
            part: Part::Call,
            affects: Affects::Both,
        };
        let call = source.unwrap_or_else(|| Err(broken("has no source"))).and_then(|written| {
            let version = version.transpose()?.filter(|version| !version.text.is_empty());
            let source = ModuleSource::parse(&written.text).written_in(&self.folder);
            let source = source.with_version(version.as_ref().map(|version| version.text.as_str()));
            if source.package == Package::Invalid {
                return Err(broken("has a source that is not valid"));
            }
            let span = version.map_or(written.span, |version| version.span);
            Ok(Call { name: name.clone(), written: written.text, source, place: place.clone(), span, module: None })
        });
        match call {
            Ok(call) => self.calls.push(call),
            Err(unknown) if unknown.part == Part::Generate => self.unknowns.push(unknown),
            Err(unknown) => self.unknowns.push(Unknown { part: Part::Call, ..unknown }),
        }
    }
}

impl Providers {
    fn add(&mut self, file: &Declarations) {
        if file.is_override {
            let certain = file.required.iter().filter(|entry| entry.source.is_some());
            certain.for_each(|entry| _ = self.required.remove(&entry.name));
            file.configured.iter().for_each(|(block, _)| _ = self.configured.remove(block));
            let resources: HashSet<&u64> = file.used.values().flat_map(|used| &used.blocks).collect();
            for used in self.used.values_mut() {
                used.blocks.retain(|address| *address == 0 || !resources.contains(address));
            }
        }
        for entry in &file.required {
            self.required.entry(entry.name.clone()).or_default().push(entry.clone());
        }
        for (block, requirement) in &file.configured {
            self.configured.entry(block.clone()).or_default().push(requirement.clone());
        }
        for (name, used) in &file.used {
            let known = self.used.entry(name.clone());
            known.and_modify(|known| known.blocks.extend(&used.blocks)).or_insert_with(|| used.clone());
        }
    }
}
