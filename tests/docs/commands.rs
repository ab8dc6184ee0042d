//! Keeps the docs true to the commands and the tests that they name.

use std::path::Path;

use clap::CommandFactory;

const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test reference -->\n";

fn describe(command: &mut clap::Command, path: &str, page: &mut String) {
    for inner in command.get_subcommands_mut() {
        if !inner.is_hide_set() && inner.get_name() != "help" {
            let path = format!("{path} {}", inner.get_name());
            let help = inner.render_help().to_string();
            let help: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
            page.push_str(&format!("\n## `{path}`\n\n```\n{}\n```\n", help.join("\n")));
            describe(inner, &path, page);
        }
    }
}

#[test]
fn the_reference_is_current() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference/commands.md");
    let written = std::fs::read_to_string(&file).unwrap();
    let mut page = format!("{}{MARK}", written.split_once(MARK).unwrap().0);
    let mut command = placeguard::cli::Cli::command();
    command.build();
    describe(&mut command, "placeguard", &mut page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, &page).unwrap();
    } else {
        assert!(written == page, "{}", diffy::create_patch(&written, &page));
    }
}

fn rust_under(folder: &Path) -> String {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .map(|path| match path.extension() {
            Some(extension) if extension == "rs" => std::fs::read_to_string(path).unwrap(),
            _ if path.is_dir() && !path.ends_with("node_modules") => rust_under(&path),
            _ => String::new(),
        })
        .collect()
}

#[test]
fn every_test_that_the_threat_model_names_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (page, tests) = (
        std::fs::read_to_string(root.join("docs/internals/threat-model.md")).unwrap(),
        rust_under(&root.join("tests")),
    );
    let named: Vec<_> = page
        .lines()
        .filter_map(|row| Some(row.strip_suffix("` |")?.rsplit_once("| `")?.1))
        .collect();
    assert!(named.len() > 20);
    let missing: Vec<_> = named
        .iter()
        .filter(|name| !tests.contains(&format!("fn {name}(")))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}
