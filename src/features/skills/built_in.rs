//! The skills in `plugin/skills`, which are part of the binary.

use super::Name;

macro_rules! skills {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../../plugin/skills/", $name, ".luau")))),+]
    };
}

const ALL: &[(&str, &str)] = skills![
    "bulk_attributes",
    "device_sim",
    "insert_asset",
    "lighting_preset",
    "list_scripts",
    "profile_scripts",
    "remote_map",
    "settle_physics",
];

pub fn names() -> impl Iterator<Item = Name> {
    ALL.iter().filter_map(|(name, _)| name.parse().ok())
}

pub fn source(name: &Name) -> Option<&'static str> {
    let found = ALL.iter().find(|(own, _)| *own == name.as_str());
    found.map(|(_, source)| *source)
}
