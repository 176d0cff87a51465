//! What a crate defines and mentions, and which definition each mention means.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// The segments of a path such as `a::b::C`.
pub type Names = Vec<String>;

/// A path as it is written in some module.
#[derive(Clone)]
pub struct Mention {
    pub file: PathBuf,
    pub module: Names,
    pub path: Names,
}

pub struct Call {
    pub file: PathBuf,
    pub method: String,
    /// The type, which is known only for `self` and `Self`.
    pub receiver: Option<Mention>,
}

/// Its maps are keyed by the full path from the crate's root.
#[derive(Default)]
pub struct Crate {
    pub modules: BTreeSet<Names>,
    /// An item has several files if each platform has its own.
    pub definitions: BTreeMap<Names, Vec<PathBuf>>,
    /// What each `use` brings into a module. A glob has the name `*`.
    pub aliases: BTreeMap<Names, Vec<Names>>,
    pub mentions: Vec<Mention>,
    /// The type of each method's `impl`, and the method's name.
    pub methods: Vec<(Mention, String)>,
    pub calls: Vec<Call>,
}

impl Crate {
    /// The file that uses, the file that defines, and the name of the item.
    pub fn imports(&self) -> BTreeSet<(PathBuf, PathBuf, String)> {
        let mut imports = BTreeSet::new();
        let targets = |mention: &Mention| self.resolve(&mention.module, &mention.path, &[]);
        let definers = |item: &Names| Vec::from_iter(self.definitions.get(item).into_iter().flatten());
        let mut import = |user: &PathBuf, definers: Vec<&PathBuf>, name: &String| {
            // A file that has its own definition doesn't use that of another platform.
            if !definers.contains(&user) {
                imports.extend(definers.into_iter().map(|definer| (user.clone(), definer.clone(), name.clone())));
            }
        };
        for mention in &self.mentions {
            for item in targets(mention).iter().filter(|item| self.definitions.contains_key(*item)) {
                import(&mention.file, definers(item), item.last().unwrap());
            }
        }
        for Call { file, method, receiver } in &self.calls {
            // Without the receiver's type, the call is taken to be on a type that the calling file defines.
            let is_receiver = |owner: &Mention| match receiver {
                Some(receiver) => !targets(receiver).is_disjoint(&targets(owner)),
                None => targets(owner).iter().any(|item| definers(item).contains(&file)),
            };
            let owners = self.methods.iter().filter(|(owner, name)| name == method && is_receiver(owner));
            import(file, owners.map(|(owner, _)| &owner.file).collect(), method);
        }
        imports
    }

    /// The items and modules of this crate that `path` may mean. `followed` keeps `use a::a` from looping.
    fn resolve(&self, module: &[String], path: &[String], followed: &[&Names]) -> BTreeSet<Names> {
        let Some((first, rest)) = path.split_first() else { return BTreeSet::from([module.to_vec()]) };
        match first.as_str() {
            "crate" => return self.resolve(&[], rest, followed),
            "self" => return self.resolve(module, rest, followed),
            "super" => return self.resolve(&module[..module.len() - 1], rest, followed),
            _ => {}
        }
        let full = joined(module, first);
        if self.modules.contains(&full) && !rest.is_empty() {
            return self.resolve(&full, rest, followed);
        }
        let follow = |alias: &Names, tail: &[String]| {
            let Some((alias, sources)) = self.aliases.get_key_value(alias) else { return BTreeSet::new() };
            let sources = sources.iter().filter(|_| !followed.contains(&alias));
            let followed = [followed, &[alias]].concat();
            sources.flat_map(|source| self.resolve(module, &[source, tail].concat(), &followed)).collect()
        };
        let mut found = follow(&full, rest);
        found.extend(self.definitions.contains_key(&full).then_some(full));
        if found.is_empty() { follow(&joined(module, "*"), path) } else { found }
    }
}

pub fn joined(path: &[String], name: impl ToString) -> Names {
    [path, &[name.to_string()]].concat()
}
