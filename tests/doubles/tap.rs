//! `tap FOLDER CMD…`: a wire tap between placeguard and a bridge.
//!
//! It appends every line that reaches the bridge to `FOLDER/received`, and obeys these files:
//!
//! - `hold-reply`: the reply to a call that holds this text is kept back until the file goes.
//! - `hold-call`: the call itself is kept back.
//! - `cut`: a Luau result is cut to this many bytes and still called a success, as some 2.x
//!   builds of chrrxs do.
//! - `closed`: every output schema is closed to all but the properties that this JSON gives.
//! - `stop-after`: it begins with a number. That many calls and replies pass, and then all stands
//!   still until the file goes. The message that is held is copied to `stopped`.
//! - `lose`: that message is then dropped.
//! - `hold-start`: the bridge does not start until the file goes.
//! - `step`: each reply is kept back for as long as the file `stepping`, which the tap then makes.
//! - `one-at-a-time`: the bridge starts only once the last one has left its port.

#![expect(
    clippy::unwrap_used,
    reason = "a test double may stop where it is misused"
)]

use std::collections::HashSet;
use std::fs::OpenOptions;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

fn matches(order: &Path, line: &str) -> bool {
    std::fs::read_to_string(order).is_ok_and(|text| !text.is_empty() && line.contains(&text))
}

/// Runs `then` once the order has been withdrawn, and leaves a file to say that it waits.
fn hold(order: PathBuf, then: impl FnOnce() + Send + 'static) {
    std::fs::write(order.with_file_name("holding"), "").unwrap();
    std::thread::spawn(move || {
        while order.exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
        then();
    });
}

/// Obeys `stop-after`, and says whether the line goes on.
fn passes(line: &str, folder: &Path) -> bool {
    static COUNTED: Mutex<(String, usize)> = Mutex::new((String::new(), 0));
    let read = || std::fs::read_to_string(folder.join("stop-after")).ok();
    let Some(order) = read().filter(|_| id_of(line).is_some()) else {
        return true;
    };
    let mut counted = COUNTED.lock().unwrap();
    let passed = if counted.0 == order { counted.1 } else { 0 };
    *counted = (order.clone(), passed + 1);
    if !order.starts_with(&format!("{passed} ")) {
        return true;
    }
    std::fs::write(folder.join("stopped"), line).unwrap();
    while read().as_ref() == Some(&order) {
        std::thread::sleep(Duration::from_millis(2));
    }
    !folder.join("lose").exists()
}

/// Waits while `order` stands, unless the file `sign`, which says that it waits, is taken away.
fn pause(folder: &Path, order: &str, sign: &str) {
    let (order, sign) = (folder.join(order), folder.join(sign));
    if order.exists() {
        std::fs::write(&sign, "").unwrap();
        while order.exists() && sign.exists() {
            std::thread::sleep(Duration::from_millis(2));
        }
        let _ = std::fs::remove_file(sign);
    }
}

fn cut(line: String, folder: &Path) -> String {
    let Ok(limit) = std::fs::read_to_string(folder.join("cut")) else {
        return line;
    };
    let mut reply: Value = serde_json::from_str(&line).unwrap();
    let shorten =
        |text: &mut String| text.truncate(text.floor_char_boundary(limit.parse().unwrap()));
    if let Some(Value::String(text)) = reply.pointer_mut("/result/structuredContent/returnValue") {
        shorten(text);
        let body = reply
            .pointer("/result/structuredContent")
            .unwrap()
            .to_string();
        *reply.pointer_mut("/result/content").unwrap() = json!([{ "type": "text", "text": body }]);
    } else if reply.pointer("/result/structuredContent").is_none()
        && let Some(Value::String(text)) = reply.pointer_mut("/result/content/0/text")
    {
        shorten(text);
    }
    reply.to_string()
}

fn close_schemas(line: String, folder: &Path) -> String {
    let Ok(properties) = std::fs::read_to_string(folder.join("closed")) else {
        return line;
    };
    let open = r#""outputSchema":{"type":"object","additionalProperties":true}"#;
    line.replace(
        open,
        &open.replace("true", &format!(r#"false,"properties":{properties}"#)),
    )
}

fn id_of(line: &str) -> Option<String> {
    Some(
        serde_json::from_str::<Value>(line)
            .ok()?
            .get("id")?
            .to_string(),
    )
}

fn main() {
    let mut words = std::env::args().skip(1);
    let folder = PathBuf::from(words.next().unwrap());
    let turn = std::fs::File::open(folder.join("one-at-a-time"));
    turn.iter().for_each(|file| file.lock().unwrap());
    pause(&folder, "hold-start", "starting");
    let mut command = Command::new(words.next().unwrap());
    let mut bridge = command
        .args(words)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    std::fs::write(folder.join("pid"), bridge.id().to_string()).unwrap();
    let (input, output) = (
        Arc::new(Mutex::new(bridge.stdin.take())),
        bridge.stdout.take().unwrap(),
    );
    let held = Arc::new(Mutex::new(HashSet::new()));

    let (orders, marked) = (folder.clone(), Arc::clone(&held));
    std::thread::spawn(move || {
        let mut log = OpenOptions::new()
            .create(true)
            .append(true)
            .open(orders.join("received"))
            .unwrap();
        for line in std::io::stdin().lines().map_while(Result::ok) {
            log.write_all(format!("{line}\n").as_bytes()).unwrap();
            if !passes(&line, &orders) {
                continue;
            }
            if matches(&orders.join("hold-reply"), &line) {
                marked.lock().unwrap().extend(id_of(&line));
            }
            let late = matches(&orders.join("hold-call"), &line);
            let input = Arc::clone(&input);
            let pass = move || {
                if let Some(input) = input.lock().unwrap().as_mut() {
                    let _ = input.write_all(format!("{line}\n").as_bytes());
                }
            };
            if late {
                hold(orders.join("hold-call"), pass)
            } else {
                pass()
            }
        }
        input.lock().unwrap().take();
    });
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        if !passes(&line, &folder) {
            continue;
        }
        if folder.join("step").exists() && id_of(&line).is_some() {
            pause(&folder, "step", "stepping");
        }
        let late = !held.lock().unwrap().is_empty()
            && id_of(&line).is_some_and(|id| held.lock().unwrap().remove(&id));
        let line = close_schemas(cut(line, &folder), &folder) + "\n";
        let pass = move || drop(std::io::stdout().lock().write_all(line.as_bytes()));
        if late {
            hold(folder.join("hold-reply"), pass)
        } else {
            pass()
        }
    }
    std::process::exit(bridge.wait().unwrap().code().unwrap_or(1));
}
