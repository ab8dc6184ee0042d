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

pub fn has_property(class: &str, name: &str) -> bool {
    lineage(class).any(|own| own.properties.contains_key(name))
}

/// Whether any class has a property of this name that is wide enough for an asset id.
pub fn may_hold_id(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        use VariantType::{Float64, Int32, Int64};
        let classes = rbx_reflection_database::get_bundled().classes.values();
        classes
            .flat_map(|class| class.properties.values())
            .filter(|own| matches!(own.data_type, DataType::Value(Int32 | Int64 | Float64)))
            .map(|own| own.name)
            .collect()
    });
    NAMES.contains(name)
}

/// Whether instances of this class hold code.
pub fn is_script(class: &str) -> bool {
    is_a(class, "LuaSourceContainer")
}
