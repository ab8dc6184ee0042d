//! What a call asks for, and what can be found wrong with it before the gate and any Studio.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::luau;
use crate::model::Call;
use crate::problem::{Problem, Result};
use crate::studio::runtime::PlayMode;
use crate::text;

pub const MOST_PLAYERS: usize = 8;
const SERVER: &str = "server";

/// A playtest's scripts, and the modules that carry our code there, hold less than this.
const LONGEST_SOURCE: usize = 200_000;
const LONGEST_INPUT: Duration = Duration::from_secs(600);
const PREDICATE_TIME: Duration = Duration::from_secs(10);
const TEST_TIME: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Start {
        #[serde(flatten)]
        setup: Setup,
        timeout: Option<Seconds>,
    },
    Stop {
        timeout: Option<Seconds>,
    },
    Status,
    AddPlayers {
        players: Option<usize>,
        timeout: Option<Seconds>,
    },
    RunUntil(RunUntil),
    Install(Install),
    Uninstall {
        name: String,
        dm: Option<Dm>,
    },
    List,
    Hotpatch(Hotpatch),
    Push {
        paths: Vec<String>,
        #[serde(default)]
        dm: Dm,
    },
    Test(Test),
    #[serde(skip)]
    Input(Input),
}

#[derive(Clone, Copy, Deserialize)]
pub struct Setup {
    mode: Option<PlayMode>,
    players: Option<usize>,
}

#[derive(Deserialize)]
pub struct RunUntil {
    predicate: String,
    #[serde(default = "no_args")]
    pub args: Value,
    #[serde(default)]
    pub dm: Dm,
    timeout: Option<Seconds>,
}

#[derive(Deserialize)]
pub struct Install {
    pub name: String,
    pub code: String,
    #[serde(default = "no_args")]
    pub args: Value,
    #[serde(default)]
    pub dm: Dm,
    pub persist: Option<bool>,
}

#[derive(Deserialize)]
pub struct Hotpatch {
    pub path: String,
    source: Option<String>,
    pub dm: Option<Dm>,
}

#[derive(Deserialize)]
pub struct Test {
    #[serde(flatten)]
    pub setup: Setup,
    pub code: String,
    #[serde(default = "no_args")]
    pub args: Value,
    #[serde(default)]
    pub dm: Dm,
    timeout: Option<Seconds>,
}

#[derive(Deserialize)]
pub struct Input {
    pub actions: Vec<Value>,
    #[serde(default = "Dm::first_client")]
    pub dm: Dm,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

/// A DataModel of a playtest, spelt as an agent does: `server` or `client:N`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Dm(String);

fn no_args() -> Value {
    json!({})
}

impl Action {
    /// A problem reads on from "Blocked: ".
    pub fn of(call: &Call) -> Result<Self> {
        let mut arguments = call.arguments.clone();
        // Some clients fill in every argument.
        arguments.retain(|_, value| *value != json!("") && *value != json!([]));
        let action = arguments.get("action").and_then(Value::as_str);
        let subject = action.unwrap_or(&call.tool).to_owned();
        let parsed = match call.tool.as_str() {
            "input" => serde_json::from_value(arguments.into()).map(Self::Input),
            _ => serde_json::from_value(arguments.into()),
        };
        parsed.map_err(|error| {
            Problem::new(format!(
                "the arguments are not valid for {subject}: {error}."
            ))
        })
    }

