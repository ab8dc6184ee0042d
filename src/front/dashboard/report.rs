//! The page that `diff --html` writes: the dashboard's tree and picture, with their data, in one file.

use base64::prelude::{BASE64_STANDARD, Engine as _};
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
fn without_folder(mut json: String, folder: &str) -> String {
    let folder = folder.trim_end_matches(['/', '\\']);
    let Some((above, name)) = folder.rsplit_once(['/', '\\']) else {
        return json;
    };
    // JSON doubles a backslash, and so does a string in a script.
    for slash in ["/", r"\\", r"\\\\"] {
        let above = above.replace('\\', slash) + slash;
        for ending in [slash, " ", "\"", "\\\""] {
            json = json.replace(&format!("{above}{name}{ending}"), &format!("~{ending}"));
        }
        // A task's title may have been cut within the name.
        let mut cut = above;
        for letter in name.chars() {
            cut.push(letter);
            json = json.replace(&format!("{cut}…"), "~…");
        }
    }
    json
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_home_folder_is_hidden_however_it_ends() {
        let hide = |json: &str, folder| super::without_folder(json.to_owned(), folder);
        let unix = r#""/home/ann/a /home/anna/a /home/an… /home/ann""#;
        assert_eq!(hide(unix, "/home/ann/"), r#""~/a /home/anna/a ~… ~""#);
        assert_eq!(hide(unix, "/"), unix);
        let windows = r#""C:\\Users\\Ann\\a C:/Users/Ann/a""#;
        assert_eq!(hide(windows, r"C:\Users\Ann"), r#""~\\a ~/a""#);
    }
}
