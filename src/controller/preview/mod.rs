//! What a call would change, for the person who is asked about it.

mod bounded;
mod source;

use serde::Deserialize;

use super::approval::Question;
use super::pipeline::CallContext;
use super::queue::Turn;
use super::write::{Attempt, Stop, WriteTarget};
use crate::gate::Cleared;
use crate::model::{
    Arguments, Change, Decision, Field, Grant, Intent, Mode, Outcome, Preview, Settlement, Target,
    Value, asks_dry_run, fresh_id,
};
use crate::policy::Recording;
use crate::rpc::Answer;
use crate::studio::Vm;
use crate::studio::runtime::{Captured, Ending, Ran, Watch};

/// The rule in the record of a dry run that was made for a preview.
pub(super) const DRY_RUN_RULE: &str = "(preview)";

/// A read of the targets stops at each thing that needs a person. It is tried this often.
const MOST_READS: usize = 4;

const FROM_ARGUMENTS: &str = "the place as it is now, and what the arguments ask for.";

/// The part of the runtime's pre-state that holds single values.
#[derive(Deserialize)]
struct PreState {
    fields: Vec<Read>,
}

#[derive(Deserialize)]
struct Read {
    target: Target,
    field: Field,
    value: Value,
}

impl CallContext {
    /// Leave to dry-run Luau for which a rule asks, if no request for it is open yet.
    pub(super) async fn rehearsal(
        &self,
        site: &WriteTarget,
        intent: &Intent,
        mode: Mode,
    ) -> Option<Cleared> {
        // Nothing is rolled back in a playtest, and a call that is a dry run will change nothing.
        let in_editor = site.vm.as_ref().is_some_and(Vm::is_edit);
        let is_dry = intent.arguments.as_object().is_some_and(asks_dry_run);
        let cleared = self
            .checked
            .dry_run(mode)
            .filter(|_| in_editor && !is_dry)?;
        let open = self.find_request(intent).await.ok()?;
        open.is_none().then_some(cleared)
    }

    /// A dry run writes and takes it back, so it waits its turn and has a record, as any write.
    /// It ends in the rule's question, with the preview.
    pub(super) async fn rehearse(
        &self,
        site: &WriteTarget,
        cleared: Cleared,
        turn: Option<Turn>,
    ) -> Result<Answer, Stop> {
        let (Some(vm), Some(own_turn)) = (&site.vm, &turn) else {
            return Err(Stop::Needs(self.rule_question()));
        };
        self.controller.reconcile_in(vm, own_turn).await;
        let intent = Intent {
            place: site.place.clone(),
            rule: DRY_RUN_RULE.to_owned(),
            reason: Some("A dry run, to show a person what the code would do.".to_owned()),
            ..self.intent(Decision::Allow)
        };
        let attempt = Attempt {
            site,
            cleared,
            intent,
            operation: fresh_id(),
            turn,
        };
        let ended = self.run_guarded(vm, attempt).await;
        if matches!(ended, Err(Stop::OtherPlace)) {
            let _ = vm.identify().await;
        }
        ended
    }

    /// The question that a guarded run ends in, if it does. `id` is the run's record.
    pub(super) fn question_after(
        &self,
        id: i64,
        intent: &Intent,
        ran: &Ran,
        settled: &Settlement,
    ) -> Option<Question> {
        let (question, mut preview) = match &ran.ending {
            _ if intent.rule == DRY_RUN_RULE => (self.rule_question(), Some(of_dry_run(ran))),
            Ending::Needs(need) => {
                let extent = match need.line {
                    Some(line) => format!("up to line {line}; what follows is not known"),
                    None => "up to where it stopped".to_owned(),
                };
                let preview = ran
                    .preview
                    .clone()
                    .map(|changes| rolled_back(&extent, changes));
                (Question::for_need(need, &intent.grants), preview)
            }
            _ => return None,
        };
        if !settled.changes.is_empty() {
            let note = format!("none. The try could not be rolled back in full: see record {id}.");
            preview = Some(Preview::new(note, Vec::new()));
        }
        Some(preview.into_iter().fold(question, Question::with_preview))
    }

