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

/// As JSON that cannot end its element, and that does not name the user's home folder, as a prompt may.
fn inert(data: &Value) -> String {
    let mut json = data.to_string();
    let folder = std::env::home_dir().filter(|it| it.parent().is_some());
    if let Some(folder) = folder.as_deref().and_then(std::path::Path::to_str) {
        let folder = folder.trim_end_matches(['/', '\\']);
        for slash in ["/", r"\\", r"\\\\"] {
            let spelled = folder.replace('\\', slash);
            json = json.replace(&format!("{spelled}{slash}"), &format!("~{slash}"));
        }
    }
    json.replace('<', r"\u003c")
}
