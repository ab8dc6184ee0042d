//! A headless Studio behind a carrier that can be given a real bridge's faults.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;

use futures_util::FutureExt;
use placeguard::headless::{Evaluated, Options, Studio};
use placeguard::model::{Change, Grant, Receipt};
use placeguard::policy::ProtectedPaths;
use placeguard::problem::Problem;
use placeguard::studio::runtime::*;
use serde::de::DeserializeOwned;

type Job = Box<dyn FnOnce(&Studio) + Send>;

#[derive(Debug, Default)]
pub struct Line {
    /// A longer chunk is turned away, and a longer reply is cut.
    pub code_limit: Option<usize>,
    pub reply_limit: Option<usize>,
    /// The next chunk runs and its reply is lost, or it does not arrive until it is sent by hand.
    pub lose_reply: bool,
    pub hold_back: bool,
    pub held_back: Option<String>,
    /// The call is aimed at a playtest.
    pub playtest: bool,
    pub round_trips: usize,
    pub last_length: usize,
    /// What the last chunk printed.
    pub printed: Vec<String>,
}

/// A Studio has to stay on one thread, and a carrier has to be `Sync`.
pub struct Link {
    jobs: mpsc::Sender<Job>,
    line: Mutex<Line>,
}

impl Link {
    fn start(open: impl FnOnce() -> Studio + Send + 'static) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let thread = std::thread::Builder::new().stack_size(16 << 20);
        let serve = move || {
            let studio = open();
            queue.into_iter().for_each(|job| job(&studio));
        };
        thread.spawn(serve).unwrap();
        Self {
            jobs,
            line: Mutex::default(),
        }
    }

    fn with<T: Send + 'static>(&self, job: impl FnOnce(&Studio) -> T + Send + 'static) -> T {
        let (answer, answered) = mpsc::channel();
        self.jobs
            .send(Box::new(move |studio| answer.send(job(studio)).unwrap()))
            .unwrap();
        answered.recv().unwrap()
    }
}

impl Carrier for Link {
    fn within(&self) -> &str {
        match self.line.lock().unwrap().playtest {
            true => "server",
            false => "edit",
        }
    }

    async fn evaluate(&self, code: String) -> Result<String, Fault> {
        let mut line = self.line.lock().unwrap();
        line.round_trips += 1;
        line.last_length = code.len();
        if line.code_limit.is_some_and(|limit| code.len() > limit) {
            return Err(Fault::NotRun(Problem::new("Failed to parse command code")));
        }
        if std::mem::take(&mut line.hold_back) {
            line.held_back = Some(code);
            return Err(Fault::Lost(Problem::new("timed out")));
        }
        let evaluated = self.with(move |studio| studio.evaluate(&code));
        let Evaluated { value, output } =
            evaluated.map_err(|error| Fault::Lost(Problem::new(error)))?;
        line.printed = output;
        if std::mem::take(&mut line.lose_reply) {
            return Err(Fault::Lost(Problem::new("timed out")));
        }
        let mut reply = value.unwrap_or_default();
        if let Some(limit) = line.reply_limit.filter(|&limit| reply.len() > limit) {
            reply.truncate(limit);
            reply += "... (truncated)";
        }
        Ok(reply)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    ReadOnly,
    Edit,
    DryRun,
}

/// Guarded code, which goes as a query or as a mutation by its rights.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub code: &'a str,
    pub rights: Rights,
    pub operation: &'a str,
    pub session: Option<&'a str>,
    pub grants: &'a [Grant],
    pub deadline: Duration,
}

pub struct Rig {
    pub link: Link,
    pub runtime: Runtime,
    options: Options,
    dialect: Dialect,
}

pub const CHRRXS: Dialect = Dialect {
    paths: Paths::Chrrxs,
    results: Results::Chrrxs,
};
pub const OFFICIAL: Dialect = Dialect {
    paths: Paths::Official,
    results: Results::Official,
};
pub const NATIVE: Dialect = Dialect {
    paths: Paths::Native,
    results: Results::Native,
};

/// No `loadstring`, `setfenv`, `_G` or `shared`, and the other side of each disputed fact.
pub fn bare() -> Options {
    Options {
        loadstring: false,
        fenv: false,
        global_table: false,
        shared: false,
        deferred_signals: false,
        error_positions: false,
        repeat_update_callback: true,
        ..Options::default()
    }
}

pub fn both_engines() -> [Options; 2] {
    [Options::default(), bare()]
}

/// The carrier never waits, so neither does the runtime.
pub fn now<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().unwrap()
}

