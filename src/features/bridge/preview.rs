//! What a bridge's tool would change, for the person who is asked about it.

use super::pre_state::{self, Read};
use super::source;
use super::watch::watch;
use crate::kernel::{CallContext, WriteTarget};
use crate::model::{Arguments, Change, Field, Grant, Preview, Value};
use crate::policy::Recording;
use crate::studio::Vm;
use crate::studio::runtime::{Captured, Watch};

/// A read of the targets stops at each thing that needs a person. It is tried this often.
const MOST_READS: usize = 4;

const FROM_ARGUMENTS: &str = "the place as it is now, and what the arguments ask for.";

/// What a bridge's recorded tool would change. It only reads. `grants` are those asked for.
pub(super) async fn preview(
    context: &CallContext,
    target: &WriteTarget,
    grants: &[Grant],
) -> Option<Preview> {
    let (call, rule) = (context.checked.call(), context.checked.classification());
    let vm = target.vm.as_ref().filter(|vm| vm.is_edit())?;
    let alone = |note: String| Some(Preview::new(note, Vec::new()));
    let changes = match rule.recording.as_ref().filter(|_| rule.luau.is_none())? {
        Recording::Itself => return None,
        Recording::Insertion { parent, .. } => {
            return alone(format!(
                "it adds instances under {parent:?}, known only once it has run."
            ));
        }
        Recording::Subtree { path } => {
            return alone(format!(
                "it may change, replace or remove {path:?} and all that it holds."
            ));
        }
        Recording::Properties { path, values } => {
            // The name is read first, which tells the instance from those that move with it.
            let names = ["Name".to_owned()]
                .into_iter()
                .chain(values.keys().cloned());
            let named = Watch::Properties {
                path: path.clone(),
                names: names.collect(),
                values: values.clone(),
            };
            properties(&read(vm, &named, grants).await?, values)?
        }
        scripts => {
            let reads = read(vm, &watch(scripts)?, grants).await?;
            let edited = sources(reads, &call.tool, &call.arguments);
            match edited.filter(|changes| !changes.is_empty()) {
                Some(changes) => changes,
                None => return alone("the result cannot be worked out beforehand.".to_owned()),
            }
        }
    };
    Some(Preview::new(FROM_ARGUMENTS, changes))
}

/// A capture changes nothing, so here its grants allow nothing either.
async fn read(vm: &Vm, watch: &Watch, grants: &[Grant]) -> Option<Vec<Read>> {
    let mut grants = grants.to_vec();
    for _ in 0..MOST_READS {
        match vm.peek(watch, &grants).await.ok()? {
            Captured::Ready { pre_state, .. } => return pre_state::values(&pre_state),
            Captured::Needs { need, .. } => grants.push(need.grant),
            _ => return None,
        }
    }
    None
}

fn properties(reads: &[Read], values: &Arguments) -> Option<Vec<Change>> {
    let target = &reads.first()?.target;
    let set = |(name, value): (&String, &serde_json::Value)| {
        let field = Field::Property(name.clone());
        let stored = if name == "Source" {
            &Field::Source
        } else {
            &field
        };
        let read = reads
            .iter()
            .find(|read| read.target == *target && read.field == *stored);
        Change::Set {
            target: target.clone(),
            field: stored.clone(),
            // The engine keeps `Position` in `CFrame`, and only what it keeps is read.
            before: read.map_or_else(
                || opaque("(not read)".to_owned()),
                |read| read.value.clone(),
            ),
            // How the bridge turns JSON into an engine value is its own affair.
            after: value
                .as_str()
                .map_or_else(|| opaque(value.to_string()), Value::string),
        }
    };
    Some(values.iter().map(set).collect())
}

fn opaque(text: String) -> Value {
    Value {
        kind: "opaque".to_owned(),
        text: text.into(),
        to: None,
    }
}

fn sources(reads: Vec<Read>, tool: &str, arguments: &Arguments) -> Option<Vec<Change>> {
    let class = arguments
        .get("classFilter")
        .and_then(|class| class.as_str());
    let mut changes = Vec::new();
    for Read {
        target,
        field,
        value,
    } in reads
    {
        let own_class = target.path.last().map(|own| own.class.as_str());
        let after = Value::string(source::edited(value.as_str()?, tool, arguments)?);
        if after != value && class.is_none_or(|class| own_class == Some(class)) {
            changes.push(Change::Set {
                target,
                field,
                before: value,
                after,
            });
        }
    }
    Some(changes)
}
