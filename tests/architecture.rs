//! Holds the imports under `src` to `docs/internals/architecture.md`. Test modules are not read.

mod layout;
mod sources;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use self::layout::{Layout, is_within};
use self::sources::Sources;
use crate::scenarios::rig::repository;

const MOST_FILES_OF_A_TYPE: usize = 5;

fn forbidden_imports(sources: &Sources, layout: &Layout) -> Vec<String> {
    let mut faults = Vec::new();
    for part in layout.parts() {
        if !sources.modules().any(|module| is_within(module, part)) {
            faults.push(format!("{part} has a row and no file"));
        }
    }
    for module in sources.modules() {
        let Some(from) = layout.part_of(module) else {
            faults.push(format!("{module} has no row"));
            continue;
        };
        let named = sources.named_by(module).into_iter();
        for to in BTreeSet::from_iter(named.filter_map(|named| layout.part_of(named))) {
            // Whatever the table says.
            let is_backwards = is_within(module, "kernel") && is_within(to, "features");
            if is_backwards || !layout.allows(from, to) {
                faults.push(format!("{module} imports {to}"));
            }
        }
    }
    faults
}

/// Each set of files that all lead to one another, with the imports among them.
fn circles(sources: &Sources) -> Vec<String> {
    let needs = BTreeMap::from_iter(sources.modules().map(|it| (it, sources.needed_by(it))));
    let reached_from = |start| {
        let (mut reached, mut open) = (BTreeSet::new(), vec![start]);
        while let Some(module) = open.pop() {
            let next = needs.get(module).into_iter().flatten();
            open.extend(next.filter(|next| reached.insert(**next)));
        }
        reached
    };
    let reach = BTreeMap::from_iter(sources.modules().map(|it| (it, reached_from(it))));
    let circles = reach.iter().map(|(module, reached)| {
        let leads_back = |other: &&str| reach.get(other).is_some_and(|it| it.contains(module));
        BTreeSet::from_iter(reached.iter().copied().filter(leads_back))
    });
    let circles = BTreeSet::from_iter(circles.filter(|circle| !circle.is_empty()));
    let describe = |circle: &BTreeSet<&str>| {
        let steps = circle.iter().map(|module| {
            let next = Vec::from_iter(needs[module].intersection(circle).copied());
            format!("{module} -> {}", next.join(", "))
        });
        Vec::from_iter(steps).join("; ")
    };
    circles.iter().map(describe).collect()
}

fn scattered_types(sources: &Sources) -> Vec<String> {
    let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for module in sources.modules() {
        for extended in sources.extended_by(module) {
            files.entry(extended).or_default().push(module);
        }
    }
    files.retain(|_, files| files.len() > MOST_FILES_OF_A_TYPE);
    let described = files.iter();
    let described = described.map(|((_, name), files)| format!("{name} in {}", files.join(", ")));
    described.collect()
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// The library's files, each with its path under `src`.
fn library() -> Vec<(String, String)> {
    let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(repository("src").join(&folder)).unwrap() {
            let entry = entry.unwrap();
            let name = format!("{folder}{}", entry.file_name().display());
            if entry.path().is_dir() {
                folders.push(format!("{name}/"));
            } else if name.ends_with(".rs") && name != "main.rs" {
                files.push((name, read(&entry.path())));
            }
        }
    }
    files
}

