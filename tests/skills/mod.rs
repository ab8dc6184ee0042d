//! Skills. What is in the place, and what has left it, is read from that Studio's own command route.

mod built_in;
mod commands;
mod permissions;
mod store;
pub mod stored;
mod table;

use serde_json::{Value, json};

use crate::scenarios::rig::{Client, OFFICIAL, Rig, Studio, succeeded};

/// The demo place in Edit mode, behind the double of Roblox's bridge.
struct Bench {
    agent: Client,
    studio: Studio,
    rig: Rig,
}

impl Bench {
    fn new() -> Self {
        let config = "native_tools = true\napproval_wait = '0s'";
        let (rig, studio, agent) = Rig::with_config(OFFICIAL, config).editing();
        Self { agent, studio, rig }
    }

    fn call(&mut self, arguments: Value) -> Value {
        self.agent.call("skills", arguments)
    }

    #[track_caller]
    fn data(&mut self, arguments: Value) -> Value {
        succeeded(self.call(arguments))["structuredContent"].take()
    }

    #[track_caller]
    fn save(&mut self, name: &str, source: &str) -> Value {
        self.data(json!({ "action": "save", "name": name, "source": source }))
    }

    fn run(&mut self, name: &str, args: Value) -> Value {
        self.call(json!({ "action": "run", "name": name, "args": args }))
    }

    /// What a skill that must succeed returns.
    #[track_caller]
    fn value(&mut self, name: &str, args: Value) -> Value {
        let result = succeeded(self.run(name, args));
        let value = result["structuredContent"]["value"].as_str().unwrap();
        serde_json::from_str(value).unwrap_or_else(|_| value.into())
    }

    /// Puts a skill in the store as a person's editor would.
    fn write(&self, name: &str, source: &str) {
        let home = &self.rig.sandbox.home;
        std::fs::create_dir_all(home.file("skills")).unwrap();
        std::fs::write(home.file(&format!("skills/{name}.luau")), source).unwrap();
    }

    fn stored(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.rig.sandbox.home.file(&format!("skills/{name}.luau"))).ok()
    }
}
