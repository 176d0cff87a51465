//! Collects the definitions and the mentions in a crate's source files.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Ident, Item, UseTree, Visibility};

use crate::names::{Call, Crate, Mention, Names, joined};

/// Reads the module's children too.
pub fn read_module(code: &mut Crate, file: &Path, module: &[String]) {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    let syntax = syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    let is_named_after_module = module.last().is_some_and(|name| file.ends_with(format!("{name}.rs")));
    let children = if is_named_after_module { file.with_extension("") } else { file.parent().unwrap().into() };
    Reader { code, file, children, module: module.to_vec(), self_type: None }.visit_file(&syntax);
}

/// Adds one file to a [`Crate`].
struct Reader<'a> {
    code: &'a mut Crate,
    file: &'a Path,
    /// The folder that holds the files of this module's children.
    children: PathBuf,
    module: Names,
    self_type: Option<Mention>,
}

impl Reader<'_> {
    fn mention(&self, path: Names) -> Mention {
        Mention { file: self.file.into(), module: self.module.clone(), path }
    }

    fn note_path(&mut self, path: Names) {
        match &path[..] {
            [] => {}
            [own, method] if own == "Self" => self.note_call(method.clone(), self.self_type.clone()),
            _ => self.code.mentions.push(self.mention(path)),
        }
    }

    fn note_call(&mut self, method: String, receiver: Option<Mention>) {
        self.code.calls.push(Call { file: self.file.into(), method, receiver });
    }

    fn note_use(&mut self, tree: &UseTree, prefix: &[String], is_re_export: bool) {
        let (path, name) = match tree {
            UseTree::Path(step) => return self.note_use(&step.tree, &joined(prefix, &step.ident), is_re_export),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|one| self.note_use(one, prefix, is_re_export));
            }
            UseTree::Name(last) if last.ident == "self" => (prefix.to_vec(), prefix.last().unwrap().clone()),
            UseTree::Name(last) => (joined(prefix, &last.ident), last.ident.to_string()),
            UseTree::Rename(last) => (joined(prefix, &last.ident), last.rename.to_string()),
            UseTree::Glob(_) => (prefix.to_vec(), "*".into()),
        };
        if !is_re_export {
            self.note_path(path.clone());
        }
        self.code.aliases.entry(joined(&self.module, name)).or_default().push(path);
    }

    /// syn leaves a macro's arguments unparsed, so this picks the paths out of their tokens.
    fn note_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut signs) = (Names::new(), String::new());
        for token in tokens {
            match &token {
                TokenTree::Punct(sign) => {
                    signs.push(sign.as_char());
                    continue;
                }
                TokenTree::Ident(name) if signs == "::" => path.push(name.to_string()),
                TokenTree::Ident(name) if signs == "." && path == ["self"] => path = joined(&["Self".into()], name),
                other => {
                    self.note_path(std::mem::take(&mut path));
                    match other {
                        TokenTree::Ident(name) if signs != "." => path.push(name.to_string()),
                        TokenTree::Group(group) => self.note_tokens(group.stream()),
                        _ => {}
                    }
                }
            }
            signs.clear();
        }
        self.note_path(path);
    }

    fn files_of(&self, child: &syn::ItemMod) -> Vec<PathBuf> {
        let named = Vec::from_iter(child.attrs.iter().filter_map(path_in).map(|path| self.file.with_file_name(path)));
        let plain = self.children.join(format!("{}.rs", child.ident));
        match named.is_empty() {
            true if plain.is_file() => vec![plain],
            true => vec![plain.with_extension("").join("mod.rs")],
            false => named,
        }
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = attributes_and_name(item);
        if attributes.iter().any(is_only_for_tests) {
            return;
        }
        if let Some(name) = name {
            self.code.definitions.entry(joined(&self.module, name)).or_default().push(self.file.into());
        }
        visit::visit_item(self, item);
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        self.note_use(&import.tree, &[], !matches!(import.vis, Visibility::Inherited));
    }

    fn visit_item_mod(&mut self, child: &syn::ItemMod) {
        let module = joined(&self.module, &child.ident);
        self.code.modules.insert(module.clone());
        let Some((_, items)) = &child.content else {
            return self.files_of(child).iter().for_each(|file| read_module(self.code, file, &module));
        };
        let children = self.children.join(child.ident.to_string());
        let mut inner = Reader { code: self.code, file: self.file, children, module, self_type: None };
        items.iter().for_each(|item| inner.visit_item(item));
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let syn::Type::Path(owner) = &*block.self_ty else { return visit::visit_item_impl(self, block) };
        let owner = self.mention(names_in(&owner.path));
        // A trait's methods have common names, such as `from`, so only a type's own methods are followed.
        let has_trait = block.trait_.is_some();
        let own_methods = block.items.iter().filter_map(|item| match item {
            syn::ImplItem::Fn(method) if !has_trait => Some((owner.clone(), method.sig.ident.to_string())),
            _ => None,
        });
        self.code.methods.extend(own_methods);
        let outer = self.self_type.replace(owner);
        visit::visit_item_impl(self, block);
        self.self_type = outer;
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        let is_on_self = matches!(&*call.receiver, Expr::Path(receiver) if receiver.path.is_ident("self"));
        self.note_call(call.method.to_string(), self.self_type.clone().filter(|_| is_on_self));
        visit::visit_expr_method_call(self, call);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note_path(names_in(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.note_tokens(call.tokens.clone());
    }
}

/// The name is that of what the item defines, unless the item is a module.
fn attributes_and_name(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Union(item) => (&item.attrs, Some(&item.ident)),
        Item::Impl(item) => (&item.attrs, None),
        Item::Mod(item) => (&item.attrs, None),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

fn is_only_for_tests(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg") && attribute.parse_args::<Ident>().is_ok_and(|condition| condition == "test")
}

/// The file in `#[path = "…"]` or in `#[cfg_attr(…, path = "…")]`.
fn path_in(attribute: &Attribute) -> Option<String> {
    match &attribute.meta {
        syn::Meta::NameValue(pair) if pair.path.is_ident("path") => match &pair.value {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) => Some(path.value()),
            _ => None,
        },
        syn::Meta::List(list) if list.path.is_ident("cfg_attr") => {
            Some(list.tokens.to_string().split_once("path = \"")?.1.split('"').next()?.to_owned())
        }
        _ => None,
    }
}

fn names_in(path: &syn::Path) -> Names {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}
