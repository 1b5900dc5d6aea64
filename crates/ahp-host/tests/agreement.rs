//! Clients that reduce what they hear end up with the host's state, whatever they all do.

use std::{path::Path, time::Duration};

use ahp::{
    Client, ClientConfig, ClientEventStream, SubscriptionEvent,
    reducers::{apply_action_to_chat, apply_action_to_session},
};
use ahp_host::{Host, Local, Settings, Socket};
use ahp_types::{
    ActionEnvelope,
    state::{ChatState, SessionState},
};
use anyhow::Result;
use serde_json::{Value, json};
use sessions::{Launch, ROOT, Sessions, items, text};
use tokio::time::{sleep, timeout};

const SESSION: &str = "deck:/shared";
const CHAT: &str = "ahp-chat://default/ZGVjazovc2hhcmVk";
const STEPS: usize = 400;

async fn start_host(home: &Path, flag: &str) -> Result<(std::sync::Arc<Host>, u16)> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/support/acp-agent.mjs");
    let args = vec![script.into(), flag.into()];
    let sessions = Sessions::open(sessions::Settings {
        home: home.into(),
        built_in: Launch { command: "node".into(), args, ..Launch::default() },
        mcp: Launch::default(),
        idle: Duration::MAX,
        permission_delay: Duration::from_millis(1),
    });
    let settings = Settings::read(&Value::Null).map_err(anyhow::Error::msg)?;
    let host = Host::open(home.into(), settings, sessions.await).await;
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let port = socket.local_addr()?.port();
    let socket = axum::serve::ListenerExt::tap_io(socket, |stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(socket, host.routes(|_, _| Some(Local::Terminal))).into_future());
    Ok((host, port))
}

struct Follower {
    id: String,
    line: Option<(Client, ClientEventStream)>,
    session: Option<SessionState>,
    chat: Option<ChatState>,
    seen: u64,
    replayed: usize,
}

impl Follower {
    async fn join(port: u16, id: &str) -> Result<Self> {
        let (session, chat) = (None, None);
        let mut follower = Self { id: id.into(), line: None, session, chat, seen: 0, replayed: 0 };
        let client = follower.dial(port).await?;
        let hello = json!({"channel": ROOT, "clientId": id, "protocolVersions": ["1.0.0"],
                           "initialSubscriptions": [SESSION, CHAT]});
        follower.take(&client.request("initialize", hello).await?)?;
        Ok(follower)
    }

    async fn dial(&mut self, port: u16) -> Result<Client> {
        let client =
            Client::connect(Socket::open(port, "x").await?, ClientConfig::default()).await?;
        self.line = Some((client.clone(), client.events()));
        Ok(client)
    }

    fn take(&mut self, answer: &Value) -> Result<()> {
        for snapshot in items(&answer["snapshots"]) {
            self.seen = snapshot["fromSeq"].as_u64().unwrap_or_default();
            match text(&snapshot["resource"]) {
                SESSION => self.session = serde_json::from_value(snapshot["state"].clone())?,
                _ => self.chat = serde_json::from_value(snapshot["state"].clone())?,
            }
        }
        for envelope in items(&answer["actions"]) {
            self.reduce(&serde_json::from_value(envelope.clone())?);
            self.replayed += 1;
        }
        Ok(())
    }

    fn reduce(&mut self, envelope: &ActionEnvelope) {
        let (Some(session), Some(chat), None) =
            (&mut self.session, &mut self.chat, &envelope.rejection_reason)
        else {
            return;
        };
        assert!(envelope.server_seq > self.seen, "{envelope:?} came twice, or out of order");
        self.seen = envelope.server_seq;
        match envelope.channel.as_str() {
            SESSION => apply_action_to_session(session, &envelope.action),
            _ => apply_action_to_chat(chat, &envelope.action),
        };
    }

    /// Reconnects if need be, and reduces all that the host has sent so far.
    async fn catch_up(&mut self, port: u16) -> Result<Client> {
        if self.line.is_none() {
            let params = json!({"channel": ROOT, "clientId": self.id, "lastSeenServerSeq": self.seen,
                                "subscriptions": [SESSION, CHAT]});
            let answer = self.dial(port).await?.request("reconnect", params).await?;
            self.take(&answer)?;
        }
        let (client, mut events) = self.line.take().expect("it has just connected");
        client.ping().await?;
        while let Ok(Some(event)) = timeout(Duration::ZERO, events.recv()).await {
            if let SubscriptionEvent::Action(envelope) = event.event {
                self.reduce(&envelope);
            }
        }
        self.line = Some((client.clone(), events));
        Ok(client)
    }

