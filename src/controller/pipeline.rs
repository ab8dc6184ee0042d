//! The path that every tool call takes, from whichever front end: classify, decide, then read or
//! hand over to the path of a write.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use parking_lot::Mutex;

use super::call_off::Sent;
use super::toolbox::Tool;
use super::{Caller, Controller, cloud, tools};
use crate::gate::{Checked, Modes, Permit, Refusal, Schema, Verdict};
use crate::model::{
    Arguments, BridgeKind, Call, Class, Decision, Intent, Mode, Outcome, Settlement,
};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::{Exchange, Link};

/// For arguments that fitted their own schema before their tool added to them.
static PREPARED: LazyLock<Schema> = LazyLock::new(|| Schema::new(serde_json::json!({})));

/// One checked call on its way.
pub(super) struct CallContext {
    pub controller: Arc<Controller>,
    pub caller: Arc<Caller>,
    pub checked: Checked,
    /// `None` for a tool that the bridge does not list.
    pub tool: Option<Arc<Tool>>,
    pub exchange: Exchange,
    pub sent: Mutex<Option<Sent>>,
}

impl Controller {
    pub async fn call_tool(
        self: Arc<Self>,
        caller: Arc<Caller>,
        client: String,
        name: String,
        arguments: Arguments,
        exchange: Exchange,
    ) -> Answer {
        match self.admit(caller, client, name, arguments, exchange).await {
            Ok(job) if job.may_outlast_its_client() => Box::pin(job.run_or_hand_over()).await,
            Ok(job) => job.run().await,
            Err(answer) => answer,
        }
    }

    /// Checks all that does not depend on the mode.
    pub(super) async fn admit(
        self: Arc<Self>,
        caller: Arc<Caller>,
        client: String,
        name: String,
        arguments: Arguments,
        exchange: Exchange,
    ) -> Result<CallContext, Answer> {
        let found = find_tool(&caller, &name).await;
        let (bridge, tool) = found.map_err(|problem| failure(&problem))?;
        let mut call = Call {
            client,
            bridge,
            tool: tool.as_ref().map_or(name, |tool| tool.name.clone()),
            arguments,
        };
        let mut schema = tool.as_ref().map(|tool| &tool.input);
        let mut prepared = cloud::keep_key_out(&self, &caller, &mut call);
        if prepared.is_ok()
            && bridge == BridgeKind::Native
            && let Some(prepare) = tools::find(&call.tool).and_then(|tool| tool.prepare)
            && schema.is_some_and(|schema| schema.accepts(&call.arguments.clone().into()))
        {
            prepared = prepare(&self, &caller, &mut call).await;
            schema = Some(&*PREPARED);
        }
        let entry = caller.entry.as_deref();
        let checked = self.gate.check_as(call, entry, schema, &caller.allowance);
        let checked = checked.and_then(|checked| match prepared {
            Ok(()) => Ok(checked),
            Err(problem) => Err(checked.refuse_by("code", problem)),
        });
        match checked {
            Ok(checked) => Ok(CallContext {
                controller: self,
                caller,
                checked,
                tool,
                exchange,
                sent: Mutex::default(),
            }),
            Err(refusal) => Err(self.refuse(&caller.attachment.link, *refusal)),
        }
    }

    fn refuse(&self, link: &Link, mut refusal: Refusal) -> Answer {
        refusal.intent.bridge = Some(link.bridge.key.clone());
        self.ledger
            .log(refusal.intent, Settlement::bare(Outcome::Refused));
        ToolResult::error(refusal.message).close()
    }
}

/// A call is held to what the bridge lists now, not to what it listed in an earlier run.
async fn find_tool(caller: &Caller, name: &str) -> Result<(BridgeKind, Option<Arc<Tool>>)> {
    let attachment = &caller.attachment;
    let ours = attachment.toolbox().await?.tool(name);
    if ours.is_none_or(|tool| tool.owner != BridgeKind::Native) {
        attachment.link.bridge.ready().await?;
    }
    let toolbox = attachment.toolbox().await?;
    let tool = toolbox.tool(name);
    // The headless Studio's own tools are not listed, and no approval may reach them.
    if tool.is_none() && toolbox.catalogue.kind == BridgeKind::Native {
        return Err(Problem::new(format!("There is no tool named {name}.")));
    }
    Ok((
        tool.as_ref()
            .map_or(toolbox.catalogue.kind, |tool| tool.owner),
        tool,
    ))
}

