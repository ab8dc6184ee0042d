//! Who asks for an undo or a redo, and the words in which the kernel's refusal reaches them.

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::request::Request;
use crate::features::calls::unseen;
use crate::kernel::gate::Checked;
use crate::kernel::{Actor, CallContext, Effect, Kernel, Unsent, WriteTarget, Written};
use crate::model::{PERSON, SHELL};
use crate::problem::{Problem, Result};

pub struct Asker<'a> {
    pub kernel: &'a Kernel,
    /// A call of the tool `undo`, whose rules bind a redo too.
    pub checked: Checked,
    /// `None` for a command.
    pub call: Option<&'a CallContext>,
    pub cancel: &'a CancellationToken,
    /// A person may undo in Safe mode. An agent, or a shell with no person at it, may not.
    pub is_person: bool,
}

impl<'a> Asker<'a> {
    pub fn of_command(
        kernel: &'a Kernel,
        request: &Request,
        cancel: &'a CancellationToken,
    ) -> Result<Self> {
        let is_person = request.attended;
        if ((request.force && !request.dry_run) || request.confirmed.is_some()) && !is_person {
            return Err(Problem::new(
                "Only the user can force an undo, or confirm that a reopened place is the same one.",
            ));
        }
        let client = if is_person { PERSON } else { SHELL };
        let arguments = json!({ "ids": request.ids, "dry_run": request.dry_run });
        let checked = kernel.gate.check_own(client, None, "undo", arguments);
        Ok(Self {
            kernel,
            checked,
            call: None,
            cancel,
            is_person,
        })
    }

    pub fn of_call(kernel: &'a Kernel, call: &'a CallContext) -> Self {
        Self {
            kernel,
            checked: call.checked.clone(),
            call: Some(call),
            cancel: &call.exchange.cancel,
            is_person: false,
        }
    }

    /// `None` if the effect found nothing to write. `command` is `undo` or `redo`.
    pub async fn write<E: Effect>(
        &self,
        command: &str,
        target: &WriteTarget,
        effect: &mut E,
    ) -> Result<Option<Written<E::Reply>>> {
        let actor = match (self.is_person, self.call) {
            (true, _) => Actor::Person(target, self.cancel),
            (false, Some(call)) => Actor::Agent(target, self.cancel, call),
            (false, None) => Actor::Unattended(target, self.cancel),
        };
        match Box::pin(self.kernel.write(actor, &self.checked, effect)).await {
            Ok(written) => {
                if let Some(call) = self.call {
                    unseen::note_write(call, target.place.as_ref(), &written);
                }
                Ok(Some(written))
            }
            Err(Unsent::Needless) => Ok(None),
            Err(unsent) => Err(self.explain(command, unsent)),
        }
    }

    pub fn explain(&self, command: &str, unsent: Unsent) -> Problem {
        match unsent {
            Unsent::SafeMode(_) if self.call.is_none() => {
                let act = if command == "undo" {
                    "an undo"
                } else {
                    "a redo"
                };
                Problem::new(format!("In Safe mode, only the user can run {act}."))
                    .hint("Ask the user to run this command in their own terminal.")
            }
            Unsent::NeedsPerson | Unsent::Reads(_) => {
                Problem::new("A rule says that only the user can do this.")
                    .hint(format!("Ask the user to run `placeguard {command}`."))
            }
            Unsent::NotRun(why) => Problem::new(format!("The {command} did not run. {why}")),
            unsent => unsent.into(),
        }
    }
}
