//! Keeps the docs true. `UPDATE_DOCS=1 cargo test docs::` rewrites what is generated.

mod commands;
#[cfg(target_os = "linux")]
mod guide;
mod links;
mod threat_model;

use std::path::{Path, PathBuf};

use crate::scenarios::rig::repository;

/// What a build or `.ci/run` puts into a checkout.
const NOT_OURS: [&str; 4] = [".git", "target", "node_modules", ".ci/tools"];

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let ours = paths.filter(|path| !NOT_OURS.iter().any(|name| path.ends_with(name)));
    let each = ours.map(|path| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    });
    each.flatten().collect()
}

fn files_ending(folder: &str, extension: &str) -> Vec<PathBuf> {
    let mut files = files_under(&repository(folder));
    files.retain(|file| file.extension().is_some_and(|it| it == extension));
    files
}

fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap().replace('\r', "")
}

/// How a file differs from what it should hold. With `UPDATE_DOCS` it is rewritten instead.
fn staleness(file: &Path, wanted: &str) -> String {
    let written = read(file);
    if written == wanted {
        return String::new();
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(file, wanted).unwrap();
        return String::new();
    }
    let patch = diffy::create_patch(&written, wanted);
    format!(
        "{} is out of date. Run this with UPDATE_DOCS=1.\n{patch}",
        file.display()
    )
}

#[test]
fn the_guide_is_within_6000_words() {
    let pages = files_ending("docs/guide", "md");
    let words = pages.iter().map(|it| read(it).split_whitespace().count());
    let words: usize = words.sum();
    assert!((1..=6000).contains(&words), "{words}");
}
