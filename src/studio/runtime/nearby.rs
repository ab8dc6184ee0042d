//! The request and the reply of `Query::Nearby`. `plugin/runtime/observe/nearby.luau` answers it.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};

use crate::model::Target;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Wanted {
    pub parts: Vec<Target>,
    /// Every part within these is read too.
    pub subtrees: Vec<Target>,
    /// What is within these is not read, and is no neighbour.
    pub known: Vec<Target>,
    /// Neighbours are looked for here, and around what is read.
    pub spots: Vec<[f32; 3]>,
    pub most_parts: usize,
    pub most_neighbours: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Nearby {
    /// A line of base64 for each part: its owner, shape, size and CFrame as float32s.
    rows: String,
    /// More neighbours were in reach than were asked for.
    pub has_more: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Only the box around it is known, as of a mesh or a union.
    Bounds,
    Block,
    Ball,
    Cylinder,
    Wedge,
    CornerWedge,
}

/// The room that a part takes.
#[derive(Debug, Clone, Copy)]
pub struct Solid {
    pub shape: Shape,
    pub size: [f32; 3],
    /// As `CFrame:GetComponents` gives them.
    pub frame: [f32; 12],
}

impl Nearby {
    /// Each with its position among `parts` and then `subtrees`, or with `None` if it is a neighbour.
    pub fn solids(&self) -> impl Iterator<Item = (Option<usize>, Solid)> {
        self.rows.lines().filter_map(|row| {
            let bytes = BASE64_STANDARD.decode(row).ok()?;
            let numbers = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes);
            let [owner, shape, x, y, z, frame @ ..]: [f32; 17] =
                Vec::from_iter(numbers).try_into().ok()?;
            let shape = match shape as u8 {
                1 => Shape::Block,
                2 => Shape::Ball,
                3 => Shape::Cylinder,
                4 => Shape::Wedge,
                5 => Shape::CornerWedge,
                _ => Shape::Bounds,
            };
            let size = [x, y, z];
            Some((
                (owner as usize).checked_sub(1),
                Solid { shape, size, frame },
            ))
        })
    }
}
