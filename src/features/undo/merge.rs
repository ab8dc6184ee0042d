//! Undoing an edit to a script that someone has edited since, where the two do not overlap.

use crate::model::{Change, Field, Value};
use crate::studio::Vm;
use crate::studio::runtime::{Fault, Fit};

/// Plans the steps, rewriting each source that conflicts but merges cleanly.
pub(super) async fn plan(
    vm: &Vm,
    session: &str,
    steps: &mut [Vec<Change>],
) -> Result<Vec<Vec<Fit>>, Fault> {
    let mut fits = vm.plan(session, steps).await?;
    for index in 0..steps.len() {
        let (Some(step), Some(step_fits)) = (steps.get_mut(index), fits.get(index)) else {
            break;
        };
        let merged = step
            .iter_mut()
            .zip(step_fits)
            .filter_map(|(change, fit)| merge(change, fit));
        // What the later steps will meet depends on this one.
        if merged.count() > 0 {
            fits = vm.plan(session, steps).await?;
        }
    }
    Ok(fits)
}

fn merge(change: &mut Change, fit: &Fit) -> Option<Value> {
    match fit {
        Fit::Conflict { now: Some(now), .. } => onto(change, now),
        _ => None,
    }
}

/// Makes an edit of a script start from another text, and gives the text that it then leaves.
pub fn onto(change: &mut Change, now: &Value) -> Option<Value> {
    let Change::Set {
        field: Field::Source,
        before,
        after,
        ..
    } = change
    else {
        return None;
    };
    let merged = diffy::merge(before.as_str()?, now.as_str()?, after.as_str()?).ok()?;
    *before = now.clone();
    *after = Value::string(merged);
    Some(after.clone())
}
