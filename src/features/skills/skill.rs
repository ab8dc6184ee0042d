//! A skill's text, and what the comments at its top declare.

use std::path::Path;

use clap::ValueEnum;
use serde::Serialize;

use crate::kernel::gate::UNGUARDED;
use crate::luau;
use crate::policy::{Permission, Permissions};
use crate::problem::{Context, Problem, Result};
use crate::text;

const MOST_BYTES: usize = 256 << 10;
/// Every listing holds each description.
const LONGEST_LINE: usize = 300;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Skill {
    pub description: String,
    pub permissions: Permissions,
    pub args: Vec<Argument>,
    #[serde(skip)]
    pub source: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Argument {
    pub name: String,
    pub description: String,
}

impl Skill {
    /// Reads the header. Whether the rest is Luau is left to [`Self::compiled`].
    pub fn parse(source: &str) -> Result<Self> {
        if source.len() > MOST_BYTES {
            return Err(too_long("the source"));
        }
        let mut skill = Self {
            source: text::plain(source),
            ..Self::default()
        };
        let source = skill.source.clone();
        if source.trim().is_empty() {
            return Err(Problem::new("the source is empty."));
        }
        let lines = (1..).zip(source.lines().map(str::trim));
        let mut in_block = false;
        for (number, line) in lines.filter(|(_, line)| !line.is_empty()) {
            if line == UNGUARDED {
                let cause = format!("line {number}: a skill cannot be {UNGUARDED}.");
                return Err(Problem::new(cause).hint("Remove that line. placeguard must check a skill's code to enforce its permissions."));
            }
            let Some(comment) = line.strip_prefix("--").or(in_block.then_some(line)) else {
                break;
            };
            let opened = ["[[", "[=["].iter().find_map(|it| comment.strip_prefix(it));
            let comment = opened.unwrap_or(comment);
            in_block |= opened.is_some();
            let closed = ["]]", "]=]"].iter().find_map(|it| comment.split_once(it));
            let comment = match closed.filter(|_| in_block) {
                Some((inside, _)) => {
                    in_block = false;
                    inside
                }
                None => comment,
            };
            skill.declare(comment).map_err(|problem| Problem {
                cause: format!("line {number}: {}", problem.cause),
                ..problem
            })?;
        }
        Ok(skill)
    }

    /// A tag that is not ours, such as Moonwave's `@within`, is only a comment.
    fn declare(&mut self, comment: &str) -> Result<()> {
        let Some(tagged) = comment.trim_start_matches('-').trim().strip_prefix('@') else {
            return Ok(());
        };
        let (tag, rest) = first_word(tagged);
        let short = |line| text::shorten(line, LONGEST_LINE).into_owned();
        match tag.to_ascii_lowercase().as_str() {
            "description" => self.description = short(rest),
            "arg" => {
                let (name, description) = first_word(rest);
                let (name, description) = (short(name), short(description));
                self.args.push(Argument { name, description });
            }
            "permissions" | "permission" => {
                let words = rest.split(|c: char| c == ',' || c.is_whitespace());
                for word in words.filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("none")) {
                    let permission = Permission::from_str(word, true).map_err(|_| {
                        let known = Permission::list(Permission::all());
                        Problem::new(format!("{:?} is not a permission.", short(word)))
                            .hint(format!("The permissions are {known}."))
                    })?;
                    self.permissions.insert(permission);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Tells the text that a person was shown from one that has been saved since.
    pub fn digest(&self) -> String {
        format!(
            "{:.16}",
            blake3::hash(self.source.as_bytes()).to_hex().as_str()
        )
    }

    /// As [`Self::parse`], for text that must also be fit to run.
    pub fn compiled(source: &str) -> Result<Self> {
        let skill = Self::parse(source)?;
        luau::prepare(&skill.source).context("the source does not compile")?;
        Ok(skill)
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let parted = text.split_once(|c: char| c == ':' || c.is_whitespace());
    let (word, rest) = parted.unwrap_or((text, ""));
    (word, rest.trim())
}

fn too_long(what: impl std::fmt::Display) -> Problem {
    let limit = MOST_BYTES >> 10;
    Problem::new(format!("{what} is over a skill's limit of {limit} KiB."))
}

/// The text of a skill's file.
pub fn read_source(file: &Path) -> Result<String> {
    text::read_plain(file, file.display(), MOST_BYTES)?.ok_or_else(|| too_long(file.display()))
}