#[track_caller]
fn assert_none(check: impl Fn(&Sources) -> Vec<String>) {
    let files = library();
    let sources = Sources::read(files.iter().map(|(path, text)| (&**path, &**text)));
    assert!(sources.needed_by("journal/entry").contains("model/record"));
    let faults = check(&sources);
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn each_folder_imports_only_what_the_layout_allows() {
    let page = read(&repository("docs/internals/architecture.md"));
    assert_none(|sources| forbidden_imports(sources, &Layout::read(&page)));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_none(circles);
}

#[test]
fn no_type_is_extended_in_more_than_five_files() {
    assert_none(scattered_types);
}

#[test]
fn a_forbidden_import_is_found_however_it_is_written() {
    let layout = Layout::read(
        "| Folder | May import |
         |---|---|
         | `src/features/undo` | All below |
         | `src/kernel` | `kernel/gate`, `features/*` |
         | `src/kernel/gate`, `src/home.rs` | Nothing |",
    );
    let faults = |path, text| {
        let sound = [
            ("lib.rs", ""),
            ("home.rs", "pub struct Home;"),
            ("features/mod.rs", ""),
            (
                "features/undo.rs",
                "use crate::{home::Home, kernel::write};",
            ),
            ("kernel/mod.rs", "pub fn write() { gate::check() }"),
            ("kernel/gate/mod.rs", "pub fn check() {}"),
        ];
        let sources = Sources::read(sound.into_iter().chain([(path, text)]));
        let mut faults = forbidden_imports(&sources, &layout);
        faults.retain(|fault| fault != "features has no row");
        faults
    };
    for text in [
        "use crate::kernel::write;",
        "use crate::{kernel::{self as k}}; fn f() { k::write() }",
        "use super::super::*;",
        "pub use crate::kernel::write;",
        "fn f<'a>(_: &'a str) { ('\"', '\\'', super::super::write()) }",
    ] {
        let found = faults("kernel/gate/modes.rs", text);
        assert_eq!(found, ["kernel/gate/modes imports kernel"], "{text}");
    }
    let unread = r##"// crate::home::Home
        const A: [&str; 2] = ["\" crate::home::Home", r#"" crate::home::Home"#];
        #[cfg(test)] mod tests { use crate::home::Home; }"##;
    assert_eq!(faults("kernel/gate/modes.rs", unread), [""; 0]);
    assert_eq!(
        faults("kernel/queue.rs", "use crate::features::undo::Undo;"),
        ["kernel/queue imports features/undo"]
    );
    assert_eq!(faults("stray.rs", ""), ["stray has no row"]);
}

#[test]
fn a_circle_is_found_through_a_re_export_which_alone_makes_none() {
    let found = |module: &'static str, b: &'static str| {
        circles(&Sources::read([
            ("lib.rs", ""),
            ("f/mod.rs", module),
            ("f/a.rs", "use super::{B, shared}; pub struct A(B);"),
            ("f/b.rs", b),
        ]))
    };
    let exports = "mod a; mod b; pub use a::A; pub use self::b::*;";
    assert_eq!(found(exports, "pub struct B;"), [""; 0]);
    assert_eq!(
        found(exports, "pub struct B(crate::f::A);"),
        ["f/a -> f/b; f/b -> f/a"]
    );
    let with_code = "pub use {a::A, b::B}; fn shared() -> A {}";
    assert_eq!(found(with_code, "pub struct B;"), ["f -> f/a; f/a -> f"]);
}

#[test]
fn a_type_that_six_files_extend_is_found_and_its_namesake_is_not_counted() {
    let files = [
        ("lib.rs", ""),
        ("a.rs", "pub struct T; impl T {} impl Drop for T {}"),
        (
            "b.rs",
            "use crate::a::T; impl<F: Fn() -> u8> From<F> for T {}",
        ),
        ("c.rs", "use super::a::T as Other; impl Other {}"),
        ("d.rs", "impl crate::a::T {}"),
        ("e.rs", "use crate::a; #[cfg(unix)] impl<'a> a::T<'a> {}"),
        ("f.rs", "struct T; impl T {}"),
        ("g.rs", "use crate::a::T; fn f(_: impl Into<T>) {}"),
    ];
    assert_eq!(scattered_types(&Sources::read(files)), [""; 0]);
    let sixth = [("h.rs", "use crate::a::T; impl T {}")];
    assert_eq!(
        scattered_types(&Sources::read(files.into_iter().chain(sixth))),
        ["T in a, b, c, d, e, h"]
    );
}
