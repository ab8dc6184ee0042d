//! What an entry tells of the room that its instance takes.

use super::super::net::{Difference, Entry, Status};
use super::layers::Figure;
use crate::features::recorded::values;
use crate::model::{Field, Value};
use crate::scan::is_a;
use crate::studio::runtime::{Shape, Solid};

/// In studs, as in `plugin/runtime/voxels.luau`.
const CUBE: f32 = 64.0;

/// Of a part, at one end of the diff.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Told {
    frame: Option<[f32; 12]>,
    size: Option<[f32; 3]>,
    shape: Option<Shape>,
}

pub(super) fn is_part(class: &str) -> bool {
    is_a(class, "BasePart") && class != "Terrain"
}

fn numbers<const N: usize>(value: &Value) -> Option<[f32; N]> {
    let numbers: [f64; N] = values::numbers(value)?.try_into().ok()?;
    Some(numbers.map(|it| it as f32))
}

fn is_placing(own: &Difference) -> bool {
    matches!(&own.field, Field::Property(name) if ["CFrame", "Size", "Shape"].contains(&&**name))
}

/// Whether it takes other room than it did.
pub(super) fn has_moved(entry: &Entry) -> bool {
    let mut placing = entry.values.iter().filter(|it| is_placing(it));
    placing.any(|it| matches!((&it.before, &it.after), (Some(a), Some(b)) if !values::alike(a, b)))
}

/// The cubes of terrain that it changed.
pub(super) fn cubes(entry: &Entry) -> impl Iterator<Item = Figure> {
    entry.values.iter().filter_map(|own| {
        let Field::Voxels(corner) = &own.field else {
            return None;
        };
        let [x, y, z] = numbers(&values::plain("Vector3", corner))?.map(|low| low + CUBE / 2.0);
        Some(Figure {
            frame: [x, y, z, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
            body: Some((Shape::Bounds, [CUBE; 3])),
        })
    })
}

impl Told {
    /// At the end; for what was removed, at the start.
    pub fn last(entry: &Entry) -> Self {
        Self::listed(entry, Difference::value)
    }

    pub fn first(entry: &Entry) -> Self {
        Self::listed(entry, |own| own.before.as_ref())
    }

    fn listed(entry: &Entry, side: impl Fn(&Difference) -> Option<&Value>) -> Self {
        // What was there at both ends lists only what differs.
        let has_defaults = entry.complete && entry.status != Status::Changed;
        Self::of(&entry.class, |field| {
            match entry.values.iter().find(|own| own.field == *field) {
                Some(own) => side(own).cloned(),
                None => values::default(&entry.class, field).filter(|_| has_defaults),
            }
        })
    }

    pub fn of(class: &str, value: impl Fn(&Field) -> Option<Value>) -> Self {
        let value = |name: &str| value(&Field::Property(name.to_owned()));
        let shape = match class {
            _ if is_a(class, "Part") => value("Shape").map(|it| match &*it.text {
                "Enum.PartType.Block" => Shape::Block,
                "Enum.PartType.Ball" => Shape::Ball,
                "Enum.PartType.Cylinder" => Shape::Cylinder,
                "Enum.PartType.Wedge" => Shape::Wedge,
                "Enum.PartType.CornerWedge" => Shape::CornerWedge,
                _ => Shape::Bounds,
            }),
            "WedgePart" => Some(Shape::Wedge),
            "CornerWedgePart" => Some(Shape::CornerWedge),
            "VehicleSeat" => Some(Shape::Block),
            _ => Some(Shape::Bounds),
        };
        Self {
            frame: value("CFrame").as_ref().and_then(numbers),
            size: value("Size").as_ref().and_then(numbers),
            shape,
        }
    }

    /// With what it lacks from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            frame: self.frame.or(other.frame),
            size: self.size.or(other.size),
            shape: self.shape.or(other.shape),
        }
    }

    pub fn is_whole(&self) -> bool {
        self.frame.is_some() && self.size.is_some() && self.shape.is_some()
    }

    pub fn position(&self) -> Option<[f32; 3]> {
        self.frame?.first_chunk().copied()
    }

    /// What it does not tell is taken from the part as it is now. `None` if that leaves it nowhere.
    pub fn figure(&self, now: Option<&Solid>) -> Option<Figure> {
        let shape = self.shape.or(now.map(|it| it.shape));
        let size = self.size.or(now.map(|it| it.size));
        Some(Figure {
            frame: self.frame.or(now.map(|it| it.frame))?,
            body: size.map(|size| (shape.unwrap_or(Shape::Bounds), size)),
        })
    }
}

impl From<&Solid> for Figure {
    fn from(solid: &Solid) -> Self {
        Self {
            frame: solid.frame,
            body: Some((solid.shape, solid.size)),
        }
    }
}
