//! The views that span a Studio's DataModels: their logs as one, and who each client is.

use serde_json::{Value, json};

use super::carrier::Vm;
use crate::model::Arguments;
use crate::problem::{Problem, Result};
use crate::rpc::object;
use crate::studio::adapter::EDIT;
use crate::studio::runtime::{Fault, Observed, Query};

const MOST_CLIENTS: usize = 8;
/// In bytes, as in `plugin/runtime/observe/look.luau`.
const PAGE: u64 = 8000;
const BESIDE_ROWS: usize = 700;
const LARGEST_PAGE: u64 = 90_000;
/// In seconds: how far apart a server's line and its mirror in the client can be stamped.
const MIRROR_TIME: f64 = 1.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Span {
    Logs,
    Players,
}

/// What one DataModel showed. Its name is spelt as agents spell it.
struct Seen(String, Arguments);

#[derive(Debug, PartialEq)]
struct Line<'a> {
    time: f64,
    data_model: &'a str,
    clock: &'a str,
    text: &'a str,
}

fn text<'a>(arguments: &'a Arguments, name: &str) -> &'a str {
    arguments.get(name).and_then(Value::as_str).unwrap_or("")
}

impl Span {
    pub fn of(arguments: &Arguments) -> Result<Option<Self>> {
        match (text(arguments, "what"), text(arguments, "dm")) {
            ("logs", "all") => Ok(Some(Self::Logs)),
            ("player", "" | "all" | EDIT) => Ok(Some(Self::Players)),
            (_, "all") => Err(Problem::new("Only `logs` and `player` take `dm: all`.")),
            _ => Ok(None),
        }
    }
}

impl Seen {
    fn rows(&self) -> impl DoubleEndedIterator<Item = &str> {
        let rows = self.1.get("rows").and_then(Value::as_array);
        rows.into_iter().flatten().filter_map(Value::as_str)
    }

    /// Oldest first.
    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.rows().rev().filter_map(|row| {
            let (time, rest) = row.split_once(' ')?;
            let (clock, text) = rest.split_once(' ')?;
            Some(Line {
                time: time.parse().ok()?,
                data_model: &self.0,
                clock,
                text,
            })
        })
    }
}

