//! The patterns that take more than one script's text: where it sits, and what is around it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::analysis::Analysis;
use super::code::{analyse, analyse_to_show};
use super::modules::{Children, Modules};
use super::patterns::Pattern;
use super::{Hit, Node, Patterns, Severity, classes, is_script};
use crate::model::{Segment, SegmentData, Target};
use crate::text;

/// Smaller numbers are too common to mean anything.
const ASSET_IDS: std::ops::Range<f64> = 1e6..1e16;
/// Ancestors further up are not shown or looked at, so that a deep file cannot make a scan slow.
const DEEPEST: usize = 100;
const COMMAND_WORDS: [&str; 4] = ["command", "cmd", "exec", "console"];

pub struct Tree<'a> {
    nodes: &'a [Node],
    patterns: &'static Patterns,
    children: Children<'a>,
}

impl<'a> Tree<'a> {
    pub fn new(nodes: &'a [Node], patterns: &'static Patterns) -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for (index, node) in nodes.iter().enumerate() {
            let namesakes = children.entry((node.parent, node.name.as_str()));
            namesakes.or_default().push(index);
        }
        Self {
            nodes,
            patterns,
            children,
        }
    }

    /// What is met in each instance that has anything, by its position.
    pub fn hits(&self) -> BTreeMap<usize, Vec<Hit>> {
        let own = || (self.nodes.iter().enumerate()).filter(|(_, node)| !node.context);
        let scripts = || own().filter(|(_, node)| is_script(&node.class));
        // A place often has one script in hundreds of copies.
        let mut analyses = HashMap::new();
        for source in scripts().filter_map(|(_, node)| node.source.as_deref()) {
            (analyses.entry(source)).or_insert_with(|| analyse_to_show(source, self.patterns));
        }
        let enables = analyses.values().any(|analysis| analysis.enables);
        let keeps_id = |node: &&Node| {
            let mut values = node.values.iter();
            values.any(|(name, value)| classes::has_property(&node.class, name) && is_id(value))
        };
        let given = analyses.values().flat_map(|it| &it.names_given);
        let contested = given.chain(self.nodes.iter().filter(keeps_id).map(|it| &it.name));
        let contested = contested.map(String::as_str).collect();
        let modules = Modules::new(self.nodes, &self.children, self.patterns, contested);

        let mut hits = BTreeMap::<_, Vec<_>>::new();
        for (index, node) in scripts() {
            let found = hits.entry(index).or_default();
            found.extend(self.placement(index, node, enables));
            match node.source.as_deref().and_then(|text| analyses.get(text)) {
                Some(analysis) => found.extend(code(&modules, index, analysis)),
                None => found.push(Hit::new("unreadable", None, "its text cannot be read")),
            }
        }
        let unproven = (hits.values().flatten()).any(|hit| hit.pattern == "require-unproven");
        for (index, node) in own() {
            let link = (node.class == "PackageLink").then(|| Hit::new("package-link", None, ""));
            for hit in self.stored(node, unproven).chain(link) {
                hits.entry(index).or_default().push(hit);
            }
        }
        for (script, hit) in self.command_boxes() {
            hits.entry(script).or_default().push(hit);
        }
        hits
    }

    pub fn path(&self, index: usize) -> String {
        let segment = |(at, node): (usize, &Node)| {
            let namesakes = self.named(node.parent, &node.name);
            Segment::from(SegmentData {
                name: node.name.clone(),
                index: namesakes.binary_search(&at).unwrap_or_default() as u32 + 1,
                count: namesakes.len() as u32,
                ..SegmentData::default()
            })
        };
        let mut path: Vec<_> = self.upwards(index).map(segment).collect();
        path.reverse();
        Target { path, handle: None }.to_string()
    }

    /// The instance, and then its ancestors.
    fn upwards(&self, index: usize) -> impl Iterator<Item = (usize, &'a Node)> {
        let nodes = self.nodes;
        let at = move |index: usize| Some((index, nodes.get(index)?));
        std::iter::successors(at(index), move |(_, node)| at(node.parent?)).take(DEEPEST)
    }

    fn named(&self, parent: Option<usize>, name: &'a str) -> &[usize] {
        self.children
            .get(&(parent, name))
            .map_or(&[], Vec::as_slice)
    }

    fn placement(&self, index: usize, node: &Node, enables: bool) -> Vec<Hit> {
        let mut hits = vec![Hit::new("script", None, &node.class)];
        let mut hit = |pattern, detail: &str| hits.push(Hit::new(pattern, None, detail));
        let name = letters(&node.name);
        let patterns = self.patterns;
        let is_named = |pattern: &Pattern| {
            let of_its_class = match node.class.as_str() {
                "ModuleScript" => &pattern.module_names,
                _ => &pattern.script_names,
            };
            (pattern.names.iter().chain(of_its_class)).any(|own| letters(own) == name)
        };
        for pattern in patterns.matching(is_named) {
            hit(pattern, &node.name);
        }
        if is_blank(&node.name) {
            hit("blank-name", "");
        }
        if let Some((_, parent)) = self.upwards(index).nth(1) {
            let is_parent = |class: &String| classes::is_a(&parent.class, class);
            for pattern in patterns.matching(|it| it.parents.iter().any(is_parent)) {
                hit(pattern, &format!("inside a {}", parent.class));
            }
        }
        if let Some((_, top)) = self.upwards(index).last()
            && classes::is_service(&top.class)
            && !patterns.script_services.contains(&top.class)
        {
            hit("odd-parent", &format!("inside {}", top.class));
        }
        if let Some(asset) = node.linked_source.as_ref().filter(|id| !id.is_empty()) {
            hit("linked-source", asset);
        }
        match node.run_context.as_deref() {
            None | Some("Legacy") => {}
            Some(context @ ("Server" | "Client")) => hit("run-context", context),
            Some(context) => hit("plugin-context", context),
        }
        if node.disabled && enables {
            hit("enabled-later", "");
        }
        hits
    }

    fn stored(&self, node: &'a Node, unproven: bool) -> impl Iterator<Item = Hit> {
        node.values.iter().filter_map(move |(name, value)| {
            let pattern = match is_id(value) {
                true => unproven.then_some("stored-id")?,
                false => self.is_suspicious_text(value).then_some("stored-code")?,
            };
            Some(Hit::new(pattern, None, &format!("{name} = {value}")))
        })
    }

    fn is_suspicious_text(&self, value: &str) -> bool {
        let (patterns, lower) = (self.patterns, value.to_lowercase());
        let is_held = |text: &String| lower.contains(&text.to_lowercase());
        let is_telling = |it: &Pattern| it.severity == Severity::Suspicious && it.is_in(&lower);
        if !patterns.matching(is_telling).is_empty() {
            return true;
        }
        // Most text is no code at all, so here what does not parse is no finding.
        let is_suspicious = |hit: &Hit| {
            let severity = patterns.get(hit.pattern).map(|it| it.severity);
            hit.pattern != "unreadable" && severity == Some(Severity::Suspicious)
        };
        patterns.telling_words.iter().any(is_held)
            && analyse(value, patterns).hits.iter().any(is_suspicious)
    }

    /// A text box inside a server script, that is named for commands or has a remote beside it.
    fn command_boxes(&self) -> BTreeMap<usize, Hit> {
        let of_class = |classes: &'static [&str]| {
            let all = self.nodes.iter().enumerate();
            let found = all.filter(move |(_, node)| classes.contains(&node.class.as_str()));
            found.filter_map(|(index, node)| {
                let mut above = self.upwards(index);
                let (script, _) = above.find(|(_, it)| it.class == "Script" && !it.context)?;
                Some((script, index, node))
            })
        };
        let remotes = of_class(&["RemoteEvent", "RemoteFunction"]);
        let with_remote: HashSet<_> = remotes.map(|(script, ..)| script).collect();
        let is_for_commands = |(_, node): (usize, &Node)| {
            let name = letters(&node.name);
            COMMAND_WORDS.iter().any(|word| name.contains(word))
        };
        of_class(&["TextBox"])
            .filter(|(script, index, _)| {
                let mut inside = self.upwards(*index).take_while(|(at, _)| at != script);
                with_remote.contains(script) || inside.any(is_for_commands)
            })
            .map(|(script, _, node)| (script, Hit::new("command-box", None, &node.name)))
            .collect()
    }
}

fn code<'a>(modules: &Modules<'a>, script: usize, analysis: &'a Analysis) -> Vec<Hit> {
    let doubted = (analysis.required.iter()).filter(|it| !modules.proves(script, it));
    let doubted = doubted.map(|it| Hit::new("require-unproven", Some(it.line), &it.shown));
    analysis.hits.iter().cloned().chain(doubted).collect()
}

fn is_id(value: &str) -> bool {
    let number = value.trim().parse::<f64>().ok();
    number.is_some_and(|it| it.fract() == 0.0 && ASSET_IDS.contains(&it))
}

fn letters(name: &str) -> String {
    let kept = name.chars().filter(|c| c.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}

fn is_blank(name: &str) -> bool {
    // The Hangul fillers and the empty Braille cell are letters and symbols that draw nothing.
    let is_empty = |c: char| {
        c.is_whitespace()
            || matches!(
                c,
                '\u{115f}'
                    | '\u{1160}'
                    | '\u{200c}'
                    | '\u{200d}'
                    | '\u{2800}'
                    | '\u{3164}'
                    | '\u{ffa0}'
            )
    };
    name.chars().all(is_empty) || text::escape(name) != name
}
