//! Everything that may change a place, or Studio, by way of a VM. Each takes a permit or a lease.

use super::carrier::{Guarded, Reply, Vm};
use super::self_test;
use crate::kernel::gate::{Approval, Lease, WritePermit};
use crate::problem::Problem;
use crate::rpc::{Answer, ToolResult};
use crate::studio::exchange::Exchange;
use crate::studio::runtime::{Authority, Carrier, Fault, Mutation, News, Resumption, Run};

const FACTS: &str = include_str!("../../../plugin/doctor/facts.luau");

/// The code of our own `run` tool, to run bare. A person must have approved that.
pub struct Unguarded(pub String);

/// A part of `placeguard doctor` that runs our own bare chunks.
#[derive(Clone, Copy)]
pub enum SelfTest {
    /// Makes and removes a folder of scratch objects.
    Facts,
    /// Starts a solo playtest, tries the engine in it, and stops it.
    Playtest,
}

fn uncovered() -> Fault {
    Fault::NotRun(Problem::new(
        "placeguard did not send this step, because the call was not allowed to make that kind of change.",
    ))
}

impl Vm {
    pub async fn mutate<T: Reply>(&self, permit: WritePermit<Mutation>) -> Result<T, Fault> {
        let (mutation, lease) = permit.open();
        self.deliver(mutation, &lease, None).await
    }

    /// As [`Self::mutate`], for a client that hears of its code's progress.
    pub async fn run(
        &self,
        permit: WritePermit<Mutation>,
        exchange: &Exchange,
    ) -> Result<Guarded, Fault> {
        let (mutation, lease) = permit.open();
        self.deliver(mutation, &lease, Some(exchange)).await
    }

    /// Lets paused code go on, by the way that it came.
    pub async fn resume(
        &self,
        permit: WritePermit<Approval>,
        run: &Run,
        exchange: &Exchange,
    ) -> Result<Guarded, Fault> {
        let lease = permit.open().1;
        let resume = Mutation::Resume {
            operation: run.operation.clone(),
            answer: Resumption {
                approved: true,
                ..Resumption::default()
            },
        };
        let (authority, way) = (
            self.authority(&lease)?,
            self.way_for(Some(run), Some(exchange), Some(&lease))
                .await?,
        );
        let body = way.runtime().mutate(&way, &resume, &authority).await?;
        Ok(way.reply(body))
    }

    /// The same for a program in a playtest, with the visit that brings it the approval.
    pub async fn resume_program(
        &self,
        permit: WritePermit<Approval>,
        mut visit: Mutation,
    ) -> Result<News, Fault> {
        let Mutation::Visit { approved, .. } = &mut visit else {
            return Err(uncovered());
        };
        *approved = true;
        self.deliver(visit, &permit.open().1, None).await
    }

    /// One step of work that lasts. Code, an approval, an undo and a redo take a permit of their own.
    pub async fn step<T: Reply>(&self, lease: &Lease, step: Mutation) -> Result<T, Fault> {
        match step {
            Mutation::Run { .. }
            | Mutation::Resume { .. }
            | Mutation::Visit { approved: true, .. }
            | Mutation::Apply { .. }
            | Mutation::Redo { .. } => Err(uncovered()),
            step => self.deliver(step, lease, None).await,
        }
    }

    /// Ends what a lease has begun, or keeps it paused. This alone is sent after the lease is revoked.
    pub async fn wind_down<T: Reply>(&self, lease: &Lease, step: Mutation) -> Result<T, Fault> {
        let (Mutation::Interrupt { .. }
        | Mutation::PutBack(_)
        | Mutation::Resume {
            answer:
                Resumption {
                    approved: false,
                    modules: None,
                    ..
                },
            ..
        }
        | Mutation::Visit {
            halt: true,
            approved: false,
            ..
        }
        | Mutation::Finish) = step
        else {
            return Err(uncovered());
        };
        let (authority, way) = (self.authority(lease)?, self.best_way().await?);
        let body = way.runtime().mutate(&way, &step, &authority).await?;
        Ok(way.reply(body))
    }

    async fn deliver<T: Reply>(
        &self,
        mut mutation: Mutation,
        lease: &Lease,
        exchange: Option<&Exchange>,
    ) -> Result<T, Fault> {
        let authority = self.authority(lease)?;
        let run = match &mut mutation {
            Mutation::Run { run, dry_run } => {
                *dry_run |= lease.is_dry_run();
                Some(&*run)
            }
            _ if lease.is_dry_run() => return Err(uncovered()),
            _ => None,
        };
        let way = self.way_for(run, exchange, Some(lease)).await?;
        let body = way.runtime().mutate(&way, &mutation, &authority).await?;
        Ok(way.reply(body))
    }

    /// What the lease allows here. In any other Studio than its own, that is nothing.
    fn authority(&self, lease: &Lease) -> Result<Authority, Fault> {
        let own = lease
            .location()
            .window()
            .filter(|own| own.id == self.window.id);
        own.ok_or_else(uncovered)?;
        Ok(Authority {
            record: lease.record(),
            grants: lease.grants().to_vec(),
            protected: lease.protected(),
        })
    }

    pub async fn run_unguarded(
        &self,
        permit: WritePermit<Unguarded>,
        exchange: &Exchange,
    ) -> Result<Answer, Fault> {
        let (Unguarded(code), lease) = permit.open();
        self.authority(&lease)?;
        if lease.checked().guarded_code().is_some() {
            return Err(uncovered());
        }
        if !self.needs_plugin() {
            return self
                .send(self.arguments(code), Some(exchange), Some(&lease))
                .await;
        }
        let plugin = self.plugin().await.map_err(Fault::NotRun)?;
        let ended = plugin.run(self.data_model(), code, &lease).await?;
        Ok(ended
            .map_or_else(ToolResult::error, ToolResult::text)
            .close())
    }

    /// It gives a line for each fact.
    pub async fn self_test(&self, permit: WritePermit<SelfTest>) -> Result<String, Fault> {
        let (part, lease) = permit.open();
        self.authority(&lease)?;
        match part {
            SelfTest::Facts => {
                self.way_for(None, None, Some(&lease))
                    .await?
                    .evaluate(FACTS.to_owned())
                    .await
            }
            SelfTest::Playtest => {
                self_test::play(&*self.plugin().await.map_err(Fault::NotRun)?, &lease).await
            }
        }
    }

    /// Starts a solo test with the bridge's own tool, if it has one that works where Luau may not.
    pub async fn press_play(&self, lease: &Lease) -> Option<Result<(), Fault>> {
        let (tool, arguments) = self.adapter.play_button()?;
        let arguments = self.link.with_studio(self.adapter, &self.window, arguments);
        let press = async {
            self.authority(lease)?;
            let call = self
                .link
                .call(tool, arguments, Some(&self.window.id), None, Some(lease));
            let reply = ToolResult::open(&self.link.within(self.link.timeout, call).await?);
            match reply.is_error {
                true => Err(Fault::NotRun(Problem::new(reply.joined_text()))),
                false => Ok(()),
            }
        };
        Some(press.await)
    }
}
