//! After an insert: scans what came in, and takes it out again if it looks like a backdoor. A
//! ModuleScript cannot be disabled, so nothing less would do.

use std::sync::Arc;

use super::Controller;
use super::doubt::PendingWrite;
use super::held::{Evidence, Source};
use super::locate::{self, Found};
use super::pipeline::CallContext;
use super::queue::line_of;
use crate::journal::{HOLD, HOLDER};
use crate::model::{Change, Class, Decision, Intent, Scope, Settlement, Target, fresh_id};
use crate::os::notify_desktop;
use crate::problem::{Context, Problem, Result};
use crate::rpc::ToolResult;
use crate::scan::{self, Finding, Node, Severity};
use crate::studio::Vm;
use crate::studio::runtime::Apply;
use crate::text;

const RULE: &str = "assets.scan";
const MOST_FINDINGS: usize = 100;
const MOST_SCRIPTS: usize = 10;
const MOST_TOLD: usize = 3;
const LONGEST_PATH: usize = 200;

/// What the client is told of its insert.
enum Verdict {
    /// With a note if there are scripts or package links in it.
    Clean(Option<String>),
    Suspicious(String),
}

/// What a write created that is not the agent's own work. The guard marks that in its receipt.
fn imported<'a>(doubt: &PendingWrite, settlement: &'a Settlement) -> Vec<&'a Target> {
    let created = settlement.changes.iter().filter_map(|change| match change {
        Change::Create { target, subtree } => {
            (doubt.inserts() || subtree.state.contains_key("loaded")).then_some(target)
        }
        _ => None,
    });
    created.collect()
}

impl CallContext {
    /// Adds the verdict to `reply`, and says whether the write stands. The caller must still hold
    /// its turn, so that no other write or playtest comes between.
    pub(super) async fn scan_insert(
        &self,
        vm: &Vm,
        doubt: &PendingWrite,
        settlement: &Settlement,
        reply: &mut ToolResult,
    ) -> bool {
        if imported(doubt, settlement).is_empty() {
            return true;
        }
        match Box::pin(self.controller.scan_insert(vm, doubt, settlement)).await {
            Verdict::Clean(note) => {
                note.inspect(|note| self.add_note(reply, note));
                true
            }
            Verdict::Suspicious(note) => {
                reply.is_error = true;
                self.add_note(reply, &note);
                false
            }
        }
    }
}

impl Controller {
    /// For a write that was settled after its client had been answered. It waits for a turn.
    pub(super) fn scan_late(self: &Arc<Self>, doubt: &PendingWrite, settlement: &Settlement) {
        if imported(doubt, settlement).is_empty() {
            return;
        }
        let (controller, doubt, settlement) = (Arc::clone(self), doubt.clone(), settlement.clone());
        let bridge = doubt.intent.bridge.as_deref().unwrap_or_default();
        // Held, so that the bridge outlasts a client that has left.
        let attachment = self.attachments.lock().get(bridge).cloned();
        let scan = async move {
            let attachment = attachment.ok_or_else(|| Problem::new("Its bridge has stopped."))?;
            let place = doubt.intent.place.clone().unwrap_or_default();
            let Found::Open(open) = locate::find(&attachment.link, &place, None).await? else {
                return Err(Problem::new("Its place has been reopened."));
            };
            let ticket = controller.queues.join(line_of(&open.identity.place))?;
            let _turn = ticket.turn().await;
            controller.scan_insert(&open.vm, &doubt, &settlement).await;
            Ok(())
        };
        tokio::spawn(async {
            if let Err(problem) = scan.await {
                tracing::warn!("An insert that ended late was not scanned. {problem}");
            }
        });
    }

    async fn scan_insert(&self, vm: &Vm, doubt: &PendingWrite, settlement: &Settlement) -> Verdict {
        let roots = imported(doubt, settlement);
        let (nodes, findings) = match scanned(vm, doubt.session(), &roots).await {
            Ok(scanned) => scanned,
            Err(problem) => (Vec::new(), vec![unread(&roots, problem)]),
        };
        let (suspicious, rest): (Vec<_>, _) =
            findings.into_iter().partition(Finding::is_suspicious);
        if suspicious.is_empty() {
            return Verdict::Clean(contents(&rest));
        }
        let (id, found) = (doubt.id, told(&suspicious));
        let evidence = evidence(doubt, suspicious, &nodes);
        let held = self.hold(vm, doubt, settlement, &evidence, &found).await;
        if self.config.notify {
            notify_desktop(&match held {
                Ok(hold) => format!("A suspicious insert is held as {hold}. Run: placeguard held"),
                Err(_) => format!("The suspicious insert of record {id} is still in the place."),
            });
        }
        Verdict::Suspicious(match held {
            Ok(hold) => format!(
                "Held: what this call inserted (record {id}) looks like a backdoor: {found}. The \
                 call has been taken back, and none of it is in the place. (Rule: {RULE})\n\
                 Choose another asset, or ask the user to review it with `placeguard held {hold}`. \
                 Only they can release it."
            ),
            Err(problem) => format!(
                "Danger: what this call inserted (record {id}) looks like a backdoor: {found}. It \
                 could not be taken out. {} (Rule: {RULE})\n\
                 Tell the user now, and do not start a playtest.",
                problem.cause
            ),
        })
    }

