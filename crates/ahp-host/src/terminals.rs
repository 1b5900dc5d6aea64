//! The user's shell on a pseudo-terminal, for tokens of the level `full`.

use std::{
    io::{Read, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use ahp_types::{
    StateAction::*,
    actions::TerminalDataAction,
    state::{TerminalClaim, TerminalContentPart},
};
use portable_pty::{ChildKiller, CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde_json::{Value, json};
use sessions::{Fault, Guest, Hub, Origin, ROOT, file_uri, text};

use crate::{
    Host,
    access::{Grant, path_of},
};

const MAX_TERMINALS: usize = 32;
const MAX_UNREAD_INPUTS: usize = 1024;
const SCROLLBACK_BYTES: usize = 256 << 10;
const ORPHAN_LIFE: Duration = Duration::from_secs(30);
/// Between reads, so that a flood waits in the program that makes it.
const READ_PAUSE: Duration = Duration::from_millis(2);
const DRAIN: Duration = Duration::from_millis(200);

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    killer: Box<dyn ChildKiller + Send + Sync>,
    input: mpsc::SyncSender<String>,
    /// The token that opened it, without which it ends.
    grant: Grant,
    client: String,
    is_disposed: Arc<AtomicBool>,
    has_exited: Arc<AtomicBool>,
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.is_disposed.store(true, Relaxed);
        if !self.has_exited.load(Relaxed) {
            // It may be exiting just now.
            let _ = self.killer.kill();
        }
    }
}

pub fn is_terminal(channel: &str) -> bool {
    channel
        .split_once(':')
        .is_some_and(|(scheme, _)| matches!(scheme, "ahp-terminal" | "agenthost-terminal"))
}

/// What a client gets for a terminal of an earlier run.
pub fn stale(channel: &str, client: &str) -> Value {
    let state = json!({"title": "Terminal", "content": [], "lifecycle": {"status": "exited"},
                       "claim": {"kind": "client", "clientId": client}});
    json!({"snapshot": {"resource": channel, "fromSeq": 0, "state": state}})
}

fn size(cols: i64, rows: i64) -> Option<PtySize> {
    let side = |side| u16::try_from(side).ok().filter(|side| *side > 0);
    Some(PtySize { cols: side(cols)?, rows: side(rows)?, ..PtySize::default() })
}

fn print(hub: &mut Hub, channel: &str, data: String) {
    hub.apply(channel, &TerminalData(TerminalDataAction { data }), None);
    if let Some(Guest::Terminal(state)) = hub.guest(channel)
        && let Some(TerminalContentPart::Unclassified(part)) = state.content.last_mut()
        && part.value.len() > 2 * SCROLLBACK_BYTES
    {
        part.value.drain(..part.value.floor_char_boundary(part.value.len() - SCROLLBACK_BYTES));
    }
}

impl Host {
    pub(crate) fn create_terminal(
        self: &Arc<Self>,
        grant: &Grant,
        client: &str,
        params: &Value,
    ) -> Result<(), Fault> {
        grant.level.require_full("A terminal")?;
        let channel = text(&params["channel"]).to_owned();
        let mut terminals = self.terminals.lock();
        if channel.is_empty() || self.sessions.lock().has(&channel) {
            return Err(Fault::new(Fault::EXISTS, format!("The URI {channel:?} is taken.")));
        }
        if terminals.len() >= MAX_TERMINALS {
            return Err(Fault::invalid(format!(
                "{MAX_TERMINALS} terminals are open, which is the limit."
            )));
        }
        let claimed = self.sessions.lock().workplace(text(&params["claim"]["session"]));
        let folder = match params["cwd"].as_str() {
            Some(uri) => path_of(uri)?,
            None => claimed.map(|it| it.folder).or_else(std::env::home_dir).unwrap_or_default(),
        };
        if !folder.is_dir() {
            return Err(Fault::new(
                Fault::NOT_FOUND,
                format!("{} is not a folder.", folder.display()),
            ));
        }
        let size =
            size(params["cols"].as_i64().unwrap_or(80), params["rows"].as_i64().unwrap_or(24));
        let size =
            size.ok_or_else(|| Fault::invalid("A terminal has 1 to 65535 rows and columns."))?;
        let state = serde_json::from_value(json!({
            "title": params["name"].as_str().unwrap_or("Terminal"), "cwd": file_uri(&folder),
            "cols": size.cols, "rows": size.rows, "content": [], "isPty": true,
            "lifecycle": {"status": "running"}, "claim": params["claim"],
        }));
        let state =
            state.map_err(|error| Fault::invalid(format!("The claim is not valid: {error}.")))?;

        let pty = native_pty_system().openpty(size).map_err(Fault::internal)?;
        let mut output = pty.master.try_clone_reader().map_err(Fault::internal)?;
        let mut keyboard = pty.master.take_writer().map_err(Fault::internal)?;
        let mut shell = CommandBuilder::new_default_prog();
        // cmd.exe cannot start in a resolved path, which begins `\\?\`.
        shell.cwd(dunce::simplified(&folder));
        shell.env("TERM", "xterm-256color");
        let mut child = pty.slave.spawn_command(shell).map_err(Fault::internal)?;
        let (input, typed) = mpsc::sync_channel::<String>(MAX_UNREAD_INPUTS);
        let (is_disposed, has_exited) = <(Arc<AtomicBool>, Arc<AtomicBool>)>::default();
        terminals.insert(
            channel.clone(),
            Terminal {
                master: pty.master,
                killer: child.clone_killer(),
                input,
                grant: grant.clone(),
                client: client.into(),
                is_disposed: is_disposed.clone(),
                has_exited: has_exited.clone(),
            },
        );
        self.sessions.lock().host(&channel, Guest::Terminal(state));
        drop(terminals);
        self.list_terminals();

        thread::spawn(move || {
            typed.iter().try_for_each(|keys| keyboard.write_all(keys.as_bytes()))
        });
        let (sessions, name, is_over) =
            (self.sessions.clone(), channel.clone(), is_disposed.clone());
        let (reading, has_read) = mpsc::channel::<()>();
        thread::spawn(move || {
            let (mut chunk, mut decoder) =
                ([0; 16 << 10], encoding_rs::UTF_8.new_decoder_without_bom_handling());
            while let Ok(length @ 1..) = output.read(&mut chunk)
                && !is_over.load(Relaxed)
            {
                let mut data = String::with_capacity(length * 3 + 8);
                let _ = decoder.decode_to_string(&chunk[..length], &mut data, false);
                print(&mut sessions.lock(), &name, data);
                thread::sleep(READ_PAUSE);
            }
            drop(reading);
        });
        let host = self.clone();
        thread::spawn(move || {
            let code = child.wait().ok().map(|status| status.exit_code());
            has_exited.store(true, Relaxed);
            let _ = has_read.recv_timeout(DRAIN);
            if !is_disposed.load(Relaxed) {
                host.sessions
                    .lock()
                    .emit(&channel, json!({"type": "terminal/exited", "exitCode": code}));
                host.list_terminals();
            }
        });
        Ok(())
    }

    fn list_terminals(&self) {
        let (terminals, mut hub) = (self.terminals.lock(), self.sessions.lock());
        let info = |channel: &String| match hub.guest(channel)? {
            Guest::Terminal(it) => Some(
                json!({"resource": channel, "title": it.title, "claim": it.claim, "lifecycle": it.lifecycle}),
            ),
            Guest::Changeset(_) => None,
        };
        let infos: Vec<_> = terminals.keys().filter_map(info).collect();
        hub.emit(ROOT, json!({"type": "root/terminalsChanged", "terminals": infos}));
    }

    pub(crate) fn has_terminal(&self, channel: &str) -> bool {
        self.terminals.lock().contains_key(channel)
    }

    pub(crate) fn dispose_terminal(&self, channel: &str) {
        if self.terminals.lock().remove(channel).is_some() {
            self.sessions.lock().evict(channel);
            self.list_terminals();
        }
    }

    pub(crate) fn end_orphans(&self) {
        let is_orphan = |(channel, it): &(&String, &Terminal)| {
            let hub = self.sessions.lock();
            it.grant.is_revoked()
                || !hub.is_watched(channel) && !hub.was_here(&it.client, ORPHAN_LIFE)
        };
        let orphans: Vec<_> =
            self.terminals.lock().iter().filter(is_orphan).map(|(it, _)| it.clone()).collect();
        orphans.iter().for_each(|channel| self.dispose_terminal(channel));
    }

    /// Returns the reason for a rejection.
    pub(crate) fn on_terminal(
        &self,
        grant: &Grant,
        origin: Origin,
        channel: &str,
        sent: &Value,
    ) -> Result<(), String> {
        grant.level.require_full("A terminal").map_err(|fault| fault.message)?;
        let action = sessions::action(sent.clone());
        let mut terminals = self.terminals.lock();
        let terminal = terminals.get_mut(channel).ok_or("The terminal has gone.")?;
        match &action {
            TerminalInput(input) => {
                terminal
                    .input
                    .try_send(input.data.clone())
                    .map_err(|_| "The terminal takes no more input.")?;
            }
            TerminalResized(to) => {
                let size =
                    size(to.cols, to.rows).ok_or("A terminal has 1 to 65535 rows and columns.")?;
                terminal.master.resize(size).map_err(|error| error.to_string())?;
            }
            TerminalClaimed(change) => {
                if let TerminalClaim::Client(claim) = &change.claim {
                    terminal.client.clone_from(&claim.client_id);
                }
            }
            TerminalTitleChanged(_) | TerminalCleared(_) => {}
            _ => return Err("A client may not send that to a terminal.".into()),
        }
        drop(terminals);
        self.sessions.lock().apply(channel, &action, Some(origin));
        if matches!(action, TerminalClaimed(_) | TerminalTitleChanged(_)) {
            self.list_terminals();
        }
        Ok(())
    }
}
