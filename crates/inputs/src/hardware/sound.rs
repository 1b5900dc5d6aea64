//! Sound devices, through cpal.

use std::collections::VecDeque;
use std::sync::Arc;

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{Data, Device, ErrorKind, FromSample, SampleFormat, SizedSample, Stream};
use parking_lot::Mutex;

use crate::{Fault, Sound};

/// What browsers mostly run at. The bands depend on the rate.
const PREFERRED_RATE: u32 = 48_000;
const FORMATS: [SampleFormat; 4] =
    [SampleFormat::F32, SampleFormat::I16, SampleFormat::I32, SampleFormat::I24];
/// How much sound waits for the speakers, in stereo samples: at least, and at most.
const CUSHION: usize = 4096;
const MAX_QUEUED: usize = 4 * CUSHION;

fn failed(error: cpal::Error) -> Fault {
    if error.kind() == ErrorKind::PermissionDenied {
        let hint = "Allow the microphone for the program that started the deck, in the system's privacy settings.";
        return Fault::new("denied", "The system does not let the deck use the microphone.", hint);
    }
    let hint = "Check that it is plugged in, and that no other program holds it.";
    Fault::new("no_device", format!("The sound device cannot be opened. {error}"), hint)
}

fn name_of(device: &Device) -> String {
    device.description().map(|description| description.name().to_owned()).unwrap_or_default()
}

fn inputs() -> Result<Vec<Device>, Fault> {
    let devices = cpal::default_host().input_devices().map_err(failed)?;
    // ALSA lists its silent stand-in on every machine.
    Ok(devices.filter(|device| device.id().is_ok_and(|id| id.id() != "null")).collect())
}

/// The names of the inputs.
pub fn audio_devices() -> Result<Vec<String>, Fault> {
    let mut names: Vec<_> = inputs()?.iter().map(name_of).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

/// ALSA lists one card several times under one name, and some of those will not open.
fn candidates(wanted: &str) -> Result<Vec<Device>, Fault> {
    if wanted.is_empty() {
        return Ok(cpal::default_host().default_input_device().into_iter().collect());
    }
    let (mut devices, wanted) = (inputs()?, wanted.to_lowercase());
    devices.retain(|device| name_of(device).to_lowercase().contains(&wanted));
    devices.sort_by_cached_key(|device| name_of(device).len());
    Ok(devices)
}

/// The first two channels.
fn convert<T: SizedSample>(data: &Data, channels: u16) -> Vec<f32>
where
    f32: FromSample<T>,
{
    let frames = data.as_slice::<T>().unwrap_or_default().chunks_exact(channels.into());
    frames.flat_map(|frame| frame.iter().take(2).map(|sample| sample.to_sample())).collect()
}

/// Listens until it is dropped.
pub struct Microphone {
    name: String,
    _stream: Stream,
}

impl Microphone {
    pub fn name(&self) -> &str {
        &self.name
    }
}

fn open(
    device: &Device,
    mut on_sound: impl FnMut(Sound) + Send + 'static,
    mut on_failure: impl FnMut(String) + Send + 'static,
) -> Result<Microphone, cpal::Error> {
    let default = device.default_input_config()?;
    let is_usable = FORMATS.contains(&default.sample_format());
    let config = if is_usable && (44_100..=PREFERRED_RATE).contains(&default.sample_rate()) {
        default
    } else {
        let others = device.supported_input_configs()?;
        let usable = others.filter(|range| FORMATS.contains(&range.sample_format()));
        let preferred = usable.filter_map(|range| range.try_with_sample_rate(PREFERRED_RATE));
        preferred.min_by_key(|config| config.channels().abs_diff(2)).unwrap_or(default)
    };
    let (rate, channels, format) =
        (config.sample_rate(), config.channels(), config.sample_format());
    let convert = match format {
        SampleFormat::F32 => convert::<f32>,
        SampleFormat::I16 => convert::<i16>,
        SampleFormat::I32 => convert::<i32>,
        SampleFormat::I24 => convert::<cpal::I24>,
        _ => return Err(ErrorKind::UnsupportedConfig.into()),
    };
    let stream = device.build_input_stream_raw(
        config.config(),
        format,
        move |data, _| {
            on_sound(Sound { rate, channels: channels.min(2), samples: convert(data, channels) });
        },
        move |error| match error.kind() {
            ErrorKind::Xrun | ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied => {}
            _ => on_failure(error.to_string()),
        },
        None,
    )?;
    stream.play()?;
    Ok(Microphone { name: name_of(device), _stream: stream })
}

/// `wanted` is a part of the device's name, or empty for the default.
pub fn listen(
    wanted: &str,
    on_sound: impl FnMut(Sound) + Clone + Send + 'static,
    on_failure: impl FnMut(String) + Clone + Send + 'static,
) -> Result<Microphone, Fault> {
    let say = match wanted {
        "" => "There is no sound input.".into(),
        _ => format!("No sound input is named {wanted:?}."),
    };
    let hint = "Plug one in and choose from `devices`, or listen to a `file` or a `tab`.";
    let mut fault = Fault::new("no_device", say, hint);
    for device in candidates(wanted)? {
        match open(&device, on_sound.clone(), on_failure.clone()) {
            Ok(microphone) => return Ok(microphone),
            Err(error) => fault = failed(error),
        }
    }
    Err(fault)
}

/// The default output, in stereo.
pub struct Speakers {
    queue: Arc<Mutex<VecDeque<f32>>>,
    _stream: Stream,
}

impl Speakers {
    pub fn open(rate: u32) -> Result<Self, Fault> {
        let absent =
            || Fault::new("no_device", "There is no sound output.", "Leave `speakers` off.");
        let device = cpal::default_host().default_output_device().ok_or_else(absent)?;
        let queue = Arc::new(Mutex::new(VecDeque::new()));
        let waiting = Arc::clone(&queue);
        let fill = move |samples: &mut [f32], _: &_| {
            let mut waiting = waiting.lock();
            samples.fill_with(|| waiting.pop_front().unwrap_or(0.0));
        };
        let config = cpal::StreamConfig {
            channels: 2,
            sample_rate: rate,
            buffer_size: cpal::BufferSize::Default,
        };
        let complain = |error| tracing::debug!("speakers: {error}");
        let stream = device.build_output_stream(config, fill, complain, None).map_err(failed)?;
        stream.play().map_err(failed)?;
        Ok(Self { queue, _stream: stream })
    }

    pub fn play(&self, sound: &Sound) {
        let mut queue = self.queue.lock();
        // The device's clock drifts from ours, so now and then the queue runs dry or overflows.
        if queue.is_empty() || queue.len() > MAX_QUEUED {
            queue.resize(CUSHION, 0.0);
        }
        let frames = sound.samples.chunks_exact(sound.channels.into());
        queue.extend(frames.flat_map(|frame| [frame[0], frame[frame.len() - 1]]));
    }
}
