//! Our own commands as clients of the controller.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::socket::{Channel, Purpose};
use crate::home::Home;
use crate::model::VERSION;
use crate::problem::{Context, Problem, Result};
use crate::rpc::{self, Answer, Message, meta, object};
use crate::studio::BridgeSpec;

impl Channel {
    /// `entry` is the name by which rules know the client.
    pub async fn for_mcp(
        home: &Home,
        bridge: BridgeSpec,
        entry: &str,
        await_studio: bool,
    ) -> Result<Self> {
        let mut channel = Self::to_controller(home).await?;
        let purpose = Purpose::Mcp {
            bridge,
            await_studio,
            entry: Some(entry.to_owned()),
        };
        channel.ask::<()>(&purpose).await?;
        Ok(channel)
    }

    /// `client` is the name that it is recorded under.
    pub async fn request(
        &mut self,
        id: i64,
        client: &str,
        method: &str,
        params: Value,
    ) -> Result<Answer> {
        let mut params = object(params);
        let keys = json!({
            meta::VERSION: rpc::MODERN_VERSION,
            meta::CAPABILITIES: {},
            meta::CLIENT_INFO: { "name": client, "version": VERSION },
        });
        params.insert("_meta".to_owned(), keys);
        let line = Message::request(id, method, params).encode() + "\n";
        let sent = self.writer.write_all(line.as_bytes()).await;
        sent.context("Lost the connection to placeguard's controller")?;
        while let Some(line) = self.lines.next().await {
            if let Ok(Message::Response { answer, .. }) = line.parse() {
                return Ok(answer);
            }
        }
        Err(
            Problem::new("placeguard's controller stopped during the call.")
                .hint("Run `placeguard audit` to see whether the call ran."),
        )
    }
}

/// Starts a controller if none runs.
pub async fn ask<T: DeserializeOwned>(home: &Home, purpose: &Purpose) -> Result<T> {
    Channel::to_controller(home).await?.ask(purpose).await
}

/// `None` if no controller runs. This never starts one.
pub async fn ask_running<T: DeserializeOwned>(home: &Home, purpose: &Purpose) -> Result<Option<T>> {
    match Channel::to_running(home).await {
        Some(mut channel) => channel.ask(purpose).await.map(Some),
        None => Ok(None),
    }
}

/// So that `placeguard audit`, typed next, shows every call.
pub async fn flush_journal(home: &Home) {
    let _ = ask_running::<()>(home, &Purpose::Flush).await;
}