pub(super) async fn observe(vm: &Vm, span: Span, arguments: &Arguments) -> Result<Observed, Fault> {
    let cursors = cursors(text(arguments, "cursor")).map_err(Fault::NotRun)?;
    let (names, are_known) = play_data_models(vm).await.map_err(Fault::NotRun)?;
    let edit = (span == Span::Logs).then(|| EDIT.to_owned());
    let (mut all, mut presses, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    let mut first_fault = None;
    for name in edit.into_iter().chain(names) {
        let spelt = name.replace('-', ":");
        let mut own = arguments.clone();
        own.retain(|name, _| !["from", "limit", "cursor"].contains(&name.as_str()));
        own.insert("max_bytes".to_owned(), LARGEST_PAGE.into());
        let cursor = cursors.iter().find(|(whose, _)| *whose == spelt);
        own.extend(cursor.map(|(_, cursor)| ("cursor".to_owned(), json!(cursor))));
        let there = vm.in_data_model(&name).map_err(Fault::NotRun)?;
        match there
            .query::<Observed>(&Query::Observe { arguments: &own })
            .await
        {
            Ok(observed) => {
                if observed.seen.contains_key("next") {
                    warnings.push(format!(
                        "{spelt} has older lines. To get them, set `dm` to {spelt}."
                    ));
                }
                presses.extend(observed.presses);
                all.push(Seen(spelt, observed.seen));
            }
            Err(fault) if are_known || name == EDIT => {
                warnings.push(format!("{spelt} was not read: {fault}"));
                first_fault.get_or_insert(fault);
            }
            Err(fault) => {
                first_fault.get_or_insert(fault);
                break;
            }
        }
    }
    if all.is_empty() {
        return Err(match (first_fault, vm.plugin().await) {
            (Some(fault), _) => fault,
            (None, Ok(plugin)) => Fault::NotRun(plugin.missing("server")),
            (None, Err(problem)) => Fault::NotRun(problem),
        });
    }
    let mut seen = match span {
        Span::Logs => page(&merge(&all), arguments),
        Span::Players => page(&players(&all), arguments),
    };
    if span == Span::Logs {
        seen.insert("cursor".to_owned(), next_cursor(&all, &cursors).into());
    }
    let read = all.iter().map(|seen| seen.0.as_str());
    seen.insert("data_models".to_owned(), read.collect());
    if !warnings.is_empty() {
        seen.insert("incomplete".to_owned(), json!(warnings));
    }
    Ok(Observed { seen, presses })
}

/// With them, whether they are known to be there. A bridge does not say, so its are tried in turn.
async fn play_data_models(vm: &Vm) -> Result<(Vec<String>, bool)> {
    if vm.adapter.listing_tool().is_none() {
        let plugin = vm.plugin().await?;
        plugin.settled().await;
        return Ok((plugin.data_models(), true));
    }
    if let Some(plugin) = vm.in_data_model(EDIT)?.plugin_beside().await {
        plugin.settled().await;
        if !plugin.data_models().is_empty() {
            return Ok((plugin.data_models(), true));
        }
    }
    let clients = (1..=MOST_CLIENTS).map(|number| format!("client-{number}"));
    let mut names: Vec<_> = ["server".to_owned()].into_iter().chain(clients).collect();
    // Roblox's bridge has one way to a client, whichever is meant.
    let adapter = vm.adapter;
    names.dedup_by_key(|name| adapter.evaluation(&adapter.route_to(name), String::new()));
    Ok((names, false))
}

fn cursors(cursor: &str) -> Result<Vec<(&str, &str)>> {
    let parts = cursor.split_terminator(',');
    let parts: Option<_> = parts.map(|part| part.split_once('=')).collect();
    parts.ok_or_else(|| Problem::new("That `cursor` did not come from `logs` with `dm: all`."))
}

/// A DataModel that could not be read keeps its place.
fn next_cursor(all: &[Seen], before: &[(&str, &str)]) -> String {
    let now = all.iter().map(|it| (it.0.as_str(), text(&it.1, "cursor")));
    let unread = |(name, _): &(&str, &str)| all.iter().all(|it| it.0 != *name);
    let parts = now.chain(before.iter().copied().filter(unread));
    let parts: Vec<_> = parts.map(|(name, at)| format!("{name}={at}")).collect();
    parts.join(",")
}

/// Newest first. Solo play repeats the server's lines in its client, and those are left out.
fn merge(all: &[Seen]) -> Vec<String> {
    let mut lines: Vec<Line> = Vec::new();
    for seen in all {
        let mut own: Vec<_> = seen.lines().collect();
        let is_solo = seen.1.get("solo") == Some(&Value::Bool(true));
        for original in lines
            .iter()
            .filter(|it| is_solo && it.data_model == "server")
        {
            let mirrors = |it: &Line| {
                it.text == original.text && (it.time - original.time).abs() <= MIRROR_TIME
            };
            if let Some(position) = own.iter().position(mirrors) {
                own.remove(position);
            }
        }
        lines.append(&mut own);
    }
    lines.sort_by(|a, b| a.time.total_cmp(&b.time));
    let show = |it: &Line| format!("{} [{}] {}", it.clock, it.data_model, it.text);
    lines.iter().rev().map(show).collect()
}

fn players(all: &[Seen]) -> Vec<String> {
    let clients = all.iter().filter(|seen| seen.0 != "server");
    let rows = clients.flat_map(|seen| seen.rows().map(|row| format!("{} is {row}", seen.0)));
    rows.collect()
}

fn page(rows: &[String], arguments: &Arguments) -> Arguments {
    let number = |name: &str, usual: u64| {
        let given = arguments.get(name).and_then(Value::as_f64);
        given.unwrap_or(usual as f64) as usize
    };
    let skipped = number("from", 1).saturating_sub(1);
    let mut room = number("max_bytes", PAGE).saturating_sub(BESIDE_ROWS);
    let mut shown = Vec::new();
    for row in rows.iter().skip(skipped).take(number("limit", u64::MAX)) {
        let size = json!(row).to_string().len() + 1;
        if size > room && !shown.is_empty() {
            break;
        }
        room = room.saturating_sub(size);
        shown.push(row);
    }
    let mut seen = object(json!({ "rows": shown, "total": rows.len() }));
    let passed = skipped.saturating_add(shown.len());
    if passed < rows.len() {
        seen.insert("next".to_owned(), json!(passed + 1));
    }
    seen
}
