//! The checks that a request passes before any route sees it.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{
        HeaderMap, HeaderValue,
        header::{AUTHORIZATION, CONTENT_LENGTH, HOST, ORIGIN},
    },
    middleware::Next,
    response::{IntoResponse, Response},
};
use tools::{Refusal, Role};

use crate::{Answer, MAX_BODY_BYTES, header, http::Shared, too_large};

/// For every route. A page that points its own name at 127.0.0.1 still sends that name.
pub async fn host(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let hosts = request.headers().get_all(HOST);
    let is_ours = |host: &HeaderValue| host.to_str().is_ok_and(|h| is_local(h, shared.port));
    if hosts.iter().count() == 1 && hosts.iter().all(is_ours) {
        return next.run(request).await;
    }
    refuse(Refusal::new(
        "bad_host",
        "The Host header does not name this machine and port.",
        format!("Use http://127.0.0.1:{}.", shared.port),
    ))
}

fn is_local(host: &str, port: u16) -> bool {
    let (name, given_port) = host.rsplit_once(':').unwrap_or((host, "80"));
    (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost"))
        && given_port == port.to_string()
}

/// For the control API and MCP, which no web page may use.
pub async fn no_origin(request: Request, next: Next) -> Response {
    if !request.headers().contains_key(ORIGIN) {
        return next.run(request).await;
    }
    refuse(Refusal::new(
        "origin_refused",
        "The request has an Origin header, and web pages may not control the deck.",
        "Call from a program that is not a browser, with no Origin header.",
    ))
}

/// Lets in those who hold a secret, and leaves their [`Role`] in the request's extensions.
pub async fn secret(
    State(shared): State<Arc<Shared>>,
    mut request: Request,
    next: Next,
) -> Response {
    let length = request.headers().get(CONTENT_LENGTH);
    let length = length.and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    match role(&shared, request.headers()) {
        Err(refusal) => refuse(refusal),
        Ok(_) if length > Some(MAX_BODY_BYTES) => refuse(too_large()),
        Ok(role) => {
            request.extensions_mut().insert(role);
            next.run(request).await
        }
    }
}

fn role(shared: &Shared, headers: &HeaderMap) -> Result<Role, Refusal> {
    if let Some(key) = headers.get(header::KEY) {
        return if shared.deck.operator_key.matches(key.as_bytes()) {
            Ok(Role::Operator)
        } else {
            Err(Refusal::new(
                "bad_key",
                "X-Hydra-Key is not this deck's operator key.",
                "Leave it out, and send X-Hydra-Token to call as an agent.",
            ))
        };
    }
    let bearer = || {
        let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().as_bytes())
    };
    let say = match headers.get(header::TOKEN).map(HeaderValue::as_bytes).or_else(bearer) {
        Some(token) if shared.deck.token.matches(token) => return Ok(Role::Agent),
        Some(_) => "The token is not this deck's.",
        None => "The request has no token.",
    };
    Err(Refusal::new(
        "unauthorized",
        say,
        "Send the token as X-Hydra-Token or as a bearer token. `hydra-deck connect http` prints it.",
    ))
}

fn refuse(refusal: Refusal) -> Response {
    Answer::from(refusal).into_response()
}
