//! Putting a question about a picture to a model.

use super::{api, cli};
use crate::config::{self, Look};
use crate::home::Home;
use crate::kernel::gate::Lease;
use crate::outside::{Key, Keys, Service};
use crate::problem::{Problem, Result};
use crate::studio::screen::Picture;
use crate::text;

const KEY_FILE: &str = "look.key";

/// In characters.
const LONGEST_ANSWER: usize = 4000;
const LONGEST_COMPLAINT: usize = 500;

pub struct Model {
    settings: Look,
    way: Way,
}

enum Way {
    Api(Key),
    Cli(cli::Program),
}

impl Model {
    /// Finds the key or the program, and sends nothing.
    pub fn find(settings: &Look, home: &Home, keys: &Keys) -> Result<Self> {
        let way = match settings.provider {
            config::Provider::Api => Way::Api(keys.get(Service::Look, &home.file(KEY_FILE))?),
            config::Provider::Cli => Way::Cli(cli::Program::find(settings, home)?),
        };
        let settings = settings.clone();
        Ok(Self { settings, way })
    }

    /// Where the picture goes, for whoever approves that.
    pub fn whereabouts(&self) -> String {
        match self.way {
            Way::Api(_) => api::address(&self.settings),
            Way::Cli(_) => "the claude CLI".to_owned(),
        }
    }

    /// One paid call. Dropping the future ends it.
    pub async fn ask(&self, lease: &Lease, question: &str, picture: &Picture) -> Result<String> {
        let said = match &self.way {
            Way::Api(key) => api::ask(lease, &self.settings, key, question, picture).await,
            Way::Cli(program) => program.ask(lease, &self.settings, question, picture).await,
        };
        match said {
            Ok(answer) => Ok(self.fit_to_show(&answer, LONGEST_ANSWER)),
            Err(problem) => Err(Problem {
                cause: self.fit_to_show(&problem.cause, LONGEST_COMPLAINT),
                ..problem
            }),
        }
    }

    /// The other end's words may hold anything, its key included.
    fn fit_to_show(&self, said: &str, longest: usize) -> String {
        let said = match &self.way {
            Way::Api(key) => key.scrub(said),
            Way::Cli(_) => said.to_owned(),
        };
        let said = said.replace("\r\n", "\n");
        text::shorten(&text::escape_lines(&text::mask(said.trim())), longest).into_owned()
    }
}
