//! What an undo of some instances leaves pointing at others that are then not there.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::seats::Seats;
use crate::features::recorded::tree::{Held, Id, Instance, Side, Tree};
use crate::model::Field;
use crate::text;

const MOST_WARNINGS: usize = 20;

fn path(tree: &Tree, id: Id) -> String {
    tree.path(id, tree.listed(id)).to_string()
}

/// The references of a node on that side, if they lead to something in the place.
fn references(tree: &Tree, id: Id, side: Side) -> impl Iterator<Item = (&Field, Instance)> {
    tree.node(id)
        .values
        .iter()
        .filter_map(move |(field, slot)| {
            let held = if side == Side::Start {
                &slot.start
            } else {
                &slot.now
            };
            match held {
                Held::Pointer(to) => tree.pointee(held, side).map(|_| (field, *to)),
                Held::Plain(_) => None,
            }
        })
}

pub(super) fn held(tree: &Tree, ids: &BTreeSet<Id>) -> Vec<String> {
    let sentence = |&id: &Id| {
        format!(
            "{} is kept, because it contains something that is not being undone.",
            path(tree, id)
        )
    };
    shortened(ids.iter().map(sentence).collect())
}

/// `before` and `after` are the place as the undo finds it and leaves it.
pub(super) fn warnings(
    tree: &Tree,
    chosen: &HashSet<Id>,
    before: &Seats,
    after: &Seats,
) -> Vec<String> {
    let goes = |id: Id| before.has(id) && !after.has(id);
    let roots = before
        .ids()
        .filter(|&id| goes(id) && !before.parent(id).is_some_and(goes));
    let named = roots
        .map(|id| (tree.node(id), id))
        .filter(|(node, _)| node.now.name != node.class);
    let names = HashMap::<_, _>::from_iter(named.map(|(node, id)| (node.now.name.as_str(), id)));

    let mut found = BTreeSet::new();
    for holder in after.ids() {
        let is_chosen = chosen.contains(&holder);
        for (field, to) in references(
            tree,
            holder,
            if is_chosen { Side::Start } else { Side::Now },
        ) {
            let (Field::Property(name) | Field::Attribute(name)) = field else {
                continue;
            };
            let fate = match (after.holds(to), before.holds(to)) {
                // Its earlier self comes back, and the holder's earlier self has pointed at that.
                (false, true)
                    if after.instance(to.id).is_some_and(|it| {
                        references(tree, holder, Side::Start).any(|own| own == (field, it))
                    }) =>
                {
                    continue;
                }
                (false, true) => "is being removed",
                (false, false) if is_chosen => "is not being restored",
                _ => continue,
            };
            let (holder, to) = (path(tree, holder), path(tree, to.id));
            found.insert(format!("{name} of {holder} points at {to}, which {fate}."));
        }
        let source = tree
            .node(holder)
            .values
            .get(&Field::Source)
            .filter(|_| !is_chosen);
        if let Some(Held::Plain(source)) = source.map(|slot| &slot.now) {
            // As after a dot, or in quotes.
            let words = source.text.split(['.', '"', '\'']).skip(1);
            let words =
                words.filter_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_').next());
            for &id in words.filter_map(|word| names.get(word)) {
                let (script, gone) = (path(tree, holder), path(tree, id));
                found.insert(format!(
                    "The script {script} may use {gone}, which is being removed."
                ));
            }
        }
    }
    shortened(Vec::from_iter(found))
}

fn shortened(mut sentences: Vec<String>) -> Vec<String> {
    if sentences.len() > MOST_WARNINGS {
        let more = sentences.split_off(MOST_WARNINGS).len() as u64;
        sentences.push(format!(
            "And {} of that kind.",
            text::count(more, "more warning")
        ));
    }
    sentences
}
