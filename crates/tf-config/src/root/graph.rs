//! Follows local module calls. Each module is read once, and every caller points to the same copy.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use tf_versions::Tool;

use super::assembly::{Assembler, Folder};
use crate::files::memo::Memo;
use crate::module::Declarations;
use crate::terragrunt::Generated;
use crate::{Affects, Call, Cause, Files, Module, Package, Part, Unknown};

pub struct Graph {
    assembler: Assembler,
    modules: Memo<(Folder, Tool), Arc<Module>>,
}

/// A module whose local calls have not all been followed yet.
struct Pending {
    module: Module,
    /// None for a module that nothing can call, such as a unit's.
    folder: Option<Folder>,
    /// The index of each such call, and the folder that it names.
    calls: Vec<(usize, Folder)>,
}

impl Graph {
    pub fn new(files: Files) -> Self {
        Self { assembler: Assembler::new(files), modules: Memo::default() }
    }

    pub fn module(&self, folder: &Folder, tool: Tool) -> Arc<Module> {
        self.modules.get(&(folder.clone(), tool)).unwrap_or_else(|| self.link(self.read(folder, tool), tool))
    }

    /// The module that Terragrunt would put together from these folders and files.
    pub fn unit_module(&self, path: &Path, folders: &[Folder], generated: &[Generated], tool: Tool) -> Arc<Module> {
        let files = self.assembler.declarations(folders, generated, tool);
        self.link(self.pending(Folder::local(path.to_owned()), folders, &files, tool), tool)
    }

    /// A module that stands for the root's test files. Returns None if they call no module.
    pub fn tests(&self, path: &Path, folders: &[Folder], tool: Tool) -> Option<Arc<Module>> {
        let files = self.assembler.test_declarations(folders, tool);
        let matter = files.iter().any(|file| !file.calls.is_empty() || !file.unknowns.is_empty());
        matter.then(|| self.link(self.pending(Folder::local(path.to_owned()), folders, &files, tool), tool))
    }

    fn read(&self, folder: &Folder, tool: Tool) -> Pending {
        let folders = std::slice::from_ref(folder);
        let files = self.assembler.declarations(folders, &[], tool);
        Pending { folder: Some(folder.clone()), ..self.pending(folder.clone(), folders, &files, tool) }
    }

    /// A local call is looked for in `folders`.
    fn pending(&self, own: Folder, folders: &[Folder], files: &[Arc<Declarations>], tool: Tool) -> Pending {
        let mut module = Module::of(own.path, own.package, files, tool);
        let mut calls = Vec::new();
        for (index, call) in module.calls.iter().enumerate() {
            let Package::Local(path) = &call.source.package else { continue };
            let mut found =
                Vec::from_iter(folders.iter().map(|folder| folder.join(Path::new(path), &self.assembler.files)));
            // A unit's own files are copied into its source, so what lies above them is the source's package.
            if path.starts_with("..") {
                found = found.split_off(found.len().saturating_sub(1));
            }
            let problem = found.last().and_then(|last| last.as_ref().err().copied()).unwrap_or("is not a folder");
            match found.into_iter().find_map(Result::ok) {
                Some(folder) => calls.push((index, folder)),
                None => module.unknowns.push(broken(call, problem)),
            }
        }
        Pending { module, folder: None, calls }
    }

    /// Follows the calls depth first. A list takes the place of recursion, because a chain can be thousands long.
    fn link(&self, first: Pending, tool: Tool) -> Arc<Module> {
        let mut open = HashSet::<Folder>::from_iter(first.folder.clone());
        let mut callers = Vec::new();
        let mut current = first;
        loop {
            let Some((index, callee)) = current.calls.pop() else {
                let done = self.finish(current, tool);
                let Some(caller) = callers.pop() else { return done };
                current = caller;
                continue;
            };
            if let Some(module) = self.modules.get(&(callee.clone(), tool)) {
                current.module.calls[index].module = Some(module);
            } else if open.insert(callee.clone()) {
                let next = self.read(&callee, tool);
                current.calls.push((index, callee));
                callers.push(std::mem::replace(&mut current, next));
            } else {
                let unknown = broken(&current.module.calls[index], "leads back to the module that calls it");
                current.module.unknowns.push(unknown);
            }
        }
    }

    fn finish(&self, Pending { mut module, folder, .. }: Pending, tool: Tool) -> Arc<Module> {
        module.calls_a_remote = module.calls.iter().any(|call| match &call.module {
            Some(callee) => callee.calls_a_remote,
            None => !matches!(call.source.package, Package::Local(_)),
        });
        match folder {
            Some(folder) => self.modules.keep((folder, tool), Arc::new(module)),
            None => Arc::new(module),
        }
    }
}

fn broken(call: &Call, problem: &str) -> Unknown {
    Unknown {
        place: call.place.clone(),
        problem: format!("the source of {:?} {problem}", call.name),
        cause: Cause::Broken,
        part: Part::Call,
        affects: Affects::Both,
    }
}
