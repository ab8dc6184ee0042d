//! Leaves out of a tool's schema what would make a call of it `unknown`, so that agents do not stumble on it.

use serde_json::{Map, Value};

use super::Policy;
use super::seen::Seen;
use crate::model::{BridgeKind, Decision};

pub(super) const ALTERNATIVES: [&str; 3] = ["anyOf", "oneOf", "allOf"];

/// A tool that no rule knows stays as it is, and so does whatever a call must have.
pub fn hide_new(policy: &Policy, bridge: BridgeKind, tool: &mut Value) {
    let name = tool.get("name").and_then(Value::as_str).unwrap_or_default();
    if !policy.knows(bridge, name) {
        return;
    }
    let mut rules = policy.rules_for(bridge, name);
    // What only a denial names is of no use to an agent either.
    rules.retain(|rule| rule.decision != Some(Decision::Deny));
    if let Some(Value::Object(schema)) = tool.get_mut("inputSchema") {
        trim(&Seen(&rules), schema, None);
    }
}

/// `path` is the argument that `schema` describes. False if it has only values that are new, and is
/// then left as it was.
fn trim(seen: &Seen, schema: &mut Map<String, Value>, path: Option<&str>) -> bool {
    let is_seen =
        |value: &Value| value.is_null() || path.is_none_or(|path| seen.value(path, value));
    if schema.get("const").is_some_and(|value| !is_seen(value)) {
        return false;
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        if !values.iter().any(is_seen) {
            return false;
        }
        values.retain(is_seen);
        if schema.get("default").is_some_and(|it| !is_seen(it)) {
            schema.shift_remove("default");
        }
    }
    let trim_inner =
        |inner: &mut Value| inner.as_object_mut().is_none_or(|it| trim(seen, it, path));
    if !schema.get_mut("items").is_none_or(trim_inner) {
        return false;
    }
    for key in ALTERNATIVES {
        if let Some(Value::Array(all)) = schema.get_mut(key) {
            let mut kept = all.clone();
            kept.retain_mut(trim_inner);
            if kept.is_empty() {
                return false;
            }
            *all = kept;
        }
    }
    let required = schema
        .get("required")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    if let Some(Value::Object(properties)) = schema.get_mut("properties")
        && path.is_none_or(|path| seen.looks_inside(path))
    {
        properties.retain(|name, inner| {
            let path = path.map_or(name.clone(), |path| format!("{path}.{name}"));
            let is_usable = seen.argument(&path)
                && inner
                    .as_object_mut()
                    .is_none_or(|it| trim(seen, it, Some(&path)));
            is_usable || required.iter().any(|it| it == name)
        });
    }
    true
}
