//! The scanner, the checks around an insert, and the playtest preflight.

pub mod held;
mod honest;
pub mod models;
mod owners;
mod preflight;
mod reach;
mod scan;

use crate::scenarios::rig::{Rig, Studio};

/// Makes a model that asset. `listing` is a Luau table of its product information.
pub fn publish(rig: &Rig, studio: &mut Studio, id: u32, xml: &str, listing: &str) {
    let file = rig.file(&format!("{id}.rbxmx"));
    std::fs::write(&file, xml).unwrap();
    let file = file.display();
    studio.eval(&format!("Headless.asset({id}, [[{file}]], {listing})"));
}
