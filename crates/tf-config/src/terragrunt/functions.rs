//! The functions that are evaluated. None of them runs a command.

use std::ops::Range;
use std::path::{MAIN_SEPARATOR, Path};
use std::sync::Arc;

use super::config::Config;
use super::evaluation::{Evaluation, Value};
use super::privacy::{HIDDEN, without_private_path};
use super::scope::Scope;
use crate::files::paths;
use crate::syntax::tree::MAX_TEXT;
use crate::{Error, Text};

impl Evaluation<'_> {
    pub(super) fn call(
        &mut self,
        name: &str,
        arguments: &[Range<usize>],
        scope: &Scope,
        offset: usize,
    ) -> Result<Value, Error> {
        match (name, arguments) {
            ("format", [pattern, values @ ..]) => self.format(pattern, values, scope).map(Value::Text),
            ("file", [path]) => self.file(path, scope).map(Value::Text),
            ("get_env", [variable, default @ ..]) if default.len() < 2 && self.configs.variables().is_some() => {
                let (variable, is_private) = self.text_and_privacy(scope, variable.clone())?;
                let shown = if is_private { HIDDEN } else { variable.as_str() };
                match (self.configs.variables().and_then(|get| get(variable.as_str())), default) {
                    (Some(value), _) => {
                        self.private_reads += 1;
                        Ok(Value::Text(Text::computed(value)))
                    }
                    (None, [default]) => self.value(scope, default.clone()),
                    (None, _) => scope.fail(offset, format!("the variable {shown:.80} is not set")),
                }
            }
            _ => self.path_function(name, arguments, scope, offset),
        }
    }

    /// Only `%s`, `%v`, `%d` and `%q` are evaluated, and only where they leave the value as it is.
    fn format(&mut self, pattern: &Range<usize>, values: &[Range<usize>], scope: &Scope) -> Result<Text, Error> {
        let offset = pattern.start;
        let pattern = self.text(scope, pattern.clone())?;
        let mut values = values.iter();
        let mut text = Text::default();
        let mut copied = 0;
        while let Some(at) = pattern.as_str()[copied..].find('%').map(|at| copied + at) {
            text.append(pattern.part(copied..at));
            copied = at + 2;
            let verb = pattern.as_str().as_bytes().get(at + 1);
            if verb == Some(&b'%') {
                text.append(Text::computed("%"));
                continue;
            }
            let Some(span) = values.next() else {
                return scope.skip(offset, "this use of `format()` is not evaluated");
            };
            let value =
                self.interpolated(scope, span.clone(), &[b"${", &scope.bytes()[span.clone()], b"}"].concat())?;
            let consists_of =
                |is_allowed: fn(u8) -> bool| value.masked().bytes().all(|it| it == b'_' || is_allowed(it));
            match verb {
                Some(b's' | b'v') => text.append(value),
                Some(b'd') if !value.as_str().starts_with('0') && consists_of(|it| it.is_ascii_digit()) => {
                    text.append(value)
                }
                // Any other character would need an escape.
                Some(b'q') if consists_of(|it| (b' '..=b'~').contains(&it) && !b"\"\\".contains(&it)) => {
                    [Text::computed("\""), value, Text::computed("\"")].into_iter().for_each(|part| text.append(part));
                }
                _ => return scope.skip(offset, "this use of `format()` is not evaluated"),
            }
            if text.as_str().len() > MAX_TEXT {
                return scope.skip(offset, format!("this string is over the limit of {} MiB", MAX_TEXT >> 20));
            }
        }
        if values.next().is_some() {
            return scope.fail(offset, "`format()` has more values than its pattern uses");
        }
        text.append(pattern.part(copied..pattern.as_str().len()));
        Ok(text)
    }

    /// A relative path starts from the file that holds the call. Outside git, that file's folder stands for the
    /// repository.
    fn file(&mut self, path: &Range<usize>, scope: &Scope) -> Result<Text, Error> {
        let files = self.configs.files();
        let folder = paths::parent(&scope.config.file.path);
        let named = paths::resolve(folder, self.text(scope, path.clone())?.as_str());
        let Some(real) = files.real(&named).filter(|real| files.is_file(real)) else {
            // A hook or an earlier step of a job may write the file.
            return scope.skip(path.start, "`file()` is not evaluated, because there is no such file");
        };
        let folder = files.real(folder).unwrap_or_else(|| folder.to_owned());
        if !real.starts_with(files.repository(&folder).unwrap_or(&folder)) {
            return scope.skip(path.start, "`file()` is not evaluated for a file outside the repository");
        }
        // A checkout in CI keeps its token in .git/config.
        if real.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
            return scope.skip(path.start, "`file()` is not evaluated for a file in .git");
        }
        let file = self.configs.text_file(&named)?;
        self.private_reads += 1;
        self.count_work(file.bytes.len());
        let mut text = Text::default();
        text.append_written(&file, 0..file.bytes.len(), file.bytes.trim_ascii_end().len());
        Ok(text)
    }

    /// The functions whose results depend on the unit.
    fn path_function(
        &mut self,
        name: &str,
        arguments: &[Range<usize>],
        scope: &Scope,
        offset: usize,
    ) -> Result<Value, Error> {
        let here = scope.main.folder();
        let unit = self.unit(scope, offset)?;
        let files = self.configs.files();
        let reads_before = self.private_reads;
        let mut argument = |index: usize| arguments.get(index).map(|span| self.text(scope, span.clone())).transpose();
        let repository =
            || files.repository(here).map_or_else(|| scope.fail(offset, "this file is not in a git repository"), Ok);
        let path = match (name, arguments.len()) {
            ("get_terragrunt_dir", 0) => here.to_owned(),
            ("get_original_terragrunt_dir", 0) => unit.to_owned(),
            ("get_repo_root", 0) => repository()?.to_owned(),
            ("get_path_to_repo_root", 0) => paths::relative(here, repository()?),
            ("get_path_from_repo_root", 0) => paths::relative(repository()?, here),
            ("get_parent_terragrunt_dir" | "path_relative_to_include" | "path_relative_from_include", 0 | 1) => {
                let label = argument(0)?;
                let parent = self.parent(scope, label.as_ref().map(Text::as_str))?;
                match name {
                    "path_relative_to_include" => paths::relative(parent.folder(), here),
                    "path_relative_from_include" => paths::relative(here, parent.folder()),
                    _ => parent.folder().to_owned(),
                }
            }
            ("find_in_parent_folders", 0..=2) => {
                let wanted = argument(0)?.unwrap_or_else(|| Text::computed("terragrunt.hcl"));
                let found = here.parent().and_then(|above| self.configs.nearest(above, wanted.as_str()));
                match (found, arguments.get(1)) {
                    (Some(found), _) => found,
                    (None, Some(fallback)) => return self.value(scope, fallback.clone()),
                    (None, None) => {
                        return scope
                            .fail(offset, "`find_in_parent_folders()` finds no such file in any parent folder");
                    }
                }
            }
            ("dirname" | "basename" | "abspath" | "read_terragrunt_config", 1..) => {
                let given = argument(0)?.unwrap_or_default();
                let is_private = self.private_reads > reads_before;
                // The result would no longer show that it came from a file.
                if name != "read_terragrunt_config" && self.configs.is_from_a_file(&given) {
                    return scope.skip(offset, format!("`{name}()` is not evaluated for text from `file()`"));
                }
                let resolved = paths::resolve(here, given.as_str());
                let given = Path::new(given.as_str());
                match (name, arguments.get(1)) {
                    ("dirname", _) => paths::parent(given).to_owned(),
                    ("basename", _) => given.file_name().map_or(given, Path::new).to_owned(),
                    ("abspath", _) => resolved,
                    (_, Some(fallback)) if !files.exists(&resolved) => return self.value(scope, fallback.clone()),
                    _ => {
                        let path = if files.is_folder(&resolved) { resolved.join("terragrunt.hcl") } else { resolved };
                        let config = self
                            .configs
                            .shared(&path)
                            .or_else(|error| without_private_path(error, is_private, scope, offset))?;
                        return Ok(Value::Config(Scope::of(config)));
                    }
                }
            }
            _ => return scope.skip(offset, format!("`{name:.80}()` is not evaluated")),
        };
        Ok(Value::Text(Text::computed(path.to_string_lossy().replace(MAIN_SEPARATOR, "/"))))
    }

    /// The included file that a function such as `path_relative_to_include` refers to. If there is no include, this is
    /// the file itself.
    fn parent(&mut self, scope: &Scope, label: Option<&str>) -> Result<Arc<Config>, Error> {
        let mut includes = scope.config.blocks("include");
        match includes.find(|block| label.is_none_or(|label| block.label == label)) {
            Some(block) => Ok(self.include(scope, block)?.config),
            None => Ok(scope.config.clone()),
        }
    }
}
