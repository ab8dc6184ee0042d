//! One seeded sequence of steps on a new place, and what must hold after each.

use std::fmt::Write as _;

use jiff::{SignedDuration, Timestamp};
use placeguard::features::redo;
use placeguard::features::undo::{Report, Request, Status};
use placeguard::journal;
use placeguard::model::{Outcome, Undoable};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::judge::{Event, History, Mark};
use super::preview;
use super::stage::{AGENTS, Stage};
use crate::guard::random::{BUILDING, CHANGING, PRELUDE, program};

/// `%a` is the call's own mark.
const MARKING: &[&str] = &[
    "make('Model', '%a').Parent = home(%n)",
    "local it = make('Folder', '%a') make('Part', %s).Parent = it it.Parent = home(%n)",
    "any(%n):SetAttribute('Level', '%a')",
    "any(%n, 'Part').Transparency = %n % 3 / 2",
    "any(%n, 'Part').Transparency = %n % 3 / 2",
    "local it = any(%n, 'ModuleScript') local lines = it.Source:split('\\n') lines[%n % #lines + 1] = '-- %a' it.Source = table.concat(lines, '\\n')",
    "local it = any(%n, 'ModuleScript') local lines = it.Source:split('\\n') table.insert(lines, %n % #lines + 1, '-- %a') it.Source = table.concat(lines, '\\n')",
];

/// The names of `EDITS` in `raw.luau`. While a call waits, the person takes nothing away.
const ADDING: [&str; 8] = [
    "add",
    "rename",
    "attribute",
    "tag",
    "resize",
    "drag",
    "add_line",
    "edit_line",
];
const OTHERS: [&str; 3] = ["move", "point", "delete"];

/// What went wrong.
pub type Verdict = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($why:tt)+) => {
        if !$holds {
            return Err(format!($($why)+));
        }
    };
}

fn require_same(expected: &str, found: &str, what: &str) -> Verdict {
    require!(
        expected == found,
        "{what}\n{}",
        diffy::create_patch(expected, found)
    );
    Ok(())
}

/// How much of what the test is for has come about.
#[derive(Debug, Default, Clone, Copy)]
pub struct Tally {
    /// The records that changed the place with surprises on, and those of them that are `full`.
    pub surprised: usize,
    pub full: usize,
    /// The undos that were held to an earlier dump, that overwrote later work, and that were shown again.
    pub exact: usize,
    pub forced: usize,
    pub outdated: usize,
}

pub struct Sequence<'a> {
    pub story: String,
    pub tally: Tally,
    random: StdRng,
    stage: &'a Stage,
    history: History,
    dump: String,
    last_id: i64,
    serial: u32,
    /// How many events there had been at the last save, and when the clock was set back.
    saved: Option<usize>,
    set_back: Option<usize>,
    has_jumped: bool,
}

impl<'a> Sequence<'a> {
    pub fn new(stage: &'a mut Stage, seed: u64) -> Self {
        let (mut random, surprises) = (StdRng::seed_from_u64(seed), stage.surprises);
        stage.begin();
        let long = [0, 0, 19, 24].choose(&mut random).copied().unwrap();
        let scene = program(&mut random, &[BUILDING], 10);
        stage.window.raw(format!("_G.raw.scene({long}) {scene}"));
        Self {
            story: format!("seed {seed}, surprises={surprises}, {long} more children in Root\n"),
            tally: Tally::default(),
            dump: stage.window.dump(),
            last_id: stage.journal.last_id().unwrap(),
            history: History::default(),
            random,
            stage,
            serial: 0,
            saved: None,
            set_back: None,
            has_jumped: false,
        }
    }

    pub fn run(&mut self) -> Verdict {
        // Without a person's edits, far more undos have one right result.
        let has_person = self.random.random_bool(0.6);
        let reopens = self.random.random_bool(0.2);
        for step in 0..self.random.random_range(8..=12) {
            match self.random.random_range(0..if step < 2 { 36 } else { 100 }) {
                0..28 => self.luau(has_person)?,
                28..36 => self.bridge_tool()?,
                36..44 => self.luau(has_person)?,
                44..56 | 76..82 if has_person => self.person(),
                56..60 if !self.has_jumped => self.jump(),
                60..64 => self.agents_undo()?,
                64..76 if reopens => self.save_or_reopen()?,
                _ => {
                    let (request, start) = self.request();
                    self.undo(request, start, has_person)?;
                }
            }
        }
        Ok(())
    }

