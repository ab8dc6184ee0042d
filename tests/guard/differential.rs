//! Whole programs, raw against guarded. Two variables name folders of other people's Luau, as
//! docs/internals/testing.md describes. Without them, the few programs in `fixtures/guard` run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use placeguard::headless::Options;
use placeguard::luau::check;
use placeguard::studio::runtime::{Ending, Ran};

use super::inspections::as_a_bridge;
use super::rig::{CHRRXS, Request, Rig, Rights, operation};

/// By the engine's clock, which jumps ahead while code waits.
const SECONDS: u32 = 60;

/// Most samples are written for a script in a part.
const SAMPLE_HOME: &str = "Instance.new('Script', workspace.Map.Gate).Name = 'Sample'";
const SAMPLE_HEAD: &str = "local script = workspace.Map.Gate.Sample; ";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Endless,
    FailsRaw,
    Same,
    /// Two raw runs differ, by chance or by the clock, and the guarded one differs in no other part.
    SameButForChance,
    SameOnceApproved,
    /// It differs, and the reply has a failure or says what was cut short.
    Told,
    Silent,
}

/// The value, the output, and the place when the code has returned and two seconds later.
type Observed = [String; 4];

/// Replaces each `prefix`, and the hexadecimal digits that follow it.
fn without_hex(text: &str, prefix: &str, replacement: &str) -> String {
    let mut pieces = text.split(prefix);
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |done, piece| {
        done + replacement + piece.trim_start_matches(|c: char| c.is_ascii_hexdigit())
    })
}

fn observe(rig: &Rig, value: Option<String>, output: &[String]) -> Observed {
    let at_once = rig.dump();
    rig.wait_two_seconds();
    let value = format!("{value:?}\n");
    // A reply marks warnings, puts tabs between values, and escapes bytes that are no UTF-8.
    let output = output.join("\n").replace("[warn] ", "").replace('\t', " ");
    let output = without_hex(
        &without_hex(&output, "\\x", "\u{fffd}"),
        ": 0x",
        ": address",
    ) + "\n";
    [value, output, at_once, rig.dump()].map(|text| text.replace("user_code:", "command:"))
}

/// Runs `code` in Edit mode with a person who allows everything, and gives their first question.
fn approving(rig: &Rig, code: &str) -> (Ran, Option<String>) {
    let (mut grants, mut asked) = (Vec::new(), None);
    loop {
        let operation = operation();
        let request = Request {
            grants: &grants,
            deadline: Duration::from_secs(SECONDS.into()),
            ..Rig::request(code, Rights::Edit, &operation)
        };
        let mut ran = rig.begin(request).unwrap();
        while let Ending::Paused(need) = ran.ending {
            asked.get_or_insert(need.what);
            ran = rig.approve(&operation);
        }
        // It asked where it could not wait, and starts again.
        let Ending::Needs(need) = ran.ending else {
            return (ran, asked);
        };
        asked.get_or_insert(need.what);
        grants.push(need.grant);
    }
}

fn compare(open: impl Fn() -> Rig, code: &str) -> (Verdict, String) {
    let code = &as_a_bridge(code);
    let raw = || {
        let rig = open();
        let evaluated = rig.raw(code)?;
        Ok::<_, String>(observe(&rig, evaluated.value, &evaluated.output))
    };
    let guarded = || {
        let rig = open().speaking(CHRRXS);
        let (ran, asked) = approving(&rig, code);
        (ran, rig, asked)
    };
    // Nothing stops a raw loop that never yields, so the guard tries a loop first.
    let tried = (code.contains("while") || code.contains("repeat")).then(guarded);
    if matches!(&tried, Some((ran, ..)) if ran.ending == Ending::Deadline) {
        return (Verdict::Endless, String::new());
    }
    let expected = match raw() {
        Ok(observed) => observed,
        Err(error) => return (Verdict::FailsRaw, error),
    };
    let (ran, rig, asked) = tried.unwrap_or_else(guarded);
    let value = match ran.ending {
        Ending::Returned(value) => value,
        ending => return (Verdict::Told, format!("{ending:?}")),
    };
    let found = observe(&rig, value, &ran.output);
    let agreed = |verdict| match asked {
        Some(what) => (Verdict::SameOnceApproved, what),
        None => (verdict, found[0].clone()),
    };
    if found == expected {
        return agreed(Verdict::Same);
    }
    let again = raw().unwrap_or_else(|_| expected.clone());
    let mut parts = expected.iter().zip(&found).zip(&again);
    let Some(((expected, found), _)) = parts.find(|((a, b), again)| a != b && a == again) else {
        return agreed(Verdict::SameButForChance);
    };
    let patch = diffy::create_patch(expected, found);
    match ran.cut_short.is_empty() {
        true => (Verdict::Silent, patch.to_string()),
        false => (Verdict::Told, format!("{:?}\n{patch}", ran.cut_short)),
    }
}

