//! Which permissions a skill's text seems to need. It goes by names, so it can be wrong either
//! way, and nothing is decided by it: the guard has the last word.

use serde::Serialize;

use crate::policy::{Coverage, Members, Permission};
use crate::problem::Result;
use crate::scan::{self, How, Use};

/// How many lines are shown for one permission.
const MOST_LINES: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Need {
    pub permission: Permission,
    pub line: u32,
    pub member: String,
}

pub fn preflight(source: &str) -> Result<Vec<Need>> {
    let table = Permission::all().map(|permission| Ok((permission, permission.coverage()?)));
    let table = table.collect::<Result<Vec<_>>>()?;
    let mut needs = Vec::new();
    for used in scan::uses(source)? {
        let mut candidates = Vec::new();
        for (permission, coverage) in &table {
            candidates.extend(classes(coverage, &used).map(|class| (class, *permission)));
        }
        // `GetAsync` is HttpService's if the code says so, and else a DataStore's.
        let is_named = |class: &str| used.holder.as_deref() == Some(class);
        let rank = |(class, _): &(&str, _)| (!is_named(class), class.ends_with("Service"));
        if let Some((_, permission)) = candidates.into_iter().min_by_key(rank) {
            needs.push(Need {
                permission,
                line: used.line,
                member: used.name.clone(),
            });
        }
    }
    needs.sort();
    needs.dedup();
    let by_permission = needs.chunk_by(|a, b| a.permission == b.permission);
    let shown = by_permission.flat_map(|own| own.iter().take(MOST_LINES));
    Ok(shown.cloned().collect())
}

/// The classes on which this use would need the permission. A global's class is empty.
fn classes<'a>(coverage: &'a Coverage, used: &Use) -> impl Iterator<Item = &'a str> {
    let lists = |names: &str| names.split_whitespace().any(|name| name == used.name);
    let tables: &[&'a Members] = match used.how {
        How::Global => &[],
        How::Member => &[&coverage.methods, &coverage.events],
        How::Set => &[&coverage.properties],
    };
    let members = tables.iter().copied().flatten();
    let members = members.filter(|(_, names)| lists(names));
    let mut classes: Vec<_> = members.map(|(class, _)| class.as_str()).collect();
    let is_wait =
        used.name == "wait" && (used.how == How::Global || used.holder.as_deref() == Some("task"));
    let loops = is_wait && used.in_loop && coverage.waits.is_some();
    if loops || (used.how == How::Global && lists(&coverage.globals)) {
        classes.push("");
    }
    classes.into_iter()
}
