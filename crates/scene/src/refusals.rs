//! What goes wrong with a page, and what to do about it.

use std::time::Duration;

use tools::Refusal;

use crate::{page::Page, pages::Roster, port::Listening, protocol::Failure};

const ADD_SCRIPT: &str = "put <script src=\"http://127.0.0.1:8140/scene.js\"></script> (with the \
                          deck's port, if it is another) before the app's scripts";
const MAX_MESSAGE_CHARS: usize = 2000;

/// What became of a command that was not answered.
#[derive(Clone, Copy)]
pub enum Fate {
    NeverRuns,
    Started,
    Unknown,
}

fn unanswered(error: &'static str, what: String, hint: &str, fate: Fate) -> Refusal {
    let (ran, sentence) = match fate {
        Fate::NeverRuns => ("no", "It did not run, and it will not."),
        Fate::Started => ("started", "It had started, and may have had its effect."),
        Fate::Unknown => ("unknown", "It may have run, or may yet."),
    };
    Refusal::new(error, format!("{what} {sentence}"), hint).with("ran", ran)
}

pub fn timeout(command: &str, limit: Duration, fate: Fate) -> Refusal {
    let what = format!("The app did not answer {command} in {} s.", limit.as_secs_f32());
    let hint = "Its tab may be hidden, busy or paused in a debugger. Bring it to the front, and \
                read the state before you try again.";
    unanswered("timeout", what, hint, fate)
}

pub fn disconnected(command: &str, fate: Fate) -> Refusal {
    let what = format!("The page was closed or reloaded during {command}.");
    let hint = "Call again once it has loaded. A reload undoes live changes, and renews uuids.";
    unanswered("disconnected", what, hint, fate)
}

pub fn not_connected(roster: &Roster, port: &Listening) -> Refusal {
    let bridge = match port {
        Listening::On(port) => {
            format!("An OHZI app in development connects by itself, on port {port}: load its page.")
        }
        Listening::Failed(problem) => problem.clone(),
        Listening::Not => "OHZI's port is closed by scene.listen in config.json.".into(),
    };
    let hint = format!("{bridge} For any other three.js app, {ADD_SCRIPT}, and load it.");
    match &roster.turned_away {
        Some(why) => {
            let error = if why.is_mismatch { "protocol_mismatch" } else { "app_not_connected" };
            Refusal::new(error, format!("No app is connected. {}", why.reason), hint)
        }
        None => Refusal::new("app_not_connected", "No app is connected.", hint),
    }
}

pub fn from_app(page: &Page, command: &str, Failure { code, message }: Failure) -> Refusal {
    let (error, hint) = match code.as_str() {
        "not_found" if command == "go_to_view" => ("not_found", "list_views has the names."),
        "not_found" if command == "debug_clear" => ("not_found", "Leave `id` out to clear all."),
        "not_found" => ("not_found", "inspect_scene has the names and uuids; try its `filter`."),
        "bad_request" => ("bad_request", "Correct it and call again."),
        "no_camera" => ("no_camera", "Wait for the app to start; get_console shows its errors."),
        "no_controller" => ("no_controller", "Place the camera with set_camera's `position`."),
        "controller_owns_camera" => ("controller_owns_camera", USE_THE_ORBIT),
        "capture_failed" => ("capture_failed", "Try mode fast or a smaller size."),
        "unknown_render_mode" => ("unknown_render_mode", "list_render_modes has the names."),
        "unknown_command" if page.is_script => ("unknown_command", "Reload the page."),
        "unknown_command" => {
            let hint = format!("Register it with the app's DevBridge, or {ADD_SCRIPT}.");
            let say = format!("This app has no handler for {command}.");
            return Refusal::new("unknown_command", say, hint);
        }
        _ => ("handler_failed", "get_console may show the cause."),
    };
    Refusal::new(error, format!("{message:.MAX_MESSAGE_CHARS$}"), hint).with("page", page.id)
}

const USE_THE_ORBIT: &str = "Use tilt, orientation and target.";

pub fn controller_owns_camera() -> Refusal {
    let say = "The app's controller places the camera in every frame. Nothing changed.";
    Refusal::new("controller_owns_camera", say, USE_THE_ORBIT)
}

pub fn bad_reply(command: &str, why: impl std::fmt::Display) -> Refusal {
    let say = format!("The app's answer to {command} cannot be read: {:.200}.", why.to_string());
    Refusal::new("bad_reply", say, "It may have run. Check the app's handler for that command.")
}

pub fn bad_arguments(say: impl Into<String>, hint: impl Into<String>) -> Refusal {
    Refusal::new("bad_arguments", say, hint)
}
