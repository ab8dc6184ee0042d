//! Whether a person has given this command. This is the one place that decides it.

use std::io::{IsTerminal, stdin};
use std::time::Duration;

use super::origin::{Ancestors, marked_agent};
use super::prompt;
use crate::cli::progress;
use crate::config::Config;
use crate::desktop::{self, Answer, Dialog, Paragraph};
use crate::problem::{Problem, Result};
use crate::text;

const TIME_TO_ANSWER: Duration = Duration::from_secs(60);
/// In characters. Nobody reads more in that time.
const LONGEST_SHOWN: usize = 12_000;

/// It names no config key and no variable, since its reader may be the agent.
const ASK_THE_USER: &str = "Ask the user to run this command in their own terminal.";

const ORDINARY_TERMINAL: &str =
    "The user can run it in an ordinary terminal program, outside any editor or tmux.";

#[derive(Debug)]
pub enum Presence {
    Proven,
    /// With the reason, as a clause.
    Absent(String),
    /// A click in a window of ours decides. It holds the programs that started the command.
    Unproven(String),
}

impl Presence {
    pub fn here(config: &Config) -> Self {
        if !config.require_terminal {
            return Self::Proven;
        }
        if !stdin().is_terminal() {
            return Self::Absent("this command was not typed in a terminal".to_owned());
        }
        if let Some(agent) = marked_agent() {
            return Self::Absent(format!("this shell belongs to {agent}"));
        }
        let ancestors = Ancestors::of_this_process();
        match ancestors.are_a_terminal() || !ancestors.are_on_a_desktop() {
            true => Self::Proven,
            false => Self::Unproven(ancestors.describe()),
        }
    }

    pub fn is_proven(&self) -> bool {
        matches!(self, Self::Proven)
    }

    pub fn takes_a_window(&self) -> bool {
        matches!(self, Self::Unproven(_))
    }

    /// Refuses early where [`Self::require`] is sure to. It allows nothing.
    pub fn unless_absent(self, act: &str) -> Result<Self> {
        match self.takes_a_window() {
            true => Ok(self),
            false => self.require(act, "").map(|()| self),
        }
    }

    /// `act` reads like "Switching to Edit mode". `details` say what the command line does not, as
    /// the terminal shows it.
    pub fn require(&self, act: &str, details: &str) -> Result<()> {
        self.prove(act, details, &[])
    }

    /// As [`Self::require`], and puts the questions: in the terminal, unless `yes` has answered
    /// them, or else in the window, which nothing but a click answers.
    pub fn confirm(&self, act: &str, details: &str, questions: &[&str], yes: bool) -> Result<bool> {
        self.prove(act, details, questions)?;
        for question in questions {
            if !prompt::confirm(question, yes || self.takes_a_window())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn prove(&self, act: &str, details: &str, questions: &[&str]) -> Result<()> {
        let refusal = |why: &str| Problem::new(format!("{act} is for a person to do, and {why}."));
        let origin = match self {
            Self::Proven => return Ok(()),
            Self::Absent(why) => return Err(refusal(why).hint(ASK_THE_USER)),
            Self::Unproven(origin) => origin,
        };
        let dialog = dialog(act, origin, details, questions);
        if dialog.length() > LONGEST_SHOWN {
            let hint = "Run it in your system's own terminal, or use `placeguard dashboard`.";
            return Err(refusal("this is too long to show in a window").hint(hint));
        }
        progress::clear();
        if desktop::is_there() {
            eprintln!("Asking in a window on the desktop. Answer there.");
        }
        let why = match ask(&dialog) {
            Ok(Answer::Chose(_)) => return Ok(()),
            Ok(Answer::No) => {
                let hint = "Do not run it again unless the user asks you to.";
                return Err(refusal("the answer in the window was no").hint(hint));
            }
            Ok(Answer::TimedOut) => "nobody answered the window".to_owned(),
            Err(problem) => format!("no window could be shown to ask them ({})", problem.cause),
        };
        Err(refusal(&why).hint(ORDINARY_TERMINAL))
    }
}

/// On a thread of its own, since the caller may be inside a runtime.
fn ask(dialog: &Dialog) -> Result<Answer> {
    let asking = || crate::cli::executor::block_on(desktop::ask(dialog));
    let asked = std::thread::scope(|scope| scope.spawn(asking).join());
    asked.unwrap_or(Ok(Answer::No))
}

fn dialog(act: &str, origin: &str, details: &str, questions: &[&str]) -> Dialog {
    let mut body = vec![
        Paragraph::Ours(format!("This command was run from {origin}:")),
        Paragraph::Quoted(command_line()),
        Paragraph::Ours(
            "Allow it only if you typed it yourself. An AI agent can run commands too.".to_owned(),
        ),
    ];
    body.extend((!details.is_empty()).then(|| Paragraph::Quoted(details.trim_end().to_owned())));
    body.extend(questions.iter().map(|&it| Paragraph::Ours(it.to_owned())));
    Dialog {
        heading: act.to_owned(),
        body,
        no: "Don't allow".to_owned(),
        refusal: None,
        choices: vec!["Allow".to_owned()],
        more_choices: Vec::new(),
        time: TIME_TO_ANSWER,
    }
}

fn command_line() -> String {
    let words = std::env::args_os().skip(1).map(|word| {
        let word = text::shown(&word.to_string_lossy());
        match word.is_empty() || word.contains(char::is_whitespace) {
            true => format!(r#" "{word}""#),
            false => format!(" {word}"),
        }
    });
    format!("placeguard{}", String::from_iter(words))
}
