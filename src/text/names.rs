//! Naming a place or an instance.

use super::escape::shorten;
use super::mask::mask;
use crate::model::{Target, Window};

const LONGEST_NAME: usize = 40;

/// It reads like `"Town" (place 1818)`.
pub fn place(window: &Window) -> String {
    match window.place_id {
        0 => quoted_name(&window.name),
        id => format!("{} (place {id})", quoted_name(&window.name)),
    }
}

/// A place's name must not read as our own words.
pub fn quoted_name(name: &str) -> String {
    format!("{:?}", shorten(&mask(name), LONGEST_NAME))
}

pub(super) fn own_name(target: &Target) -> &str {
    target.path.last().map_or("game", |own| &own.name)
}

/// In quotes, if it could pass for our own words.
pub(super) fn name(name: &str) -> String {
    let name = shorten(&mask(name), LONGEST_NAME).into_owned();
    match !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        true => name,
        false => format!("{name:?}"),
    }
}
