//! The operator's connection to the deck's sessions.

use ahp::{Client, ClientConfig, ClientError};
use ahp_host::Socket;
use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use sessions::{ROOT, new_id};

use crate::{commands::open, finder, home::Home};

pub struct Remote {
    pub client: Client,
    pub id: String,
}

impl Remote {
    /// Starts the deck if none runs.
    pub async fn open(home: &Home) -> Result<Self> {
        if let Err(refusal) = finder::starting(home)?.prepare().await {
            bail!("{} {}", refusal.say, refusal.hint);
        }
        let url = url::Url::parse(&open::unlocking_url(home).await?)?;
        let ticket = url.fragment().and_then(|it| it.strip_prefix("ticket=")).unwrap_or_default();
        let socket = Socket::open(url.port_or_known_default().unwrap_or_default(), ticket).await;
        let socket =
            socket.context("cannot reach the sessions; after an upgrade, restart the deck")?;
        let config = ClientConfig { subscription_buffer: 4096, ..ClientConfig::default() };
        let remote = Self { client: Client::connect(socket, config).await?, id: new_id() };
        let hello =
            json!({"protocolVersions": [ahp_types::PROTOCOL_VERSION], "clientId": remote.id});
        remote.call("initialize", hello).await?;
        Ok(remote)
    }

    /// The channel is the root, unless `params` names one.
    pub async fn call(&self, method: &str, mut params: Value) -> Result<Value> {
        if params["channel"].is_null() {
            params["channel"] = ROOT.into();
        }
        self.client.request(method, params).await.map_err(|error| match error {
            ClientError::Rpc(error) => anyhow!(error.message),
            other => anyhow!("the deck did not answer: {other}"),
        })
    }

    /// Subscribes, and returns the state and the number of the last action in it.
    pub async fn snapshot(&self, channel: &str, turns: Option<usize>) -> Result<(Value, u64)> {
        let params = json!({"channel": channel, "view": {"turns": turns}});
        let mut snapshot = self.call("subscribe", params).await?["snapshot"].take();
        Ok((snapshot["state"].take(), snapshot["fromSeq"].as_u64().unwrap_or_default()))
    }
}