pub fn operation() -> String {
    placeguard::model::fresh_id()
}

/// The steps that take these back. They pass through JSON, as they do through the journal.
pub fn steps(newest_first: &[&Receipt]) -> Vec<Vec<Change>> {
    let stored = |receipt: &&Receipt| {
        let receipt: Receipt =
            serde_json::from_str(&serde_json::to_string(receipt).unwrap()).unwrap();
        receipt.changes.iter().rev().map(Change::reversed).collect()
    };
    newest_first.iter().map(stored).collect()
}

pub fn replayed(receipts: &[Receipt]) -> Vec<Replayed<'_>> {
    let each = receipts.iter().map(|receipt| Replayed {
        changes: &receipt.changes,
        forward: receipt.forward.as_deref(),
        named: false,
    });
    each.collect()
}

/// Says where two dumps differ.
#[track_caller]
pub fn assert_same(expected: &str, found: &str, context: &str) {
    let patch = diffy::create_patch(expected, found);
    assert!(expected == found, "{context}\n{patch}");
}

impl Rig {
    /// It is part of an experience, so that its stores ask.
    pub fn empty(mut options: Options) -> Self {
        options.game_id = options.game_id.max(1);
        let copy = options.clone();
        Self::around(
            Link::start(|| Studio::empty(copy).unwrap()),
            options,
            NATIVE,
        )
    }

    pub fn open(path: &Path, options: Options) -> Self {
        let (path, copy) = (path.to_owned(), options.clone());
        Self::around(
            Link::start(move || Studio::open(&path, copy).unwrap()),
            options,
            NATIVE,
        )
    }

    pub fn scene(options: Options) -> Self {
        let rig = Self::empty(options);
        rig.person(super::corpus::SCENE);
        rig
    }

    fn around(link: Link, options: Options, dialect: Dialect) -> Self {
        Self {
            link,
            runtime: Runtime::new(dialect),
            options,
            dialect,
        }
    }

    pub fn speaking(self, dialect: Dialect) -> Self {
        Self::around(self.link, self.options, dialect)
    }

    pub fn save(&self, path: &Path) {
        let path = path.to_owned();
        self.link.with(move |studio| studio.save(&path).unwrap());
    }

