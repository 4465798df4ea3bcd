//! Modules import in the order that `docs/architecture.md` gives, and no files import each other.

use std::collections::{BTreeMap, BTreeSet};

use crate::modules::Crate;
use crate::read;

type Imports<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

/// Returns the modules in the order in which the manual's table names them.
fn documented_order() -> Vec<String> {
    let manual = read("docs/architecture.md");
    let table = manual.lines().skip_while(|line| !line.starts_with("| Module |")).skip(2);
    let cells = table.map_while(|row| row.split('|').nth(1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(String::from).collect()
}

fn module_of(file: &str) -> &str {
    file.split('/').nth(1).unwrap().trim_end_matches(".rs")
}

fn imports_against<'a>(order: &[String], imports: &Imports<'a>) -> Vec<(&'a str, &'a str)> {
    let place = |file| {
        let place = order.iter().position(|module| module == module_of(file));
        place.unwrap_or_else(|| panic!("docs/architecture.md does not list the module of {file}"))
    };
    let pairs = imports.iter().flat_map(|(&from, all)| all.iter().map(move |&to| (from, to)));
    pairs.filter(|&(from, to)| place(to) > place(from)).collect()
}

fn reached_from<'a>(imports: &Imports<'a>, start: &'a str) -> BTreeSet<&'a str> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(file) = pending.pop() {
        pending.extend(imports[file].iter().filter(|&&next| reached.insert(next)));
    }
    reached
}

/// Returns each group of files in which every file reaches every other, with the imports inside the group.
fn cycles(imports: &Imports) -> BTreeSet<String> {
    let reached: Imports =
        imports.keys().map(|&file| (file, reached_from(imports, file))).collect();
    let describe = |file: &str| {
        let group = BTreeSet::from_iter(
            reached[file].iter().copied().filter(|other| reached[other].contains(file)),
        );
        let line = |member| {
            format!("{member} imports {:?}\n", Vec::from_iter(imports[member].intersection(&group)))
        };
        group.iter().copied().map(line).collect::<String>()
    };
    imports.keys().copied().map(describe).filter(|group| !group.is_empty()).collect()
}

#[test]
fn a_module_imports_only_from_those_listed_before_it() {
    let against = {
        let library = Crate::read("src/lib.rs");
        let pairs = imports_against(&documented_order(), &library.imports());
        Vec::from_iter(pairs.iter().map(|(from, to)| format!("{from} imports {to}")))
    };
    assert!(against.is_empty(), "against the documented order:\n{}", against.join("\n"));
}

#[test]
fn no_files_import_each_other() {
    let roots = ["src/lib.rs", "src/cli/main.rs"];
    let found = Vec::from_iter(roots.iter().flat_map(|root| cycles(&Crate::read(root).imports())));
    assert!(found.is_empty(), "these files form cycles:\n{}", found.join("\n"));
}

#[test]
fn the_checks_find_a_planted_import() {
    let library = Crate::read("src/lib.rs");
    let mut imports = library.imports();
    // The first goes through a `pub use`, and the second through a platform's glob.
    assert!(imports["src/layer/tables/actions.rs"].contains("src/track/action.rs"));
    assert!(imports["src/renderdoc/forwarding.rs"].contains("src/os/unix/library.rs"));

    let planted = ("src/track/action.rs", "src/layer/tables/actions.rs");
    imports.get_mut(planted.0).unwrap().insert(planted.1);
    assert!(imports_against(&documented_order(), &imports).contains(&planted));
    assert!(cycles(&imports).iter().any(|group| group.contains("src/track/action.rs imports")));
}
