//! `hydra_audio`.

use std::time::{Duration, Instant};

use inputs::{AudioSource, AudioState, Ear, Fault, Hearing, Sound};
use piece::{AudioSetting, SettingValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabs::Heard;
use tools::{Effect, Pictured, Refusal, blocking};

use super::super::instrument::write_settings;
use super::super::{Asker, Tools, reads_when_bare, yes};
use super::{refresh, refusal, room};
use crate::live::Hydra;
use crate::looking::Shown;

/// How long an answer waits for the first sound, and how much of it the levels are then taken from.
const OPENING_PATIENCE: Duration = Duration::from_secs(2);
const FIRST_LEVELS: Duration = Duration::from_millis(200);
const POLL: Duration = Duration::from_millis(20);

pub fn declare(tools: &mut Tools) {
    tools.add_needing(
        "hydra_audio",
        Effect::Tweak,
        "Chooses what a.fft hears (an input device, a sound file or a tab's microphone) and tunes \
         it. With no arguments, reads the status, the levels, a.fft and the devices.",
        audio,
        reads_when_bare,
    );
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// True listens to the default input, unless the deck is listening already. False stops.
    enable: Option<bool>,
    /// Listen to the input whose name holds this.
    #[schemars(length(max = 256))]
    device: Option<String>,
    /// Listen to this file: an absolute path, or a name in the deck's media folder.
    #[schemars(length(max = 4096))]
    file: Option<String>,
    /// Listen to the primary tab's microphone.
    #[serde(default)]
    tab: bool,
    /// Start the file again at its end.
    #[serde(default = "yes")]
    r#loop: bool,
    /// Where the file starts, in seconds.
    #[serde(default)]
    #[schemars(range(min = 0, max = 1_000_000))]
    seek: f64,
    /// Also play the file aloud.
    #[serde(default)]
    speakers: bool,
    /// The length of a.fft. Hydra starts at 4.
    #[schemars(range(min = 1, max = 24))]
    bins: Option<u8>,
    /// How much of the last frame each bin keeps. Hydra starts at 0.4.
    #[schemars(range(min = 0, max = 1))]
    smooth: Option<f64>,
    /// The loudness at which a bin reads 0. Hydra starts at 2.
    #[schemars(range(min = -1000, max = 1000))]
    cutoff: Option<f64>,
    /// How far above the cutoff a bin reads 1. Hydra starts at 10.
    #[schemars(range(min = 0.001, max = 1000))]
    scale: Option<f64>,
    /// Show Hydra's level meter in tabs.
    show: Option<bool>,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Serialize, JsonSchema)]
struct Audio {
    /// The id in hydra_history, if the tuning changed.
    change: Option<u64>,
    #[serde(flatten)]
    hearing: Hearing,
    /// What to do about the status.
    advice: Option<&'static str>,
    #[serde(flatten)]
    analysis: Option<engine::Audio>,
    /// Why `fft` and the tuning are missing.
    engine_error: Option<String>,
    devices: Vec<String>,
    /// Why `devices` is empty.
    devices_error: Option<String>,
}

async fn relay_tab(hydra: Hydra, ear: Ear) {
    let mut news = hydra.tabs.listen();
    while ear.is_wanted() {
        match tokio::time::timeout(10 * POLL, news.recv()).await {
            Ok(Some(Heard::Samples { rate, mono })) => {
                ear.hear(Sound { rate, channels: 1, samples: mono });
            }
            Ok(Some(Heard::NoTab)) => ear.report(AudioState::NoTab, None),
            Ok(Some(Heard::PendingPermission)) => ear.report(AudioState::PendingPermission, None),
            Ok(Some(Heard::Denied)) => ear.report(AudioState::Denied, None),
            Ok(None) => return,
            Err(_quiet) => {}
        }
    }
}

pub async fn listen(hydra: &Hydra, source: AudioSource, insists: bool) -> Result<(), Fault> {
    let is_tab = source == AudioSource::Tab;
    let ear = hydra.inputs.listen(source, insists).await?;
    if is_tab {
        tokio::spawn(relay_tab(hydra.clone(), ear));
    }
    Ok(())
}