    fn tell(&mut self, line: impl AsRef<str>) {
        writeln!(self.story, "{}", line.as_ref().trim_end()).unwrap();
    }

    fn number(&mut self) -> u32 {
        self.random.random_range(0..100)
    }

    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// Ends an event that began at `time`.
    fn note(&mut self, time: Timestamp, is_disturbed: bool, own_mark: Option<Mark>) -> &Event {
        let mut records = self.stage.records_after(self.last_id);
        self.last_id = records.last().map_or(self.last_id, |last| last.id);
        records.retain(|it| matches!(it.outcome, Outcome::Applied | Outcome::Partial));
        for record in &records {
            let gaps = match record.undoable {
                Undoable::Full => Vec::new(),
                _ => {
                    self.stage
                        .journal
                        .existing(record.id)
                        .unwrap()
                        .settlement
                        .gaps
                }
            };
            let (id, outcome, undoable) = (record.id, record.outcome, record.undoable);
            self.tell(format!(
                "  = record {id}, {outcome}, {undoable} {}",
                gaps.join(" ")
            ));
            if self.stage.surprises != 0 {
                self.tally.surprised += 1;
                self.tally.full += usize::from(undoable == Undoable::Full);
            }
        }
        self.tell(format!("  (event {})", self.history.events.len()));
        let after = self.stage.window.dump();
        self.history.events.push(Event {
            time,
            before: std::mem::replace(&mut self.dump, after.clone()),
            after,
            records,
            is_disturbed,
            is_redo: false,
            own_mark,
        });
        self.history.events.last().unwrap()
    }

    /// The Luau of one edit by the person, its serial, and its mark.
    fn edit(&mut self, kinds: &[&str]) -> (String, u32, Mark) {
        let (kind, serial) = (*kinds.choose(&mut self.random).unwrap(), self.next_serial());
        let mark = match kind {
            "resize" => Mark::size(serial),
            _ => Mark::word(format!("person{serial}_")),
        };
        self.history.marks.insert(mark.clone());
        let (number, to_news) = (self.number(), self.random.random_bool(0.6));
        let code = format!("_G.raw.edit('{kind}', {number}, {serial}, {to_news})");
        (code, serial, mark)
    }

    fn person(&mut self) {
        let (time, (code, ..)) = (journal::now(), self.edit(&[&ADDING[..], &OTHERS].concat()));
        self.tell(format!("the person: {code}"));
        self.stage.window.raw(code);
        self.note(time, true, None);
    }

    /// Guarded code that returns, fails or is a dry run, and perhaps waits while the person works.
    fn luau(&mut self, has_person: bool) -> Verdict {
        let (agent, word) = (
            self.random.random_range(0..2),
            format!("agent{}_", self.next_serial()),
        );
        let lines = |random: &mut StdRng| {
            let length = random.random_range(1..=3);
            let code = program(random, &[BUILDING, CHANGING, MARKING, MARKING], length);
            code.replace(PRELUDE, "").replace("%a", &word)
        };
        let mut body = lines(&mut self.random);
        let edit = (has_person && self.random.random_bool(0.3)).then(|| self.edit(&ADDING));
        if edit.is_some() || self.random.random_bool(0.1) {
            body += "task.wait(0.2)\n";
        }
        if self.random.random_bool(0.6) {
            body += &lines(&mut self.random);
        }
        let ending = self.random.random_range(0..100);
        let (fails, is_dry) = (ending < 18, ending >= 94);
        body += if fails { "error('it fails')" } else { "" };
        let code = format!("{PRELUDE}{body}");
        let (tool, arguments) = match is_dry {
            true => ("run", json!({ "code": code, "dry_run": true })),
            false => ("execute_luau", json!({ "code": code })),
        };
        let kind = if is_dry { "a dry run" } else { "Luau" };
        let told = body
            .replace("pcall(function() ", "    ")
            .replace(" end)\n", "\n");
        self.tell(format!("{}, {kind}:\n{told}", AGENTS[agent]));
        let work = edit
            .as_ref()
            .map(|(code, ..)| format!("function() {code} end"));
        if let Some(work) = &work {
            self.tell(format!("  the person, meanwhile: {work}"));
        }

        let time = journal::now();
        (self.stage.window).raw(format!("_G.raw.watch({})", work.unwrap_or_default()));
        let reply = self.stage.call(agent, tool, arguments);
        let made = self.stage.window.raw("return _G.raw.unwatch()");
        let made = edit.filter(|(_, serial, _)| made == serial.to_string());
        let (own, surprises) = (Mark::word(word), self.stage.surprises);
        let event = self.note(time, made.is_some(), Some(own.clone()));
        let said = reply.joined_text();
        // A surprise can take an instance out of the place under the code, which then must ask.
        let is_outside = said.contains("That is not in the place")
            || said.contains("a dry run could not roll back");
        let asks = is_outside && surprises != 0;
        let has_left_work = is_dry && !event.records.is_empty();
        require!(
            reply.is_error == (fails || asks || has_left_work),
            "the call should end as its code does: {said}"
        );
        let is_rolled_back = fails || asks || is_dry;
        if event.records.is_empty() {
            require!(
                own.count(&event.after) == 0,
                "an edit is in no record\n{}",
                diffy::create_patch(&event.before, &event.after)
            );
            if made.is_none() {
                require_same(&event.before, &event.after, "a change is in no record")?;
            }
        }
        if is_rolled_back {
            if let Some((.., mark)) = &made {
                require!(
                    mark.count(&event.after) > 0,
                    "the rollback took {}",
                    mark.shown
                );
            }
            // The person's edit may itself have replaced an earlier one, or by a surprise taken several.
            let (lost, is_open) = (self.history.lost(&[]), made.is_some() && surprises != 0);
            require!(
                is_open || lost.len() <= usize::from(made.is_some()),
                "the rollback took {lost:?}"
            );
        }
        Ok(())
    }