pub(super) fn failure(problem: &Problem) -> Answer {
    ToolResult::error(problem.to_string()).close()
}

// The futures of the longer paths are boxed, so that a plain read allocates and moves none of them.
impl CallContext {
    pub(super) async fn run(&self) -> Answer {
        self.controller.use_watch();
        let began = Instant::now();
        let answer = self.answer().await;
        self.explained(answer, began).await
    }

    async fn answer(&self) -> Answer {
        let class = self.checked.classification().class;
        if self.is_ours("undo") {
            return Box::pin(self.undo()).await;
        }
        self.await_first_studio().await;
        // Reads are alike in both modes, and with Safe everywhere no Studio need be asked which
        // it is.
        if class == Class::Read || !Modes::in_force(&self.controller.home).any_edit() {
            if let Err(refusal) = self.place_for_rules().await {
                return self.refuse(refusal);
            }
            match self.checked.decide(Mode::Safe, None) {
                Verdict::Read(permit) => return self.read(permit).await,
                Verdict::Deny(refusal) => return self.refuse(refusal),
                Verdict::Ask | Verdict::Write(_) => {}
            }
        }
        Box::pin(self.write()).await
    }

    pub(super) fn link(&self) -> &Arc<Link> {
        &self.caller.attachment.link
    }

    pub(super) fn is_native(&self) -> bool {
        self.checked.call().bridge == BridgeKind::Native
    }

    pub(super) fn is_ours(&self, tool: &str) -> bool {
        self.is_native() && self.checked.call().tool == tool
    }

    pub(super) fn intent(&self, decision: Decision) -> Intent {
        Intent {
            bridge: Some(self.link().bridge.key.clone()),
            ..self.checked.intent(decision)
        }
    }

    pub(super) fn refuse(&self, refusal: Box<Refusal>) -> Answer {
        self.controller.refuse(self.link(), *refusal)
    }

    /// Runs a call that changes nothing. It waits in no line, and is logged afterwards.
    pub(super) async fn read(&self, permit: Permit) -> Answer {
        if permit.guarded_code().is_some() {
            return Box::pin(self.inspect(permit)).await;
        }
        if let Err(refusal) = self.check_reach().await {
            return self.refuse(refusal);
        }
        let answer = self.patiently(self.forward(permit)).await;
        let answer = answer.unwrap_or_else(|problem| failure(&problem));
        self.controller
            .ledger
            .log(self.intent(Decision::Allow), plain(&answer));
        answer
    }

    /// Sends a call that has nothing to read back to whoever serves it.
    async fn forward(&self, permit: Permit) -> Result<Answer> {
        if self.is_native() {
            return Box::pin(self.serve(permit, None)).await;
        }
        let studio = self.named_studio();
        let answer = self
            .link()
            .send(permit, studio.as_deref(), &self.exchange)
            .await?;
        let picks = self.link().switching_tool() == Some(&self.checked.call().tool);
        if picks && !ToolResult::reports_error(&answer) {
            *self.caller.chosen.lock() = studio;
        }
        Ok(answer)
    }

    /// Gives up on `work` when the client cancels or the bridge falls silent.
    pub(super) async fn patiently<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let ended = self
            .exchange
            .wait(pin!(work), self.controller.config.call_timeout)
            .await;
        ended.unwrap_or_else(|| Err(self.abandoned()))
    }

    /// Why [`Exchange::wait`] gave up.
    pub(super) fn abandoned(&self) -> Problem {
        if self.exchange.cancel.is_cancelled() {
            Problem::new("The client cancelled the call.")
        } else {
            self.link().silence()
        }
    }
}

/// The settlement of a call that has only its reply to go by.
pub(super) fn plain(answer: &Answer) -> Settlement {
    let failed = ToolResult::reports_error(answer);
    Settlement::bare(if failed {
        Outcome::Failed
    } else {
        Outcome::Done
    })
}
