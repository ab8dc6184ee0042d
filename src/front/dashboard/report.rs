//! The page that `diff --html` writes: the dashboard's tree and picture, with their data, in one file.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{linker, user_folder};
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
    if let Some(folder) = std::env::home_dir() {
        user_folder::hide(&mut data, &folder.to_string_lossy())?;
    }
    // So that it cannot end its element.
    let data = data.to_string().replace('<', r"\u003c");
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
