//! What the journal knows of a scene, what it must ask the place, and the two together.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::super::diff::Diff;
use super::super::net::{Entry, Status};
use super::known::{self, Known};
use super::layers::{Figure, Layers, Role, Scene};
use super::told::{self, Told};
use crate::journal::Journal;
use crate::model::{Place, Target};
use crate::problem::Result;
use crate::scan::is_a;
use crate::studio::runtime::{Nearby, Solid, Wanted};
use crate::text::count;

/// How many of the diff's own parts, and how many neighbours, Studio is asked for.
const MOST_PARTS: usize = 20_000;
const MOST_NEIGHBOURS: usize = 3_000;
/// In studs. Parts that are nearer to each other count as one spot to look around.
const SPOT: f32 = 16.0;

/// What the open place has said.
#[derive(Debug, Serialize, Deserialize)]
pub struct Live {
    pub nearby: Nearby,
    /// Or else it is only a place of the same name.
    pub is_certain: bool,
}

pub struct Sketch {
    place: Option<Place>,
    items: Vec<Item>,
    /// What was added, and so is no neighbour.
    added: Vec<Target>,
    /// Whether it shows the workspace. If nothing there has changed, it shows what has elsewhere.
    is_workspace: bool,
    /// How many parts it leaves out for being elsewhere.
    elsewhere: u64,
}

/// An entry that has something to draw.
struct Item {
    path: String,
    role: Role,
    content: Content,
    is_in_workspace: bool,
    /// By which to ask for what the journal lacks.
    target: Option<Target>,
    /// The item of an uncopied subtree that it is in. What Studio says of that includes it.
    within: Option<usize>,
}

enum Content {
    Part {
        last: Told,
        former: Option<Told>,
    },
    /// The journal does not list the parts in it.
    Subtree,
    Terrain(Vec<Figure>),
}

fn is_in_workspace(path: &str) -> bool {
    (path.strip_prefix("Workspace")).is_some_and(|rest| rest.starts_with(['.', '[']))
}

impl Item {
    fn of(entry: &Entry) -> Option<Self> {
        let is_inside = is_in_workspace(&entry.path);
        let was_inside = (entry.former_path.as_deref()).map_or(is_inside, is_in_workspace);
        let is_part = told::is_part(&entry.class);
        let role = match entry.status {
            Status::Added => Role::Added,
            Status::Removed => Role::Removed,
            Status::Changed if is_part && told::has_moved(entry) => Role::Moved,
            Status::Changed | Status::Present => Role::Changed,
        };
        let cubes = Vec::from_iter(told::cubes(entry));
        let is_container = is_a(&entry.class, "Model") || entry.class == "Folder";
        let has_crossed = is_inside != was_inside && entry.former_parent.is_some();
        let (role, content) = if !cubes.is_empty() {
            (Role::Terrain, Content::Terrain(cubes))
        } else if is_part {
            let former = (role == Role::Moved).then(|| Told::first(entry));
            let last = Told::last(entry);
            (role, Content::Part { last, former })
        } else if is_container && (has_crossed || entry.uncopied.is_some_and(|all| all > 1)) {
            (role, Content::Subtree)
        } else {
            return None;
        };
        Some(Self {
            path: entry.path.clone(),
            role,
            content,
            is_in_workspace: is_inside || was_inside,
            target: None,
            within: None,
        })
    }

    /// Whether the place may know something of it that the journal does not. A changed part is asked
    /// for in any case, so that it is not its own neighbour.
    fn is_wanted(&self) -> bool {
        match (&self.content, self.role) {
            (Content::Terrain(_), _) | (_, Role::Removed) => false,
            (Content::Part { last, .. }, Role::Added) => !last.is_whole() && self.within.is_none(),
            (Content::Part { .. } | Content::Subtree, _) => true,
        }
    }

    fn positions(&self) -> Vec<[f32; 3]> {
        match &self.content {
            Content::Part { last, former } => {
                let both = [Some(last), former.as_ref()].into_iter().flatten();
                both.filter_map(Told::position).collect()
            }
            Content::Subtree => Vec::new(),
            Content::Terrain(cubes) => {
                let centres = cubes.iter().filter_map(|it| it.frame.first_chunk());
                centres.copied().collect()
            }
        }
    }

