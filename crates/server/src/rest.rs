//! The control API under `/deck/`.

use std::{path::PathBuf, sync::Arc};

use axum::{
    Extension, Json,
    body::Bytes,
    extract::{
        Path, Query, State,
        rejection::{BytesRejection, PathRejection},
    },
    http::{
        HeaderMap, Method, StatusCode, Uri,
        header::{ACCEPT, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tools::{Caller, Door, Gate, Refusal, Role, Toolsets};

use crate::{Answer, NAME, Shape, VERSION, answer::PACKED, header, http::Shared, shape, too_large};

/// In place of a list of toolsets: those that a client gets when it chooses none.
pub const DEFAULT_TOOLSETS: &str = "default";

type Deck = State<Arc<Shared>>;
type Reply = Result<Json<Value>, Answer>;

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let status = status_of(&self);
        (status, [(CONTENT_TYPE, "application/json")], self.into_inlined()).into_response()
    }
}

fn status_of(answer: &Answer) -> StatusCode {
    match answer.text("error") {
        _ if answer.is_ok() => StatusCode::OK,
        "bad_arguments" | "bad_request" | "unknown_toolset" => StatusCode::BAD_REQUEST,
        "unauthorized" | "bad_key" => StatusCode::UNAUTHORIZED,
        "bad_host" | "origin_refused" | "operator_only" | "safe_mode" | "show_locked" => {
            StatusCode::FORBIDDEN
        }
        "unknown_tool" | "unknown_route" => StatusCode::NOT_FOUND,
        "wrong_method" => StatusCode::METHOD_NOT_ALLOWED,
        "too_large" => StatusCode::PAYLOAD_TOO_LARGE,
        "internal" => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}

/// What a deck tells anyone, so that a client knows who listens before it sends a secret.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub name: String,
    pub pid: u32,
    pub proof: String,
}

#[derive(Deserialize)]
pub struct Challenge {
    #[serde(default)]
    challenge: String,
}

pub async fn hello(State(shared): Deck, Query(query): Query<Challenge>) -> Json<Hello> {
    let pid = std::process::id();
    let proof = shared.deck.token.prove(&query.challenge, shared.port, pid);
    Json(Hello { name: NAME.into(), pid, proof: proof.expose().into() })
}

pub async fn status(State(shared): Deck) -> Json<Value> {
    Json(json!({
        "ok": true,
        "version": VERSION,
        "pid": std::process::id(),
        "url": format!("http://127.0.0.1:{}", shared.port),
        "uptime_seconds": shared.started.elapsed().as_secs(),
        "safe_mode": shared.deck.gate.policy().safe_mode,
    }))
}

pub async fn stop(State(shared): Deck, Extension(role): Extension<Role>) -> Reply {
    if role != Role::Operator {
        let say = "Only the operator can stop the deck.";
        return Err(Refusal::new("operator_only", say, "Ask the person at the deck.").into());
    }
    shared.stop.notify_one();
    Ok(Json(json!({ "ok": true, "pid": std::process::id() })))
}

/// The `toolsets` of a URL's query.
pub fn toolsets_in(uri: &Uri, gate: &Gate) -> Result<Option<Toolsets>, Refusal> {
    #[derive(Deserialize)]
    struct Selection {
        toolsets: Option<String>,
    }
    let Query(selection) = Query::<Selection>::try_from_uri(uri)
        .map_err(|error| bad_request(error.body_text(), "Write it as ?toolsets=hydra,show."))?;
    match selection.toolsets.as_deref() {
        Some(DEFAULT_TOOLSETS) => {
            Ok(Some(gate.default_toolsets(&Caller::new(Role::Agent, Door::Mcp, None))))
        }
        list => list.map(str::parse).transpose(),
    }
}

/// A door for models gets no more of the toolbox than they can bear.
pub async fn tools(
    State(shared): Deck,
    Extension(role): Extension<Role>,
    headers: HeaderMap,
    uri: Uri,
) -> Reply {
    let toolsets = toolsets_in(&uri, &shared.deck.gate)?.unwrap_or_else(Toolsets::all);
    let caller = Caller::new(role, Door::Rest, None);
    let gate = &shared.deck.gate;
    let specs = if headers.contains_key(header::DOOR) {
        gate.listed(&caller, &toolsets).await
    } else {
        gate.refresh(None).await;
        let all = gate.tools(&caller).filter(|spec| toolsets.contains(spec.toolset));
        all.map(Arc::unwrap_or_clone).collect()
    };
    Ok(Json(json!({ "ok": true, "tools": specs })))
}

pub async fn describe(
    State(shared): Deck,
    Extension(role): Extension<Role>,
    name: Result<Option<Path<String>>, PathRejection>,
) -> Reply {
    let name = tool_name(name)?;
    shared.deck.gate.refresh(Some(&name)).await;
    let spec = shared.deck.gate.describe(&Caller::new(role, Door::Rest, None), &name)?;
    Ok(Json(json!({ "ok": true, "tool": *spec })))
}

pub async fn call(
    State(shared): Deck,
    Extension(role): Extension<Role>,
    name: Result<Option<Path<String>>, PathRejection>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Answer> {
    let (name, arguments) = (tool_name(name)?, arguments(body)?);
    let caller = caller(role, &headers);
    let (door, asked) = (caller.door, Shape::default().as_asked(&name, &arguments));
    let mut answer = shape::call(&shared.deck.gate, caller, &name, arguments).await;
    // The proxy has defaults of its own.
    let left_to_proxy = (answer.is_shaped && door == Door::Mcp).then_some([(header::SHAPED, "1")]);
    if left_to_proxy.is_none() {
        asked.cut(&mut answer);
    }
    let accepted = headers.get(ACCEPT).and_then(|accept| accept.to_str().ok());
    let response = match (accepted, answer.pictures.first()) {
        (Some("image/png"), Some(png)) => {
            ([(CONTENT_TYPE, "image/png")], png.clone()).into_response()
        }
        (Some(PACKED), Some(_)) => {
            let (lengths, body) = answer.pack();
            ([(CONTENT_TYPE.as_str(), PACKED), (header::PICTURES, &lengths)], body).into_response()
        }
        _ => answer.into_response(),
    };
    Ok((left_to_proxy, response).into_response())
}

fn caller(role: Role, headers: &HeaderMap) -> Caller {
    let text = |name| Some(percent_decode(headers.get(name)?.as_bytes()).decode_utf8_lossy());
    let door = match text(header::DOOR).as_deref() {
        Some("mcp") => Door::Mcp,
        Some("chat") => Door::Chat,
        _ => Door::Rest,
    };
    let folder = text(header::FOLDER).map(|folder| PathBuf::from(&*folder));
    Caller {
        folder: folder.filter(|folder| folder.is_absolute()),
        ..Caller::new(role, door, text(header::CLIENT).as_deref())
    }
}

fn tool_name(name: Result<Option<Path<String>>, PathRejection>) -> Result<String, Refusal> {
    name.map(|name| name.map(|Path(name)| name).unwrap_or_default())
        .map_err(|error| bad_request(error.body_text(), ROUTES_HINT))
}

fn arguments(body: Result<Bytes, BytesRejection>) -> Result<Value, Refusal> {
    const HINT: &str = "Send the arguments as one JSON object, in UTF-8.";
    let body = body.map_err(|error| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        _ => bad_request(error.body_text(), HINT),
    })?;
    match body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii_end() {
        [] => Ok(Value::Null),
        json => serde_json::from_slice(json)
            .map_err(|error| bad_request(format!("The body is not JSON: {error}."), HINT)),
    }
}

const ROUTES_HINT: &str = "GET /deck/tools lists the tools, and POST /deck/tools/NAME calls one. \
                           MCP is at /mcp.";

pub async fn not_found() -> Answer {
    Refusal::new("unknown_route", "The deck has nothing at this path.", ROUTES_HINT).into()
}

pub async fn wrong_method(method: Method) -> Answer {
    Refusal::new("wrong_method", format!("This path does not take {method}."), ROUTES_HINT).into()
}

fn bad_request(say: String, hint: &str) -> Refusal {
    Refusal::new("bad_request", say, hint)
}