fn chosen_source(hydra: &Hydra, arguments: &Arguments) -> Result<Option<AudioSource>, Refusal> {
    let Arguments { enable, device, file, tab, .. } = arguments;
    let choices = [device.is_some(), file.is_some(), *tab, *enable == Some(false)];
    if choices.into_iter().filter(|&is_chosen| is_chosen).count() > 1 {
        let hint = "Pass only one of `device`, `file`, `tab` and enable=false.";
        return Err(Refusal::new(
            "bad_arguments",
            "The deck listens to one source at a time.",
            hint,
        ));
    }
    if let Some(file) = file {
        let folders = crate::folders(&hydra.home, &hydra.home.join(crate::MEDIA));
        let path = engine::locate_sound(&folders, file.trim()).map_err(|reason| {
            let hint = "Check `file`. A relative path starts in the deck's media folder.";
            Refusal::new("bad_file", format!("{file}: {reason}."), hint)
        })?;
        let (loops, speakers, seek) = (arguments.r#loop, arguments.speakers, arguments.seek);
        return Ok(Some(AudioSource::File { path, loops, speakers, seek }));
    }
    let hearing = hydra.inputs.hearing().status;
    let is_idle = matches!(hearing, AudioState::Off | AudioState::Ended);
    let source = match device {
        Some(device) => Some(AudioSource::Device(device.trim().into())),
        None if *tab => Some(AudioSource::Tab),
        None => (*enable == Some(true) && is_idle).then(|| AudioSource::Device(String::new())),
    };
    // Some devices cannot be opened twice.
    let is_open = matches!(hearing, AudioState::Live | AudioState::Silent);
    Ok(source.filter(|source| !is_open || hydra.inputs.setup().audio.as_ref() != Some(source)))
}

async fn wait_for_sound(hydra: &Hydra) {
    let deadline = Instant::now() + OPENING_PATIENCE;
    while hydra.inputs.hearing().status == AudioState::Opening && Instant::now() < deadline {
        tokio::time::sleep(POLL).await;
    }
    tokio::time::sleep(FIRST_LEVELS).await;
}

fn advice(status: AudioState) -> Option<&'static str> {
    match status {
        AudioState::Off => {
            Some("a.fft stays at 0 until you pass enable=true, `device`, `file` or `tab`.")
        }
        AudioState::Silent => Some(
            "Check that sound is playing, that the input is not muted, and that the system lets \
             the deck use the microphone.",
        ),
        AudioState::PendingPermission => Some("Ask the person to allow the microphone in the tab."),
        AudioState::Denied => Some("Allow the microphone in the browser's site settings."),
        AudioState::NoTab => Some("Ask the person to run `hydra-deck open`."),
        AudioState::Lost => Some("A device is opened again as soon as it is back."),
        AudioState::Opening | AudioState::Live | AudioState::Ended => None,
    }
}

async fn audio(
    hydra: Hydra,
    asker: Asker,
    arguments: Arguments,
) -> Result<Pictured<Shown<Audio>>, Refusal> {
    room::wait_until_restored(&hydra).await;
    let listing = tokio::spawn(blocking(inputs::audio_devices));
    let source = chosen_source(&hydra, &arguments)?;
    let Arguments { enable, bins, smooth, cutoff, scale, show, look, .. } = arguments;
    let (devices, devices_error) = match tools::finished(listing.await).await {
        Ok(devices) => (devices, None),
        Err(fault) => (Vec::new(), Some(fault.to_string())),
    };
    if let Some(source) = source {
        let listening = listen(&hydra, source, false).await;
        listening.map_err(|fault| refusal(fault).with("devices", &devices))?;
        room::keep(&hydra).await;
        wait_for_sound(&hydra).await;
    } else if enable == Some(false) {
        hydra.inputs.stop_listening();
        room::keep(&hydra).await;
    }
    let tuning = [
        bins.map(AudioSetting::Bins),
        smooth.map(AudioSetting::Smooth),
        cutoff.map(AudioSetting::Cutoff),
        scale.map(AudioSetting::Scale),
        show.map(AudioSetting::Show),
    ];
    let tuning = tuning.into_iter().flatten().map(SettingValue::Audio).collect();
    let change = write_settings(&hydra, asker.writer(false, true), tuning).await?;

    hydra.inputs.publish();
    // `a` moves only with frames. For a moment the engine runs them, without drawing.
    if hydra.inputs.hearing().status != AudioState::Off && hydra.engine.follow().await.is_ok() {
        tokio::time::sleep(FIRST_LEVELS).await;
    }
    let (analysis, engine_error) = match refresh(&hydra).await {
        Ok(controls) => (controls.audio, None),
        Err(error) => (None, Some(error)),
    };
    let hearing = hydra.inputs.hearing();
    let advice = advice(hearing.status);
    let audio = Audio { change, hearing, advice, analysis, engine_error, devices, devices_error };
    Ok(hydra.show(audio, look).await)
}
