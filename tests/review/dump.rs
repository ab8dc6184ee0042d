//! Holds a diff to two of the engine's dumps. It shares no code with the fold.
//!
//! Each entry must be true of the dumps, and once the entries are taken out of both, what is left
//! must be the same, but for the order of children.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use placeguard::features::review::{Entry, Status};
use placeguard::model::{Field, Segment, SegmentData, Target, Value};
use regex_lite::Regex;

#[derive(Default)]
struct Instance {
    class: String,
    name: String,
    parent: usize,
    children: Vec<usize>,
    values: BTreeMap<String, String>,
    /// As the dump spells the way to their targets.
    references: BTreeMap<String, String>,
}

struct Dump {
    instances: Vec<Instance>,
    paths: Vec<String>,
    /// The position of the entry that is about an instance.
    listed: HashMap<usize, usize>,
}

fn key(field: &Field) -> String {
    match field {
        Field::Property(name) if name == "WorldPivot" => "WorldPivotData".to_owned(),
        Field::Property(name) => name.trim_end_matches("()").to_owned(),
        Field::Attribute(name) => format!("attribute {name:?}"),
        Field::Tag(name) => format!("tag {name:?}"),
        Field::Source => "Source".to_owned(),
        Field::Voxels(_) => "SmoothGrid".to_owned(),
    }
}

thread_local! {
    static NUMBER: Regex = Regex::new(r"(?:^|[ (])(-?\d[\d.e-]*)").unwrap();
}

fn numbers(text: &str) -> Vec<f64> {
    let scale = if text.starts_with("Color3uint8") {
        255.0
    } else {
        1.0
    };
    NUMBER.with(|number| {
        let found = number.captures_iter(text);
        found
            .map(|it| it[1].parse::<f64>().unwrap() / scale)
            .collect()
    })
}

fn are_near(one: &[f64], other: &[f64]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(a, b)| (a - b).abs() < 1e-3)
}

/// A saved file and a weld each round a little.
fn rounded(dumped: &str) -> String {
    match dumped.contains("CFrame") {
        true => format!(
            "{:?}",
            Vec::from_iter(numbers(dumped).iter().map(|it| (it * 50.3).round() + 0.0))
        ),
        false => dumped.replace("-0.0", "0.0"),
    }
}

impl Dump {
    fn parse(text: &str) -> Self {
        let (mut instances, mut above) = (Vec::<Instance>::new(), Vec::new());
        for line in text.lines() {
            let own = line.trim_start();
            if let Some(field) = own.strip_prefix('.') {
                let holder = instances.last_mut().unwrap();
                match (field.split_once(" = "), field.split_once(" -> ./")) {
                    (Some((name, value)), _) => holder.values.insert(name.into(), value.into()),
                    (_, Some((name, way))) => holder.references.insert(name.into(), way.into()),
                    _ => holder.values.insert(field.into(), "true".into()),
                };
                continue;
            }
            above.truncate((line.len() - own.len()) / 2);
            let (class, name) = own.split_once(' ').unwrap();
            let (position, parent) = (instances.len(), above.last().copied());
            parent.inspect(|&parent: &usize| instances[parent].children.push(position));
            above.push(position);
            instances.push(Instance {
                class: class.to_owned(),
                name: name.trim_matches('"').to_owned(),
                parent: parent.unwrap_or(0),
                ..Instance::default()
            });
        }
        let mut targets = vec![Vec::new()];
        for (position, own) in instances.iter().enumerate().skip(1) {
            let siblings = instances[own.parent].children.iter();
            let namesakes = Vec::from_iter(siblings.filter(|&&it| instances[it].name == own.name));
            let segment = Segment::from(SegmentData {
                name: own.name.clone(),
                index: namesakes.iter().position(|&&it| it == position).unwrap() as u32 + 1,
                count: namesakes.len() as u32,
                ..SegmentData::default()
            });
            targets.push([&targets[own.parent][..], &[segment]].concat());
        }
        let paths = targets
            .into_iter()
            .map(|path| Target { path, handle: None }.to_string());
        Self {
            instances,
            paths: paths.collect(),
            listed: HashMap::new(),
        }
    }

    fn list(&mut self, position: usize, entry: &Entry, path: &str) -> usize {
        let found = self.paths.iter().position(|it| it == path);
        let found = found.unwrap_or_else(|| panic!("there is no {path}"));
        assert_eq!(self.instances[found].class, entry.class, "{path}");
        assert_eq!(
            self.listed.insert(found, position),
            None,
            "{path} is listed twice"
        );
        found
    }

    fn pointee(&self, holder: usize, key: &str) -> Option<usize> {
        let steps = self.instances[holder].references.get(key)?.split('/');
        Some(steps.filter(|it| !it.is_empty()).fold(holder, |at, step| {
            let Some((name, number)) = step.strip_prefix('"').and_then(|it| it.split_once('"'))
            else {
                return self.instances[at].parent;
            };
            let children = self.instances[at].children.iter().copied();
            let mut namesakes = children.filter(|&it| self.instances[it].name == name);
            let number = number.trim_start_matches('#').parse().unwrap_or(1);
            namesakes.nth(number - 1).unwrap()
        }))
    }

