//! Follows `docs/guide` from an empty home, page by page, and holds each page to what happens.
//!
//! Each `$` line of a `console` block is typed into a terminal. An HTML comment on a line of its own
//! says what happens between them: see [`Computer::act`]. `<!-- fails -->` expects the next command
//! to fail, and a `text` block holds the latest reply to the agent.

mod computer;

use regex_lite::Regex;

use self::computer::Computer;
use super::{files_ending, read, staleness};
use crate::scenarios::rig::repository;
use crate::support::usage_error;

/// In the order in which the index links them.
fn pages() -> Vec<String> {
    let index = read(&repository("docs/guide/README.md"));
    let link = Regex::new(r"\]\(([\w-]+\.md)\)").unwrap();
    let linked = link.captures_iter(&index).map(|it| it[1].to_owned());
    let names = ["README.md".to_owned()].into_iter().chain(linked);
    let pages = Vec::from_iter(names.map(|name| format!("docs/guide/{name}")));
    assert_eq!(pages.len(), files_ending("docs/guide", "md").len());
    pages
}

/// Without what differs from run to run: times, process ids, and random ids or hashes of paths.
fn steady(output: &str) -> String {
    let varying = r"\d\d:\d\d:\d\d|\bpid \d+|\b[0-9a-f]{12,}\b";
    let output = Regex::new(varying).unwrap().replace_all(output, "…");
    output.into_owned()
}

/// What the page has, while that is still true, so that an update changes no more than it must.
fn kept(written: &str, real: String) -> String {
    match steady(written) == steady(&real) {
        true => written.to_owned(),
        false => real,
    }
}

struct Reader {
    computer: Computer,
    expects_failure: bool,
}

impl Reader {
    /// Gives the page as it should be.
    fn follow(&mut self, page: &str) -> String {
        let (mut lines, mut wanted) = (page.split_inclusive('\n'), String::new());
        while let Some(line) = lines.next() {
            wanted += line;
            if let Some(language) = line.trim().strip_prefix("```") {
                let block = String::from_iter(lines.by_ref().take_while(|it| it.trim() != "```"));
                wanted += &self.block(language, &block);
                wanted += "```\n";
            } else if let Some(comment) = line.strip_prefix("<!-- ") {
                match comment.strip_suffix(" -->\n").unwrap() {
                    "fails" => self.expects_failure = true,
                    direction => self.computer.act(direction),
                }
            } else {
                assert!(
                    !line.trim().starts_with("$ "),
                    "this would not be run: {line}"
                );
            }
        }
        wanted
    }

    fn block(&mut self, language: &str, block: &str) -> String {
        match language {
            "console" => {
                let block = format!("\n{block}");
                let mut commands = block.split("\n$ ");
                assert_eq!(commands.next(), Some(""), "no command begins {block}");
                commands.map(|it| self.command(it)).collect()
            }
            "text" => kept(block, self.computer.reply()),
            _ => {
                assert!(
                    !block.contains("placeguard"),
                    "this would not be run: {block}"
                );
                block.to_owned()
            }
        }
    }

    fn command(&mut self, entry: &str) -> String {
        let entry = format!("{}\n", entry.trim_end());
        let (line, written) = entry.split_once('\n').unwrap();
        let (real, succeeded) = self.computer.type_in(line);
        // `doctor` sees every process, and so ends otherwise while another test runs a bridge.
        if line == "placeguard doctor" && real.contains("bypass      Process ") {
            let before = |text: &str| {
                let lines = text.lines().take_while(|it| !it.contains(" bypass "));
                steady(&String::from_iter(lines))
            };
            assert_eq!(before(written), before(&real));
            return format!("$ {entry}");
        }
        let should_fail = std::mem::take(&mut self.expects_failure);
        assert_eq!(succeeded, !should_fail, "$ {line}\n{real}");
        format!("$ {line}\n{}", kept(written, real))
    }
}

#[test]
fn the_guide_shows_what_really_happens() {
    let mut reader = Reader {
        computer: Computer::new(),
        expects_failure: false,
    };
    let mut stale = String::new();
    for page in pages().iter().map(|page| repository(page)) {
        stale += &staleness(&page, &reader.follow(&read(&page)));
    }
    assert!(stale.is_empty(), "{stale}");
}

#[test]
fn each_command_in_the_text_of_the_guide_parses() {
    let text = String::from_iter(pages().iter().map(|page| read(&repository(page))));
    let prose = String::from_iter(text.split("```").step_by(2));
    let command = Regex::new("`placeguard ([^`]+)`").unwrap();
    let commands = Vec::from_iter(command.captures_iter(&prose));
    assert!(commands.len() > 10);
    for command in commands {
        assert_eq!(usage_error(&command[1]), None);
    }
}