    /// Says whether any of it could be drawn.
    fn draw(&self, layers: &mut Layers, now: &[Solid]) -> bool {
        let figures = match &self.content {
            Content::Part { last, former } => {
                let former = former.and_then(|it| it.figure(now.first()));
                let last = last.figure(now.first()).map(|it| (self.role, it));
                Vec::from_iter(last.into_iter().chain(former.map(|it| (Role::Former, it))))
            }
            Content::Subtree => now.iter().map(|it| (self.role, it.into())).collect(),
            Content::Terrain(cubes) => cubes.iter().map(|&it| (self.role, it)).collect(),
        };
        let mut is_drawn = false;
        for (role, figure) in figures {
            is_drawn |= layers.add(role, Some(&self.path), figure);
        }
        is_drawn
    }
}

impl Sketch {
    pub fn of(journal: &Journal, diff: &Diff) -> Result<Self> {
        let own = Vec::from_iter(diff.entries.iter().map(|entry| (entry, Item::of(entry))));
        let mut all = own.iter().filter_map(|(_, item)| item.as_ref());
        let mut sketch = Self {
            place: diff.place.clone(),
            items: Vec::new(),
            added: Vec::new(),
            is_workspace: all.clone().any(|item| item.is_in_workspace),
            elsewhere: 0,
        };
        if all.next().is_none() {
            return Ok(sketch);
        }
        let mut known = known::by_path(journal, &diff.records)?;
        // The depth and the item of the uncopied subtree that the entries are in.
        let mut open = None;
        for (entry, item) in own {
            open = open.filter(|&(depth, _)| entry.depth > depth);
            // What was removed may have had the path that another has at the end.
            let is_there = entry.status != Status::Removed;
            let Known { mut target, told } = (is_there.then(|| known.remove(&entry.path)))
                .flatten()
                .unwrap_or_default();
            let within = open.map(|(_, item)| item);
            match item.map(|item| Item { within, ..item }) {
                Some(item) if item.is_in_workspace != sketch.is_workspace => {
                    sketch.elsewhere += u64::from(matches!(item.content, Content::Part { .. }));
                }
                Some(mut item) => {
                    match &mut item.content {
                        Content::Part { last, former } => {
                            (*last, *former) = (last.or(told), former.map(|it| it.or(told)));
                        }
                        Content::Subtree => open = open.or(Some((entry.depth, sketch.items.len()))),
                        Content::Terrain(_) => {}
                    }
                    item.target = target.take_if(|_| item.is_wanted() && within.is_none());
                    sketch.items.push(item);
                }
                None => {}
            }
            let is_added = entry.status == Status::Added && is_in_workspace(&entry.path);
            (sketch.added).extend(target.filter(|_| is_added && open.is_none()));
        }
        Ok(sketch)
    }

    /// The items that Studio is asked for, with their positions: the parts, or else the subtrees.
    fn asked(&self, of_subtrees: bool) -> impl Iterator<Item = (usize, &Target)> {
        let own = self.items.iter().enumerate().filter_map(move |(at, item)| {
            let is_meant = matches!(item.content, Content::Subtree) == of_subtrees;
            Some((at, item.target.as_ref().filter(|_| is_meant)?))
        });
        own.take(MOST_PARTS)
    }

    /// `None` if the place could add nothing.
    pub fn question(&self) -> Option<(Place, Wanted)> {
        let targets = |of_subtrees| self.asked(of_subtrees).map(|(_, it)| it.clone()).collect();
        let positions = self.items.iter().flat_map(Item::positions);
        let spots = BTreeSet::from_iter(positions.map(|it| it.map(|n| (n / SPOT).round() as i32)));
        let spots = spots.into_iter().map(|it| it.map(|n| n as f32 * SPOT));
        let wanted = Wanted {
            parts: targets(false),
            subtrees: targets(true),
            known: self.added.clone(),
            spots: spots.collect(),
            most_parts: MOST_PARTS,
            most_neighbours: if self.is_workspace {
                MOST_NEIGHBOURS
            } else {
                0
            },
        };
        let is_worthwhile = self.is_workspace || self.items.iter().any(|it| it.target.is_some());
        is_worthwhile.then_some((self.place.clone()?, wanted))
    }

