//! Turns a query or a mutation into a request, and the reply into its type.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::bundle::{self, Part};
use super::carrier::{Carrier, Fault};
use super::exchange::{Request, Runtime};
use super::payloads::{Resumption, Rewritten, Run};
use super::protocol::{Authority, Mutation, Query};
use super::wire::{self, Message, Reply};
use crate::luau::{self, Program};
use crate::problem::Problem;

/// How a message travels.
#[derive(Clone, Copy)]
struct Route<'a> {
    part: Part,
    /// The caller's code, if the message runs any.
    code: Option<&'a str>,
    /// That code's run, and whether it is a dry one.
    run: Option<(&'a Run, bool)>,
    /// Whether it lets code go on that has paused.
    resumes: bool,
    /// For how long code may keep starting again.
    deadline: Duration,
    /// As [`Request::repeatable`].
    repeatable: bool,
}

#[derive(Serialize)]
struct Authorized<'a> {
    #[serde(flatten)]
    mutation: &'a Mutation,
    #[serde(flatten)]
    authority: &'a Authority,
}

impl Runtime {
    pub async fn query<T: DeserializeOwned>(
        &self,
        carrier: &impl Carrier,
        query: &Query<'_>,
    ) -> Result<T, Fault> {
        let route = Route::of_query(query);
        self.ask(carrier, query, &route, None).await
    }

    pub async fn mutate<T: DeserializeOwned>(
        &self,
        carrier: &impl Carrier,
        mutation: &Mutation,
        authority: &Authority,
    ) -> Result<T, Fault> {
        let message = Authorized {
            mutation,
            authority,
        };
        let route = Route::of_mutation(mutation);
        self.ask(carrier, &message, &route, Some(authority)).await
    }

    /// A module has to be rewritten here before it can run there. Code that requires one waits for
    /// that. Where it cannot wait, it is rolled back and starts again with the module.
    async fn ask<T: DeserializeOwned>(
        &self,
        carrier: &impl Carrier,
        message: &(impl Serialize + Sync),
        route: &Route<'_>,
        authority: Option<&Authority>,
    ) -> Result<T, Fault> {
        let (mut units, began) = (Vec::from_iter(route.code.map(Unit::new)), Instant::now());
        let (whole, mut route) = (route.part, *route);
        if matches!(whole, Part::Guard | Part::Tools) && carrier.within() != "edit" {
            route.part = Part::Live;
        }
        loop {
            let mut reply = self.round_trip(carrier, message, &route, &units).await?;
            while reply.get("awaits").is_some() {
                // The code has begun, whatever becomes of this.
                let next = self.supply(carrier, &reply, authority).await;
                reply = next.map_err(|fault| Fault::Lost(fault.into()))?;
            }
            if reply.get("wants").is_none() {
                return reply.read().map_err(|error| {
                    Fault::after_send(
                        route.repeatable,
                        format!("Studio's reply cannot be read: {error}"),
                    )
                });
            } else if began.elapsed() > route.deadline {
                let cause = "The code ran past its deadline while it loaded modules.";
                return Err(Fault::NotRun(Problem::new(cause)));
            }
            let known = units.len();
            units.extend(sources(&reply, "wants").map(Unit::new));
            // It wants no module, but the code that makes records.
            if units.len() == known {
                route.part = whole;
            }
        }
    }

    async fn supply(
        &self,
        carrier: &impl Carrier,
        reply: &Reply,
        authority: Option<&Authority>,
    ) -> Result<Reply, Fault> {
        let operation = reply
            .get("operation")
            .and_then(Value::as_str)
            .unwrap_or_default();
        let modules = Vec::from_iter(sources(reply, "awaits").map(rewritten));
        let Some(authority) = authority else {
            let query = Query::Supply {
                operation,
                modules: &modules,
            };
            return self
                .round_trip(carrier, &query, &Route::of_query(&query), &[])
                .await;
        };
        let mutation = &Mutation::Resume {
            operation: operation.to_owned(),
            answer: Resumption {
                modules: Some(modules),
                ..Resumption::default()
            },
        };
        let message = Authorized {
            mutation,
            authority,
        };
        self.round_trip(carrier, &message, &Route::of_mutation(mutation), &[])
            .await
    }

