//! The line that shows long work, on a real terminal.

use crate::support::sandbox::Sandbox;
use crate::support::terminal::Terminal;

const LABEL: &str = "Waiting for the answer...";
const ERASE_LINE: &str = "\r\x1b[2K";

/// It ends, with no word, once the file `go` is there.
const SLOW_BRIDGE: &str = "sh -c 'until [ -e go ] || [ ! -e journal.db ]; do sleep 0.1; done'";

fn typed(sandbox: &Sandbox, words: &str) -> Terminal {
    let mut like = sandbox.command(&[]);
    like.env("TERM", "xterm").current_dir(sandbox.home.root());
    like.env("PLACEGUARD", env!("CARGO_BIN_EXE_placeguard"));
    Terminal::start(&like, &format!(r#""$PLACEGUARD" {words}"#))
}

#[test]
fn long_work_shows_a_person_a_spinner_and_erases_it_before_the_result() {
    let sandbox = Sandbox::new();
    sandbox.journal();
    let call = |flag, after| {
        typed(
            &sandbox,
            &format!("call any {flag} -- {SLOW_BRIDGE} {after}"),
        )
    };
    let unwatched = [call("--json", ""), call("", "| cat"), call("", "2> errors")];
    let mut watched = [call("", ""), call("", "> result")];
    for terminal in &mut watched {
        let has_lasted = |shown: &str| shown.matches(LABEL).count() > 12;
        assert!(terminal.shows(has_lasted), "{}", terminal.shown());
    }
    sandbox.write("go", "");

    let [shown, beside_a_file] = watched.map(|terminal| terminal.finish().0);
    let result = shown.rsplit_once(ERASE_LINE).unwrap().1;
    assert!(
        result.contains("bridge") && !result.contains(LABEL),
        "{shown:?}"
    );
    assert!(
        !beside_a_file
            .rsplit_once(ERASE_LINE)
            .unwrap()
            .1
            .contains(LABEL)
    );
    let files = ["errors", "result"].map(|name| sandbox.home.file(name));
    let shown = unwatched.map(|terminal| terminal.finish().0);
    let written = files.map(|file| std::fs::read_to_string(file).unwrap());
    for text in shown.iter().chain(&written) {
        assert!(!text.contains(LABEL) && !text.contains('\x1b'), "{text:?}");
    }
}
