//! A model file's values, spelled as the runtime spells them, so that the two can be compared.

use rbx_dom_weak::types::{self as dom, Variant, VariantType};
use rbx_reflection::{
    DataType, PropertyDescriptor, PropertyKind, PropertySerialization, Scriptability,
};

use crate::model::{Field, Value};

/// What a file calls the state that the runtime reads under another name.
const RENAMED: [(&str, &str); 2] = [("WorldPivotData", "WorldPivot"), ("Scale", "Scale()")];

/// A file stores a rotation that is nearly square to the axes as exactly so.
const ROTATION_ERROR: f64 = 2e-5;

pub(crate) fn plain(kind: &str, text: impl ToString) -> Value {
    Value {
        kind: kind.to_owned(),
        ..Value::string(text.to_string())
    }
}

pub(crate) fn nil() -> Value {
    plain("nil", "")
}

fn descriptor(class: &str, name: &str) -> Option<&'static PropertyDescriptor<'static>> {
    let database = rbx_reflection_database::get_bundled();
    let mut lineage = database.superclasses_iter(database.classes.get(class)?);
    lineage.find_map(|own| own.properties.get(name))
}

/// The field that a file's property is, unless no script can read it.
pub(crate) fn field(class: &str, name: &str) -> Option<Field> {
    if let Some((_, own)) = RENAMED.iter().find(|(saved, _)| *saved == name)
        && descriptor(class, "WorldPivotData").is_some()
    {
        return Some(Field::Property((*own).to_owned()));
    }
    match descriptor(class, name)?.scriptability {
        _ if name == "Source" => Some(Field::Source),
        Scriptability::Read | Scriptability::ReadWrite => Some(Field::Property(name.to_owned())),
        _ => None,
    }
}

/// What a field holds where a copy lists nothing for it. `None` if copies do not hold that field.
pub(crate) fn default(class: &str, own: &Field) -> Option<Value> {
    let name = match own {
        Field::Attribute(_) => return Some(nil()),
        Field::Tag(_) => return Some(plain("boolean", false)),
        Field::Source => return Some(Value::string("")),
        Field::Voxels(_) => return None,
        Field::Property(name) => name.as_str(),
    };
    let renamed = RENAMED.iter().find(|(_, own)| *own == name);
    let name = renamed.map_or(name, |(saved, _)| saved);
    let property = descriptor(class, name)?;
    let is_saved = matches!(
        property.kind,
        PropertyKind::Canonical {
            serialization: PropertySerialization::Serializes
                | PropertySerialization::SerializesAs(_)
        }
    );
    if !is_saved || field(class, name).is_none() {
        return None;
    }
    if matches!(property.data_type, DataType::Value(VariantType::Ref)) {
        return Some(nil());
    }
    let database = rbx_reflection_database::get_bundled();
    let value = database.find_default_property(database.classes.get(class)?, name)?;
    of_property(class, name, value)
}

pub(crate) fn of_property(class: &str, name: &str, value: &Variant) -> Option<Value> {
    match (value, &descriptor(class, name)?.data_type) {
        (Variant::Enum(item), DataType::Enum(kind)) => Some(item_of(kind, item.to_u32())),
        _ => of(value),
    }
}

fn item_of(kind: &str, number: u32) -> Value {
    let known = rbx_reflection_database::get_bundled().enums.get(kind);
    let items = known.into_iter().flat_map(|known| &known.items);
    let name = items.filter(|(_, own)| **own == number).map(|it| it.0);
    let name = name.min().map_or(number.to_string(), |it| (*it).to_owned());
    plain("EnumItem", format!("Enum.{kind}.{name}"))
}

fn numeric(kind: &str, numbers: impl IntoIterator<Item = f32>) -> Value {
    let each = numbers.into_iter().map(|it| f64::from(it).to_string());
    plain(kind, Vec::from_iter(each).join(", "))
}

fn xyz(vector: dom::Vector3) -> [f32; 3] {
    [vector.x, vector.y, vector.z]
}

fn udim(udim: dom::UDim) -> [f32; 2] {
    [udim.scale, udim.offset as f32]
}

fn flags(kind: &str, bits: u8, names: &[&str]) -> Value {
    let set = names.iter().enumerate().filter(|it| bits >> it.0 & 1 == 1);
    plain(kind, Vec::from_iter(set.map(|it| *it.1)).join(", "))
}