    fn bridge_tool(&mut self) -> Verdict {
        let (agent, word) = (
            self.random.random_range(0..2),
            format!("agent{}_", self.next_serial()),
        );
        let (first, second, window) = (self.number(), self.number(), self.stage.window.clone());
        let address =
            |number, class| window.raw(format!("return _G.raw.address({number}, '{class}')"));
        let set = |class, values: Value| {
            (
                "set_properties",
                json!({ "instancePath": address(first, class), "properties": values }),
            )
        };
        let (tool, arguments) = match self.random.random_range(0..5) {
            0 => set(
                "Part",
                json!({ "Transparency": f64::from(second % 3) / 2.0, "Anchored": second > 50 }),
            ),
            1 => set("Instance", json!({ "Name": word })),
            2 => set("Instance", json!({ "Parent": address(second, "Instance") })),
            3 => (
                "set_script_source",
                json!({ "instancePath": address(first, "ModuleScript"), "source": format!("-- {word}\nreturn nil") }),
            ),
            _ => (
                "edit_script_lines",
                json!({ "instancePath": address(first, "ModuleScript"), "old_string": "return", "new_string": format!("-- {word}\nreturn") }),
            ),
        };
        self.tell(format!("{}, {tool} {arguments}", AGENTS[agent]));
        let time = journal::now();
        self.stage.call(agent, tool, arguments);
        let event = self.note(time, false, Some(Mark::word(word)));
        match event.records.is_empty() {
            true => require_same(&event.before, &event.after, "a change is in no record"),
            false => Ok(()),
        }
    }

    fn jump(&mut self) {
        let is_back = self.random.random_bool(0.8);
        self.tell(format!(
            "the clock jumps {}",
            if is_back { "back" } else { "ahead" }
        ));
        let by = SignedDuration::from_mins(if is_back { 15 } else { -15 });
        self.stage.shift_stamps(by);
        for event in &mut self.history.events {
            event.time += by;
        }
        (self.has_jumped, self.set_back) = (true, is_back.then_some(self.history.events.len()));
    }

    fn save_or_reopen(&mut self) -> Verdict {
        let (file, events) = (self.stage.file("town.rbxl"), self.history.events.len());
        let Some(saved) = self.saved.take() else {
            self.stage.window.save(&file);
            if self.random.random_bool(0.6) {
                self.tell("the place is saved");
                self.saved = Some(events);
                return Ok(());
            }
            self.tell("the place is saved and reopened");
            self.stage.window.reopen(&file);
            // A file drops a little, such as the sign of a zero.
            let is_changed = self.stage.window.dump() != self.dump;
            self.note(journal::now(), is_changed, None);
            return Ok(());
        };
        self.tell("Studio crashes, and the save is opened");
        let (time, wanted) = (journal::now(), self.dump.clone());
        let at_save = self
            .history
            .events
            .get(saved)
            .map_or(&wanted, |it| &it.before);
        self.stage.window.reopen(&file);
        let reopened = self.stage.window.dump();
        let is_exact = *at_save == reopened && self.history.events.iter().all(Event::is_exact);
        let request = Request {
            attended: true,
            partial: self.random.random_bool(0.5),
            ..Request::default()
        };
        let report = self
            .stage
            .redo(&request)
            .map_err(|problem| format!("the redo fails: {problem}"))?;
        self.tell(format!(
            "redo, partial={}: {}",
            request.partial,
            report.describe(false)
        ));
        let is_restored = self.stage.window.dump() == wanted;
        self.dump.clone_from(&reopened);
        self.note(time, !is_restored, None);
        self.history.events.last_mut().unwrap().is_redo = true;
        if is_exact {
            require_same(&wanted, &self.dump, "the redo is not exact")?;
        }
        if report.status == redo::Status::Conflict {
            require_same(&reopened, &self.dump, "a conflict changed the place")?;
        }
        for mark in self.history.marks.iter().filter(|it| it.count(&wanted) > 0) {
            let is_kept = mark.count(&reopened) == 0 || mark.count(&self.dump) > 0;
            require!(
                is_kept || report.status == redo::Status::Partial,
                "the redo took {}",
                mark.shown
            );
        }
        Ok(())
    }

