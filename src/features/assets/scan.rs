//! After an insert: scans what came in, and takes it out again if it looks like a backdoor. A
//! ModuleScript cannot be disabled, so nothing less would do.

use futures_util::future::BoxFuture;

use super::held::{HoldReport, Source};
use crate::journal::{HOLD, HOLDER};
use crate::kernel::{self, Check, PendingWrite, Settled};
use crate::model::{Change, Class, Intent, Scope, Target};
use crate::os::notify_desktop;
use crate::problem::{Context, Problem, Result};
use crate::scan::{self, Finding, Node, Severity};
use crate::studio::Vm;
use crate::studio::runtime::Apply;
use crate::text;

const RULE: &str = "assets.scan";
const MOST_FINDINGS: usize = 100;
const MOST_SCRIPTS: usize = 10;
const MOST_TOLD: usize = 3;
const LONGEST_PATH: usize = 200;

pub struct BackdoorScan {
    /// Whether the desktop is told of a suspicious insert.
    pub notify: bool,
}

/// What a write created that is not the agent's own work. The guard marks that in its receipt.
fn imported<'a>(
    &Settled {
        write, settlement, ..
    }: &Settled<'a>,
) -> Vec<&'a Target> {
    let created = settlement.changes.iter().filter_map(|change| match change {
        Change::Create { target, subtree } => (write.inserts()
            || (write.runs_code && subtree.state.contains_key("loaded")))
        .then_some(target),
        _ => None,
    });
    created.collect()
}

impl Check for BackdoorScan {
    fn run<'a>(&'a self, insert: &'a Settled<'a>) -> BoxFuture<'a, Option<kernel::Finding>> {
        Box::pin(self.scan(insert))
    }
}

impl BackdoorScan {
    async fn scan(&self, insert: &Settled<'_>) -> Option<kernel::Finding> {
        let roots = Some(imported(insert)).filter(|roots| !roots.is_empty())?;
        let (nodes, findings) = match scanned(insert.vm, insert.write.session(), &roots).await {
            Ok(scanned) => scanned,
            Err(problem) => (Vec::new(), vec![unread(&roots, problem)]),
        };
        let (suspicious, rest): (Vec<_>, _) =
            findings.into_iter().partition(Finding::is_suspicious);
        if suspicious.is_empty() {
            return contents(&rest).map(kernel::Finding::Note);
        }
        let (id, found) = (insert.write.id, told(&suspicious));
        let evidence = evidence(insert.write, suspicious, &nodes);
        let held = hold(insert, &evidence, &found).await;
        if self.notify {
            notify_desktop(&match held {
                Ok(hold) => format!(
                    "placeguard took a suspicious insert out of the place (record \
                    {hold}). Run: placeguard held"
                ),
                Err(_) => format!("The suspicious insert of record {id} is still in the place."),
            });
        }
        Some(kernel::Finding::Held(match held {
            Ok(hold) => format!(
                "Held: what this call inserted (record {id}) looks like a backdoor: {found}. \
                 The call was undone, and none of it is in the place. (Rule: {RULE})\nChoose \
                 another asset, or ask the user to review it with `placeguard held {hold}`. \
                 Only they can release it."
            ),
            Err(problem) => format!(
                "Danger: what this call inserted (record {id}) looks like a backdoor: {found}. It \
                 could not be taken out. {} (Rule: {RULE})\n\
                 Tell the user now, and do not start a playtest.",
                problem.cause
            ),
        }))
    }
}

/// Undoes the write, by a record that no agent owns. It gives that record's id.
async fn hold(insert: &Settled<'_>, evidence: &HoldReport, found: &str) -> Result<i64> {
    let arguments = serde_json::to_value(evidence).context("Cannot write JSON")?;
    let reason = Some(format!("It looks like a backdoor: {found}."));
    let describe = move |intent: &mut Intent| {
        (intent.client, intent.tool, intent.rule) = (HOLDER.into(), HOLD.into(), RULE.into());
        (intent.class, intent.scope) = (Class::Write, Some(Scope::Place));
        (intent.arguments, intent.reason) = (arguments, reason);
    };
    // What has changed in it since goes into the journal with the rest, so nothing is lost.
    let how = Apply {
        force: true,
        partial: true,
    };
    let (id, applied) = insert.roll_back(how, describe).await?;
    let left = insert
        .vm
        .tree(insert.write.session(), &imported(insert))
        .await;
    let is_out = left.map_or(applied.done && applied.remainder.is_empty(), |nodes| {
        nodes.is_empty()
    });
    (is_out.then_some(id)).ok_or_else(|| Problem::new(applied.remainder.join(" ")))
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
        reason: "placeguard cannot tell what it contains.".to_owned(),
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
        .then(|| format!("placeguard: it contains {counts}. No known backdoor was found in it."))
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

fn evidence(insert: &PendingWrite, mut findings: Vec<Finding>, nodes: &[Node]) -> HoldReport {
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
    HoldReport {
        insert: insert.id,
        client: insert.intent.client.clone(),
        tool: insert.intent.tool.clone(),
        scripts: scripts.take(MOST_SCRIPTS).collect(),
        findings,
        omitted,
    }
}