    /// `live` is the answer to [`Self::question`], or `None` if the place is not open. There is no
    /// scene if no part and no terrain has changed.
    pub fn finish(self, live: Result<Option<Live>>) -> Option<Scene> {
        if self.items.is_empty() {
            return None;
        }
        let owners = Vec::from_iter(self.asked(false).chain(self.asked(true)).map(|it| it.0));
        let (mut layers, mut read) = (Layers::default(), HashMap::<_, Vec<_>>::new());
        let answer = live.as_ref().ok().and_then(Option::as_ref);
        let mut neighbours = Vec::new();
        for (owner, solid) in answer.into_iter().flat_map(|it| it.nearby.solids()) {
            match owner {
                Some(owner) => read.entry(owners.get(owner)).or_default().push(solid),
                None => neighbours.push(solid),
            }
        }
        let mut missing = Vec::new();
        for (at, item) in self.items.iter().enumerate() {
            let now = read.get(&Some(&at)).map_or(&[][..], Vec::as_slice);
            let is_covered = item.within.is_some_and(|it| read.contains_key(&Some(&it)));
            if !is_covered && !item.draw(&mut layers, now) {
                missing.push(item);
            }
        }
        let mut notes = self.source(&live);
        if !layers.is_empty() {
            for solid in &neighbours {
                layers.add(Role::Neighbour, None, solid.into());
            }
        }
        notes.extend(self.omissions(&missing));
        if read.values().map(Vec::len).sum::<usize>() >= MOST_PARTS {
            notes.push(format!(
                "Only {MOST_PARTS} changed parts were read from Studio."
            ));
        }
        Some(layers.into_scene(notes))
    }

    /// Where what is drawn comes from.
    fn source(&self, live: &Result<Option<Live>>) -> Vec<String> {
        let is_filled_in = self.items.iter().any(|item| item.target.is_some());
        let read = match (self.is_workspace, is_filled_in) {
            (true, true) => {
                "Neighbours, and any size or position that did not change, are drawn as they are"
            }
            (true, false) => "Neighbours are drawn as they are",
            (false, true) => "Any size or position that did not change is drawn as it is",
            (false, false) => return Vec::new(),
        };
        let alone = "so this shows only what placeguard recorded";
        match live {
            Err(_) => vec![format!("Studio did not answer, {alone}.")],
            Ok(None) => vec![format!("The place was not connected, {alone}.")],
            Ok(Some(Live { nearby, is_certain })) => {
                let place = match is_certain {
                    true => "",
                    false => " in the open place of the same name",
                };
                let cut = format!("Only the nearest {MOST_NEIGHBOURS} neighbours are shown.");
                let own = format!("{read} now{place}.");
                [own]
                    .into_iter()
                    .chain(nearby.has_more.then_some(cut))
                    .collect()
            }
        }
    }

    fn omissions(&self, missing: &[&Item]) -> Vec<String> {
        let is_part = |item: &&&Item| matches!(item.content, Content::Part { .. });
        let parts = missing.iter().filter(is_part).count() as u64;
        let groups = missing.len() as u64 - parts;
        let reasons = [
            (parts, "part", "with no known position"),
            (groups, "model", "with no known parts"),
            (self.elsewhere, "part", "outside Workspace"),
        ];
        let reasons = reasons.iter().filter(|(number, ..)| *number > 0);
        let reasons = reasons.map(|&(number, noun, why)| format!("{} {why}", count(number, noun)));
        let reasons = Vec::from_iter(reasons);
        let notes = [
            (!self.is_workspace).then(|| "None of these parts is in Workspace.".to_owned()),
            (!reasons.is_empty()).then(|| format!("Not drawn: {}.", reasons.join(", "))),
        ];
        notes.into_iter().flatten().collect()
    }
}
