//! How ffmpeg reaches cameras and screens on each system. A sketch picks from what the system lists,
//! so no text of its own reaches ffmpeg.

use std::process::Command;

const RATE: &str = "30";

#[derive(Clone, Debug, PartialEq)]
pub enum Device {
    /// Its number from 0, or a part of its name.
    Camera(String),
    Screen(usize),
}

struct Listed {
    name: String,
    /// What ffmpeg calls it.
    address: String,
}

fn ffmpeg() -> Result<Command, String> {
    ffmpeg::ffmpeg().map_err(|missing| missing.to_string())
}

/// ffmpeg prints devices to its log, and then fails.
fn listing(format: &str) -> String {
    let arguments = ["-loglevel", "info", "-f", format, "-list_devices", "true", "-i", "none"];
    let output = ffmpeg().ok().and_then(|mut command| command.args(arguments).output().ok());
    output.map(|output| String::from_utf8_lossy(&output.stderr).into_owned()).unwrap_or_default()
}

fn parse_avfoundation(log: &str) -> Vec<Listed> {
    let video = log.lines().take_while(|line| !line.contains("audio devices"));
    let entries = video.filter_map(|line| line.split_once("] [")?.1.split_once("] "));
    entries
        .map(|(number, name)| Listed { name: name.into(), address: format!("{number}:none") })
        .filter(|listed| !listed.name.starts_with("Capture screen"))
        .collect()
}

fn parse_dshow(log: &str) -> Vec<Listed> {
    let names = log.lines().filter_map(|line| line.split_once('"')?.1.rsplit_once("\" (video"));
    names.map(|(name, _)| Listed { name: name.into(), address: format!("video={name}") }).collect()
}

fn list_video4linux() -> Vec<Listed> {
    let entries = std::fs::read_dir("/sys/class/video4linux").into_iter().flatten().flatten();
    let camera = |entry: std::fs::DirEntry| {
        let read = |file| std::fs::read_to_string(entry.path().join(file)).ok();
        let address = format!("/dev/{}", entry.file_name().to_str()?);
        // A camera's further nodes carry only metadata.
        let name =
            read("name").filter(|_| read("index").is_none_or(|index| index.trim() == "0"))?;
        Some(Listed { name: name.trim().into(), address })
    };
    let mut cameras: Vec<_> = entries.filter_map(camera).collect();
    cameras.sort_by_key(|camera| (camera.address.len(), camera.address.clone()));
    cameras
}

fn list() -> Vec<Listed> {
    match std::env::consts::OS {
        "macos" => parse_avfoundation(&listing("avfoundation")),
        "windows" => parse_dshow(&listing("dshow")),
        _ => list_video4linux(),
    }
}

/// The cameras' names, in the order of their numbers.
pub fn cameras() -> Vec<String> {
    list().into_iter().map(|camera| camera.name).collect()
}

/// As in a browser, a number that no camera has gives the first.
fn choose<'a>(cameras: &'a [Listed], wanted: &str) -> Result<&'a Listed, String> {
    let first = cameras.first().ok_or("no camera is connected")?;
    if let Ok(number) = wanted.parse::<usize>() {
        return Ok(cameras.get(number).unwrap_or(first));
    }
    let named = cameras.iter().find(|it| it.name.to_lowercase().contains(&wanted.to_lowercase()));
    named.ok_or_else(|| {
        let names: Vec<_> = cameras.iter().map(|camera| camera.name.as_str()).collect();
        format!("no camera is named {wanted:?}; there is {}", names.join(", "))
    })
}

fn x11_display() -> Result<String, String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    if variable("WAYLAND_DISPLAY").is_some() {
        return Err("Wayland lets only a browser capture the screen; open a tab".into());
    }
    variable("DISPLAY").ok_or_else(|| "there is no screen: the deck has no DISPLAY".into())
}

impl Device {
    /// Why it cannot work, as far as that can be told at once and without opening it.
    pub fn obstacle(&self) -> Option<String> {
        if cfg!(target_os = "linux") { self.command().err() } else { ffmpeg().err() }
    }

    pub(super) fn command(&self) -> Result<Command, String> {
        let mut command = ffmpeg()?;
        let (format, address) = match (self, std::env::consts::OS) {
            (Self::Camera(wanted), system) => {
                let format = match system {
                    "macos" => "avfoundation",
                    "windows" => "dshow",
                    _ => "v4l2",
                };
                (format, choose(&list(), wanted)?.address.clone())
            }
            (Self::Screen(number), "macos") => {
                ("avfoundation", format!("Capture screen {number}:none"))
            }
            (Self::Screen(_), "windows") => ("gdigrab", "desktop".into()),
            (Self::Screen(_), _) => ("x11grab", x11_display()?),
        };
        if !matches!(format, "v4l2" | "dshow") {
            command.args(["-framerate", RATE]);
        }
        command.args(["-probesize", "32", "-analyzeduration", "0", "-f", format, "-i", &address]);
        // Frames as they come, with none repeated to keep a rate.
        command.args(["-fps_mode", "passthrough"]);
        Ok(command)
    }

    pub(super) fn explain(&self, complaint: &str) -> String {
        let what = if matches!(self, Self::Camera(_)) { "camera" } else { "screen" };
        let advice = match std::env::consts::OS {
            "macos" => " Check Privacy & Security in System Settings.",
            _ => "",
        };
        format!("the {what} gives no picture. {complaint}{advice}").trim_end().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(cameras: &[Listed]) -> Vec<&str> {
        cameras.iter().map(|camera| camera.address.as_str()).collect()
    }

    #[test]
    fn picks_cameras_from_ffmpegs_lists() {
        let mac = parse_avfoundation(
            "[AVFoundation indev @ 0x7f] AVFoundation video devices:\n\
             [AVFoundation indev @ 0x7f] [0] FaceTime HD\n\
             [AVFoundation indev @ 0x7f] [1] Caméra [USB]\n\
             [AVFoundation indev @ 0x7f] [2] Capture screen 0\n\
             [AVFoundation indev @ 0x7f] AVFoundation audio devices:\n\
             [AVFoundation indev @ 0x7f] [0] Microphone\n",
        );
        assert_eq!(addresses(&mac), ["0:none", "1:none"]);
        let windows = parse_dshow(
            "[dshow @ 01] \"Stage Cam\" (video)\r\n[dshow @ 01]   Alternative name \"@pnp\"\r\n\
             [dshow @ 01] \"Line In\" (audio)\r\n",
        );
        assert_eq!(addresses(&windows), ["video=Stage Cam"]);
        for (wanted, address) in [("1", "1:none"), ("7", "0:none"), ("CAMÉRA", "1:none")] {
            assert_eq!(choose(&mac, wanted).unwrap().address, address);
        }
        assert!(choose(&mac, "-i /etc/passwd").is_err_and(|fault| fault.contains("FaceTime")));
    }
}
