//! The bundled web files.

use serde_json::json;
use server::Secret;

use crate::access::OFFICIAL_EDITOR;

macro_rules! bundled {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/web/", $name))
    };
}

pub const PAGE: &str = include_str!("../../../web/page/index.html");
pub const STAGE: &str = include_str!("../../../web/tab/stage.html");
pub const BRIDGE: &str = bundled!("bridge.js");
/// Changes whenever the web code does, so that a page from an older deck knows to reload.
pub const VERSION: &str = bundled!("version");

pub fn asset(name: &str) -> Option<(&'static str, &'static str)> {
    const SCRIPT: &str = "text/javascript; charset=utf-8";
    Some(match name {
        "page.js" => (SCRIPT, bundled!("page.js")),
        "out.js" => (SCRIPT, bundled!("out.js")),
        "runtime.js" => (SCRIPT, bundled!("runtime.js")),
        "p5.js" => (SCRIPT, bundled!("p5.js")),
        "page.css" => ("text/css; charset=utf-8", bundled!("page.css")),
        _ => return None,
    })
}

/// The files of the browser extension, for a deck on `port`. It attaches by itself on `origins`.
pub fn extension_files(
    port: u16,
    pass: &Secret,
    origins: &[String],
) -> Vec<(&'static str, String)> {
    let origins = origins.iter().map(String::as_str).chain([OFFICIAL_EDITOR]);
    let matches: Vec<_> = origins.map(|origin| format!("{origin}/*")).collect();
    let manifest = json!({
        "manifest_version": 3,
        "name": "hydra-deck",
        "description": "Lets the deck on this machine play in a Hydra tab.",
        "version": server::VERSION,
        "minimum_chrome_version": "116",
        "permissions": ["activeTab", "scripting"],
        "action": {"default_title": "Let hydra-deck play in this tab"},
        "background": {"service_worker": "worker.js"},
        "content_scripts": [
            {"matches": matches, "js": ["relay.js"]},
            {"matches": matches, "js": ["content.js"], "world": "MAIN"},
        ],
    });
    let deck = json!(format!("ws://127.0.0.1:{port}/ws?pass={}", pass.expose()));
    vec![
        ("worker.js", format!("const DECK = {deck};\n{}", bundled!("worker.js"))),
        ("relay.js", bundled!("relay.js").into()),
        ("content.js", bundled!("content.js").into()),
        ("manifest.json", format!("{manifest:#}\n")),
    ]
}
