//! `docs/internals/threat-model.md` names a test for each defence.

use super::{files_ending, read};
use crate::scenarios::rig::repository;

#[test]
fn every_test_that_the_threat_model_names_exists() {
    let page = read(&repository("docs/internals/threat-model.md"));
    let tests = String::from_iter(files_ending("tests", "rs").iter().map(|it| read(it)));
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
