//! The functions on which `web/toolbox` builds the sandbox's globals. None does any I/O but `send`.

use std::{cell::RefCell, fmt::Display, rc::Rc};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use encoding_rs::Encoding;
use rquickjs::{Ctx, Exception, Function, Object, Result, TypedArray};
use serde_json::json;
use sha2::Digest;
use url::{Url, form_urlencoded, quirks};

use super::{html, picture, send};
use crate::protocol::{self, Failure, FromChild, MAX_OUTPUT_BYTES};

const CONSOLE_BYTES_KEPT: usize = 8000;
const MAX_RANDOM_BYTES: usize = 65_536;

pub type Bytes<'js> = TypedArray<'js, u8>;

/// What a run gives out beside its result.
#[derive(Default)]
pub struct Output {
    pub console: Vec<String>,
    /// PNG files, as base64.
    pub pictures: Vec<String>,
    logged_bytes: usize,
}

impl Output {
    fn log(&mut self, line: &str) {
        let room = CONSOLE_BYTES_KEPT.saturating_sub(self.logged_bytes);
        if room > 0 {
            self.console.push(line[..line.floor_char_boundary(room)].into());
        }
        self.logged_bytes += line.len() + 1;
        if self.logged_bytes > MAX_OUTPUT_BYTES {
            // An exception could be caught.
            send(&protocol::line(&FromChild::Failed(Failure::too_much_output())));
            std::process::exit(0);
        }
    }
}

pub fn all<'js>(ctx: &Ctx<'js>, output: &Rc<RefCell<Output>>) -> Result<Object<'js>> {
    let host = Object::new(ctx.clone())?;
    macro_rules! add {
        ($name:literal, $function:expr) => {
            host.set($name, Function::new(ctx.clone(), $function)?)?
        };
    }
    let (logs, shows) = (Rc::clone(output), Rc::clone(output));
    add!("send", |json: String| send(format!("{json}\n").as_bytes()));
    add!("log", move |line: String| logs.borrow_mut().log(&line));
    add!("show", move |ctx: Ctx<'js>, width: u32, height: u32, rgba: Bytes<'js>, of: usize| {
        let png = picture::encode(width, height, copied(&rgba), of).map_err(thrown(&ctx))?;
        shows.borrow_mut().pictures.push(BASE64_STANDARD.encode(png));
        Result::Ok(())
    });
    add!("decodePicture", decode_picture);
    add!("encode", |ctx: Ctx<'js>, text: String| Bytes::new_copy(ctx, text));
    add!("decode", decode);
    add!("digest", digest);
    add!("random", random);
    add!("url", url);
    add!("parseQuery", |query: String| {
        json!(form_urlencoded::parse(query.as_bytes()).collect::<Vec<_>>()).to_string()
    });
    add!("encodeQuery", |text: String| {
        form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
    });
    let documents = RefCell::new(html::Documents::default());
    add!("html", move |ctx: Ctx<'js>, operation: String, node: usize, text: String| {
        let answer = documents.borrow_mut().answer(&operation, node, &text);
        answer.map(|json| json.to_string()).map_err(thrown(&ctx))
    });
    Ok(host)
}

fn thrown<E: Display>(ctx: &Ctx) -> impl Fn(E) -> rquickjs::Error {
    move |error| Exception::throw_type(ctx, &error.to_string())
}

fn copied(bytes: &Bytes) -> Vec<u8> {
    // SAFETY: no script runs while the bytes are borrowed.
    unsafe { bytes.as_bytes() }.unwrap_or_default().to_vec()
}

fn decode_picture<'js>(ctx: Ctx<'js>, file: Bytes<'js>, max_side: u32) -> Result<Object<'js>> {
    let image = picture::decode(&copied(&file), max_side).map_err(thrown(&ctx))?;
    let decoded = Object::new(ctx.clone())?;
    decoded.set("width", image.width())?;
    decoded.set("height", image.height())?;
    decoded.set("data", Bytes::new_copy(ctx, image.as_raw())?)?;
    Ok(decoded)
}

fn decode<'js>(ctx: Ctx<'js>, label: String, bytes: Bytes<'js>) -> Result<String> {
    let encoding = Encoding::for_label(label.as_bytes());
    let encoding = encoding.ok_or_else(|| thrown(&ctx)(format!("{label:?} is no encoding")))?;
    Ok(encoding.decode(&copied(&bytes)).0.into_owned())
}

fn digest<'js>(ctx: Ctx<'js>, algorithm: String, bytes: Bytes<'js>) -> Result<Bytes<'js>> {
    let bytes = copied(&bytes);
    let digest = match algorithm.to_lowercase().replace('-', "").as_str() {
        "md5" => md5::Md5::digest(bytes).to_vec(),
        "sha1" => sha1::Sha1::digest(bytes).to_vec(),
        "sha256" => sha2::Sha256::digest(bytes).to_vec(),
        "sha384" => sha2::Sha384::digest(bytes).to_vec(),
        "sha512" => sha2::Sha512::digest(bytes).to_vec(),
        _ => return Err(thrown(&ctx)("the hashes are md5, sha1, sha256, sha384 and sha512")),
    };
    Bytes::new_copy(ctx, digest)
}

fn random<'js>(ctx: Ctx<'js>, length: usize) -> Result<Bytes<'js>> {
    if length > MAX_RANDOM_BYTES {
        return Err(thrown(&ctx)(format!("at most {MAX_RANDOM_BYTES} random bytes at a time")));
    }
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).map_err(thrown(&ctx))?;
    Bytes::new_copy(ctx, bytes)
}

/// The parts of an address as JSON, once `part` has been set to `value`. `href` resolves `value`.
fn url(ctx: Ctx, address: String, part: String, value: String) -> Result<String> {
    let invalid = |text: &str| thrown(&ctx)(format!("{text:?} is not a valid URL"));
    let mut url = Url::parse(&address).map_err(|_| invalid(&address))?;
    // As in a browser, a part that cannot be set stays as it is.
    match part.as_str() {
        "href" => url = url.join(&value).map_err(|_| invalid(&value))?,
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    let parts = json!({
        "href": url.as_str(),
        "origin": quirks::origin(&url),
        "protocol": quirks::protocol(&url),
        "username": quirks::username(&url),
        "password": quirks::password(&url),
        "host": quirks::host(&url),
        "hostname": quirks::hostname(&url),
        "port": quirks::port(&url),
        "pathname": quirks::pathname(&url),
        "search": quirks::search(&url),
        "hash": quirks::hash(&url),
    });
    Ok(parts.to_string())
}
