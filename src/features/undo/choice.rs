//! Which instances the paths of `--only` and `--except` mean.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::features::recorded::finder::Finder;
use crate::features::recorded::tree::{Id, Side, Tree};
use crate::model::{BridgeKind, PathPattern};
use crate::problem::{Problem, Result};

/// So many paths are offered for one that is not found.
const MOST_OFFERED: usize = 5;

/// An instance with its descendants, by a path as a diff of the same records prints it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Choice {
    /// What a diff lists under that path, or else what once had it. What was inside it at either end counts.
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

struct Paths<'a> {
    tree: &'a Tree,
    finder: Finder<'a>,
    /// Each node, by the path that a diff prints for it.
    printed: HashMap<String, Vec<Id>>,
}

impl<'a> Paths<'a> {
    fn of(tree: &'a Tree) -> Self {
        let mut printed = HashMap::<_, Vec<_>>::new();
        for id in tree.named().filter(|&id| tree.exists(id, tree.listed(id))) {
            printed
                .entry(tree.path(id, tree.listed(id)).to_string())
                .or_default()
                .push(id);
        }
        let finder = Finder::of(tree);
        Self {
            tree,
            finder,
            printed,
        }
    }

    fn find(&self, choice: &Choice) -> Result<Vec<Id>> {
        let tree = self.tree;
        let (Choice::Path(path) | Choice::Entry { path, .. }) = choice;
        let mut found = self.printed.get(path).cloned().unwrap_or_default();
        let pattern = PathPattern::parse(path, BridgeKind::Native);
        match (choice, &pattern) {
            (Choice::Entry { side, .. }, _) => {
                found.retain(|&id| (tree.listed(id) == Side::Start) == (*side == End::Start));
            }
            (Choice::Path(_), Some(pattern)) => found.extend(self.finder.matching(pattern)),
            (Choice::Path(_), None) => {}
        }
        match found.is_empty() {
            true => Err(self.not_found(path, pattern.as_ref().map_or(path, PathPattern::name))),
            false => Ok(found),
        }
    }

    fn not_found(&self, path: &str, name: &str) -> Problem {
        let tree = self.tree;
        let alike = tree
            .named()
            .filter(|&id| tree.node(id).now.name.eq_ignore_ascii_case(name));
        let alike = alike.map(|id| tree.path(id, tree.listed(id)).to_string());
        let hint = match Vec::from_iter(alike.take(MOST_OFFERED)).as_slice() {
            [] => "Run `placeguard diff` to see which paths a task changed.".to_owned(),
            paths => format!("Did you mean {}?", paths.join(" or ")),
        };
        Problem::new(format!(
            "These records change nothing at `{path}`, so nothing was undone."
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
            let listed = tree.listed(id);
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
