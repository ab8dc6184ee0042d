//! Keeps the user's home folder, which a prompt or a script may name, out of a page that is shared.

use regex_lite::{Captures, Regex, escape};
use serde_json::Value;

use crate::problem::{Context, Result};

const SEPARATORS: [char; 2] = ['/', '\\'];

/// Writes `~` for `folder` in every text of `data`. If that fails, there must be no page.
pub(super) fn hide(data: &mut Value, folder: &str) -> Result<()> {
    let folder = folder.trim_end_matches(SEPARATORS);
    if !folder.contains(SEPARATORS) {
        return Ok(());
    }
    let spellings = spellings(folder)?;
    let mut open = vec![data];
    while let Some(value) = open.pop() {
        match value {
            Value::String(text) if text.contains(SEPARATORS) => *text = without(text, &spellings),
            Value::Array(items) => open.extend(items),
            Value::Object(fields) => open.extend(fields.values_mut()),
            _ => {}
        }
    }
    Ok(())
}

fn spellings(folder: &str) -> Result<Regex> {
    // A string in a script doubles its backslashes.
    let spelled =
        |path: &str| Vec::from_iter(path.split(SEPARATORS).map(escape)).join(r"(?:/|\\+)");
    // A task's title may have been cut within it.
    let cuts = folder.char_indices().filter_map(|(at, _)| folder.get(..at));
    let cuts = cuts.filter(|cut| cut.trim_start_matches('/').contains(SEPARATORS));
    let cuts = String::from_iter(cuts.map(|cut| format!("|{}…", spelled(cut))));
    // The second group is the rest of another folder's name, as in /home/anna for /home/ann.
    Regex::new(&format!("(?i)({})([a-z0-9]*){cuts}", spelled(folder)))
        .context("Cannot keep your home folder out of the page, so it was not written")
}

fn without(text: &str, spellings: &Regex) -> String {
    let hidden = |found: &Captures| match (found.get(1), found.get(2)) {
        (Some(start), Some(rest)) if !rest.is_empty() => [start.as_str(), rest.as_str()].concat(),
        (Some(_), _) => "~".to_owned(),
        (None, _) => "~…".to_owned(),
    };
    spellings.replace_all(text, hidden).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn the_home_folder_is_hidden_wherever_it_stands() {
        for (folder, text, wanted) in [
            (
                "/home/ann/",
                "/home/ann/a /home/anna/a /home/an… /home/ann",
                "~/a /home/anna/a ~… ~",
            ),
            (
                "/home/ann",
                "(/home/ann),\n/home/ann/home/ann -I/home/ann.",
                "(~),\n~~ -I~.",
            ),
            (
                "/Users/Ann",
                "/Volumes/Data/users/ann/a",
                "/Volumes/Data~/a",
            ),
            ("/home/a<\"n", "/home/a<\"n/a", "~/a"),
            (
                r"C:\Users\Ann",
                r"C:\Users\Ann\a c:/users/Ann/a C:\\Users\\Ann",
                r"~\a ~/a ~",
            ),
            ("/", "/home/ann", "/home/ann"),
        ] {
            let mut data = json!({ "rows": [text] });
            assert!(super::hide(&mut data, folder).is_ok());
            assert_eq!(data, json!({ "rows": [wanted] }));
        }
    }

    #[test]
    fn a_folder_that_cannot_be_hidden_is_an_error() {
        let folder = format!("/home/{}", "a".repeat(2000));
        assert!(super::hide(&mut json!(folder), &folder).is_err());
    }
}
