//! placeguard's own tools. Each has a file here, a line in [`ALL`], its definition in `tools.json`
//! and its rules in `policy/native.toml`. The rules alone decide whether a call reads, is recorded
//! first, waits for a person or runs behind the guard.

mod events;
mod history;
mod job;
mod look;
mod observe;
mod playtest;
mod skills;

use std::sync::OnceLock;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

pub use events::Subscription;
pub(super) use look::Watches;
pub(super) use playtest::Playtests;

use super::pipeline::CallContext;
use super::queue::Turn;
use super::write::WriteTarget;
use super::{Caller, Controller, cloud, code_file};
use crate::config::Config;
use crate::gate::{Permit, UNGUARDED_RULE};
use crate::model::{Arguments, Call};
use crate::problem::{Context, Problem, Result};
use crate::rpc::Answer;
use crate::studio::Vm;
use crate::studio::runtime::Need;

const ALL: &[Native] = &[
    history::TOOL,
    // It takes a path of its own, as it may span several Studios.
    Native::named("undo").offered(|_, _| true).never_a_job(),
    Native::named("run").prepared(|controller, caller, call| {
        Box::pin(code_file::prepare(controller, caller, call))
    }),
    observe::TOOL,
    events::TOOL,
    job::TOOL,
    look::TOOL,
    skills::TOOL,
    playtest::TOOL,
    playtest::INPUT,
    Native::new(cloud::TOOL, |served| Box::pin(cloud::serve(served)))
        .prepared(|controller, caller, call| Box::pin(cloud::prepare(controller, caller, call)))
        .offered(|config, _| config.cloud.enabled)
        .never_a_job(),
];

/// Clients commonly give a call up after a minute.
const LONGEST_WAIT: f64 = 45.0;

type Serve = for<'a> fn(Served<'a>) -> BoxFuture<'a, Result<Answer>>;
type Prepare = for<'a> fn(&'a Controller, &'a Caller, &'a mut Call) -> BoxFuture<'a, Result<()>>;

pub(super) struct Native {
    name: &'static str,
    serve: Option<Serve>,
    pub prepare: Option<Prepare>,
    pub is_placeless: fn(&Arguments) -> bool,
    pub is_offered: fn(&Config, bool) -> bool,
    pub may_be_a_job: bool,
    /// Whether `serve` runs guarded code, which standing approvals then cover.
    pub guards: bool,
}

/// A call that the gate has let through. If it is a write, its intent is on disk.
pub(super) struct Served<'a> {
    pub job: &'a CallContext,
    pub permit: Permit,
    pub write: Option<Write<'a>>,
}

/// What a tool has of a write, besides its permit.
pub(super) struct Write<'a> {
    pub site: &'a WriteTarget,
    /// Other writes to the place wait until this is dropped.
    pub turn: Option<Turn>,
    /// Set this, and a person is asked for it. Once they agree, the call starts again.
    pub need: &'a OnceLock<Need>,
}

pub(super) fn find(name: &str) -> Option<&'static Native> {
    ALL.iter().find(|tool| tool.name == name)
}

/// The `wait` that a client asked for, as far as it is likely to wait.
fn patience(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT)).unwrap_or_default()
}

impl Native {
    /// `serve` answers every call whose rule holds no Luau. After a write, an `Err` settles the
    /// record as `unknown`, so a failure that is certain is an error result.
    const fn new(name: &'static str, serve: Serve) -> Self {
        Self {
            serve: Some(serve),
            ..Self::named(name)
        }
    }

    const fn named(name: &'static str) -> Self {
        Self {
            name,
            serve: None,
            prepare: None,
            is_placeless: |_| false,
            is_offered: |config, alone| alone || config.native_tools,
            may_be_a_job: true,
            guards: false,
        }
    }

    /// `prepare` runs once the client's arguments fit the schema, and before any rule. What it adds,
    /// such as the `code` of a guarded run, is classified, approved and journalled with them. It
    /// must change nothing, and its problem reads on from "Blocked: ".
    const fn prepared(self, prepare: Prepare) -> Self {
        Self {
            prepare: Some(prepare),
            ..self
        }
    }

    /// Marks the calls that concern no Studio, and so work with none or several open.
    const fn placeless(self, is_placeless: fn(&Arguments) -> bool) -> Self {
        Self {
            is_placeless,
            ..self
        }
    }

    const fn guards(self) -> Self {
        Self {
            guards: true,
            ..self
        }
    }

    /// The second argument says that there is no bridge.
    const fn offered(self, is_offered: fn(&Config, bool) -> bool) -> Self {
        Self { is_offered, ..self }
    }

    /// For a tool that limits its own waiting, or that cannot be cancelled.
    const fn never_a_job(self) -> Self {
        Self {
            may_be_a_job: false,
            ..self
        }
    }
}

impl Served<'_> {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        let arguments = self.permit.call().arguments.clone();
        serde_json::from_value(arguments.into()).context("Unreadable arguments")
    }

    /// For a write, this is in the Studio whose mode was checked.
    pub fn vm(&self) -> Result<Vm> {
        let Some(Write { site, .. }) = &self.write else {
            return self.job.vm_unlisted();
        };
        (site.vm.clone()).ok_or_else(|| Problem::new("No Studio is connected."))
    }
}

impl CallContext {
    pub(super) fn native(&self) -> Option<&'static Native> {
        find(&self.checked.call().tool).filter(|_| self.is_native())
    }

    pub(super) fn is_placeless(&self) -> bool {
        let arguments = &self.checked.call().arguments;
        self.native()
            .is_some_and(|tool| (tool.is_placeless)(arguments))
    }

    /// Hands a call of ours to its tool.
    pub(super) async fn serve(&self, permit: Permit, write: Option<Write<'_>>) -> Result<Answer> {
        if self.checked.classification().rule == UNGUARDED_RULE || self.is_ours("run") {
            let vm = self.vm_unlisted()?;
            return Box::pin(vm.run_unguarded(permit, &self.exchange)).await;
        }
        let serve = self.native().and_then(|tool| tool.serve);
        let serve = serve.ok_or_else(|| Problem::new("No tool serves this call."))?;
        let job = self;
        serve(Served { job, permit, write }).await
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::toolbox::our_tools;
    use super::*;

    #[test]
    fn every_tool_has_a_definition_and_every_definition_a_tool() {
        let (defined, served) = (our_tools(), ALL.iter().map(|tool| tool.name));
        let defined: BTreeSet<_> = defined.keys().map(String::as_str).collect();
        assert_eq!(defined, served.collect());
    }
}
