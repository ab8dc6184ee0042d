//! Whether a `require` that ends in a name, as in `require(a.b)`, is of an instance. `b` is a child
//! or a property, and only the tree can tell which.

use std::collections::{HashMap, HashSet};

use super::analysis::Required;
use super::{Node, Patterns, classes};

/// A name that more instances have proves nothing, so that a wide file cannot make a scan slow.
const MOST_NAMESAKES: usize = 1000;

/// Positions in the tree, by parent and name.
pub type Children<'a> = HashMap<(Option<usize>, &'a str), Vec<usize>>;

pub struct Modules<'a> {
    nodes: &'a [Node],
    children: &'a Children<'a>,
    patterns: &'static Patterns,
    /// A service is here under its class, as `GetService` finds it.
    by_name: HashMap<&'a str, Vec<usize>>,
    module_names: HashSet<&'a str>,
    /// Names that something may take over at run time, with an asset id in it.
    contested: HashSet<&'a str>,
}

impl<'a> Modules<'a> {
    pub fn new(
        nodes: &'a [Node],
        children: &'a Children<'a>,
        patterns: &'static Patterns,
        contested: HashSet<&'a str>,
    ) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, node) in nodes.iter().enumerate() {
            by_name.entry(node.name.as_str()).or_default().push(index);
            if node.name != node.class && classes::is_service(&node.class) {
                by_name.entry(node.class.as_str()).or_default().push(index);
            }
        }
        let modules = nodes.iter().filter(|node| node.class == "ModuleScript");
        Self {
            nodes,
            children,
            patterns,
            by_name,
            module_names: modules.map(|node| node.name.as_str()).collect(),
            contested,
        }
    }

    pub fn proves(&self, script: usize, required: &'a Required) -> bool {
        let Some((last, way)) = required.steps.split_last() else {
            return false;
        };
        let is_a_modules_name = self.module_names.contains(last.as_str());
        if !classes::may_hold_id(last) {
            return required.from_instance || is_a_modules_name;
        }
        if !required.from_script && !self.patterns.require.id_properties.contains(last) {
            return is_a_modules_name;
        }
        let followed = required.from_script.then(|| self.follow(script, way));
        let followed = followed.flatten();
        // A library's way to its own module stands, whatever else in the place has a folder's name.
        let is_own_child = followed.as_ref().is_some_and(|holders| {
            let mut holders = holders.iter().filter_map(|at| self.nodes.get(*at));
            holders.all(|holder| !classes::has_property(&holder.class, last))
        });
        let is_contested = way.last().is_some_and(|it| self.contested.contains(&**it));
        if !required.from_instance || (is_contested && !is_own_child) {
            return false;
        }
        let holders = followed.or_else(|| self.ending_in(way, required.from_class));
        holders.is_some_and(|holders| self.give_instances(&holders, last))
    }

    /// All that `way` may lead to from `start`, unless it goes through a property.
    fn follow(&self, start: usize, way: &'a [String]) -> Option<Vec<usize>> {
        way.iter().try_fold(vec![start], |places, name| {
            let mut next = Vec::new();
            for at in places {
                let node = self.nodes.get(at)?;
                match name.as_str() {
                    "Parent" => next.push(node.parent?),
                    _ if classes::has_property(&node.class, name) => return None,
                    _ => next.extend(self.named(at, name).iter().take(MOST_NAMESAKES + 1)),
                }
                next.dedup();
                (next.len() <= MOST_NAMESAKES).then_some(())?;
            }
            Some(next)
        })
    }

    /// All whose path may end as `way` does.
    fn ending_in(&self, way: &[String], from_class: bool) -> Option<Vec<usize>> {
        // A service is the only one of its class.
        let unnamed = from_class && !classes::is_service(way.first()?);
        let steps = way.iter().skip(usize::from(unnamed)).rev();
        // `Parent` is not what an instance is called.
        let names: Vec<_> = steps
            .take_while(|it| !classes::may_hold_instance(it))
            .collect();
        let namesakes = self.by_name.get(names.first()?.as_str())?;
        let fits = |at: &usize| {
            let upwards =
                std::iter::successors(self.nodes.get(*at), |it| self.nodes.get(it.parent?));
            (upwards.zip(&names)).all(|(node, name)| node.name == **name || node.class == **name)
        };
        (namesakes.len() <= MOST_NAMESAKES)
            .then(|| namesakes.iter().copied().filter(fits).collect())
    }

    /// Whether `name` is an instance on one of `holders`, and something else on none.
    fn give_instances(&self, holders: &[usize], name: &'a str) -> bool {
        let mut answers = (holders.iter()).filter_map(|&at| {
            let class = &self.nodes.get(at)?.class;
            // A property comes before a child of its name, so a decoy module proves nothing.
            match classes::has_property(class, name) {
                true => Some(classes::holds_instance(class, name)),
                false => (!self.named(at, name).is_empty()).then_some(true),
            }
        });
        answers.next() == Some(true) && answers.all(|is_instance| is_instance)
    }

    fn named(&self, parent: usize, name: &'a str) -> &[usize] {
        let namesakes = self.children.get(&(Some(parent), name));
        namesakes.map_or(&[], Vec::as_slice)
    }
}