fn folder(variable: &str, own: &str) -> PathBuf {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/guard");
    std::env::var_os(variable).map_or_else(|| fixtures.join(own), PathBuf::from)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()
}

/// Each block of Luau that compiles, in the Markdown and YAML under `path`, and where it is.
fn gather_samples(path: &Path, samples: &mut BTreeMap<String, String>) {
    if path.is_dir() {
        return (entries(path).iter()).for_each(|path| gather_samples(path, samples));
    }
    if path.extension().is_none_or(|it| it != "md" && it != "yaml") {
        return;
    }
    let text = read(path);
    let mut lines = text.lines().map(str::trim_start).zip(1..);
    while let Some((_, number)) = lines.find(|(line, _)| line.starts_with("```lua")) {
        let block = lines.by_ref().map(|(line, _)| line);
        let block: Vec<_> = block.take_while(|line| !line.starts_with("```")).collect();
        let code = block.join("\n");
        if check(&code).is_ok() {
            let place = format!("{}:{number}", path.display());
            samples.entry(code).or_insert(place);
        }
    }
}

#[test]
fn the_samples_of_a_manual_do_what_they_do_raw() {
    let mut samples = BTreeMap::new();
    gather_samples(
        &folder("PLACEGUARD_TEST_SAMPLES", "samples.md"),
        &mut samples,
    );
    let open = || {
        let rig = Rig::scene(Options {
            timeout: SECONDS + 30,
            ..Options::default()
        });
        rig.person(SAMPLE_HOME);
        rig
    };
    let mut counts = BTreeMap::<Verdict, usize>::new();
    for (code, place) in &samples {
        let (verdict, detail) = compare(open, &format!("{SAMPLE_HEAD}{code}"));
        *counts.entry(verdict).or_default() += 1;
        println!("{verdict:?} {place}: {}", detail.trim_end());
    }
    println!("{} samples: {counts:?}", samples.len());
    let count = |verdict| counts.get(&verdict).copied().unwrap_or_default();
    let runnable = samples.len() - count(Verdict::Endless) - count(Verdict::FailsRaw);
    assert!(runnable > 0 && count(Verdict::Silent) == 0);
    assert!(count(Verdict::Told) * 100 <= runnable && count(Verdict::Same) > 0);
}

/// Luau that makes `path` a child of `parent`: a file is a module, and so is a folder with an `init`.
fn mount(path: &Path, parent: &str) -> String {
    let is_luau = |path: &Path| {
        path.extension()
            .is_some_and(|it| it == "lua" || it == "luau")
    };
    let is_init = |path: &PathBuf| is_luau(path) && path.file_stem().unwrap() == "init";
    let (name, source, children) = if path.is_dir() {
        let (init, children): (Vec<_>, Vec<_>) = entries(path).into_iter().partition(is_init);
        (path.file_name(), init.first().map(|it| read(it)), children)
    } else if is_luau(path) {
        (path.file_stem(), Some(read(path)), Vec::new())
    } else {
        return String::new();
    };
    let made = match source {
        Some(source) => {
            format!("Instance.new('ModuleScript') it.Source = [=====[\n{source}]=====]")
        }
        None => "Instance.new('Folder')".to_owned(),
    };
    let children: String = children.iter().map(|path| mount(path, "it")).collect();
    let name = name.unwrap();
    format!(
        "do local parent = {parent} local it = {made} it.Name = {name:?} it.Parent = parent {children} end\n"
    )
}

#[test]
fn the_suites_of_libraries_pass_as_they_do_raw() {
    let mut verdicts = Vec::new();
    for suite in entries(&folder("PLACEGUARD_TEST_SUITES", "suites")) {
        let runner = suite.join("run.luau");
        let trees = entries(&suite).into_iter().filter(|path| *path != runner);
        let storage = "game:GetService('ReplicatedStorage')";
        let build: String = trees.map(|path| mount(&path, storage)).collect();
        let open = || {
            let rig = Rig::empty(Options::default());
            rig.person(&build);
            rig
        };
        let (verdict, detail) = compare(open, &read(&runner));
        println!("{verdict:?} {}: {}", suite.display(), detail.trim_end());
        verdicts.push(verdict);
    }
    let agrees = |verdict: &Verdict| matches!(verdict, Verdict::Same | Verdict::SameButForChance);
    assert!(!verdicts.is_empty() && verdicts.iter().all(agrees));
}
