//! A headless Studio with our plugin, an agent in Edit mode, and a person at the command bar.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{Client, text, until};
use crate::common::DEMO_PLACE;
use crate::common::home::Home;

pub struct Desk {
    agent: Client,
    studio: Client,
    plugin: PathBuf,
    fps: u32,
    pub home: Home,
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn studio(home: &Home, plugin: &Path, place: &Path, fps: u32) -> Client {
    let mut command = home.command(&["headless", "--stdio", "--set", "place_id=7"]);
    command.arg(place).arg("--plugin").arg(plugin);
    command.arg(format!("--fps={fps}"));
    Client::start(command, "bench")
}

impl Desk {
    pub fn new(fps: u32) -> Self {
        let home = Home::new();
        let plugin = home.install_plugin(&home.path().join("plugins"));
        home.run(&["edit"]);
        let mut desk = Self {
            agent: Client::start(home.command(&["mcp", "--no-bridge"]), "bench"),
            studio: studio(&home, &plugin, Path::new(DEMO_PLACE), fps),
            plugin,
            fps,
            home,
        };
        desk.await_studio();
        desk
    }

    fn await_studio(&mut self) {
        until("it reaches Studio", || {
            let result = self.agent.call("run", json!({ "code": "return 1" }));
            (result["isError"] != true).then_some(())
        });
    }

    /// Does `work`, and then loses it in a crash.
    pub fn lose(&mut self, work: impl FnOnce(&mut Self)) {
        let save = self.home.path().join("save.rbxl");
        self.studio.call("headless_save", json!({ "path": save }));
        work(self);
        self.studio.close();
        self.studio = studio(&self.home, &self.plugin, &save, self.fps);
        self.await_studio();
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.agent.call(tool, arguments);
        assert_ne!(result["isError"], true, "{}", text(&result));
        text(&result)
    }

    #[track_caller]
    pub fn run(&mut self, code: &str) -> String {
        self.call("run", json!({ "code": code }))
    }

    /// Runs code unguarded, and gives what it returns.
    #[track_caller]
    pub fn person(&mut self, code: &str) -> String {
        let result = self
            .studio
            .call("headless_evaluate", json!({ "code": code }));
        let ended = &result["structuredContent"];
        assert_eq!(ended["ok"], true, "{}", text(&result));
        ended["value"].as_str().unwrap_or_default().to_owned()
    }

    /// How long `work` takes, and the longest of Studio's frames meanwhile.
    pub fn watch(&mut self, work: impl FnOnce(&mut Self)) -> [Duration; 2] {
        self.person(
            "local last = os.clock()
            _G.longest, _G.watch = 0, game:GetService('RunService').Heartbeat:Connect(function()
                _G.longest, last = math.max(_G.longest, os.clock() - last), os.clock()
            end)",
        );
        let time = timed(|| work(self));
        let longest = self.person("task.wait(0.05) _G.watch:Disconnect() return _G.longest");
        [time, Duration::from_secs_f64(longest.parse().unwrap())]
    }
}