    async fn round_trip(
        &self,
        carrier: &impl Carrier,
        message: &(impl Serialize + Sync),
        route: &Route<'_>,
        units: &[Unit],
    ) -> Result<Reply, Fault> {
        #[derive(Serialize)]
        struct WithUnits<'a, M> {
            #[serde(flatten)]
            message: &'a M,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            units: &'a [Unit],
        }
        let body = Message::of(&WithUnits { message, units });
        let unkept = route
            .run
            .filter(|_| carrier.within() != "edit" && !carrier.takes_data());
        let unused = unkept.map(|(run, is_dry_run)| bundle::unused_by(run, is_dry_run));
        let mut request = Request {
            unused: &unused.unwrap_or_default(),
            body: body.map_err(|error| Fault::NotRun(Problem::new(error.to_string())))?,
            part: route.part,
            programs: &Vec::from_iter(units.iter().map(|unit| &unit.program)),
            repeatable: route.repeatable,
            runs_code: route.resumes || route.code.is_some(),
        };
        self.exchange(carrier, &mut request).await
    }
}

fn sources<'a>(reply: &'a Reply, key: &str) -> impl Iterator<Item = &'a str> {
    let listed = reply.get(key).and_then(Value::as_array);
    listed.into_iter().flatten().filter_map(Value::as_str)
}

fn rewritten(source: &str) -> Rewritten {
    let Unit { program, error, .. } = Unit::new(source);
    let text = error.is_none().then(|| program.text().to_owned());
    Rewritten { text, error }
}

impl<'a> Route<'a> {
    fn of_query(query: &Query<'a>) -> Self {
        let part = match query {
            Query::Run(run) | Query::Trial { run, .. } => return Self::of_run(run, false),
            Query::Identify
            | Query::Supply { .. }
            | Query::Capture { .. }
            | Query::Roots { .. }
            | Query::ReadBack { .. }
            | Query::Plan { .. }
            | Query::Receipt { .. }
            | Query::Survey { .. }
            | Query::Replay { .. } => Part::Rest,
            Query::Observe { .. }
            | Query::Nearby { .. }
            | Query::Review { .. }
            | Query::Experience
            | Query::Tree { .. }
            | Query::Scripts { .. }
            | Query::Listing { .. }
            | Query::Shoot
            | Query::Develop { .. } => Part::Observe,
            Query::PlaytestState | Query::Pack { .. } | Query::Hello | Query::Errors => {
                Part::Session
            }
        };
        Self {
            part,
            code: None,
            run: None,
            resumes: matches!(query, Query::Supply { .. }),
            deadline: Duration::ZERO,
            repeatable: !matches!(query, Query::Shoot | Query::Supply { .. }),
        }
    }

    fn of_mutation(mutation: &'a Mutation) -> Self {
        let (part, code) = match mutation {
            Mutation::Run { run, dry_run } => return Self::of_run(run, *dry_run),
            Mutation::Perform { performance, .. } => (Part::Program, Some(&*performance.code)),
            Mutation::Resume { .. }
            | Mutation::Apply { .. }
            | Mutation::Redo { .. }
            | Mutation::Unstage { .. }
            | Mutation::Interrupt { .. } => (Part::Rest, None),
            Mutation::Frame { .. } | Mutation::PutBack(_) => (Part::Observe, None),
            Mutation::Start { .. }
            | Mutation::Finish
            | Mutation::AddPlayers { .. }
            | Mutation::Fuse { .. }
            | Mutation::Visit { .. } => (Part::Session, None),
        };
        Self {
            part,
            code,
            run: None,
            resumes: matches!(mutation, Mutation::Resume { answer, .. } if answer.approved || answer.modules.is_some()),
            deadline: Duration::ZERO,
            repeatable: matches!(mutation, Mutation::Interrupt { .. } | Mutation::PutBack(_)),
        }
    }

    fn of_run(run: &'a Run, is_dry_run: bool) -> Self {
        Self {
            part: run.extras.as_ref().map_or(Part::Guard, |_| Part::Tools),
            code: Some(&run.code),
            run: Some((run, is_dry_run)),
            resumes: false,
            deadline: run.deadline,
            repeatable: false,
        }
    }
}

/// The caller's code, or a module of it. One that does not compile is sent empty, with its error.
#[derive(Serialize)]
struct Unit {
    digest: String,
    lines: usize,
    error: Option<String>,
    /// Whether it can get at `_G` or `shared`, which in a playtest must be fetched before it starts.
    names_tables: bool,
    #[serde(skip)]
    program: Program,
}

impl Unit {
    fn new(source: &str) -> Self {
        let (program, error) = match luau::prepare(source) {
            Ok(program) => (program, None),
            Err(error) => (Program::empty(), Some(error)),
        };
        Self {
            digest: wire::checksum(source),
            lines: program.lines(),
            names_tables: error.is_none()
                && luau::names_any(source, &["_G", "shared", "getfenv", "loadstring"]),
            error: error.map(|error| format!("{}: {}", error.line, error.message)),
            program,
        }
    }
}
