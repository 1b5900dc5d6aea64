//! OSC over UDP. It moves knobs and the tempo, and sketches can read it; it runs no code.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use rosc::{OscMessage, OscPacket, OscType};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::net::UdpSocket;
use tokio::task::JoinHandle;

use crate::backlog::Backlog;
use crate::{Controller, Fault, Inputs, State};

const MAX_PACKET_BYTES: usize = 65_536;
/// The decoder recurses into each bundle and each array.
const MAX_BUNDLES: usize = 64;
const MAX_ARRAYS: usize = 512;
const MAX_VALUES: usize = 64;
/// Of an address, and of one message's strings together.
const MAX_TEXT_CHARS: usize = 512;
const LISTED_ADDRESSES: usize = 16;

#[derive(Default)]
pub(crate) struct Osc {
    /// A message's source is its address.
    pub backlog: Backlog<(), Vec<Value>>,
    server: Option<(SocketAddr, JoinHandle<()>)>,
    unreadable: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct OscState {
    /// The UDP address, while OSC is on.
    pub listening: Option<String>,
    pub received: u64,
    /// Packets that were not OSC, or were over the limits.
    pub unreadable: u64,
    /// The last values at the latest addresses.
    pub recent: BTreeMap<String, Vec<Value>>,
}

fn unpack(packet: OscPacket, messages: &mut Vec<OscMessage>) {
    match packet {
        OscPacket::Message(message) => messages.push(message),
        OscPacket::Bundle(bundle) => bundle.content.into_iter().for_each(|it| unpack(it, messages)),
    }
}

fn decode(packet: &[u8]) -> Option<Vec<OscMessage>> {
    let bundles = packet.windows(8).filter(|bytes| bytes == b"#bundle\0").count();
    if bundles > MAX_BUNDLES || packet.iter().filter(|&&byte| byte == b'[').count() > MAX_ARRAYS {
        return None;
    }
    let mut messages = Vec::new();
    unpack(rosc::decoder::decode_udp(packet).ok()?.1, &mut messages);
    messages.iter().all(|message| message.addr.len() <= MAX_TEXT_CHARS).then_some(messages)
}

/// Arrays are flattened.
fn append(argument: OscType, values: &mut Vec<Value>) {
    let value = match argument {
        OscType::Array(array) => {
            return array.content.into_iter().for_each(|it| append(it, values));
        }
        OscType::Int(number) => number.into(),
        OscType::Long(number) => number.into(),
        // By its digits, so that 0.1 stays 0.1.
        OscType::Float(number) => number.to_string().parse::<f64>().ok().into(),
        OscType::Double(number) => number.into(),
        OscType::Bool(flag) => flag.into(),
        OscType::Char(character) => character.to_string().into(),
        OscType::String(text) => {
            let used = values.iter().filter_map(Value::as_str).flat_map(str::chars).count();
            text.chars().take(MAX_TEXT_CHARS.saturating_sub(used)).collect::<String>().into()
        }
        _ => Value::Null,
    };
    values.extend((values.len() < MAX_VALUES).then_some(value));
}

impl State {
    fn receive_osc(&mut self, OscMessage { addr, args }: OscMessage) {
        let (now, mut values) = (Instant::now(), Vec::new());
        args.into_iter().for_each(|argument| append(argument, &mut values));
        let number = values.first().and_then(|it| it.as_f64().or(it.as_bool().map(f64::from)));
        match (addr.as_str(), addr.strip_prefix("/knob/"), number) {
            // A button sends 1 when pressed, and 0 when let go.
            ("/tap", _, pressed) if pressed != Some(0.0) => self.tempo.tap(now),
            ("/tap", ..) => {}
            ("/bpm", _, Some(bpm)) => self.tempo.set(bpm, now),
            (_, Some(knob), Some(number)) => match knob.strip_suffix("/value") {
                Some(knob) => self.knobs.turn(knob, number, Duration::ZERO, true, now),
                None => self.knobs.turn_to_fraction(knob, number, now),
            },
            (_, _, Some(number)) => self.control(Controller::Osc(addr.clone()), number, now),
            _ => {}
        }
        self.osc.backlog.push(Some(()), &addr, values, now);
    }
}

impl Inputs {
    async fn serve_osc(self, socket: UdpSocket) {
        let mut packet = vec![0; MAX_PACKET_BYTES];
        loop {
            let length = socket.recv(&mut packet).await.ok();
            let messages = length.and_then(|length| decode(&packet[..length]));
            self.change(|state| match messages {
                Some(messages) => messages.into_iter().for_each(|it| state.receive_osc(it)),
                None => state.osc.unreadable += 1,
            });
        }
    }

    /// After a failure, OSC is as it was.
    pub async fn start_osc(&self, address: SocketAddr) -> Result<(), Fault> {
        let bound = self.state().osc.server.as_ref().map(|(bound, _)| *bound);
        if bound == Some(address) {
            return Ok(());
        }
        // The same port cannot be held on two addresses at once.
        let given_up = bound.filter(|bound| bound.port() == address.port());
        if given_up.is_some() {
            self.stop_osc().await;
        }
        let Err(error) = self.bind_osc(address).await else { return Ok(()) };
        if let Some(former) = given_up {
            // The answer's state shows whether this worked.
            let _ = self.bind_osc(former).await;
        }
        let hint = "Choose another `port`, or close the program that has this one.";
        Err(Fault::new("not_live", format!("OSC cannot listen on {address}: {error}."), hint))
    }

    async fn bind_osc(&self, address: SocketAddr) -> std::io::Result<()> {
        let socket = UdpSocket::bind(address).await?;
        let bound = socket.local_addr()?;
        let server = (bound, tokio::spawn(self.clone().serve_osc(socket)));
        let mut state = self.state();
        state.setup.osc = Some(bound);
        state.osc.server.replace(server).inspect(|(_, former)| former.abort());
        Ok(())
    }

    pub async fn stop_osc(&self) {
        let server = self.change(|State { setup, osc, .. }| {
            setup.osc = None;
            osc.server.take()
        });
        if let Some((_, server)) = server {
            server.abort();
            // Waits for the port to be free. It ends only by being cancelled.
            let _ = server.await;
        }
    }

    pub fn osc(&self) -> OscState {
        let osc = &self.state().osc;
        let mut recent = BTreeMap::new();
        for (_, address, values) in osc.backlog.messages().into_iter().rev() {
            if recent.len() < LISTED_ADDRESSES {
                recent.entry(address.to_owned()).or_insert_with(|| values.clone());
            }
        }
        OscState {
            listening: osc.server.as_ref().map(|(address, _)| address.to_string()),
            received: osc.backlog.count,
            unreadable: osc.unreadable,
            recent,
        }
    }
}