    /// Saves the place, and opens it in a new Studio.
    pub fn restart(&mut self) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("place.rbxl");
        self.save(&path);
        *self = Self::open(&path, self.options.clone()).speaking(self.dialect);
        // The file must outlast the opening.
        self.link.with(|_| ());
    }

    pub fn line(&self) -> MutexGuard<'_, Line> {
        self.link.line.lock().unwrap()
    }

    pub fn raw(&self, code: &str) -> Result<Evaluated, String> {
        let code = code.to_owned();
        self.link.with(move |studio| studio.evaluate(&code))
    }

    /// Runs code unguarded, as a person or a bridge's own tool would, and gives what it returns.
    #[track_caller]
    pub fn person(&self, code: &str) -> String {
        self.raw(code).unwrap().value.unwrap_or_default()
    }

    /// Runs `source` as one of the game's scripts, in a play server.
    pub fn game_script(&self, source: &str) {
        self.person(&format!(
            "local script = Instance.new('Script')
            script.Source, script.Parent = [==[{source}]==], game.ServerScriptService task.wait()"
        ));
    }

    pub fn wait_two_seconds(&self) {
        self.link
            .with(|studio| (0..120).for_each(|_| studio.step()));
    }

    /// How much Luau Studio runs during `job`.
    pub fn work<T>(&self, job: impl FnOnce() -> T) -> (T, u64) {
        let work = Arc::new(AtomicU64::new(0));
        let counter = work.clone();
        self.link.with(|studio| studio.count_work(counter));
        (job(), work.load(Ordering::Relaxed))
    }

    pub fn dump(&self) -> String {
        self.link.with(Studio::dump)
    }

    pub fn query<T: DeserializeOwned>(&self, query: Query<'_>) -> Result<T, Fault> {
        now(self.runtime.query(&self.link, &query))
    }

    pub fn mutate<T: DeserializeOwned>(&self, mutation: &Mutation) -> Result<T, Fault> {
        now((self.runtime).mutate(&self.link, mutation, &Authority::default()))
    }

    #[track_caller]
    pub fn capture(&self, watch: &Watch, grants: &[Grant]) -> Captured {
        let query = Query::Capture {
            operation: "operation",
            watch,
            grants,
            protected: &ProtectedPaths::default(),
        };
        self.query(query).unwrap()
    }

    #[track_caller]
    pub fn plan(&self, newest_first: &[&Receipt]) -> Vec<Vec<Fit>> {
        let (session, steps) = (&self.session(), &steps(newest_first));
        let plan = self.query::<Planned>(Query::Plan {
            session,
            steps: &Vec::from_iter(steps.iter().map(Vec::as_slice)),
            force: false,
            effect: false,
            forwards: &[],
        });
        plan.unwrap().fits
    }

    pub fn session(&self) -> String {
        self.query::<Identity>(Query::Identify)
            .unwrap()
            .place
            .session
    }

    pub fn request<'a>(code: &'a str, rights: Rights, operation: &'a str) -> Request<'a> {
        Request {
            code,
            rights,
            operation,
            session: None,
            grants: &[],
            deadline: Duration::from_secs(120),
        }
    }

    /// Code that pauses for a person is denied, and is given as if it had ended with its question.
    pub fn try_send(&self, request: Request<'_>) -> Result<Ran, Fault> {
        let ran = self.begin(request)?;
        let Ending::Paused(need) = ran.ending else {
            return Ok(ran);
        };
        Ok(Ran {
            ending: Ending::Needs(need),
            preview: ran.preview,
            ..self.deny(request.operation)
        })
    }

    #[track_caller]
    pub fn approve(&self, operation: &str) -> Ran {
        self.answer(
            operation,
            Resumption {
                approved: true,
                ..Resumption::default()
            },
        )
        .unwrap()
    }

    #[track_caller]
    pub fn deny(&self, operation: &str) -> Ran {
        let stop = Some("denied".to_owned());
        self.answer(
            operation,
            Resumption {
                stop,
                ..Resumption::default()
            },
        )
        .unwrap()
    }

    pub fn answer<T: DeserializeOwned>(
        &self,
        operation: &str,
        answer: Resumption,
    ) -> Result<T, Fault> {
        let operation = operation.to_owned();
        self.mutate(&Mutation::Resume { operation, answer })
    }

    /// Until the code ends or pauses.
    pub fn begin(&self, request: Request<'_>) -> Result<Ran, Fault> {
        let run = Run {
            code: request.code.to_owned(),
            operation: request.operation.to_owned(),
            session: request.session.map(str::to_owned),
            deadline: request.deadline,
            extras: None,
            scripts: None,
            away: false,
            ahead: None,
            bridge_arguments: None,
        };
        if request.rights == Rights::ReadOnly {
            return self.query(Query::Run(&run));
        }
        let dry_run = request.rights == Rights::DryRun;
        let authority = Authority {
            grants: request.grants.to_vec(),
            ..Authority::default()
        };
        now((self.runtime).mutate(&self.link, &Mutation::Run { run, dry_run }, &authority))
    }

    #[track_caller]
    pub fn send(&self, request: Request<'_>) -> Ran {
        self.try_send(request).unwrap()
    }

    #[track_caller]
    pub fn run(&self, code: &str, rights: Rights) -> Ran {
        self.send(Self::request(code, rights, &operation()))
    }

    /// Runs code in Edit mode that must succeed.
    #[track_caller]
    pub fn edit(&self, code: &str) -> Receipt {
        let ran = self.run(code, Rights::Edit);
        assert!(
            matches!(ran.ending, Ending::Returned(_)),
            "{:?}\n{code}",
            ran.ending
        );
        ran.receipt
    }

    #[track_caller]
    pub fn apply(&self, newest_first: &[&Receipt], how: Apply) -> Applied {
        self.mutate(&Mutation::Apply {
            shown: None,
            session: self.session(),
            operation: operation(),
            steps: steps(newest_first),
            how,
        })
        .unwrap()
    }

    /// An undo that must go through in full.
    #[track_caller]
    pub fn undo(&self, newest_first: &[&Receipt]) -> Receipt {
        let applied = self.apply(newest_first, Apply::default());
        assert!(
            applied.done && applied.remainder.is_empty(),
            "{:?}",
            applied.remainder
        );
        applied.receipt
    }

    /// An undo that must change nothing. It gives the reasons.
    #[track_caller]
    pub fn conflict(&self, newest_first: &[&Receipt]) -> String {
        let before = self.dump();
        let applied = self.apply(newest_first, Apply::default());
        assert!(
            !applied.done && applied.receipt.changes.is_empty(),
            "{applied:?}"
        );
        assert_same(&before, &self.dump(), "a conflict changed the place");
        applied.remainder.join("\n")
    }
}
