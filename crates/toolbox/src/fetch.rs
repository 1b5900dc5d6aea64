//! A tool's `fetch`, which the deck carries out. Every hop is checked, and a name is connected to
//! only at the addresses that were checked.

use std::{
    error::Error,
    net::{IpAddr, SocketAddr},
    sync::OnceLock,
};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::{
    Client, Method, Response, StatusCode,
    dns::{Addrs, Name, Resolve, Resolving},
    header::LOCATION,
    redirect::Policy,
};
use serde_json::{Value, json};
use tools::Refusal;
use url::Url;

use crate::{
    hosts::{Host, is_public},
    protocol::{Fetch, MAX_BODY_BYTES},
};

const MAX_REDIRECTS: usize = 10;
/// These would address another site on the same server, or break the framing.
const OURS_TO_SET: [&str; 6] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding"];
const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

pub struct Fetcher {
    allow_private: Vec<Host>,
    /// Made on first use, since they load the system's certificates.
    public: OnceLock<reqwest::Result<Client>>,
    private: OnceLock<reqwest::Result<Client>>,
}

#[derive(Debug, thiserror::Error)]
#[error("not a public address")]
struct NotPublic;

struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> = found.filter(|it| is_public(it.ip())).collect();
            if public.is_empty() {
                Err(NotPublic.into())
            } else {
                Ok(Box::new(public.into_iter()) as Addrs)
            }
        })
    }
}

impl Fetcher {
    pub fn new(allow_private: Vec<Host>) -> Self {
        Self { allow_private, public: OnceLock::new(), private: OnceLock::new() }
    }

    pub async fn fetch(&self, granted: &[Host], request: Fetch) -> Result<Value, Refusal> {
        let Fetch { url, method, mut headers, body, follows_redirects } = request;
        let mut url =
            Url::parse(&url).map_err(|error| bad(format!("{url:?} is no URL: {error}.")))?;
        let mut method: Method =
            method.parse().map_err(|_| bad(format!("{method:?} is no method.")))?;
        let body = body.map(|body| BASE64_STANDARD.decode(body)).transpose();
        let mut body = body.map_err(|error| bad(format!("The body is damaged: {error}.")))?;
        if body.as_ref().is_some_and(|body| body.len() > MAX_BODY_BYTES) {
            return Err(too_large());
        }
        let without = |headers: &mut Vec<(String, String)>, names: &[&str]| {
            headers.retain(|(name, _)| !names.contains(&name.to_lowercase().as_str()));
        };
        without(&mut headers, &OURS_TO_SET);
        for hops in 0..=MAX_REDIRECTS {
            let mut request = self.client_for(granted, &url)?.request(method.clone(), url.clone());
            request = headers.iter().fold(request, |it, (name, value)| it.header(name, value));
            request = body.iter().fold(request, |it, body| it.body(body.clone()));
            let response = request.send().await.map_err(|error| failed(&url, &error))?;
            let location = response.headers().get(LOCATION);
            let next =
                location.and_then(|it| url.join(&String::from_utf8_lossy(it.as_bytes())).ok());
            let status = response.status();
            let Some(next) = next.filter(|_| follows_redirects && status.is_redirection()) else {
                return read(response, &url, hops > 0).await;
            };
            if next.origin() != url.origin() {
                without(&mut headers, &CREDENTIALS);
            }
            let keeps_method =
                matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            if !keeps_method && method != Method::HEAD {
                (method, body) = (Method::GET, None);
            }
            url = next;
        }
        let say = format!("The address redirects more than {MAX_REDIRECTS} times.");
        Err(Refusal::new("fetch_failed", say, "Check the address."))
    }

    fn client_for(&self, granted: &[Host], url: &Url) -> Result<&Client, Refusal> {
        if !matches!(url.scheme(), "http" | "https") {
            let say = format!("fetch takes http and https, not {}.", url.scheme());
            return Err(Refusal::new("not_granted", say, "A tool can read no files."));
        }
        if !granted.iter().any(|host| host.allows(url)) {
            let host = url.host_str().unwrap_or_default();
            let hint =
                format!("Add it to the tool: export const grants = {{ hosts: [{host:?}] }}.");
            return Err(Refusal::new(
                "not_granted",
                format!("{host} is not among its hosts."),
                hint,
            ));
        }
        // A proxy would resolve names where they cannot be checked.
        let builder = || {
            let agent = concat!("hydra-deck/", env!("CARGO_PKG_VERSION"));
            Client::builder().no_proxy().redirect(Policy::none()).user_agent(agent)
        };
        let literal: Option<IpAddr> = match url.host() {
            Some(url::Host::Ipv4(address)) => Some(address.into()),
            Some(url::Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        let client = if self.allow_private.iter().any(|host| host.allows(url)) {
            self.private.get_or_init(|| builder().build())
        } else if literal.is_none_or(is_public) {
            self.public.get_or_init(|| builder().dns_resolver(PublicOnly).build())
        } else {
            return Err(not_public(url));
        };
        client.as_ref().map_err(|error| failed(url, error))
    }
}

async fn read(mut response: Response, url: &Url, redirected: bool) -> Result<Value, Refusal> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| failed(url, &error))? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    let headers = response.headers().iter();
    let headers = headers.map(|(name, it)| (name.as_str(), String::from_utf8_lossy(it.as_bytes())));
    Ok(json!({
        "url": url.as_str(),
        "status": response.status().as_u16(),
        "statusText": response.status().canonical_reason().unwrap_or_default(),
        "redirected": redirected,
        "headers": headers.collect::<Vec<_>>(),
        "body": BASE64_STANDARD.encode(body),
    }))
}

fn failed(url: &Url, error: &(dyn Error + 'static)) -> Refusal {
    match error.source() {
        _ if error.is::<NotPublic>() => not_public(url),
        Some(cause) => failed(url, cause),
        None => {
            let say =
                format!("{} could not be fetched: {error}.", url.host_str().unwrap_or_default());
            Refusal::new("fetch_failed", say, "Check the address and the network.")
        }
    }
}

fn not_public(url: &Url) -> Refusal {
    let port = url.port_or_known_default().unwrap_or_default();
    let host = format!("{}:{port}", url.host_str().unwrap_or_default());
    Refusal::new(
        "private_address",
        format!("{host} is on this machine or a private network."),
        format!(
            "The operator can allow it in config.json: \"toolbox\": {{\"allow_private\": [{host:?}]}}."
        ),
    )
}

fn too_large() -> Refusal {
    let say = format!("The body is over the limit of {} MiB.", MAX_BODY_BYTES >> 20);
    Refusal::new("too_large", say, "Ask for less, with a Range header for instance.")
}

fn bad(say: String) -> Refusal {
    Refusal::new("bad_arguments", say, "Correct the call to fetch.")
}
