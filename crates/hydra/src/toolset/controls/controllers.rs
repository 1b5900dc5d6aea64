//! `hydra_midi`, `hydra_osc` and `hydra_tap`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use inputs::{MidiState, MidiStream, OscState, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, Refusal};

use super::super::{Asker, Tools, reads_when_bare};
use super::{refusal, room};
use crate::live::Hydra;

const DEFAULT_OSC: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 9000);
const MAX_SENT_BYTES: usize = 4096;
const MAX_SENDING: Duration = Duration::from_secs(20);

pub fn declare(tools: &mut Tools) {
    tools.add_needing(
        "hydra_midi",
        Effect::Tweak,
        "Lists MIDI ports and the latest messages, follows a MIDI clock, or sends bytes as a \
         controller would. Sketches read MIDI with midiIn.cc(n) and midiIn.note(n), or Web MIDI.",
        midi,
        reads_when_bare,
    );
    tools.add_needing(
        "hydra_osc",
        Effect::Edit,
        "Turns OSC input on or off; with no arguments, shows the latest messages. /knob/NAME takes \
         0 to 1, /bpm and /tap set the tempo, and sketches read any address with oscIn('/a').",
        osc,
        reads_when_bare,
    );
    tools.add(
        "hydra_tap",
        Effect::Tweak,
        "One tap of the beat. From the second tap on, they set bpm.",
        tap,
    );
}

#[derive(Deserialize, JsonSchema)]
struct MidiArguments {
    /// Keep every port open, or closed. Until this is given, they open when something reads MIDI.
    enable: Option<bool>,
    /// Let a MIDI clock set bpm.
    clock: Option<bool>,
    /// MIDI bytes to play into the deck, such as [176, 21, 127].
    #[serde(default)]
    #[schemars(length(max = MAX_SENT_BYTES))]
    send: Vec<u8>,
    /// Milliseconds between the messages in `send`.
    #[serde(default)]
    #[schemars(range(min = 0, max = 5000))]
    gap_ms: f64,
}

#[derive(Deserialize, JsonSchema)]
struct OscArguments {
    /// Start or stop. `port` or `host` alone starts too.
    enable: Option<bool>,
    /// The UDP port, at first 9000. 0 picks a free one.
    port: Option<u16>,
    /// The IP address, 127.0.0.1 unless given. 0.0.0.0 lets in the whole network: only when asked.
    host: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct TapArguments {
    /// In place of a tap: true binds the next MIDI or OSC control to tapping, and false unbinds.
    learn: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Osc {
    #[serde(flatten)]
    state: OscState,
    warning: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct Tapped {
    /// How many taps the tempo is taken from. A pause of 2.5 seconds starts afresh.
    taps: Option<usize>,
    bpm: Option<f64>,
    learning: bool,
    controller: Option<String>,
}

async fn midi(hydra: Hydra, _: Asker, arguments: MidiArguments) -> Result<MidiState, Refusal> {
    let MidiArguments { enable, clock, send, gap_ms } = arguments;
    let (mut stream, gap) = (MidiStream::default(), Duration::from_secs_f64(gap_ms / 1000.0));
    let messages: Vec<_> = send.iter().filter_map(|&byte| stream.push(byte)).collect();
    if messages.is_empty() && !send.is_empty() {
        let hint = "Start with a status byte, as in [176, 21, 127] for controller 21 on channel 1.";
        return Err(Refusal::new("bad_arguments", "`send` holds no whole MIDI message.", hint));
    }
    if gap * messages.len() as u32 > MAX_SENDING {
        let say = format!("Sending would take over {MAX_SENDING:?}.");
        return Err(Refusal::new("bad_arguments", say, "Send fewer messages, or lower `gap_ms`."));
    }
    room::wait_until_restored(&hydra).await;
    if enable.is_some() || clock.is_some() {
        hydra.inputs.set_midi(enable, clock).await;
        room::keep(&hydra).await;
    }
    hydra.inputs.send_midi(messages, gap).await;
    Ok(hydra.inputs.midi())
}

async fn osc(hydra: Hydra, _: Asker, arguments: OscArguments) -> Result<Osc, Refusal> {
    let OscArguments { enable, port, host } = arguments;
    let parse = |host: &str| match host.trim() {
        name if name.eq_ignore_ascii_case("localhost") => Ok(DEFAULT_OSC.ip()),
        address => address.parse().map_err(|_| {
            let say = format!("{address:?} is not an IP address.");
            Refusal::new("bad_arguments", say, "Leave `host` out, or give one of this machine's.")
        }),
    };
    let host = host.as_deref().map(parse).transpose()?;
    room::wait_until_restored(&hydra).await;
    if enable == Some(false) {
        hydra.inputs.stop_osc().await;
        room::keep(&hydra).await;
    } else if enable.is_some() || port.is_some() || host.is_some() {
        let last = hydra.inputs.setup().osc.unwrap_or(DEFAULT_OSC);
        let address = SocketAddr::new(host.unwrap_or(last.ip()), port.unwrap_or(last.port()));
        hydra.inputs.start_osc(address).await.map_err(refusal)?;
        room::keep(&hydra).await;
    }
    let is_open = hydra.inputs.setup().osc.is_some_and(|address| !address.ip().is_loopback());
    let warning = "OSC has no password: anyone on the network can move the knobs and the tempo.";
    Ok(Osc { state: hydra.inputs.osc(), warning: is_open.then_some(warning) })
}

async fn tap(
    hydra: Hydra,
    _: Asker,
    TapArguments { learn }: TapArguments,
) -> Result<Tapped, Refusal> {
    let (taps, bpm) = match learn {
        None => Some(hydra.inputs.tap()).unzip(),
        Some(learn) => {
            room::wait_until_restored(&hydra).await;
            hydra.inputs.learn(Target::Tap, learn);
            room::keep(&hydra).await;
            (None, None)
        }
    };
    Ok(Tapped {
        taps,
        bpm: bpm.flatten(),
        learning: hydra.inputs.is_learning(&Target::Tap),
        controller: hydra.inputs.setup().controller(&Target::Tap).map(ToString::to_string),
    })
}
