//! `placeguard demo`: the whole story, with a real MCP client and the real commands.

use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use rmcp::model::{CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation};
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::json;
use tokio::process::Command;

use super::say;
use crate::front::client;
use crate::front::socket::Purpose;
use crate::home::{HOME_VARIABLE, Home};
use crate::problem::{Context, Problem, Result};
use crate::rpc::{self, ToolResult, object, text_at};

const PLACE: &[u8] = include_bytes!("../../fixtures/demo.rbxlx");
const LOOK: &str = include_str!("../../fixtures/demo/look.luau");
const EDIT: &str = include_str!("../../fixtures/demo/edit.luau");

/// The demo stands for the person too, and may be run from a script.
const CONFIG: &str = "require_terminal = false\nnotify = false\n";

struct Demo {
    program: PathBuf,
    home: Home,
    agent: RunningService<RoleClient, ClientConfig>,
}

pub fn run() -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("Cannot make a temporary home")?;
    let home = Home::at(folder.path())?;
    home.write("config.toml", CONFIG.as_bytes())?;
    home.write("Demo.rbxlx", PLACE)?;
    super::block_on(async {
        let demo = Demo::start(&home).await?;
        let told = demo.tell().await;
        let _ = demo.agent.cancel().await;
        let _ = client::ask_running::<()>(&home, &Purpose::Stop).await;
        told
    })?;
    Ok(ExitCode::SUCCESS)
}

fn placeguard(program: &Path, home: &Home) -> Command {
    let mut command = Command::new(program);
    command.env(HOME_VARIABLE, home.root());
    command
}

impl Demo {
    async fn start(home: &Home) -> Result<Self> {
        const DOING: &str = "Cannot start placeguard";
        let program = std::env::current_exe().context(DOING)?;
        let mut server = placeguard(&program, home);
        server.args(["mcp", "--place"]).arg(home.file("Demo.rbxlx"));
        let mut client = ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("demo-agent", "1"),
        );
        client.protocol_version = rpc::LEGACY_VERSION.clone();
        let (server, _) = TokioChildProcess::builder(server)
            .stderr(Stdio::null())
            .spawn()
            .context(DOING)?;
        let agent = client.serve(server).await.context(DOING)?;
        Ok(Self {
            program,
            home: home.clone(),
            agent,
        })
    }

    async fn tell(&self) -> Result<()> {
        say("1. placeguard starts in Safe mode. An agent can look at the place,")?;
        let before = self.agent_runs(LOOK, true).await?;
        say("\n2. but it cannot change it.")?;
        self.agent_runs(EDIT, false).await?;
        say("\n3. You allow edits, and the agent sends the same code again.")?;
        self.person_types(&["edit", "--for", "15m"]).await?;
        self.person_types(&["checkpoint", "start"]).await?;
        say("")?;
        self.agent_calls(EDIT, true).await?;
        let edited = self.agent_calls(LOOK, true).await?;
        say("\n4. The journal holds what really changed.")?;
        self.person_types(&["audit"]).await?;
        self.person_types(&["diff", "--stat"]).await?;
        say("\n5. You keep the script's edit, and take back the rest.")?;
        self.person_types(&["undo", "--only", "Workspace"]).await?;
        let after = self.agent_calls(LOOK, true).await?;
        if edited == before || after == edited || after == before {
            return Err(Problem::new(
                "The place did not change and partly come back as it should have.",
            ));
        }
        say("\n6. This is all that is left.")?;
        self.person_types(&["diff", "start"]).await?;
        say("\nTo use placeguard with your own AI client and Studio, run `placeguard setup`.")
    }

    async fn agent_runs(&self, code: &str, succeeds: bool) -> Result<String> {
        say("")?;
        code.lines()
            .try_for_each(|line| say(&format!("   agent> {}", line.replace('\t', "    "))))?;
        self.agent_calls(code, succeeds).await
    }

    async fn agent_calls(&self, code: &str, succeeds: bool) -> Result<String> {
        let call =
            CallToolRequestParams::new("run").with_arguments(object(json!({ "code": code })));
        let result = ToolResult::open(&rpc::raw(
            &self
                .agent
                .call_tool(call)
                .await
                .context("The call failed")?,
        ));
        let data = result.structured.clone().unwrap_or_default();
        let said = text_at(&data, "value").or(text_at(&data, "placeguard"));
        let said = said.map_or_else(|| result.joined_text(), str::to_owned);
        said.lines()
            .try_for_each(|line| say(&format!("   {line}")))?;
        match result.is_error != succeeds {
            true => Ok(said),
            false => Err(Problem::new("That call did not end as it should have.")),
        }
    }

    async fn person_types(&self, arguments: &[&str]) -> Result<()> {
        say(&format!("\n   $ placeguard {}", arguments.join(" ")))?;
        self.output(arguments)
            .await?
            .lines()
            .try_for_each(|line| say(format!("   {line}").trim_end()))
    }

    async fn output(&self, arguments: &[&str]) -> Result<String> {
        let mut command = placeguard(&self.program, &self.home);
        if super::stdout::has_colour() {
            command.env("CLICOLOR_FORCE", "1");
        }
        let output = command
            .args(arguments)
            .output()
            .await
            .context("Cannot run placeguard")?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() {
            Ok(text)
        } else {
            Err(Problem::new(text))
        }
    }
}
