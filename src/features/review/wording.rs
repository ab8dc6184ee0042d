//! One value's change, in words. All of it is escaped and masked.

use rbx_dom_weak::types::BrickColor;

use crate::features::recorded::values;
use crate::model::{Field, Value};
use crate::text;

pub(super) const INCOMPLETE: &str = "not all values are known";

/// Of a subtree with that many instances.
pub(super) fn uncopied(instances: u64) -> String {
    match instances {
        1 => "no copy in the journal".to_owned(),
        all => format!("{all} instances, no complete copy in the journal"),
    }
}

pub(super) fn label(field: &Field) -> String {
    text::shown(&match field {
        Field::Property(name) => name.trim_end_matches("()").to_owned(),
        Field::Attribute(name) => format!("attribute {name}"),
        Field::Tag(name) => format!("tag {name}"),
        Field::Source => "Source".to_owned(),
        Field::Voxels(_) => "terrain".to_owned(),
    })
}

pub(super) fn value(field: &Field, value: &Value) -> String {
    let name = match field {
        Field::Property(name) | Field::Attribute(name) => name,
        _ => "",
    };
    match (value.kind.as_str(), values::numbers(value).as_deref()) {
        ("EnumItem", _) => text::shown(value.text.rsplit('.').next().unwrap_or_default()),
        ("Color3", Some(parts)) => {
            let bytes = parts.iter().map(|it| format!("{:.0}", it * 255.0));
            format!("RGB({})", Vec::from_iter(bytes).join(", "))
        }
        ("CFrame", Some([x, y, z, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0])) => {
            text::value(name, &values::plain("CFrame", format!("{x}, {y}, {z}")))
        }
        _ => text::value(name, value),
    }
}

/// The colours in a value, each as red, green and blue.
pub(super) fn colours(value: &Value) -> Vec<[u8; 3]> {
    let bytes = |parts: [f64; 3]| parts.map(|it| (it * 255.0).round() as u8);
    let numbers = || values::numbers(value).unwrap_or_default();
    match value.kind.as_str() {
        "Color3" => Vec::from_iter(numbers().try_into().map(bytes)),
        "ColorSequence" => (numbers().as_chunks().0.iter())
            .map(|&[_time, red, green, blue]| bytes([red, green, blue]))
            .collect(),
        "BrickColor" => {
            let known = value.text.parse().ok().and_then(BrickColor::from_number);
            Vec::from_iter(
                known
                    .map(|it| it.to_color3uint8())
                    .map(|it| [it.r, it.g, it.b]),
            )
        }
        _ => Vec::new(),
    }
}

/// For a change that says more than its two values do. Like changes then have the same words.
pub(super) fn deed(field: &Field, before: &Value, after: &Value) -> Option<String> {
    match field {
        Field::Source => {
            let (added, removed) = text::line_counts(&before.text, &after.text);
            Some(format!("+{added} −{removed}"))
        }
        Field::Voxels(_) => Some("terrain changed".to_owned()),
        Field::Tag(_) if before.text == after.text => None,
        Field::Tag(_) if after.text == "true" => Some(format!("{} added", label(field))),
        Field::Tag(_) => Some(format!("{} removed", label(field))),
        Field::Property(name) if name == "CFrame" => motion(before, after),
        Field::Property(name) if name == "WorldPivot" => {
            motion(before, after).map(|it| format!("pivot {it}"))
        }
        Field::Property(_) | Field::Attribute(_) => None,
    }
}

pub(super) fn change(field: &Field, before: &Value, after: &Value) -> String {
    deed(field, before, after).unwrap_or_else(|| {
        let (before, after) = (value(field, before), value(field, after));
        format!("{}: {before} → {after}", label(field))
    })
}

fn motion(before: &Value, after: &Value) -> Option<String> {
    let (before, after) = (values::numbers(before)?, values::numbers(after)?);
    let ([x0, y0, z0, ..], [x1, y1, z1, ..]) = (before.as_slice(), after.as_slice()) else {
        return None;
    };
    let way = [x1 - x0, y1 - y0, z1 - z0].map(|it| (it * 1000.0).round() / 1000.0 + 0.0);
    let studs = |far: f64| format!("{far} stud{}", if far.abs() == 1.0 { "" } else { "s" });
    let moved = match way {
        [0.0, 0.0, 0.0] => None,
        [0.0, y, 0.0] if y > 0.0 => Some(format!("moved {} up", studs(y))),
        [0.0, y, 0.0] => Some(format!("moved {} down", studs(-y))),
        [x, 0.0, 0.0] => Some(format!("moved {} along X", studs(x))),
        [0.0, 0.0, z] => Some(format!("moved {} along Z", studs(z))),
        [x, y, z] => Some(format!("moved by ({x}, {y}, {z})")),
    };
    match (moved, rotation(&before, &after)) {
        (Some(moved), Some(turned)) => Some(format!("{moved} and {turned}")),
        (moved, turned) => moved.or(turned),
    }
}

/// As [`deed`], for a part or a pivot that has turned, without where it went.
pub(super) fn turn(field: &Field, before: &Value, after: &Value) -> Option<String> {
    let what = match field {
        Field::Property(name) if name == "CFrame" => "",
        Field::Property(name) if name == "WorldPivot" => "pivot ",
        _ => return None,
    };
    let turned = rotation(&values::numbers(before)?, &values::numbers(after)?)?;
    Some(format!("{what}{turned}"))
}

fn rotation(before: &[f64], after: &[f64]) -> Option<String> {
    // The trace of one matrix times the other's inverse is 1 + 2 cos(angle).
    let trace: f64 = before.iter().zip(after).skip(3).map(|(a, b)| a * b).sum();
    let degrees = ((trace - 1.0) / 2.0)
        .clamp(-1.0, 1.0)
        .acos()
        .to_degrees()
        .round();
    (!values::is_same_rotation(before, after)).then(|| match degrees >= 1.0 {
        true => format!("turned {degrees}°"),
        false => "turned slightly".to_owned(),
    })
}
