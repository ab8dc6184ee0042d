//! A scene as it is sent: columns of numbers, one layer for each call of the GPU.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::studio::runtime::Shape;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Added,
    Removed,
    /// Moved, turned, resized or reshaped: where it is.
    Moved,
    /// The same: where it was.
    Former,
    Changed,
    /// A cube of voxels in which something changed.
    Terrain,
    Neighbour,
}

/// What is drawn. One with no `body` is a marker: it is there, and its size is not known.
#[derive(Debug, Clone, Copy)]
pub(super) struct Figure {
    pub frame: [f32; 12],
    pub body: Option<(Shape, [f32; 3])>,
}

/// `dashboard/scene.d.ts` describes it.
#[derive(Debug, Serialize)]
pub struct Scene {
    paths: Vec<String>,
    layers: Vec<Layer>,
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Layer {
    role: Role,
    shape: Option<Shape>,
    #[serde(flatten)]
    columns: Columns,
}

#[derive(Debug, Default, Serialize)]
struct Columns {
    owners: Vec<usize>,
    frames: Vec<f64>,
    sizes: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Layers {
    paths: Vec<String>,
    columns: BTreeMap<(Role, Option<Shape>), Columns>,
    /// The size and position of each changed part that is in the place.
    taken: HashSet<Vec<i64>>,
}

/// Finer than a screen shows, and short in JSON.
fn rounded(number: f32) -> f64 {
    (f64::from(number) * 1e4).round() / 1e4
}

impl Layers {
    /// Says whether it can be drawn: a part at NaN is nowhere.
    pub fn add(&mut self, role: Role, path: Option<&str>, figure: Figure) -> bool {
        let (shape, size) = figure.body.unzip();
        let size = size.unwrap_or_default();
        if !figure.frame.iter().chain(&size).all(|it| it.is_finite()) {
            return false;
        }
        let room = size.iter().chain(figure.frame.iter().take(3));
        let room = Vec::from_iter(room.map(|it| (it * 100.0).round() as i64));
        match role {
            // One that no record names by itself comes back among the neighbours.
            Role::Neighbour if self.taken.contains(&room) => return true,
            Role::Added | Role::Moved | Role::Changed => drop(self.taken.insert(room)),
            _ => {}
        }
        let columns = self.columns.entry((role, shape)).or_default();
        if let Some(path) = path {
            if self.paths.last().is_none_or(|last| last != path) {
                self.paths.push(path.to_owned());
            }
            columns.owners.push(self.paths.len() - 1);
        }
        columns.frames.extend(figure.frame.map(rounded));
        columns.sizes.extend(size.map(rounded));
        true
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn into_scene(self, notes: Vec<String>) -> Scene {
        let layers = self.columns.into_iter();
        let layers = layers.map(|((role, shape), columns)| Layer {
            role,
            shape,
            columns,
        });
        Scene {
            paths: self.paths,
            layers: layers.collect(),
            notes,
        }
    }
}
