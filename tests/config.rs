//! `config.toml`: every mistake is an error that names its line.

use std::time::Duration;

use placeguard::config::Config;

use crate::support::sandbox::Sandbox;

fn load(content: impl AsRef<[u8]>) -> Result<Config, String> {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", content);
    Config::load(&sandbox.home).map_err(|problem| sandbox.without_home(&problem.to_string()))
}

#[test]
fn the_documented_defaults_are_the_real_ones() {
    let page = include_str!("../docs/reference/config.md").replace('\r', "");
    let example = page
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    assert!(example.contains("nesting"));
    assert_eq!(
        load(example),
        Config::load(&Sandbox::new().home).map_err(|problem| problem.cause)
    );
}

#[test]
fn a_file_from_windows_reads_like_any_other() {
    let config =
        load("\u{feff}notify = false\r\ncall_timeout = \"2M 5s\"\r\n[limits]\r\nburst = 7\r\n")
            .unwrap();
    assert!(!config.notify && config.require_terminal);
    assert_eq!(
        (config.call_timeout, config.limits.burst),
        (Duration::from_secs(125), 7)
    );
}

#[test]
fn mistakes_name_the_line_and_the_fix() {
    let mistakes = [
        "notify = true\nrequire_terminl = false",
        "notify = \"no\"",
        "approval_wait = \"46s\"",
        "call_timeout = 30",
        "luau_deadline = \"0s\"",
        "bridge = [\"C:\\Users\\me\"]",
        "bridge = [\"C:\\tools\\node\"]",
        "bridge = \"node bridge.js\"",
        "workspace = '~/game'",
        "geometry = \"deny\"",
        "[limits]\n\nburst = 0",
        "[limits]\nnotify = false",
    ];
    let mut errors = Vec::from(mistakes.map(|content| load(content).unwrap_err()));
    errors.push(load(b"\xff\xfen\0").unwrap_err());
    insta::assert_snapshot!(errors.join("\n"), @r#"
    HOME/config.toml, line 2: unknown field `require_terminl`, expected one of `require_terminal`, `notify`, `approve_in_client`, `approval_wait`, `call_timeout`, `luau_deadline`, `job_after`, `hang_after`, `studio`, `native_tools`, `look`, `cloud`, `workspace`, `sync`, `geometry`, `bridge_geometry`, `bridge`, `limits`
    HOME/config.toml, line 1: invalid type: string "no", expected a boolean
    HOME/config.toml, line 1: expected at most 45s, because MCP clients stop waiting after a minute
    HOME/config.toml, line 1: expected a duration with its unit, like "30s" or "2m"
    HOME/config.toml, line 1: expected more than 0s and at most 24h
    HOME/config.toml, line 1: too few unicode value digits, expected unicode hexadecimal value
    Put a Windows path in single quotes: 'C:\Users\me'.
    HOME/config.toml, line 1: a backslash here was read as an escape
    Put a Windows path in single quotes: 'C:\Users\me'.
    HOME/config.toml, line 1: expected a program and its arguments as a list, like ["node", "bridge.js"]
    HOME/config.toml, line 1: expected an absolute path, with no `~`
    HOME/config.toml, line 1: unknown variant `deny`, expected one of `off`, `warn`, `reject`
    HOME/config.toml, line 3: expected a whole number from 1 to 1000000
    HOME/config.toml, line 2: unknown field `notify`, expected one of `calls_per_second`, `burst`, `message_bytes`, `nesting`
    HOME/config.toml is not UTF-8 text.
    Save it as UTF-8. Windows PowerShell's `>` writes UTF-16.
    "#);
}
