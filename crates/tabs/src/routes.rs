//! The pages, their files, and the door to the socket.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{Path, Query, Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use engine::MAX_SIDE;
use serde::Deserialize;
use serde_json::json;
use server::{Answer, Pages};
use tokio::sync::broadcast::error::RecvError;
use tools::{Gate, Refusal, Role};
use tower_http::services::ServeFile;

use crate::{Access, Tabs, assets, connection};

const MAX_MESSAGE_BYTES: usize = (MAX_SIDE * MAX_SIDE * 4) as usize + 1024;
const SHOWN_CALLS: usize = 60;

/// All that the routes serve.
pub struct Site {
    pub tabs: Tabs,
    pub access: Arc<Access>,
    pub gate: Gate,
    /// The library's folder.
    pub sketches: std::path::PathBuf,
    /// How the person at the deck runs this program.
    pub command: String,
}

type Shared = State<Arc<Site>>;

/// Call inside tokio.
pub fn routes(site: Site) -> Pages {
    tokio::spawn(share_activity(site.tabs.clone(), site.gate.clone()));
    let site = Arc::new(site);
    let public = Router::new()
        .route("/", get(page))
        .route("/out", get(page))
        .route("/stage", get(stage))
        .route("/assets/{name}", get(asset))
        .route(
            "/bridge.js",
            get(|| async { served("text/javascript; charset=utf-8", assets::BRIDGE) }),
        )
        .route("/media/{address}", get(media))
        .route("/ws", get(socket));
    let control = Router::new().route("/deck/ticket", post(ticket));
    Pages { public: public.with_state(Arc::clone(&site)), control: control.with_state(site) }
}

async fn share_activity(tabs: Tabs, gate: Gate) {
    let (mut calls, mut recent) = (gate.finished_calls(), VecDeque::new());
    loop {
        match calls.recv().await {
            Ok(call) if call.role == Role::Agent => {
                recent.push_front(call);
                recent.truncate(SHOWN_CALLS);
                tabs.share_with_operator("activity", &recent);
            }
            Ok(_) | Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
    }
}

fn served(kind: &'static str, body: &'static str) -> Response {
    ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache")], body).into_response()
}

fn is_on(origin: &str, headers: &HeaderMap) -> bool {
    headers.get(header::HOST).is_some_and(|host| {
        origin.as_bytes()["http://".len()..].eq_ignore_ascii_case(host.as_bytes())
    })
}

async fn page(State(site): Shared, uri: Uri, headers: HeaderMap) -> Response {
    let (page, stage) = (site.access.page_origin(), site.access.stage_origin());
    if !is_on(&page, &headers) {
        return Redirect::temporary(&format!(
            "{page}{}",
            uri.path_and_query().map_or("/", |it| it.as_str())
        ))
        .into_response();
    }
    let socket = page.replacen("http", "ws", 1);
    let policy = format!(
        "default-src 'none'; script-src 'self' blob:; style-src 'self' 'unsafe-inline'; img-src data:; \
         font-src data:; connect-src {socket}; frame-src {stage}; frame-ancestors 'none'; base-uri 'none'"
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin".into()),
        (header::CACHE_CONTROL, "no-cache".into()),
    ];
    let script = if uri.path() == "/out" { "out.js" } else { "page.js" };
    (headers, Html(assets::PAGE.replace("page.js", script))).into_response()
}

async fn stage(State(site): Shared, headers: HeaderMap) -> Response {
    if !is_on(&site.access.stage_origin(), &headers) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let policy = format!("frame-ancestors {}", site.access.page_origin());
    ([(header::CONTENT_SECURITY_POLICY, policy)], Html(assets::STAGE)).into_response()
}

async fn asset(Path(name): Path<String>) -> Response {
    assets::asset(&name)
        .map_or_else(|| StatusCode::NOT_FOUND.into_response(), |(kind, body)| served(kind, body))
}

async fn media(State(site): Shared, Path(address): Path<String>, request: Request) -> Response {
    let file = site.tabs.0.media.lock().file(&address);
    let Some(file) = file.filter(|_| is_on(&site.access.stage_origin(), request.headers())) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let Ok(mut response) = ServeFile::new(file).try_call(request).await else {
        return StatusCode::NOT_FOUND.into_response();
    };
    // Whatever the file holds, a browser must never run it as a page.
    for (name, value) in [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_SECURITY_POLICY, "sandbox"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response.into_response()
}

#[derive(Deserialize)]
struct Pass {
    #[serde(default)]
    pass: String,
}

async fn socket(
    State(site): Shared,
    Query(query): Query<Pass>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let origin = headers
        .get(header::ORIGIN)
        .and_then(|origin| origin.to_str().ok())
        .unwrap_or_default()
        .to_owned();
    if !site.access.admits(&origin, &query.pass) {
        tracing::warn!(
            "refused a websocket from origin {:?}",
            origin.chars().take(200).collect::<String>()
        );
        let hint =
            "Add the origin to allowed_origins in config.json, or use `hydra-deck extension`.";
        return Answer::from(Refusal::new("origin_refused", "This origin may not connect.", hint))
            .into_response();
    }
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    upgrade.on_upgrade(move |socket| connection::serve(site, origin, socket))
}

async fn ticket(
    State(site): Shared,
    axum::Extension(role): axum::Extension<Role>,
) -> Result<Response, Answer> {
    if role != Role::Operator {
        let say = "Only the operator can unlock the page.";
        return Err(Refusal::new("operator_only", say, "Ask the person at the deck.").into());
    }
    let ticket = site.access.new_ticket().map_err(|error| Refusal::internal(error.to_string()))?;
    let url = format!("{}/#ticket={}", site.access.page_origin(), ticket.expose());
    Ok(Json(json!({"ok": true, "url": url})).into_response())
}
