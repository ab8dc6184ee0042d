//! What the engine's reflection data says of a class.

use std::collections::HashSet;
use std::sync::LazyLock;

use rbx_dom_weak::types::VariantType;
use rbx_reflection::{ClassDescriptor, ClassTag, DataType};

/// The class, and then those that it inherits from.
fn lineage(class: &str) -> impl Iterator<Item = &'static ClassDescriptor<'static>> {
    let classes = &rbx_reflection_database::get_bundled().classes;
    std::iter::successors(classes.get(class), |own| classes.get(own.superclass?))
}

pub fn is_a(class: &str, ancestor: &str) -> bool {
    lineage(class).any(|own| own.name == ancestor)
}

pub fn is_service(class: &str) -> bool {
    let own = lineage(class).next();
    own.is_some_and(|own| own.tags.contains(&ClassTag::Service))
}

/// An abstract class, such as `ValueBase`, is not.
pub fn is_creatable(class: &str) -> bool {
    let own = lineage(class).next();
    own.is_some_and(|own| !own.tags.contains(&ClassTag::NotCreatable))
}

pub fn has_property(class: &str, name: &str) -> bool {
    lineage(class).any(|own| own.properties.contains_key(name))
}

/// Whether this property of the class is an instance or nil, as an ObjectValue's `Value` is.
pub fn holds_instance(class: &str, name: &str) -> bool {
    let property = lineage(class).find_map(|own| own.properties.get(name));
    property.is_some_and(|own| matches!(own.data_type, DataType::Value(VariantType::Ref)))
}

/// Whether any class has a property of this name that is an instance.
pub fn may_hold_instance(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| properties_of(&[VariantType::Ref]));
    NAMES.contains(name)
}

/// Whether any class has a property of this name that is wide enough for an asset id.
pub fn may_hold_id(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        use VariantType::{Float64, Int32, Int64};
        properties_of(&[Int32, Int64, Float64])
    });
    NAMES.contains(name)
}

fn properties_of(types: &[VariantType]) -> HashSet<&'static str> {
    let classes = rbx_reflection_database::get_bundled().classes.values();
    classes
        .flat_map(|class| class.properties.values())
        .filter(|own| matches!(&own.data_type, DataType::Value(it) if types.contains(it)))
        .map(|own| own.name)
        .collect()
}

/// Whether instances of this class hold code.
pub fn is_script(class: &str) -> bool {
    is_a(class, "LuaSourceContainer")
}
