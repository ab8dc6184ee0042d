//! What a record keeps of the subtrees that it created and removed. `plugin/runtime/pack.luau` and
//! `forward.luau` write it.

use std::collections::HashMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rbx_dom_weak::types::{Ref, Variant};
use rbx_dom_weak::{Instance, WeakDom};
use serde::Deserialize;

use super::values;
use crate::model::{Field, Target, Value};

/// The `rest` of a record's `forward`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Forward {
    pub copies: Vec<Packed>,
    pub data: Option<String>,
}

/// A subtree's `state`, or one of the `copies` of what was created.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Packed {
    pub handle: Option<String>,
    pub digest: String,

    pub order: Order,
    pub links: Vec<Link>,
    pub handles: Vec<Named>,
    pub file: Option<String>,
    pub slot: Option<usize>,
    pub data: Option<String>,
}

/// A position among all siblings, before and after.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Order {
    pub was: u32,
    pub is: u32,
    pub shifted: Vec<Shifted>,
}

/// A sibling that the engine has moved into a gap.
#[derive(Deserialize)]
pub(crate) struct Shifted {
    pub target: Target,
}

/// A reference that crosses the edge of a subtree.
#[derive(Deserialize)]
pub(crate) struct Link {
    pub holder: Target,
    name: String,
    pub to: Target,
}

#[derive(Deserialize)]
pub(crate) struct Named {
    /// From 1, among the members.
    pub position: usize,
    pub handle: String,
}

impl Link {
    pub fn field(&self) -> Field {
        match self.name.strip_prefix('@') {
            Some(attribute) => Field::Attribute(attribute.to_owned()),
            None => Field::Property(self.name.clone()),
        }
    }
}

/// One instance of a copy.
pub(crate) struct Member {
    pub name: String,
    pub class: String,
    /// Positions among the members, as in `pointers`.
    pub children: Vec<usize>,
    /// Those that are not the default.
    pub values: Vec<(Field, Value)>,
    pub pointers: Vec<(Field, usize)>,
    /// rbx-dom cannot read attributes if one of them points at an instance.
    pub lacks_attributes: bool,
}

pub(crate) struct ModelFile(WeakDom);

impl ModelFile {
    pub fn read(data: &str) -> Option<Self> {
        let bytes = STANDARD.decode(data).ok()?;
        // rbx_binary panics on some damaged files.
        let dom = std::panic::catch_unwind(|| rbx_binary::from_reader(bytes.as_slice()));
        Some(Self(dom.ok()?.ok()?))
    }

    /// The root in that slot and its descendants, in the order of `GetDescendants`.
    pub fn members(&self, slot: usize) -> Option<Vec<Member>> {
        let root = self.0.root().children().get(slot.checked_sub(1)?)?;
        let (mut instances, mut open) = (Vec::new(), vec![*root]);
        while let Some(referent) = open.pop() {
            let instance = self.0.get_by_ref(referent)?;
            open.extend(instance.children().iter().rev());
            instances.push(instance);
        }
        let positions = instances.iter().map(|it| it.referent()).zip(0..).collect();
        Some(instances.iter().map(|it| member(it, &positions)).collect())
    }
}

fn member(instance: &Instance, positions: &HashMap<Ref, usize>) -> Member {
    let class = instance.class.as_str();
    let children = instance.children().iter();
    let children = children.filter_map(|child| positions.get(child).copied());
    let mut own = Member {
        name: instance.name.clone(),
        class: class.to_owned(),
        children: children.collect(),
        values: Vec::new(),
        pointers: Vec::new(),
        lacks_attributes: false,
    };
    for (name, value) in &instance.properties {
        match (value, values::field(class, name)) {
            (Variant::Attributes(all), _) => {
                let each = all.iter().filter_map(|(name, value)| {
                    Some((Field::Attribute(name.clone()), values::of(value)?))
                });
                own.values.extend(each);
            }
            (Variant::Tags(tags), _) => {
                let tag = |name: &str| (Field::Tag(name.into()), values::plain("boolean", true));
                own.values.extend(tags.iter().map(tag));
            }
            _ if name == "Attributes" => own.lacks_attributes = true,
            (Variant::Ref(to), Some(field)) => {
                own.pointers
                    .extend(positions.get(to).map(|&to| (field, to)));
            }
            (_, Some(field)) => {
                let default = values::default(class, &field);
                let is_set = |value: &Value| match &default {
                    Some(default) => !values::alike(default, value),
                    None => !value.text.is_empty(),
                };
                let value = values::of_property(class, name, value).filter(is_set);
                own.values.extend(value.map(|value| (field, value)));
            }
            (_, None) => {}
        }
    }
    own
}