    fn agents_undo(&mut self) -> Verdict {
        let (agent, time) = (self.random.random_range(0..2), journal::now());
        let reply = self.stage.call(agent, "undo", json!({}));
        self.tell(format!("{}, undo: {}", AGENTS[agent], reply.joined_text()));
        let ids = self
            .stage
            .records_after(self.last_id)
            .into_iter()
            .flat_map(|it| it.undoes);
        let ids = Vec::from_iter(ids);
        let exact = self.history.exactly_without(&ids, &self.dump).cloned();
        let event = self.note(time, false, None);
        match exact {
            Some(exact) => require_same(&exact, &event.after, "the undo is not exact")?,
            None if event.records.is_empty() => {
                require_same(&event.before, &event.after, "a change is in no record")?
            }
            None => {}
        }
        let lost = self.history.lost(&ids);
        require!(lost.is_empty(), "the undo took {lost:?}");
        Ok(())
    }

    /// A person's request, and the event that its range starts at if the clock leaves no doubt.
    fn request(&mut self) -> (Request, Option<usize>) {
        let events = &self.history.events;
        let ids = Vec::from_iter(events.iter().flat_map(|it| &it.records).map(|it| it.id));
        let mut request = Request {
            attended: true,
            force: self.random.random_bool(0.2),
            partial: self.random.random_bool(0.2),
            ..Request::default()
        };
        let mut start = None;
        match self.random.random_range(0..100) {
            0..15 => {}
            15..30 => request.ids.extend(ids.last()),
            30..50 => request.ids.extend(ids.choose(&mut self.random)),
            50..58 => request.ids.extend(ids.sample(&mut self.random, 2)),
            58..66 => request.client = AGENTS.choose(&mut self.random).map(|it| (*it).to_owned()),
            66..72 => {
                request.from = ids.choose(&mut self.random).copied();
                start = events
                    .iter()
                    .position(|it| it.is_among(request.from.as_slice()));
            }
            _ => {
                let first = self.random.random_range(0..events.len());
                request.since = Some(events[first].time);
                // No stamp says whether the clock was set back before that time or after it.
                let between = self
                    .set_back
                    .and_then(|jump| events.get(jump.min(first)..jump.max(first)));
                let is_clear = between.is_none_or(|it| it.iter().any(|it| !it.records.is_empty()));
                start = is_clear.then_some(first);
            }
        }
        (request, start)
    }

