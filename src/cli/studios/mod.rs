//! `placeguard twin` and `placeguard restart`, and what they share: starting Studio on the record,
//! and waiting for that very Studio.

mod arrival;
mod choice;
pub mod restart;
pub mod twin;

use std::time::Duration;

use serde_json::{Value, json};

use super::{bridge, say, stdout};
use crate::config::Config;
use crate::features::admin::actions::Via;
use crate::features::health::Sighting;
use crate::front::studios::StudioWatcher;
use crate::home::Home;
use crate::journal::Journal;
use crate::model::{Class, Decision, Intent, Outcome, PERSON, Settlement};
use crate::problem::Result;
use crate::studio::app::{Opening, Program};
use crate::studio::plugin::Install;
use crate::studio::{BridgeSpec, Launch};
use crate::text;

const NO_WAY_IN: &str = "Studio would have nothing to connect to. Run `placeguard setup --plugin` \
                         or `placeguard setup --chrrxs`, or set `bridge` in config.toml.";

#[derive(Debug, clap::Args)]
struct Options {
    /// How long to wait for Studio to connect, such as 90s or 5m
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = crate::text::parse_duration)]
    timeout: Duration,

    /// Print which Studio it is as JSON
    #[arg(long)]
    json: bool,
}

/// All that is needed to open a place. Nothing is ended before this is at hand.
struct Opener {
    program: Program,
    journal: Journal,
    lookout: StudioWatcher,
    has_bridge: bool,
}

struct Opened {
    studio: Sighting,
    pid: u32,
}

impl Opener {
    async fn new(home: &Home, config: &Config) -> Result<Self> {
        let program = Program::find(config)?;
        let journal = Journal::open(home)?;
        let bridge = match BridgeSpec::last_used(home) {
            Ok(last) if matches!(last.launch, Launch::Command(_)) => last,
            Ok(last) if last.launch == Launch::Plugin && Install::load(home)?.is_some() => last,
            _ => bridge::configured(config).map_err(|problem| problem.hint(NO_WAY_IN))?,
        };
        Ok(Self {
            program,
            journal,
            has_bridge: bridge.launch != Launch::Plugin,
            lookout: StudioWatcher::post(home, bridge).await?,
        })
    }

    /// Puts the act on disk, before it is done.
    fn begin(&self, verb: &str, mut arguments: Value, said: String) -> Result<i64> {
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.insert("via".to_owned(), json!(Via::Terminal));
        }
        let intent = Intent {
            arguments,
            reason: Some(said),
            ..Intent::new(PERSON, verb, Class::Admin, Decision::Allow, "person")
        };
        Ok(self.journal.begin(&intent)?.id())
    }

    fn settle(&self, record: i64, ending: Result<Opened>) -> Result<Opened> {
        let settlement = match &ending {
            Ok(_) => Settlement::bare(Outcome::Done),
            Err(problem) => Settlement {
                error: Some(problem.cause.clone()),
                ..Settlement::bare(Outcome::Failed)
            },
        };
        if let Err(problem) = self.journal.settle(record, &settlement) {
            eprintln!("warning: {}", text::escape(&problem.cause));
        }
        ending
    }
}

impl Opened {
    fn json(&self, opening: &Opening, record: i64) -> Value {
        let studio = &self.studio.health;
        json!({
            "id": studio.id,
            "name": studio.name,
            "place_id": studio.place_id,
            "via": self.studio.bridge.map_or("plugin".to_owned(), |kind| kind.to_string()),
            "pid": self.pid,
            "file": opening.path(),
            "record": record,
        })
    }

    fn line(&self) -> String {
        let (studio, pid) = (&self.studio.health, self.pid);
        let way = match self.studio.bridge {
            None => "placeguard's plugin".to_owned(),
            Some(kind) => format!("the {kind} bridge"),
        };
        let (name, id) = (&studio.name, &studio.id);
        let line = format!("{name} is open in process {pid}. Its id on {way} is {id}.");
        text::escape(&line).into_owned()
    }
}

impl Options {
    fn report(&self, json: &Value, lines: &str) -> Result<()> {
        match self.json {
            true => stdout::print(&stdout::json_line(json)?).map(drop),
            false => say(lines),
        }
    }
}