    /// With each reference as a word that is the same in both dumps for the same target.
    fn values(&self, at: usize) -> BTreeMap<String, String> {
        let mut values = self.instances[at].values.clone();
        for key in self.instances[at].references.keys() {
            let to = self.pointee(at, key).unwrap();
            let Instance { class, name, .. } = &self.instances[to];
            let word = self
                .listed
                .get(&to)
                .map_or(format!("{class} {name}"), |it| format!("entry{it}"));
            values.insert(key.clone(), format!("-> {word}"));
        }
        values
    }

    /// The dump leaves out a default.
    fn require_value(&self, at: usize, key: &str, value: &Value) {
        let pointee = self.pointee(at, key).map(|it| &self.paths[it]);
        let context = format!("{} {key} is not {value}", self.paths[at]);
        assert_eq!(
            pointee,
            value.to.as_ref().map(|it| it.to_string()).as_ref(),
            "{context}"
        );
        let Some(dumped) = self.instances[at].values.get(key) else {
            return;
        };
        let holds = match value.kind.as_str() {
            "string" => dumped.contains(&format!("{:?}", value.text)),
            "boolean" => dumped.contains(&*value.text),
            "EnumItem" => dumped.starts_with("Enum"),
            _ => are_near(&numbers(dumped), &numbers(&value.text)),
        };
        assert!(holds, "{context}, but {dumped}");
    }

    /// Its children, but for what the entries say of them.
    fn rest(&self, at: usize, entries: &[Entry]) -> Vec<String> {
        let children = self.instances[at].children.iter().filter_map(|&child| {
            if let Some(&position) = self.listed.get(&child) {
                let entry = &entries[position];
                let stays = entry.status == Status::Changed && entry.former_parent.is_none();
                return stays.then(|| format!("entry{position}"));
            }
            let Instance { class, name, .. } = &self.instances[child];
            let values = Vec::from_iter(
                self.values(child)
                    .into_iter()
                    .map(|(key, it)| key + &rounded(&it)),
            );
            let inside = self.rest(child, entries);
            // The dump leaves out a service that has nothing in it.
            let is_bare = at == 0 && inside.is_empty() && values.is_empty();
            (!is_bare).then(|| {
                format!(
                    "{class} {name} {} [{}]",
                    values.join(" "),
                    inside.join(", ")
                )
            })
        });
        let mut children = Vec::from_iter(children);
        children.sort();
        children
    }
}

/// Panics unless the entries are the difference between the two.
pub fn require_difference(before: &str, after: &str, entries: &[Entry]) {
    let (mut old, mut new) = (Dump::parse(before), Dump::parse(after));
    let found = entries.iter().enumerate().map(|(position, entry)| {
        let former = entry.former_path.as_ref().unwrap_or(&entry.path);
        (
            (entry.status != Status::Added).then(|| old.list(position, entry, former)),
            (entry.status != Status::Removed).then(|| new.list(position, entry, &entry.path)),
        )
    });
    for ((was, is), entry) in Vec::from_iter(found).into_iter().zip(entries) {
        let path = &entry.path;
        let is_outside = entry.outside || entry.values.iter().any(|it| it.outside);
        assert!(!is_outside, "nobody has changed {path} outside");
        for own in &entry.values {
            for (dump, at, value) in [(&old, was, &own.before), (&new, is, &own.after)] {
                at.inspect(|&at| dump.require_value(at, &key(&own.field), value.as_ref().unwrap()));
            }
        }
        let sides = [(&old, was), (&new, is)];
        let [first, second] =
            sides.map(|(dump, at)| at.map(|at| dump.values(at)).unwrap_or_default());
        let listed = BTreeSet::from_iter(entry.values.iter().map(|it| key(&it.field)));
        for key in first.keys().chain(second.keys()) {
            let [one, other] = [&first, &second].map(|it| it.get(key).map(|it| rounded(it)));
            assert!(
                one == other || listed.contains(key),
                "{path} {key}: {one:?} → {other:?}"
            );
        }
        for own in entry
            .values
            .iter()
            .filter(|_| entry.status == Status::Changed)
        {
            let (key, is_reference) = (key(&own.field), own.after.as_ref().unwrap().to.is_some());
            assert!(
                first.get(&key) != second.get(&key) || is_reference,
                "{path} {key} is as it was"
            );
        }
        let [first, second] =
            sides.map(|(dump, at)| at.map(|at| dump.rest(at, entries)).unwrap_or_default());
        assert_eq!(first, second, "the children of {path}");
        if let (Some(was), Some(is)) = (was, is) {
            let (former, name) = (&old.instances[was].name, &new.instances[is].name);
            assert_eq!(
                entry.former_name.as_ref(),
                Some(former).filter(|it| *it != name),
                "{path}"
            );
        }
    }
    assert_eq!(old.rest(0, entries), new.rest(0, entries), "the rest");
}

/// The class and the values of each instance in the workspace that has a size, by its path.
pub fn parts(dump: &str) -> BTreeMap<String, (String, BTreeMap<String, Vec<f64>>)> {
    let Dump {
        instances, paths, ..
    } = Dump::parse(dump);
    let all = paths.into_iter().zip(instances);
    let sized =
        all.filter(|(path, it)| path.starts_with("Workspace") && it.values.contains_key("Size"));
    let each = sized.map(|(path, it)| {
        let values = it
            .values
            .iter()
            .map(|(key, text)| (key.clone(), numbers(text)));
        (path, (it.class, values.collect()))
    });
    each.collect()
}
