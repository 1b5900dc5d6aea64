//! The protocol's methods. They take effect in the order in which a client sent them.

use std::{sync::Arc, time::Duration};

use ahp_types::{SUPPORTED_PROTOCOL_VERSIONS, negotiate_protocol_version};
use serde_json::{Value, json};
use sessions::{Client, Fault, NewSession, file_uri, items, text};
use tokio::task::spawn_blocking;

use crate::{Host, access::path_of, connection::Connection, git, terminals};

/// `createSession` answers once the agent has said what its pickers hold, or after this long.
const CREATION_PATIENCE: Duration = Duration::from_secs(10);
const CREATION_POLL: Duration = Duration::from_millis(5);
const MAX_CLIENT_ID_BYTES: usize = 256;

fn count(value: &Value) -> Option<usize> {
    value.as_u64().map(|count| count as usize)
}

impl Connection {
    /// Replies itself, unless it returns a fault.
    pub async fn on_request(
        &mut self,
        id: &Value,
        method: &str,
        params: &Value,
    ) -> Result<(), Fault> {
        let (host, level, channel) =
            (self.host.clone(), self.grant.level, text(&params["channel"]));
        let client = match (method, &self.client) {
            ("ping", _) => {
                self.outbox.reply(id, Ok(Value::Null));
                return Ok(());
            }
            ("initialize", None) => return self.initialize(id, params).await,
            ("reconnect", None) => return self.reconnect(id, params).await,
            ("initialize" | "reconnect", Some(_)) | (_, None) => {
                let say = "A connection begins with one initialize or reconnect.";
                return Err(Fault::new(Fault::BAD_REQUEST, say));
            }
            (_, Some(client)) => client,
        };
        let sessions = &host.sessions;
        let result = match method {
            "subscribe" => {
                self.prepare(channel).await?;
                let mut hub = sessions.lock();
                if hub.has(channel) || !terminals::is_terminal(channel) {
                    let snapshot =
                        hub.subscribe(client, channel, count(&params["view"]["turns"]))?;
                    self.outbox.reply_text(id, &format!(r#"{{"snapshot":{snapshot}}}"#));
                    return Ok(());
                }
                terminals::stale(channel, &client.id)
            }
            "listSessions" => {
                let hub = sessions.lock();
                let page =
                    hub.list_sessions(client, count(&params["limit"]), params["cursor"].as_str());
                self.outbox.reply_text(id, &page);
                return Ok(());
            }
            "fetchTurns" => {
                sessions.load(channel).await?;
                sessions.lock().fetch_turns(client, channel, params["cursor"].as_str())?;
                json!({})
            }
            "createSession" => return self.create_session(id, params).await,
            "disposeSession" | "disposeChat" => {
                match method {
                    "disposeSession" => sessions.lock().dispose_session(channel)?,
                    _ => sessions.lock().dispose_chat(channel)?,
                }
                sessions.flush().await;
                Value::Null
            }
            "createChat" => {
                let first = serde_json::from_value(params["initialMessage"].clone())
                    .map_err(Fault::invalid)?;
                sessions.load(text(&params["source"]["chat"])).await?;
                sessions.lock().create_chat(
                    channel,
                    text(&params["chat"]),
                    &params["source"],
                    first,
                )?;
                Value::Null
            }
            "resolveSessionConfig" => {
                sessions.lock().resolve_config(params["provider"].as_str(), &params["config"])?
            }
            "sessionConfigCompletions" => json!({"items": []}),
            "createTerminal" => {
                host.create_terminal(&self.grant, &client.id, params)?;
                Value::Null
            }
            "disposeTerminal" => {
                level.require_full("A terminal")?;
                host.dispose_terminal(channel);
                Value::Null
            }
            "completions" => {
                return self.aside(id, params, move |host, it| host.complete(level, it)).await;
            }
            _ if method.starts_with("resource") => {
                let method = method.to_owned();
                return self
                    .aside(id, params, move |host, it| host.resource(level, &method, it))
                    .await;
            }
            _ if method.starts_with("deck/") && self.grant.may_mint => {
                host.administer(method, params).await?
            }
            _ => return Err(Fault::no_method(method)),
        };
        self.outbox.reply(id, Ok(result));
        Ok(())
    }

    pub async fn on_notification(&self, method: &str, params: &Value) {
        let (Some(client), sessions) = (&self.client, &self.host.sessions) else { return };
        let (channel, action) = (text(&params["channel"]), &params["action"]);
        let origin = (client, params["clientSeq"].as_i64().unwrap_or_default());
        let verdict = match method {
            "unsubscribe" => return sessions.lock().unsubscribe(client, channel),
            "dispatchAction" if self.host.has_terminal(channel) => {
                self.host.on_terminal(&self.grant, origin, channel, action)
            }
            "dispatchAction" => match sessions.load(channel).await {
                Ok(()) => return sessions.lock().dispatch(origin, channel, action),
                Err(fault) => Err(fault.message),
            },
            _ => return,
        };
        if let Err(reason) = verdict {
            sessions.lock().reject(origin, channel, action, &reason);
        }
    }

    /// For work on files, which must not hold up a cancel or an answer that comes after it.
    async fn aside(
        &self,
        id: &Value,
        params: &Value,
        work: impl FnOnce(&Host, &Value) -> Result<Value, Fault> + Send + 'static,
    ) -> Result<(), Fault> {
        let place = self.slow_calls.clone().acquire_owned().await.map_err(Fault::internal)?;
        let (host, outbox, id, params) =
            (Arc::clone(&self.host), self.outbox.clone(), id.clone(), params.clone());
        spawn_blocking(move || {
            outbox.reply(&id, work(&host, &params));
            drop(place);
        });
        Ok(())
    }

    /// Checks that this client may have a channel, and makes it ready for a snapshot.
    async fn prepare(&self, channel: &str) -> Result<(), Fault> {
        if self.host.has_terminal(channel) {
            return self.grant.level.require_full("A terminal");
        }
        self.host.sessions.load(channel).await?;
        self.host.open_changeset(self.grant.level, channel)
    }

    /// Those that are ready, and those that are refused.
    async fn prepare_all<'a>(&self, channels: &'a Value) -> (Vec<&'a str>, Vec<&'a str>) {
        let (mut ready, mut refused) = (Vec::new(), Vec::new());
        for channel in channels.as_array().map_or(&[][..], Vec::as_slice) {
            let channel = text(channel);
            if self.prepare(channel).await.is_ok() { &mut ready } else { &mut refused }
                .push(channel);
        }
        (ready, refused)
    }

    fn client_of(&self, params: &Value) -> Result<Client, Fault> {
        let id = text(&params["clientId"]);
        if !(1..=MAX_CLIENT_ID_BYTES).contains(&id.len()) {
            return Err(Fault::invalid(format!("clientId has 1 to {MAX_CLIENT_ID_BYTES} bytes.")));
        }
        Ok(Client { holder: self.grant.holder.clone(), id: id.into(), outbox: self.outbox.clone() })
    }

    async fn initialize(&mut self, id: &Value, params: &Value) -> Result<(), Fault> {
        let offered: Vec<String> =
            items(&params["protocolVersions"]).map(|it| text(it).into()).collect();
        let Some(version) = negotiate_protocol_version(&offered).map_err(Fault::invalid)? else {
            let data = Some(json!({"supportedVersions": SUPPORTED_PROTOCOL_VERSIONS}).into());
            return Err(Fault {
                data,
                ..Fault::new(Fault::VERSION, "No offered version is spoken here.")
            });
        };
        let client = self.client_of(params)?;
        let (channels, _) = self.prepare_all(&params["initialSubscriptions"]).await;
        let mut hub = self.host.sessions.lock();
        let facts = json!({
            "protocolVersion": version,
            "serverSeq": hub.join(&client, version.starts_with("0.")),
            "serverInfo": {"name": server::NAME, "version": server::VERSION},
            "defaultDirectory": file_uri(self.host.settings.dir_roots.first().unwrap_or(&self.host.home)),
            "completionTriggerCharacters": ["@"],
        })
        .to_string();
        let snapshots = hub.subscribe_all(&client, &channels);
        self.outbox.reply_text(id, &format!(r#"{{"snapshots":{snapshots},{}"#, &facts[1..]));
        self.client = Some(client);
        Ok(())
    }

    async fn reconnect(&mut self, id: &Value, params: &Value) -> Result<(), Fault> {
        let client = self.client_of(params)?;
        let (channels, refused) = self.prepare_all(&params["subscriptions"]).await;
        let seen = params["lastSeenServerSeq"].as_u64().unwrap_or_default();
        let mut hub = self.host.sessions.lock();
        self.outbox.reply_text(id, &hub.reconnect(&client, seen, &channels, &refused)?);
        self.client = Some(client);
        Ok(())
    }

    async fn create_session(&self, id: &Value, params: &Value) -> Result<(), Fault> {
        let (host, uri) = (&self.host, text(&params["channel"]).to_owned());
        let folder = match params["workingDirectories"][0].as_str() {
            Some(folder) => path_of(folder)?,
            None => {
                std::fs::create_dir_all(host.workspace()).map_err(Fault::internal)?;
                host.workspace()
            }
        };
        // Or a new session would open any folder to a scoped token.
        host.browsable(self.grant.level, &folder)?;
        let repository = folder.clone();
        let base =
            spawn_blocking(move || git::head(&repository).ok()).await.map_err(Fault::internal)?;
        let settings = params["config"].as_object().cloned().unwrap_or_default();
        let agent = params["provider"].as_str();
        host.sessions.lock().create_session(NewSession {
            uri: &uri,
            agent,
            model: params["_meta"]["model"].as_str().map(String::from),
            folder,
            base,
            settings,
        })?;

        let (sessions, outbox, id) = (host.sessions.clone(), self.outbox.clone(), id.clone());
        tokio::spawn(async move {
            let started = async {
                while sessions.lock().is_starting(&uri) {
                    tokio::time::sleep(CREATION_POLL).await;
                }
            };
            let _ = tokio::time::timeout(CREATION_PATIENCE, started).await;
            outbox.reply(&id, Ok(Value::Null));
        });
        Ok(())
    }
}
