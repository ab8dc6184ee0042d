//! Which instances the paths of `--only` and `--except` mean.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::features::recorded::tree::{Id, Side, Tree};
use crate::model::{BridgeKind, ScriptPath};
use crate::problem::{Problem, Result};

/// So many paths are offered for one that is not found.
const MOST_OFFERED: usize = 5;

/// An instance with its descendants, by a path as a diff of the same records prints it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Choice {
    /// Whatever had that path, or was inside it, at either end of the records.
    Path(String),
    /// One line of a diff, with the lines beneath it.
    Entry { path: String, side: End },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum End {
    Start,
    End,
}

#[derive(Clone, Copy)]
struct Mark {
    is_chosen: bool,
    at_either_end: bool,
}

pub(super) struct Marks {
    by_node: HashMap<Id, Mark>,
    /// For what no path names.
    default: bool,
}

/// The nodes, by each way to write their paths.
struct Paths<'a> {
    tree: &'a Tree,
    bearers: HashMap<String, Vec<(Id, Side)>>,
}

impl<'a> Paths<'a> {
    fn of(tree: &'a Tree) -> Self {
        let mut bearers = HashMap::<_, Vec<_>>::new();
        for id in tree.ids().filter(|&id| !tree.node(id).class.is_empty()) {
            for side in [Side::Start, Side::Now] {
                let path = tree.path(id, side);
                if !path.path.is_empty() {
                    for spelling in [path.to_string(), ScriptPath::of(&path).to_string()] {
                        bearers.entry(spelling).or_default().push((id, side));
                    }
                }
            }
        }
        Self { tree, bearers }
    }

    fn find(&self, choice: &Choice) -> Result<Vec<Id>> {
        let (path, wanted) = match choice {
            Choice::Path(path) => (path, None),
            Choice::Entry {
                path,
                side: End::Start,
            } => (path, Some(Side::Start)),
            Choice::Entry {
                path,
                side: End::End,
            } => (path, Some(Side::Now)),
        };
        let parsed = ScriptPath::parse(path, BridgeKind::Native);
        let all =
            (self.bearers.get(path)).or_else(|| self.bearers.get(&parsed.as_ref()?.to_string()));
        let all = all.into_iter().flatten();
        let all = all.filter(|(_, side)| wanted.is_none_or(|wanted| wanted == *side));
        let (there, gone): (Vec<_>, _) = all.partition(|(id, side)| self.tree.exists(*id, *side));
        // What has been removed goes by its last path, unless another has that now.
        let found = if there.is_empty() && wanted.is_none() {
            gone
        } else {
            there
        };
        match found.is_empty() {
            true => Err(self.not_found(path, parsed.as_ref().map_or(path, ScriptPath::name))),
            false => Ok(found.into_iter().map(|&(id, _)| id).collect()),
        }
    }

    fn not_found(&self, path: &str, name: &str) -> Problem {
        let tree = self.tree;
        let alike = tree.ids().filter(|&id| {
            let node = tree.node(id);
            !node.class.is_empty() && node.now.name.eq_ignore_ascii_case(name)
        });
        let alike = alike.map(|id| tree.path(id, Side::Now).to_string());
        let hint = match Vec::from_iter(alike.take(MOST_OFFERED)).as_slice() {
            [] => "A diff of them lists the paths that they change.".to_owned(),
            paths => format!("Did you mean {}?", paths.join(" or ")),
        };
        Problem::new(format!(
            "These records change nothing at {path}, so nothing was undone."
        ))
        .hint(hint)
    }
}

impl Marks {
    /// A path that means nothing is refused: mistyped, it would undo what was meant to stay.
    pub fn of(tree: &Tree, only: &[Choice], except: &[Choice]) -> Result<Self> {
        let (paths, mut by_node) = (Paths::of(tree), HashMap::new());
        for (choices, is_chosen) in [(only, true), (except, false)] {
            for choice in choices {
                let at_either_end = matches!(choice, Choice::Path(_));
                let mark = Mark {
                    is_chosen,
                    at_either_end,
                };
                by_node.extend(paths.find(choice)?.into_iter().map(|id| (id, mark)));
            }
        }
        Ok(Self {
            by_node,
            default: only.is_empty(),
        })
    }

    /// The nearest path decides. Of two as near, the one that keeps it does.
    pub fn chosen(&self, tree: &Tree) -> HashSet<Id> {
        let is_chosen = |&id: &Id| {
            let is_removed = !tree.exists(id, Side::Now) && tree.exists(id, Side::Start);
            let listed = if is_removed { Side::Start } else { Side::Now };
            let nearest = |side| {
                tree.lineage(id, side)
                    .enumerate()
                    .find_map(|(distance, above)| {
                        let mark = self.by_node.get(&above)?;
                        (mark.at_either_end || side == listed).then_some((distance, mark.is_chosen))
                    })
            };
            let sides = [Side::Start, Side::Now].into_iter();
            let found = sides.filter_map(nearest).min();
            found.map_or(self.default, |(_, is_chosen)| is_chosen)
        };
        tree.ids().filter(is_chosen).collect()
    }
}
