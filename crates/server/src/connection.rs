//! One HTTP connection to a deck that has proved who it is.
//!
//! The proof is asked for on each new socket and secrets go only down that socket, so a program
//! that takes over the port never sees one.

use std::{io, net::Ipv4Addr, time::Duration};

use axum::{
    body::Bytes,
    http::{Request, Response, header::HOST, request::Builder},
};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

use crate::{Answer, NAME, Secret, header, rest::Hello};

const HELLO_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_HELLO_BYTES: usize = 4096;

/// Where a deck should be, and how to tell that it is the right one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    pub port: u16,
    pub pid: Option<u32>,
    pub token: Secret,
}

/// What was at an address instead of the deck.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stranger {
    Nobody,
    /// Something accepted the connection and did not answer in time.
    Silent,
    OtherProgram,
    /// A deck with another token or another process.
    OtherDeck,
}

pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    address: Address,
}

pub(crate) enum Failure {
    NotSent,
    /// The deck may have acted on the request.
    Lost,
}

impl Connection {
    pub async fn open(address: Address) -> Result<Self, Stranger> {
        let challenge = Secret::random().map_err(|_| Stranger::Nobody)?;
        let (sender, hello) = greet(address.port, challenge.expose()).await?;
        let proof = address.token.prove(challenge.expose(), address.port, hello.pid);
        if proof.matches(hello.proof.as_bytes()) && address.pid.is_none_or(|pid| pid == hello.pid) {
            Ok(Self { sender, address: Address { pid: Some(hello.pid), ..address } })
        } else {
            Err(Stranger::OtherDeck)
        }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.address
    }

    pub(crate) async fn send(&mut self, request: Builder, body: Bytes) -> Result<Answer, Failure> {
        let request = request
            .header(HOST, host(self.address.port))
            .header(header::TOKEN, self.address.token.expose())
            .body(Full::new(body))
            .map_err(|_| Failure::NotSent)?;
        self.sender.ready().await.map_err(|_| Failure::NotSent)?;
        let response = self.sender.try_send_request(request).await.map_err(|mut error| {
            if error.take_message().is_some() { Failure::NotSent } else { Failure::Lost }
        })?;
        let (head, body) = Response::into_parts(response);
        let body = body.collect().await.map_err(|_| Failure::Lost)?.to_bytes();
        let lengths = head.headers.get(header::PICTURES).and_then(|value| value.to_str().ok());
        let answer = Answer::unpack(lengths.unwrap_or_default(), body).ok_or(Failure::Lost)?;
        Ok(Answer { is_shaped: head.headers.contains_key(header::SHAPED), ..answer })
    }
}

/// Whether what listens on a port says that it is a deck. Sends no secret.
pub async fn is_deck(port: u16) -> bool {
    greet(port, "").await.is_ok()
}

async fn greet(port: u16, challenge: &str) -> Result<(SendRequest<Full<Bytes>>, Hello), Stranger> {
    let exchange = async {
        let stream = connect(port).await.map_err(|_| Stranger::Nobody)?;
        ask_hello(stream, port, challenge).await.ok_or(Stranger::OtherProgram)
    };
    tokio::time::timeout(HELLO_TIMEOUT, exchange).await.unwrap_or(Err(Stranger::Silent))
}

async fn connect(port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn ask_hello(
    stream: TcpStream,
    port: u16,
    challenge: &str,
) -> Option<(SendRequest<Full<Bytes>>, Hello)> {
    let (mut sender, driver) = handshake(TokioIo::new(stream)).await.ok()?;
    tokio::spawn(driver);
    let request = Request::get(format!("/deck/hello?challenge={challenge}"));
    let request = request.header(HOST, host(port)).body(Full::default()).ok()?;
    let body = sender.send_request(request).await.ok()?.into_body();
    let body = Limited::new(body, MAX_HELLO_BYTES).collect().await.ok()?.to_bytes();
    let hello: Hello = serde_json::from_slice(&body).ok()?;
    (hello.name == NAME).then_some((sender, hello))
}

fn host(port: u16) -> String {
    format!("127.0.0.1:{port}")
}
