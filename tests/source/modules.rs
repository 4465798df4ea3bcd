//! Reads a crate's modules, and finds the file that defines each item that a file names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::{read, root};

/// A path such as `crate::gpu::Queue`, as its segments.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    file: String,
    parent: Option<usize>,
    /// One name has several modules where each platform has its own.
    children: Vec<(String, usize)>,
    /// Each name that a `use` binds, with its path. A glob's name is `*`.
    bindings: Vec<(String, Segments)>,
    /// The paths that the code uses. A `pub use` only passes a name on, and is not among them.
    uses: Vec<Segments>,
    defined: BTreeSet<String>,
}

/// A crate's modules, without its unit tests. The first is the root.
pub struct Crate(Vec<Module>);

impl Crate {
    pub fn read(root_file: &str) -> Self {
        let mut this = Self(Vec::new());
        this.add(root_file.into(), None);
        this
    }

    /// Maps each file to the other files whose items it names.
    pub fn imports(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let imports_of = |index: usize| {
            let targets = self.0[index].uses.iter().flat_map(|path| self.resolve(index, path, &[]));
            targets.filter(|&target| target != index).map(|target| &*self.0[target].file).collect()
        };
        (0..self.0.len()).map(|index| (&*self.0[index].file, imports_of(index))).collect()
    }

    /// Returns the modules that define the item at this path. A path to a module names no item.
    /// `trail` holds the lookups that led here, since a glob can lead back to one of them.
    fn resolve(&self, from: usize, path: &[String], trail: &[(usize, &str)]) -> Vec<usize> {
        let Some((first, rest)) = path.split_first() else { return Vec::new() };
        let module = &self.0[from];
        match first.as_str() {
            "crate" => return self.resolve(0, rest, trail),
            "self" => return self.resolve(from, rest, trail),
            "super" => return self.resolve(module.parent.unwrap(), rest, trail),
            "*" => return vec![from],
            _ => {}
        }
        let in_child = |name: &str, path: &[String], trail: &[(usize, &str)]| {
            let children = module.children.iter().filter(|(child, _)| child == name);
            Vec::from_iter(children.flat_map(|&(_, child)| self.resolve(child, path, trail)))
        };
        if !rest.is_empty() && module.children.iter().any(|(child, _)| child == first) {
            return in_child(first, rest, trail);
        }
        if module.defined.contains(first) {
            return vec![from];
        }
        if trail.contains(&(from, first)) {
            return Vec::new();
        }
        let trail = [trail, &[(from, first)]].concat();
        let follow = |(name, target): &(String, Segments)| match name.as_str() {
            "*" if target.len() == 2 => in_child(&target[0], path, &trail),
            name if name == first => self.resolve(from, &[target, rest].concat(), &trail),
            _ => Vec::new(),
        };
        module.bindings.iter().flat_map(follow).collect()
    }

    fn add(&mut self, file: PathBuf, parent: Option<usize>) -> usize {
        let index = self.0.len();
        self.0.push(Module { file: file.to_str().unwrap().into(), parent, ..Module::default() });
        self.scan(index, read(&file).parse().unwrap());
        index
    }

    fn scan(&mut self, index: usize, tokens: TokenStream) {
        const DEFINERS: [&str; 8] =
            ["fn", "struct", "enum", "union", "trait", "type", "const", "static"];
        let tokens = Vec::from_iter(tokens);
        let text = |at: usize| tokens.get(at).map(word).unwrap_or_default();
        let (mut attributes, mut at) = (String::new(), 0);
        while at < tokens.len() {
            let start = at;
            at += 1;
            match (&tokens[start], text(start).as_str()) {
                (TokenTree::Group(group), _) if text(start.wrapping_sub(1)) == "#" => {
                    attributes += &group.stream().to_string().replace(' ', "");
                }
                (TokenTree::Group(group), _) if group.delimiter() == Delimiter::Brace => {
                    let is_test = std::mem::take(&mut attributes).contains("cfg(test)");
                    if !is_test {
                        // What a function or an `impl` defines is no item of the module.
                        let defined = self.0[index].defined.clone();
                        self.scan(index, group.stream());
                        self.0[index].defined = defined;
                    }
                }
                (TokenTree::Group(group), _) => self.scan(index, group.stream()),
                (_, ";") => attributes.clear(),
                (_, "mod") if text(at + 1) == ";" && !attributes.contains("cfg(test)") => {
                    for file in child_files(&self.0[index].file, &text(at), &attributes) {
                        let child = self.add(file, Some(index));
                        self.0[index].children.push((text(at), child));
                    }
                }
                (_, "use") if !attributes.contains("cfg(test)") && text(at) != "<" => {
                    let end = (at..tokens.len()).find(|&end| text(end) == ";").unwrap();
                    let bindings = use_tree(&tokens[at..end], &[]);
                    if !(1..=2).any(|back| text(start.wrapping_sub(back)) == "pub") {
                        self.0[index].uses.extend(bindings.iter().map(|(_, path)| path.clone()));
                    }
                    self.0[index].bindings.extend(bindings);
                    at = end;
                }
                (_, keyword) if DEFINERS.contains(&keyword) => {
                    self.0[index].defined.insert(text(at));
                }
                (TokenTree::Ident(first), _) => {
                    let mut path = vec![first.to_string()];
                    while text(at) == ":" && text(at + 1) == ":" {
                        path.push(text(at + 2));
                        at += 3;
                    }
                    if path.len() > 1 {
                        self.0[index].uses.push(path);
                    }
                }
                _ => {}
            }
        }
    }
}

/// Returns a token's text. A group has none.
fn word(token: &TokenTree) -> String {
    if matches!(token, TokenTree::Group(_)) { String::new() } else { token.to_string() }
}

/// Returns the names that one tree of a `use` binds, with their paths.
fn use_tree(tokens: &[TokenTree], prefix: &[String]) -> Vec<(String, Segments)> {
    let mut path = prefix.to_vec();
    for (at, token) in tokens.iter().enumerate() {
        match (token, word(token).as_str()) {
            (TokenTree::Group(group), _) => {
                let inner = Vec::from_iter(group.stream());
                let trees = inner.split(|token| word(token) == ",").filter(|tree| !tree.is_empty());
                return trees.flat_map(|tree| use_tree(tree, &path)).collect();
            }
            (_, "as") => return vec![(word(&tokens[at + 1]), path)],
            (_, ":" | "$") => {}
            (_, "self") if !path.is_empty() => {}
            (_, segment) => path.push(segment.into()),
        }
    }
    vec![(path.last().unwrap().clone(), path)]
}

fn child_files(parent: &str, name: &str, attributes: &str) -> Vec<PathBuf> {
    let parent = Path::new(parent);
    let beside = parent.parent().unwrap();
    let named = attributes
        .split("path=\"")
        .skip(1)
        .map(|rest| beside.join(rest.split('"').next().unwrap()));
    let mut files = Vec::from_iter(named);
    if files.is_empty() {
        let is_root = ["mod.rs", "lib.rs", "main.rs"].iter().any(|file| parent.ends_with(file));
        let folder = if is_root { beside.into() } else { parent.with_extension("") };
        let places = [folder.join(format!("{name}.rs")), folder.join(name).join("mod.rs")];
        files.extend(places.into_iter().filter(|file| root().join(file).exists()));
    }
    files
}
