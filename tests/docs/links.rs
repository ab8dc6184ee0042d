//! No link within the repository is dead.

use std::collections::BTreeMap;
use std::path::Path;

use regex_lite::Regex;

use super::{files_ending, files_under, read};
use crate::scenarios::rig::repository;

/// The lines outside fenced code.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    page.lines().filter(move |line| {
        let is_fence = line.trim_start().starts_with("```");
        is_code ^= is_fence;
        !is_code && !is_fence
    })
}

/// Those that GitHub gives the headings.
fn anchors(page: &str) -> Vec<String> {
    let mut seen = BTreeMap::<String, usize>::new();
    let headings = prose(page).filter_map(|it| {
        it.strip_prefix('#')?
            .trim_start_matches('#')
            .strip_prefix(' ')
    });
    let each = headings.map(|heading| {
        let mut anchor = heading.trim().to_lowercase().replace(' ', "-");
        anchor.retain(|c| c.is_alphanumeric() || "-_".contains(c));
        match *seen
            .entry(anchor.clone())
            .and_modify(|it| *it += 1)
            .or_default()
        {
            0 => anchor,
            earlier => format!("{anchor}-{earlier}"),
        }
    });
    each.collect()
}

fn targets(page: &str) -> Vec<String> {
    let code = Regex::new("``.*?``|`[^`\n]*`").unwrap();
    let link = Regex::new(r#"(?m)(?:\]\(|^\[[^\]]+\]: +|\b(?:src|href)=")([^\s)"]+)"#).unwrap();
    let prose = Vec::from_iter(prose(page)).join("\n");
    let prose = code.replace_all(&prose, "");
    let all = link.captures_iter(&prose).map(|it| it[1].to_owned());
    all.filter(|target| !target.contains(':')).collect()
}

fn leads_somewhere(from: &Path, target: &str) -> bool {
    let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
    let file = match path {
        "" => from.to_owned(),
        path => from.with_file_name(path),
    };
    file.exists() && (anchor.is_empty() || anchors(&read(&file)).iter().any(|it| it == anchor))
}

fn dead_links(page: &Path) -> Vec<String> {
    let mut targets = targets(&read(page));
    targets.retain(|target| !leads_somewhere(page, target));
    targets
}

#[test]
fn every_link_and_picture_in_a_page_leads_somewhere() {
    let pages = files_ending("", "md");
    assert!(pages.len() > 20);
    let dead = pages.iter().flat_map(|page| {
        let dead = dead_links(page).into_iter();
        dead.map(move |target| format!("{}: {target}\n", page.display()))
    });
    let dead = String::from_iter(dead);
    assert!(dead.is_empty(), "\n{dead}");
}

#[test]
fn every_page_that_a_file_names_exists() {
    // Not the end of another site's address.
    let named = Regex::new(r"(?:^|[^\w/]|\.\./|/blob/\w+/)(docs/[\w/-]+\.md(?:#[\w-]+)?)").unwrap();
    let (root, mut dead, mut count) = (repository("README.md"), String::new(), 0);
    for file in files_under(&repository("")) {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        // Users have these very bytes.
        let frozen = ["fixtures/formats", "plugin/bootstrap"].map(repository);
        let is_frozen = frozen.iter().any(|it| file.starts_with(it));
        let lines = text.lines().filter(|it| !is_frozen && it.contains("docs/"));
        for found in lines.flat_map(|line| named.captures_iter(line)) {
            count += 1;
            if !leads_somewhere(&root, &found[1]) {
                dead += &format!("{}: {}\n", file.display(), &found[1]);
            }
        }
    }
    assert!(count > 10 && dead.is_empty(), "\n{dead}");
}

#[test]
fn a_dead_link_is_found_and_code_is_not_taken_for_one() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("a.md");
    let text = "# Use `--for`, twice\n## B\n## B\n```\n# Code\n[x](in-code.md)\n```\n\
                [a](#use---for-twice) [b](a.md#b-1) [c](https://example.com) `t[1](x)`\n\
                [d](#code) ![e](gone.png) [f\ng](b.md) <img src=\"c.png\">\n[h]: a.md#b-2\n";
    std::fs::write(&page, text).unwrap();
    assert_eq!(
        dead_links(&page),
        ["#code", "gone.png", "b.md", "c.png", "a.md#b-2"]
    );
}
