//! `look`, against a server on loopback and a stand-in for `claude`. No test has the real address.

mod api;
mod cli;
mod watch;
#[cfg(target_os = "linux")]
mod window;

use base64::Engine as _;
use image::RgbImage;
use serde_json::{Value, json};

use crate::plugin::rig::Installed;
use crate::scenarios::rig::{Client, Studio};
use crate::support::service::{Received, Service, reply};

/// It has no shape that masking knows, so only the key's own scrubbing hides it.
const KEY: &str = "Zm9v+YmFy/0123456789abcdefghijkl";
const ALLOW: &str = "[[rule]]\ntool = 'look'\ndecision = 'allow'\nreason = 'Cheap.'\n";

struct Scene {
    agent: Client,
    studio: Studio,
    service: Service,
    rig: Installed,
}

impl Scene {
    /// In Edit mode, with a rule that allows `look`, and the key in the agent's environment.
    fn new(settings: &str) -> Self {
        Self::on_display(settings, "")
    }

    fn on_display(settings: &str, display: &str) -> Self {
        Self::with("", settings, display)
    }

    /// `general` is the part of the config before `[look]`.
    fn with(general: &str, settings: &str, display: &str) -> Self {
        let service = Service::start(respond);
        let rig = enabled(&service, general, settings);
        rig.sandbox.write("rules.toml", ALLOW);
        rig.ok(&["edit"]);
        let mut command = rig.command(&["mcp", "--no-bridge"]);
        // Of all the programs on this machine, it can find the stand-in alone.
        command.env("PATH", cli::install(&rig));
        command
            .env("STAND_IN", rig.file("bin"))
            .env("DISPLAY", display);
        command
            .env("PLACEGUARD_LOOK_KEY", KEY)
            .env("CLAUDECODE", "1");
        let agent = Client::start(command, "agent");
        let studio = crate::events::studio(&rig, &["test_card=true"]);
        rig.await_windows(1);
        Self {
            agent,
            studio,
            service,
            rig,
        }
    }

    fn ask(&mut self, question: &str) -> Value {
        self.agent.call("look", json!({ "question": question }))
    }

    fn calls(&self) -> usize {
        self.service.received().len()
    }

    /// Those that sent a picture or tried to, oldest first.
    fn records(&self) -> Vec<Value> {
        let mut records = self.rig.records();
        records.retain(|it| it["tool"] == "look" && it["class"] == "write");
        records.into_iter().rev().collect()
    }

    /// Whether any file in the home, the journal and the logs included, holds these bytes.
    fn has_stored(&self, bytes: &[u8]) -> bool {
        self.rig.records();
        let mut folders = vec![self.rig.sandbox.home.root().to_owned()];
        let mut found = false;
        while let Some(folder) = folders.pop() {
            for path in folder.read_dir().unwrap().map(|it| it.unwrap().path()) {
                let content = crate::support::read_unpacked(&path).unwrap_or_default();
                found |= memchr::memmem::find(&content, bytes).is_some();
                folders.extend(path.is_dir().then_some(path));
            }
        }
        found
    }
}

fn enabled(service: &Service, general: &str, settings: &str) -> Installed {
    let address = &service.address;
    Installed::new(&format!(
        "{general}\n[look]\nenabled = true\nsize = 64\naddress = '{address}'\n{settings}"
    ))
}

fn body(request: &Received) -> Value {
    serde_json::from_slice(&request.body).unwrap()
}

fn picture(block: &Value) -> RgbImage {
    let source = &block["source"];
    let kinds = [&block["type"], &source["type"], &source["media_type"]];
    assert_eq!(kinds, ["image", "base64", "image/jpeg"]);
    let bytes = base64::engine::general_purpose::STANDARD.decode(source["data"].as_str().unwrap());
    let image = image::load_from_memory_with_format(&bytes.unwrap(), image::ImageFormat::Jpeg);
    image.unwrap().into_rgb8()
}

/// Does what the question says, or else names the colour of the picture's last corner.
fn respond(request: &Received) -> Option<String> {
    let message = |text: &str| {
        let thought = json!({ "type": "thinking", "thinking": "Hm.", "signature": "" });
        let content = json!([thought, { "type": "text", "text": text }]);
        let message = json!({ "type": "message", "content": content, "stop_reason": "end_turn" });
        reply(200, "", &message.to_string())
    };
    let error = |text: &str| json!({ "type": "error", "error": { "message": text } }).to_string();
    let (key, content) = (
        &request.headers["x-api-key"],
        &body(request)["messages"][0]["content"],
    );
    let image = picture(&content[0]);
    let is_lit = image.get_pixel(image.width() - 1, image.height() - 1)[0] > 128;
    match content[1]["text"].as_str().unwrap() {
        "401" => reply(401, "", &error(&format!("invalid x-api-key {key}"))),
        "429" => reply(429, "retry-after: 7\r\n", &error("Slow down")),
        "429 in the dark" if !is_lit => reply(429, "", &error(key)),
        "redirect" => reply(307, "location: /elsewhere\r\n", ""),
        "echo" => message(&format!("It says {key}\u{1b}[2J")),
        "nothing" => message(""),
        "garbage" => reply(200, "", &format!("<html>{key}")),
        "flood" => message(&"x".repeat(2 << 20)),
        "hang" => None,
        _ if is_lit => message("White."),
        _ => message("Black."),
    }
}
