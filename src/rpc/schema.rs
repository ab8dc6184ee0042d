//! Holding arguments to a tool's schema, and mending the schemas that clients choke on.

use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::{Value, json};

use crate::model::Arguments;

const MOST_FAULTS: usize = 3;

/// Where a schema holds other schemas: one, a list of them, or a map of them.
const SINGLE: [&str; 3] = ["items", "additionalProperties", "not"];
const LISTS: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];
const MAPS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];

/// A JSON Schema that is compiled when it is first needed, so that listing tools stays quick.
pub struct Schema {
    source: Value,
    validator: OnceLock<Result<Validator, String>>,
}

impl Schema {
    pub fn new(source: Value) -> Self {
        Self {
            source,
            validator: OnceLock::new(),
        }
    }

    fn validator(&self) -> Result<&Validator, String> {
        let compile = || {
            jsonschema::validator_for(&self.source)
                .map_err(|error| format!("The tool's schema cannot be checked: {error}."))
        };
        self.validator
            .get_or_init(compile)
            .as_ref()
            .map_err(String::clone)
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.validator()
            .is_ok_and(|validator| validator.is_valid(value))
    }

    pub fn declares(&self, argument: &str) -> bool {
        self.source
            .get("properties")
            .is_some_and(|names| names.get(argument).is_some())
    }

    /// What is wrong with the arguments, if anything; an `Err` if the schema itself is.
    pub fn faults(&self, arguments: &Arguments) -> Result<Option<String>, String> {
        let arguments = Value::Object(arguments.clone());
        let errors = self.validator()?.iter_errors(&arguments).take(MOST_FAULTS);
        // The value is left out of the message: it can be megabytes long, or a secret.
        let faults: Vec<_> = errors
            .map(|error| match error.instance_path().as_str() {
                "" => error.masked().to_string(),
                path => format!("{} (at {path})", error.masked()),
            })
            .collect();
        Ok((!faults.is_empty()).then(|| faults.join("; ")))
    }
}

/// Mends a tool's definition in place, and says whether it had to. Several clients drop a whole
/// server over one tool with no schema, an array with no `items`, a list of types or a null hint.
/// The schema accepts just what it did before.
pub fn repair(tool: &mut serde_json::Map<String, Value>) -> bool {
    let mut mended = drop_nulls(tool);
    if let Some(Value::Object(hints)) = tool.get_mut("annotations") {
        mended |= drop_nulls(hints);
    }
    let schema = tool.entry("inputSchema").or_insert(Value::Null);
    let Value::Object(members) = schema else {
        *schema = json!({ "type": "object", "properties": {} });
        return true;
    };
    // MCP allows no other type here.
    mended |= members.insert("type".to_owned(), "object".into()) != Some("object".into());
    mend(schema) || mended
}

fn drop_nulls(members: &mut serde_json::Map<String, Value>) -> bool {
    let count = members.len();
    members.retain(|_, value| !value.is_null());
    members.len() < count
}

/// Turns `type: [T, "null"]` into an `anyOf`, whose array has the schema's `items`.
fn split_nullable(schema: &mut serde_json::Map<String, Value>) -> bool {
    let types = schema.get("type").and_then(Value::as_array);
    let nullable = types.filter(|types| types.contains(&"null".into()));
    let Some(types) = nullable.filter(|_| !schema.contains_key("anyOf")).cloned() else {
        return false;
    };
    schema.shift_remove("type");
    let branch = |name: Value| match schema.get("items").filter(|_| name == "array") {
        // Beside `prefixItems`, it speaks only of the items after those.
        Some(items) if !schema.contains_key("prefixItems") => {
            json!({ "type": name, "items": items })
        }
        _ => json!({ "type": name }),
    };
    let branches = types.into_iter().map(branch).collect();
    schema.insert("anyOf".to_owned(), branches);
    true
}

fn mend(schema: &mut Value) -> bool {
    let Value::Object(members) = schema else {
        return false;
    };
    let is_array = match members.get("type") {
        Some(Value::Array(types)) => types.iter().any(|name| name == "array"),
        name => name.is_some_and(|name| name == "array"),
    };
    let mut mended = is_array && !members.contains_key("items");
    if mended {
        members.insert("items".to_owned(), json!({}));
    }
    mended |= split_nullable(members);
    for (keyword, value) in members {
        let keyword = keyword.as_str();
        let inner: Vec<&mut Value> = match value {
            Value::Array(list) if LISTS.contains(&keyword) => list.iter_mut().collect(),
            Value::Object(map) if MAPS.contains(&keyword) => map.values_mut().collect(),
            value if SINGLE.contains(&keyword) => vec![value],
            _ => continue,
        };
        for schema in inner {
            mended |= mend(schema);
        }
    }
    mended
}
