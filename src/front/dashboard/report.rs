//! The page that `diff --html` writes: the dashboard's tree and picture, with their data, in one file.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use regex_lite::{Captures, Regex, escape};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::linker;
use crate::features::review::scene::Sketch;
use crate::features::review::{self, Diff};
use crate::front::scene;
use crate::home::Home;
use crate::journal::Journal;
use crate::model::now;
use crate::problem::Result;
use crate::text;

const STYLES: [&str; 5] = [
    "base.css",
    "changes.css",
    "tree.css",
    "picture.css",
    "report.css",
];

/// `title` says which records the diffs are of.
pub async fn page(home: &Home, journal: &Journal, title: &str, diffs: &[Diff]) -> Result<String> {
    let mut places = Vec::new();
    for diff in diffs {
        places.push(json!({
            "summary": review::summary(diff),
            "outline": review::outline(diff),
            "scene": scene::complete(home, Sketch::of(journal, diff)?).await,
        }));
    }
    let mut data = json!({ "title": title, "written": now(), "places": places });
    text::mask_json(&mut data);
    let data = inert(&data);
    let script = linker::link("report.js")?;
    let style: String = STYLES
        .into_iter()
        .map(linker::source)
        .collect::<Result<_>>()?;
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    Ok(format!(
        include_str!("report.html"),
        script_hash = hash(&script),
        style_hash = hash(&style),
        script = script,
        style = style,
        data = data,
    ))
}

/// As JSON that cannot end its element.
fn inert(data: &Value) -> String {
    let json = data.to_string().replace('<', r"\u003c");
    match std::env::home_dir() {
        Some(folder) => without_folder(json, &folder.to_string_lossy()),
        None => json,
    }
}

/// Writes `~` for the user's home folder, which a prompt may name.
fn without_folder(json: String, folder: &str) -> String {
    let folder = folder.trim_end_matches(['/', '\\']);
    if !folder.contains(['/', '\\']) {
        return json;
    }
    // JSON doubles a backslash, and so does a string in a script.
    let spelled =
        |path: &str| Vec::from_iter(path.split(['/', '\\']).map(escape)).join(r"(?:/|\\{2,})");
    // A task's title may have been cut within it.
    let cuts = folder.char_indices().filter_map(|(at, _)| folder.get(..at));
    let cuts = cuts.filter(|cut| cut.trim_start_matches('/').contains(['/', '\\']));
    let cuts = String::from_iter(cuts.map(|cut| format!("|{}(…)", spelled(cut))));
    let case = if folder.contains('\\') { "(?i)" } else { "" };
    let pattern = format!(r"{case}(\W|\\[nrt])(?:{}(\W){cuts})", spelled(folder));
    let hide = |found: &Captures| {
        let mut kept = found.iter().skip(1).flatten().map(|it| it.as_str());
        format!(
            "{}~{}",
            kept.next().unwrap_or_default(),
            String::from_iter(kept)
        )
    };
    // Twice, since two of them may share the character between.
    let twice = |regex: Regex| {
        regex
            .replace_all(&regex.replace_all(&json, hide), hide)
            .into_owned()
    };
    Regex::new(&pattern).map_or_else(|_| json.clone(), twice)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_home_folder_is_hidden_however_it_ends() {
        let hide = |json: &str, folder| super::without_folder(json.to_owned(), folder);
        let unix = r#""/home/ann/a /home/anna/a /home/an… /home/ann""#;
        assert_eq!(hide(unix, "/home/ann/"), r#""~/a /home/anna/a ~… ~""#);
        assert_eq!(hide(unix, "/"), unix);
        let loose = r#""see /home/ann, (/home/ann) '/home/ann'\n/home/ann\n my/home/ann.""#;
        assert_eq!(
            hide(loose, "/home/ann"),
            r#""see ~, (~) '~'\n~\n my/home/ann.""#
        );
        let windows = r#""C:\\Users\\Ann\\a c:/users/Ann/a""#;
        assert_eq!(hide(windows, r"C:\Users\Ann"), r#""~\\a ~/a""#);
    }
}