    /// Undoes the write, by a record that no agent owns. It gives that record's id.
    async fn hold(
        &self,
        vm: &Vm,
        insert: &PendingWrite,
        settlement: &Settlement,
        evidence: &Evidence,
        found: &str,
    ) -> Result<i64> {
        let operation = fresh_id();
        let intent = Intent {
            bridge: insert.intent.bridge.clone(),
            place: insert.intent.place.clone(),
            operation: Some(operation.clone()),
            arguments: serde_json::to_value(evidence).context("Cannot write JSON")?,
            scope: Some(Scope::Place),
            reason: Some(format!("It looks like a backdoor: {found}.")),
            undoes: vec![insert.id],
            ..Intent::new(HOLDER, HOLD, Class::Write, Decision::Allow, RULE)
        };
        let (id, permit) = self.ledger.begin(self.gate.clear_hold()?, &intent).await?;

        let reversed = settlement.changes.iter().rev().map(Change::reversed);
        let steps = [Vec::from_iter(reversed)];
        // What has changed in it since goes into the journal with the rest, so nothing is lost.
        let how = Apply {
            force: true,
            partial: true,
        };
        let applied = (vm.apply(permit, insert.session(), &operation, &steps, how)).await;
        let doubt = PendingWrite::new(id, intent, None, Vec::new());
        let applied = self.settle_undo(vm, doubt, applied).await?;
        let left = vm
            .tree(insert.session(), &imported(insert, settlement))
            .await;
        let is_out = left.map_or(applied.done && applied.remainder.is_empty(), |nodes| {
            nodes.is_empty()
        });
        (is_out.then_some(id)).ok_or_else(|| Problem::new(applied.remainder.join(" ")))
    }
}

async fn scanned(vm: &Vm, session: &str, roots: &[&Target]) -> Result<(Vec<Node>, Vec<Finding>)> {
    let nodes = vm.tree(session, roots).await.context("It cannot be read")?;
    let scan = tokio::task::spawn_blocking(|| scan::scan(&nodes).map(|found| (nodes, found)));
    scan.await.context("It cannot be scanned")?
}

fn unread(roots: &[&Target], problem: Problem) -> Finding {
    Finding {
        severity: Severity::Suspicious,
        pattern: "unreadable".to_owned(),
        path: roots.first().map(ToString::to_string).unwrap_or_default(),
        line: None,
        detail: problem.cause,
        reason: "placeguard cannot tell what it holds.".to_owned(),
        node: usize::MAX,
    }
}

fn contents(findings: &[Finding]) -> Option<String> {
    let kinds = [("script", "script"), ("package-link", "package link")].into_iter();
    let counts = kinds.filter_map(|(pattern, noun)| {
        let number = findings.iter().filter(|it| it.pattern == pattern).count();
        (number > 0).then(|| text::count(number as u64, noun))
    });
    let counts = Vec::from_iter(counts).join(" and ");
    (!counts.is_empty())
        .then(|| format!("placeguard: it holds {counts}. No known backdoor was found in it."))
}

fn told(findings: &[Finding]) -> String {
    let each = findings.iter().take(MOST_TOLD).map(|finding| {
        let location = text::shown(&finding.location());
        let location = text::shorten(&location, LONGEST_PATH);
        format!("{} at {location}", finding.pattern)
    });
    let more = findings.len().saturating_sub(MOST_TOLD);
    let more = (more > 0).then(|| format!("and {more} more"));
    Vec::from_iter(each.chain(more)).join(", ")
}

fn evidence(insert: &PendingWrite, mut findings: Vec<Finding>, nodes: &[Node]) -> Evidence {
    let omitted = findings.len().saturating_sub(MOST_FINDINGS);
    findings.truncate(MOST_FINDINGS);
    let scripts = findings
        .chunk_by(|a, b| a.node == b.node)
        .filter_map(|own| {
            let finding = own.first()?;
            Some(Source {
                path: finding.path.clone(),
                text: nodes.get(finding.node)?.source.clone()?,
            })
        });
    Evidence {
        insert: insert.id,
        client: insert.intent.client.clone(),
        tool: insert.intent.tool.clone(),
        scripts: scripts.take(MOST_SCRIPTS).collect(),
        findings,
        omitted,
    }
}
