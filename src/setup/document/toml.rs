//! TOML, which Codex uses.

use std::path::Path;

use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use super::edits::{Edit, splice};
use crate::problem::Result;
use crate::toml_file::TomlFile;

/// The table of servers and each server get a header. What lies deeper is written on one line.
const HEADED: usize = 2;

pub fn read(file: &Path, text: &str) -> Result<Value> {
    let (name, text) = (file.display().to_string(), text.to_owned());
    TomlFile { name, text }.parse()
}

pub fn edit(text: &str, edits: &[&Edit]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for edit in edits {
        let (last, parents) = edit.path.split_last()?;
        let mut table: &mut dyn TableLike = document.as_table_mut();
        for (depth, key) in parents.iter().enumerate() {
            if !table.contains_key(key) {
                table.insert(key, item(InlineTable::new().into(), depth));
            }
            table = table.get_mut(key)?.as_table_like_mut()?;
        }
        let Some(new) = &edit.value else {
            table.remove(last);
            continue;
        };
        match (table.get_mut(last).and_then(Item::as_value_mut), new) {
            (Some(toml_edit::Value::Array(list)), Value::Array(items)) => rewrite(list, items)?,
            (Some(old), _) => {
                let comments = old.decor().clone();
                *old = value(new)?;
                *old.decor_mut() = comments;
            }
            (None, _) => drop(table.insert(last, item(value(new)?, parents.len()))),
        }
    }
    // toml_edit ends every line with LF alone.
    Some(match text.contains("\r\n") {
        true => document
            .to_string()
            .replace("\r\n", "\n")
            .replace('\n', "\r\n"),
        false => document.to_string(),
    })
}

fn rewrite(list: &mut Array, items: &[Value]) -> Option<()> {
    let old = Vec::from_iter(list.iter().map(|item| Value::from(item.as_str())));
    let (gone, added) = splice(&old, items);
    let lead = list.get(0).and_then(|it| it.decor().prefix()?.as_str());
    let lead = lead.and_then(|lead| Some(format!("\n{}", lead.rsplit_once('\n')?.1)));
    let is_one_line = !list.to_string().trim_end().contains('\n');
    for _ in gone.clone() {
        list.remove(gone.start);
    }
    for item in added.iter().rev() {
        let item = value(item)?.decorated(lead.as_deref().unwrap_or(" "), "");
        list.insert_formatted(gone.start, item);
    }
    if is_one_line {
        list.fmt();
    }
    Some(())
}

fn item(value: toml_edit::Value, depth: usize) -> Item {
    match value {
        toml_edit::Value::InlineTable(members) if depth < HEADED => {
            let mut table: Table = members.into_table();
            table.set_implicit(true);
            table.into()
        }
        value => value.into(),
    }
}

fn value(json: &Value) -> Option<toml_edit::Value> {
    Some(match json {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64()?.into(),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(value).collect::<Option<Array>>()?.into(),
        Value::Object(members) => {
            let members = members.iter().map(|(key, it)| Some((key, value(it)?)));
            members.collect::<Option<InlineTable>>()?.into()
        }
    })
}
