//! `doctor`: what works on this machine, and how to fix the rest.

use std::{io, process::ExitCode};

use anyhow::{Result, bail};
use engine::{Block, RenderJob, Size};
use outputs::movie::Codec;
use server::Listener;

use super::{connect, status};
use crate::{config::Config, finder, home::Home, terminal};

const DRIVER_FIX: &str = if cfg!(target_os = "linux") {
    "Install a Vulkan or OpenGL driver. With no GPU: `apt install mesa-vulkan-drivers libvulkan1`."
} else {
    "Update the system and its graphics driver."
};

enum Finding {
    Works(String),
    /// Works, but could be better.
    Note(String),
    Broken {
        fault: String,
        fix: String,
    },
}

fn broken(fault: impl std::fmt::Display, fix: &str) -> Finding {
    Finding::Broken { fault: format!("{fault:#}"), fix: fix.into() }
}

pub async fn run(home: &Home) -> Result<ExitCode> {
    let mut is_healthy = true;
    let mut report = |topic: &str, finding: Finding| {
        terminal::print(match finding {
            Finding::Works(text) => format!("ok    {topic:<9} {text}"),
            Finding::Note(text) => format!("note  {topic:<9} {text}"),
            Finding::Broken { fault, fix } => {
                is_healthy = false;
                format!("FAIL  {topic:<9} {fault}\n{:16}{fix}", "")
            }
        });
    };
    report("home", folder(home));
    let config = Config::load(home);
    report("settings", settings(&config));
    report("deck", deck(home, config.ok().map(|config| config.port)).await);
    let graphics = graphics();
    let can_draw = !matches!(graphics, Finding::Broken { .. });
    report("graphics", graphics);
    if can_draw {
        let home = home.clone();
        report("engine", tokio::task::spawn_blocking(move || engine(&home)).await?);
    }
    report("ffmpeg", video_files());
    for outputs::Check { topic, found } in outputs::diagnose().await {
        report(topic, found.map_or_else(Finding::Note, Finding::Works));
    }
    for inputs::Diagnosis { topic, say, fix } in
        tokio::task::spawn_blocking(inputs::diagnose).await?
    {
        report(
            topic,
            match fix {
                Some(fix) => Finding::Note(format!("{say} {fix}")),
                None => Finding::Works(say),
            },
        );
    }
    report("clients", clients());
    Ok(terminal::exit_code(is_healthy))
}

fn folder(home: &Home) -> Finding {
    match home.create().and_then(|()| Ok(tempfile::tempfile_in(home.path())?)) {
        Ok(_) => Finding::Works(home.path().display().to_string()),
        Err(error) => broken(error, "Set HYDRA_DECK_HOME to a folder that you can write to."),
    }
}

fn settings(config: &Result<Config>) -> Finding {
    let config = match config {
        Ok(config) => config,
        Err(error) => return broken(error, "Correct it, or remove it to use the default."),
    };
    let summary = format!(
        "port {}, {} token, safe mode {}",
        config.port,
        if config.token.is_some() { "your own" } else { "a generated" },
        if config.safe_mode { "on" } else { "off" },
    );
    match config.warnings.as_slice() {
        [] => Finding::Works(summary),
        warnings => Finding::Note(format!("{summary}; {}", warnings.join("; "))),
    }
}

async fn deck(home: &Home, port: Option<u16>) -> Finding {
    let answer = finder::as_agent(home).status().await;
    if answer.is_ok() && answer.text("version") == server::VERSION {
        return Finding::Works(status::headline(&answer));
    } else if answer.is_ok() {
        let version = answer.text("version");
        return Finding::Note(format!("version {version} is running; `hydra-deck stop` ends it"));
    } else if answer.text("error") != "unreachable" {
        return broken(answer.text("say"), answer.text("hint"));
    }
    let Some(port) = port else { return Finding::Note("not running".into()) };
    match Listener::bind(port).await {
        Ok(_) => {
            Finding::Works("not running; its port is free, and an MCP client will start it".into())
        }
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
            let refusal = finder::port_taken(home, port, server::is_deck(port).await);
            broken(&refusal.say, &refusal.hint)
        }
        Err(error) => broken(
            format!("cannot listen on port {port}: {error}"),
            "Set HYDRA_DECK_PORT to another.",
        ),
    }
}

fn graphics() -> Finding {
    let adapter = match engine::find_adapter() {
        Ok(adapter) => adapter,
        Err(error) => return broken(error, DRIVER_FIX),
    };
    let summary = format!("{} on {}, {}", adapter.name, adapter.backend, adapter.driver);
    if adapter.software {
        Finding::Note(format!("{summary}; it draws on the CPU, so large pictures are slow"))
    } else {
        Finding::Works(summary)
    }
}

fn engine(home: &Home) -> Finding {
    match draw_green(home) {
        Ok(()) => Finding::Works("Hydra drew a test frame with the right pixels".into()),
        Err(error) => broken(error, DRIVER_FIX),
    }
}

fn draw_green(home: &Home) -> Result<()> {
    let job = RenderJob {
        folders: hydra::folders(home.path(), home.path()),
        program: vec![Block {
            name: "test".into(),
            code: "solid(0, 1, 0).out()".into(),
            serial: 1,
            confined: None,
        }],
        size: Some(Size { width: 16, height: 16 }),
        fps: 60.0,
        frames: 1,
        every_frame: false,
        inputs: None,
    };
    let mut pixels = Vec::new();
    let report = engine::render(job, |frame| {
        pixels.extend_from_slice(frame.rgba.unwrap_or_default());
        Ok(())
    })?;
    if let Some(problem) = report.errors.first() {
        bail!("the test sketch was refused: {}", problem.message);
    }
    if pixels != [0, 255, 0, 255].repeat(16 * 16) {
        bail!("the test frame should be green, and begins {:?}", &pixels[..pixels.len().min(4)]);
    }
    Ok(())
}

fn video_files() -> Finding {
    const NEEDED: &str = "Video files, cameras and recording need it.";
    let version = match ffmpeg::ffprobe().and(ffmpeg::ffmpeg()) {
        Ok(command) => ffmpeg::version(command),
        Err(missing) => return Finding::Note(format!("{missing} {NEEDED}")),
    };
    let (Some(version), Ok(lacking)) = (version, Codec::lacking()) else {
        return broken("ffmpeg is there, and does not run", ffmpeg::INSTALL);
    };
    if ffmpeg::is_too_old(&version) {
        return Finding::Note(format!(
            "version {version} is too old: recording, cameras and the screen need 5.1 or later. \
             Install a newer one, or set HYDRA_DECK_FFMPEG_DIR to its folder."
        ));
    }
    let names: Vec<_> = lacking.into_iter().map(Codec::name).collect();
    match names.join(", ").as_str() {
        "" => Finding::Works(format!("version {version}, with every encoder that the deck uses")),
        names => Finding::Note(format!("version {version} cannot write {names}; a full build can")),
    }
}

fn clients() -> Finding {
    let connected = connect::connected();
    if let Some((client, program)) = connected.iter().find(|(_, program)| is_gone(program)) {
        let fault = format!("{client} runs {program}, which is not there");
        return broken(fault, &format!("Run `hydra-deck connect {client}` again."));
    }
    let names: Vec<_> = connected.iter().map(|(client, _)| client.to_string()).collect();
    match names.as_slice() {
        [] => Finding::Note("none is set up; `hydra-deck connect` lists them".into()),
        names => Finding::Works(names.join(", ")),
    }
}

fn is_gone(program: &str) -> bool {
    let path = std::path::Path::new(program);
    path.is_absolute() && !path.exists()
}