    /// From its own view, which may be out of date, so that many are rejected.
    fn random_action(&self, step: usize, dice: &mut fastrand::Rng) -> (&'static str, Value) {
        let prompts =
            ["say a; think b; say c", "ask it; say d", "plan pending; stamps 9 1", "say e; wait"];
        let message = json!({"text": dice.choice(prompts), "origin": {"kind": "user"}});
        let (chat, session) = (json!(self.chat), json!(self.session));
        let (kind, id) = (dice.choice(["queued", "steering"]), dice.u8(..3).to_string());
        let call = &session["inputNeeded"][0]["toolCall"]["toolCallId"];
        let cut = &chat["turns"][dice.usize(..30)]["id"];
        let mode = dice.choice(["bold", "careful", "wrong"]);
        let action = match dice.u8(..16) {
            0..3 => {
                json!({"type": "chat/turnStarted", "turnId": step.to_string(), "startedAt": "", "message": message})
            }
            3 => json!({"type": "chat/turnCancelled", "turnId": chat["activeTurn"]["id"]}),
            4..7 => {
                json!({"type": "chat/toolCallConfirmed", "toolCallId": call, "approved": dice.bool()})
            }
            7 | 8 => {
                json!({"type": "chat/pendingMessageSet", "kind": kind, "id": id, "message": message})
            }
            9 => json!({"type": "chat/pendingMessageRemoved", "kind": kind, "id": id}),
            10 => json!({"type": "chat/queuedMessagesReordered", "order": [id]}),
            11 => json!({"type": "chat/draftChanged", "draft": message}),
            12 if cut.is_string() => json!({"type": "chat/truncated", "turnId": cut}),
            13 => json!({"type": "session/isReadChanged", "isRead": dice.bool()}),
            14 => json!({"type": "session/configChanged", "config": {"acp.mode": mode}}),
            _ => json!({"type": "chat/isArchivedChanged", "isArchived": dice.u8(..8) == 0}),
        };
        (if text(&action["type"]).starts_with("chat") { CHAT } else { SESSION }, action)
    }
}

async fn check(seed: u64, flag: &str) -> Result<()> {
    let home = tempfile::tempdir()?;
    let (host, port) = start_host(home.path(), flag).await?;
    let (maker, _) = Follower::join(port, "maker").await?.line.expect("it has joined");
    maker.request::<_, Value>("createSession", json!({"channel": SESSION})).await?;
    let mut followers = Vec::new();
    for id in ["a", "b", "c"] {
        followers.push(Follower::join(port, id).await?);
    }
    let mut dice = fastrand::Rng::with_seed(seed);
    for step in 0..STEPS {
        let follower = &mut followers[dice.usize(..3)];
        let client = follower.catch_up(port).await?;
        let (channel, action) = follower.random_action(step, &mut dice);
        client
            .notify(
                "dispatchAction",
                json!({"channel": channel, "clientSeq": step, "action": action}),
            )
            .await?;
        if dice.u8(..6) == 0 {
            client.shutdown().await;
            follower.line = None;
        }
        sleep(Duration::from_millis(dice.u64(..3))).await;
    }

    for follower in &mut followers {
        follower.catch_up(port).await?;
    }
    // With the agents gone, nothing moves while the states are compared.
    host.shutdown().await;
    let truth = Follower::join(port, "newcomer").await?;
    for follower in &mut followers {
        follower.catch_up(port).await?;
        assert_eq!(
            (&follower.session, &follower.chat),
            (&truth.session, &truth.chat),
            "seed {seed}"
        );
        assert!(follower.replayed > 0);
    }
    let (_, port) = start_host(home.path(), flag).await?;
    let lasting =
        |chat: Option<ChatState>| chat.map(|it| (it.turns, it.queued_messages, it.status));
    let stored = lasting(Follower::join(port, "later").await?.chat);
    assert!(stored.as_ref().is_some_and(|(turns, ..)| !turns.is_empty()));
    assert_eq!(stored, lasting(truth.chat), "seed {seed}");
    Ok(())
}

#[tokio::test]
async fn clients_and_the_store_agree_with_the_host() -> Result<()> {
    tokio::try_join!(check(1, "--steers"), check(2, "--resumes"), check(3, "--older"))?;
    Ok(())
}