/// `None` for a reference, and for what only the engine reads.
pub(crate) fn of(value: &Variant) -> Option<Value> {
    Some(match value {
        Variant::Bool(it) => plain("boolean", it),
        Variant::Float32(it) => plain("number", f64::from(*it)),
        Variant::Float64(it) => plain("number", it),
        Variant::Int32(it) => plain("number", it),
        Variant::Int64(it) => plain("number", it),
        Variant::String(it) => Value::string(it),
        Variant::ContentId(it) => Value::string(it.as_str()),
        Variant::BinaryString(it) => {
            str::from_utf8(it.as_ref()).map_or_else(|_| plain("bytes", ""), Value::string)
        }
        Variant::Content(it) => plain("Content", it.as_uri().unwrap_or_default()),
        Variant::EnumItem(it) => item_of(&it.ty, it.value),
        Variant::BrickColor(it) => plain("BrickColor", *it as u16),
        Variant::Color3(it) => numeric("Color3", [it.r, it.g, it.b]),
        Variant::Color3uint8(it) => return of(&Variant::Color3((*it).into())),
        Variant::Vector2(it) => numeric("Vector2", [it.x, it.y]),
        Variant::Vector3(it) => numeric("Vector3", xyz(*it)),
        Variant::Vector2int16(it) => numeric("Vector2int16", [it.x, it.y].map(f32::from)),
        Variant::Vector3int16(it) => numeric("Vector3int16", [it.x, it.y, it.z].map(f32::from)),
        Variant::CFrame(it) | Variant::OptionalCFrame(Some(it)) => {
            let turn = it.orientation;
            let rows = [it.position, turn.x, turn.y, turn.z];
            numeric("CFrame", rows.into_iter().flat_map(xyz))
        }
        Variant::UDim(it) => numeric("UDim", udim(*it)),
        Variant::UDim2(it) => numeric("UDim2", [it.x, it.y].into_iter().flat_map(udim)),
        Variant::Rect(it) => numeric("Rect", [it.min.x, it.min.y, it.max.x, it.max.y]),
        Variant::Ray(it) => numeric("Ray", [it.origin, it.direction].into_iter().flat_map(xyz)),
        Variant::NumberRange(it) => numeric("NumberRange", [it.min, it.max]),
        Variant::NumberSequence(it) => {
            let points = it.keypoints.iter();
            let numbers = points.flat_map(|it| [it.time, it.value, it.envelope]);
            numeric("NumberSequence", numbers)
        }
        Variant::ColorSequence(it) => {
            let points = it.keypoints.iter();
            let numbers = points.flat_map(|it| [it.time, it.color.r, it.color.g, it.color.b]);
            numeric("ColorSequence", numbers)
        }
        Variant::PhysicalProperties(dom::PhysicalProperties::Default) => nil(),
        Variant::PhysicalProperties(dom::PhysicalProperties::Custom(it)) => numeric(
            "PhysicalProperties",
            [
                it.density(),
                it.friction(),
                it.elasticity(),
                it.friction_weight(),
                it.elasticity_weight(),
                it.acoustic_absorption(),
            ],
        ),
        Variant::Axes(it) => flags("Axes", it.bits(), &["X", "Y", "Z"]),
        Variant::Faces(it) => {
            let names = ["Right", "Top", "Back", "Left", "Bottom", "Front"];
            flags("Faces", it.bits(), &names)
        }
        Variant::Font(it) => {
            let text = format!("{}, {:?}, {:?}", it.family, it.weight, it.style);
            plain("Font", text)
        }
        _ => return None,
    })
}

/// A value's components, if it is made of numbers.
pub(crate) fn numbers(value: &Value) -> Option<Vec<f64>> {
    let is_text = matches!(value.kind.as_str(), "string" | "bytes" | "Content");
    let each = value.text.split(", ").map(|it| it.parse().ok());
    (!is_text).then(|| each.collect())?
}

pub(crate) fn is_same_rotation(one: &[f64], other: &[f64]) -> bool {
    let mut pairs = one.iter().zip(other).skip(3);
    pairs.all(|(one, other)| (one - other).abs() <= ROTATION_ERROR)
}

/// Equal, but for how a number is written and what a file rounds.
pub(crate) fn alike(one: &Value, other: &Value) -> bool {
    if one.kind != other.kind || one.text == other.text {
        return one.kind == other.kind;
    }
    let (Some(first), Some(second)) = (numbers(one), numbers(other)) else {
        // A copy's bytes are not kept.
        return one.kind == "bytes" && (one.text.is_empty() || other.text.is_empty());
    };
    let equal = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
    let mut pairs = first.iter().zip(&second);
    match one.kind.as_str() {
        "CFrame" => pairs.take(3).all(equal) && is_same_rotation(&first, &second),
        _ => first.len() == second.len() && pairs.all(equal),
    }
}