    /// A person previews an undo and then asks for it, perhaps after one more edit.
    fn undo(&mut self, mut request: Request, start: Option<usize>, has_person: bool) -> Verdict {
        let Request {
            ids,
            from,
            client,
            force,
            partial,
            ..
        } = &request;
        let events = &self.history.events;
        let since = events.iter().position(|it| Some(it.time) == request.since);
        let words = [
            (!ids.is_empty()).then(|| format!(" {ids:?}")),
            since.map(|event| format!(" since event {event}")),
            from.map(|id| format!(" from record {id}")),
            client.as_ref().map(|name| format!(" --client {name}")),
            force.then(|| " --force".to_owned()),
            partial.then(|| " --partial".to_owned()),
        ];
        self.tell(format!(
            "undo{}",
            String::from_iter(words.into_iter().flatten())
        ));
        let preview = self.stage.undo(&Request {
            dry_run: true,
            ..request.clone()
        });
        let range = start
            .and_then(|first| self.history.exactly_before(first))
            .cloned();
        let preview = match preview {
            Ok(preview) => preview,
            Err(problem) => {
                self.tell(format!("  {}", problem.cause));
                let refusals = ["nothing to undo", "undone already", "cannot be undone"];
                require!(
                    refusals.iter().any(|it| problem.cause.contains(it)),
                    "the preview fails"
                );
                return range.map_or(Ok(()), |it| {
                    require_same(&it, &self.dump, "the range is not at its start")
                });
            }
        };
        self.tell(format!(
            "  {}",
            preview.describe(false).replace('\n', "\n  ")
        ));
        let mut exact = range.or_else(|| {
            self.history
                .exactly_without(&preview.undoes, &self.dump)
                .cloned()
        });
        require!(
            exact.is_none() || preview.status == Status::DryRun,
            "a conflict with no later work"
        );
        if request.ids.is_empty() && !request.is_range() && request.client.is_none() {
            self.require_latest(&preview)?;
        }
        if preview.status == Status::Conflict {
            require_same(
                &self.dump,
                &self.stage.window.dump(),
                "a preview changed the place",
            )?;
            match (request.force, request.partial) {
                (false, false) if self.random.random_bool(0.3) => request.partial = true,
                (false, _) => request.force = true,
                (true, false) => request.partial = true,
                (true, true) => return Ok(()),
            }
            return self.undo(request, start, has_person);
        }
        let is_stale = has_person && self.random.random_bool(0.25);
        if is_stale {
            self.person();
            exact = None;
        }

        request.plan.clone_from(&preview.plan);
        let time = journal::now();
        self.stage.window.raw("_G.raw.look()");
        let report = self.stage.undo(&request);
        let happened = self.stage.window.raw("return _G.raw.changes()");
        let mut happened: Vec<String> = serde_json::from_str(&happened).unwrap();
        happened.sort();
        let report = match report {
            Err(problem) if is_stale && problem.cause.contains("nothing to undo") => return Ok(()),
            other => other.map_err(|problem| format!("the undo fails: {problem}"))?,
        };
        self.tell(format!("  {}", report.headline()));
        let event = self.note(time, false, None);
        if matches!(report.status, Status::Changed | Status::Conflict) {
            require!(
                is_stale,
                "the undo did not do what it showed: {}",
                report.describe(false)
            );
            require_same(
                &event.before,
                &event.after,
                "a refused undo changed the place",
            )?;
            self.tally.outdated += 1;
            return Ok(());
        }
        if preview.changes.is_empty() || event.records.is_empty() {
            require_same(
                &event.before,
                &event.after,
                "a change is in no preview, or in no record",
            )?;
        }
        if let Some(exact) = &exact {
            require_same(
                exact,
                &event.after,
                &format!("the undo is not exact: {}", report.describe(false)),
            )?;
        }
        let mut promised = preview::promised(&preview.changes);
        preview::forgive_copies(&mut happened, &mut promised);
        require!(
            promised == happened,
            "it showed {promised:#?}\nand did {happened:#?}"
        );
        self.tally.exact += usize::from(exact.is_some());
        self.tally.forced += usize::from(preview.overwrites());
        self.require_nothing_lost(&preview, &report)
    }

    /// By what happened last, whatever the clock says.
    fn require_latest(&self, preview: &Report) -> Verdict {
        let rows = self.stage.records_after(0).into_iter();
        let mut standing = rows.filter(|it| {
            it.undoable != Undoable::None && it.undoes.is_empty() && it.undone_by.is_none()
        });
        let latest = Vec::from_iter(standing.next_back().map(|it| it.id));
        require!(preview.undoes == latest, "the latest write is {latest:?}");
        Ok(())
    }

    fn require_nothing_lost(&self, preview: &Report, report: &Report) -> Verdict {
        let [.., previous, last] = &self.history.events[..] else {
            return Ok(());
        };
        for mark in self.history.lost(&report.undoes) {
            let is_shown = preview::shows(preview, mark, &mark.holders(&last.before));
            require!(
                is_shown,
                "the undo took {} and had not shown that",
                mark.shown
            );
        }
        // Also where the person worked during the call, `full` leaves nothing of it.
        let is_full = previous
            .records
            .iter()
            .all(|it| it.undoable == Undoable::Full);
        let is_gone =
            is_full && previous.is_among(&report.undoes) && report.status == Status::Undone;
        if let Some(own) = previous.own_mark.as_ref().filter(|_| is_gone) {
            require!(own.count(&last.after) == 0, "the undo left {}", own.shown);
        }
        Ok(())
    }
}