    /// What a bridge's recorded tool would change. It only reads. `grants` are those asked for.
    pub(super) async fn preview_of_tool(
        &self,
        site: &WriteTarget,
        grants: &[Grant],
    ) -> Option<Preview> {
        let (call, rule) = (self.checked.call(), self.checked.classification());
        let vm = site.vm.as_ref().filter(|vm| vm.is_edit())?;
        let alone = |note: String| Some(Preview::new(note, Vec::new()));
        let changes = match rule.recording.as_ref().filter(|_| rule.luau.is_none())? {
            Recording::Itself => return None,
            Recording::Insertion { parent, .. } => {
                return alone(format!(
                    "it adds instances under {parent:?}, known only once it has run."
                ));
            }
            Recording::Subtree { path } => {
                return alone(format!(
                    "it may change, replace or remove {path:?} and all that it holds."
                ));
            }
            Recording::Properties { path, values } => {
                // The name is read first, which tells the instance from those that move with it.
                let names = ["Name".to_owned()]
                    .into_iter()
                    .chain(values.keys().cloned());
                let watch = Watch::Properties {
                    path: path.clone(),
                    names: names.collect(),
                    values: values.clone(),
                };
                properties(&read(vm, &watch, grants).await?, values)?
            }
            scripts => {
                let reads = read(vm, &super::recorded::watch(scripts)?, grants).await?;
                let edited = sources(reads, &call.tool, &call.arguments);
                match edited.filter(|changes| !changes.is_empty()) {
                    Some(changes) => changes,
                    None => return alone("the result cannot be worked out beforehand.".to_owned()),
                }
            }
        };
        Some(Preview::new(FROM_ARGUMENTS, changes))
    }
}

fn of_dry_run(ran: &Ran) -> Preview {
    let none = |why: &str| Preview::new(format!("none. In a dry run {why}"), Vec::new());
    let (line, what) = match &ran.ending {
        Ending::Returned(_) => return rolled_back("in a dry run", ran.receipt.changes.clone()),
        Ending::Failed(_) => return none("the code ended in an error."),
        Ending::Deadline => return none("the code ran past its deadline."),
        Ending::Refused { line, what } => (line, what),
        Ending::Needs(need) => (&need.line, &need.what),
    };
    let stop = super::luau::deed(*line, what);
    match ran.preview.clone() {
        Some(changes) => rolled_back(&format!("in a dry run, until {stop}"), changes),
        None => none(&format!("{stop}.")),
    }
}

/// `extent` reads like "up to line 3".
fn rolled_back(extent: &str, changes: Vec<Change>) -> Preview {
    let note = match changes.is_empty() {
        true => format!("the code changed nothing in the place {extent}."),
        false => format!("what the code did {extent}. It was rolled back."),
    };
    Preview::new(note, changes)
}

/// A capture changes nothing, so here its grants allow nothing either.
async fn read(vm: &Vm, watch: &Watch, grants: &[Grant]) -> Option<Vec<Read>> {
    let mut grants = grants.to_vec();
    for _ in 0..MOST_READS {
        match vm.peek(watch, &grants).await.ok()? {
            Captured::Ready { pre_state, .. } => {
                return Some(serde_json::from_value::<PreState>(pre_state).ok()?.fields);
            }
            Captured::Needs { need, .. } => grants.push(need.grant),
            _ => return None,
        }
    }
    None
}

fn properties(reads: &[Read], values: &Arguments) -> Option<Vec<Change>> {
    let target = &reads.first()?.target;
    let set = |(name, value): (&String, &serde_json::Value)| {
        let field = Field::Property(name.clone());
        let stored = if name == "Source" {
            &Field::Source
        } else {
            &field
        };
        let read = reads
            .iter()
            .find(|read| read.target == *target && read.field == *stored);
        Change::Set {
            target: target.clone(),
            field: stored.clone(),
            // The engine keeps `Position` in `CFrame`, and only what it keeps is read.
            before: read.map_or_else(
                || opaque("(not read)".to_owned()),
                |read| read.value.clone(),
            ),
            // How the bridge turns JSON into an engine value is its own affair.
            after: value
                .as_str()
                .map_or_else(|| opaque(value.to_string()), Value::string),
        }
    };
    Some(values.iter().map(set).collect())
}

fn opaque(text: String) -> Value {
    Value {
        kind: "opaque".to_owned(),
        text,
        to: None,
    }
}

fn sources(reads: Vec<Read>, tool: &str, arguments: &Arguments) -> Option<Vec<Change>> {
    let class = arguments
        .get("classFilter")
        .and_then(|class| class.as_str());
    let mut changes = Vec::new();
    for Read {
        target,
        field,
        value,
    } in reads
    {
        let own_class = target.path.last().map(|own| own.class.as_str());
        let after = Value::string(source::edited(value.as_str()?, tool, arguments)?);
        if after != value && class.is_none_or(|class| own_class == Some(class)) {
            changes.push(Change::Set {
                target,
                field,
                before: value,
                after,
            });
        }
    }
    Some(changes)
}

/// A try that left nothing behind is listed with the reads, since the request tells its story.
pub(super) fn quieten(intent: &Intent, ran: &Ran, mut settlement: Settlement) -> Settlement {
    let ends_in_a_question = intent.rule == DRY_RUN_RULE || matches!(ran.ending, Ending::Needs(_));
    if ends_in_a_question && settlement.outcome == Outcome::Unchanged {
        settlement.error = None;
    }
    settlement
}