    pub fn check(&self) -> Result<()> {
        match self {
            Self::Start { setup, .. } => setup.check(),
            Self::RunUntil(wait) => guardable("predicate", &wait.code()),
            Self::Install(install) => guardable("code", &install.code),
            Self::Hotpatch(patch) => patch.source().map_or(Ok(()), |source| {
                fits("source", &source)?;
                luau::check(&source).map_err(|error| uncompilable("source", &error))
            }),
            Self::Test(test) => {
                test.setup.check()?;
                if test.dm.client() > Some(test.setup.clients()) {
                    let cause = format!("that playtest would have no {}.", test.dm);
                    return Err(Problem::new(cause).hint("Give more `players`, or another `dm`."));
                }
                guardable("code", &test.code)
            }
            Self::Input(input) if input.duration() > LONGEST_INPUT => Err(Problem::new(format!(
                "the actions take more than {} s.",
                LONGEST_INPUT.as_secs()
            ))),
            _ => Ok(()),
        }
    }
}

fn fits(argument: &str, text: &str) -> Result<()> {
    match text.len() {
        ..LONGEST_SOURCE => Ok(()),
        length => Err(Problem::new(format!(
            "`{argument}` is {length} bytes long. In a playtest it must be under {LONGEST_SOURCE}."
        ))),
    }
}

fn guardable(argument: &str, code: &str) -> Result<()> {
    fits(argument, code)?;
    let prepared = luau::prepare(code).map(drop);
    prepared.map_err(|error| uncompilable(argument, &error))
}

fn uncompilable(argument: &str, error: &luau::SyntaxError) -> Problem {
    Problem::new(format!("`{argument}` does not compile: {error}."))
}

impl Setup {
    pub fn mode(self) -> PlayMode {
        self.mode.unwrap_or(match self.players {
            Some(2..) => PlayMode::Multiplayer,
            _ => PlayMode::Play,
        })
    }

    pub fn clients(self) -> usize {
        match self.mode() {
            PlayMode::Run => 0,
            PlayMode::Play => 1,
            PlayMode::Multiplayer => self.players.unwrap_or(2),
        }
    }

    fn check(self) -> Result<()> {
        match (self.mode(), self.players) {
            (PlayMode::Play | PlayMode::Run, Some(2..)) => {
                Err(Problem::new("several `players` need the mode multiplayer."))
            }
            _ => Ok(()),
        }
    }
}

impl RunUntil {
    /// A bare expression is as good as one that is returned.
    pub fn code(&self) -> String {
        let predicate = self.predicate.trim_start_matches(text::BOM);
        let returned = format!("return {predicate}");
        match luau::check(&returned) {
            Ok(()) => returned,
            Err(_) => predicate.to_owned(),
        }
    }

    pub fn limit(&self) -> Duration {
        Seconds::or(self.timeout, PREDICATE_TIME)
    }
}

impl Hotpatch {
    pub fn source(&self) -> Option<String> {
        self.source.as_deref().map(text::plain)
    }
}

impl Test {
    pub fn limit(&self) -> Duration {
        Seconds::or(self.timeout, TEST_TIME)
    }
}

impl Input {
    pub fn duration(&self) -> Duration {
        let seconds = self.actions.iter().filter_map(|it| it.get("seconds"));
        let total = seconds.filter_map(Value::as_f64).sum::<f64>().abs();
        Duration::try_from_secs_f64(total).unwrap_or(Duration::MAX)
    }
}

impl Seconds {
    pub fn or(given: Option<Self>, default: Duration) -> Duration {
        given.map_or(default, |seconds| seconds.0)
    }
}

impl TryFrom<f64> for Seconds {
    type Error = std::time::TryFromFloatSecsError;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        Duration::try_from_secs_f64(seconds).map(Self)
    }
}

impl Dm {
    pub fn of_client(number: usize) -> Self {
        Self(format!("client:{number}"))
    }

    fn first_client() -> Self {
        Self::of_client(1)
    }

    pub fn client(&self) -> Option<usize> {
        self.0.strip_prefix("client:")?.parse().ok()
    }

    /// As a [`crate::studio::adapter::Route`] names it.
    pub fn routed(&self) -> String {
        self.0.replace(':', "-")
    }
}

impl Default for Dm {
    fn default() -> Self {
        Self(SERVER.to_owned())
    }
}

impl From<String> for Dm {
    fn from(name: String) -> Self {
        match name.as_str() {
            "client" => Self::first_client(),
            _ => Self(name.replace('-', ":")),
        }
    }
}

impl fmt::Display for Dm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
