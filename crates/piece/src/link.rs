//! Share links: a piece as the `?code=` of the official editor, and back.
//!
//! The editor runs the whole text as one function, where the deck runs each block apart and
//! retries one that ran before its definitions. [`script`] bridges the two.

use base64::Engine;
use base64::engine::DecodePaddingMode;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, STANDARD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};

use crate::outline::Outline;
use crate::piece::Piece;
use crate::text::{self, MAX_TEXT_BYTES, Section, TextError};

const EDITOR: &str = "https://hydra.ojack.xyz/";
/// Percent-encoding triples a byte, and base64 adds a third.
const MAX_LINK_BYTES: usize = 4 * MAX_TEXT_BYTES;
/// What the deck adds to Hydra, for a piece that uses it to play in the editor.
const STAND_INS: &str = include_str!("stand-ins.txt").trim_ascii_end();
const CONTROLS: [&str; 3] = ["knob", "midiIn", "oscIn"];
const SCOPE_OPEN: &str = "await (async () => {\n";
const SCOPE_CLOSE: &str = "\n})();";

/// What JavaScript's `encodeURIComponent` escapes.
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

const ANY_PADDING: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error(
        "the link names the sketch `{0}`, whose code is kept by the editor and not in the link"
    )]
    SketchId(String),
    #[error("the link has no `code=` part")]
    NoCode,
    #[error("the link's `code=` part cannot be decoded; it may have been cut short")]
    Garbled,
    #[error("the link is {0} bytes, and the limit is {MAX_LINK_BYTES}")]
    TooLong(usize),
    #[error(transparent)]
    Text(#[from] TextError),
}

/// Whether the text is meant as a link, and not as a name or a path.
pub fn is_link(text: &str) -> bool {
    let scheme = text.trim_start().split_once("://").map_or("", |(scheme, _)| scheme);
    ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
        || ["?code=", "&code=", "?sketch_id="].iter().any(|part| text.contains(part))
}

pub fn encode(piece: &Piece) -> String {
    let code = STANDARD.encode(utf8_percent_encode(&script(piece), COMPONENT).to_string());
    format!("{EDITOR}?code={}", utf8_percent_encode(&code, COMPONENT))
}

pub fn decode(link: &str) -> Result<Vec<Section>, LinkError> {
    if link.len() > MAX_LINK_BYTES {
        return Err(LinkError::TooLong(link.len()));
    }
    let link = link.split_once('#').map_or(link, |(link, _)| link).trim();
    let query = link.split_once('?').ok_or(LinkError::NoCode)?.1;
    let value = |key: &str| {
        url::form_urlencoded::parse(query.as_bytes())
            .find(|(name, value)| name == key && !value.is_empty())
            .map(|(_, value)| value)
    };
    if let Some(id) = value("sketch_id") {
        return Err(LinkError::SketchId(id.chars().take(64).collect()));
    }
    // Forums turn `+` into a space, wrap long lines, and sometimes escape a link a second time.
    let code = value("code").ok_or(LinkError::NoCode)?.replace(' ', "+").replace(['\r', '\n'], "");
    let code: Vec<u8> = percent_decode(code.as_bytes()).collect();
    let escaped = ANY_PADDING.decode(code).map_err(|_| LinkError::Garbled)?;
    let source = percent_decode(&escaped).decode_utf8().map_err(|_| LinkError::Garbled)?;
    let mut sections = text::parse(&source)?;
    if text::has_markers(&source) {
        sections.retain(|section| section.code != STAND_INS);
        sections.iter_mut().for_each(unwrap_scope);
    }
    Ok(sections)
}

/// The piece as one script that draws the same picture. Settings become blocks.
pub fn script(piece: &Piece) -> String {
    let steps = piece.steps();
    let outlines: Vec<_> = steps.iter().map(|step| Outline::of(&step.code)).collect();
    let order = running_order(&outlines);
    let mut sections: Vec<(String, String)> = Vec::new();
    if outlines.iter().any(|outline| CONTROLS.iter().any(|name| outline.mentions.contains(name))) {
        let name = text::free_name("deck-controls", |name| piece.block(name).is_some());
        sections.push((name, STAND_INS.into()));
    }
    for (position, &index) in order.iter().enumerate() {
        let step = &steps[index];
        let taken = |name: &str| {
            piece.block(name).is_some() || sections.iter().any(|(other, _)| other == name)
        };
        let name = match step.name.strip_prefix('@') {
            Some(setting) => {
                // A knob's name may hold what a block's may not.
                let plain = setting.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
                text::free_name(&format!("set-{plain}"), taken)
            }
            None if order[position + 1..].contains(&index) => {
                text::free_name(&format!("{}-early", step.name), taken)
            }
            None => step.name.clone(),
        };
        let code = if steps.len() > 1 && outlines[index].needs_own_scope {
            format!("{SCOPE_OPEN}{}{SCOPE_CLOSE}", step.code)
        } else {
            step.code.clone()
        };
        sections.push((name, code));
    }
    text::join(sections.iter().map(|(name, code)| (name.as_str(), code.as_str())))
}

fn unwrap_scope(section: &mut Section) {
    let inner = section.code.strip_prefix(SCOPE_OPEN).and_then(|it| it.strip_suffix(SCOPE_CLOSE));
    // Two scopes in a row start and end like one.
    if let Some(inner) = inner.filter(|inner| !inner.contains(SCOPE_CLOSE)) {
        section.code = inner.to_owned();
        section.first_line += 1;
    }
}

/// Serial order, except that scripts and definitions run before their users. A block that moved
/// up past one that sets the same thing runs again in its own place, so that it still wins.
fn running_order(outlines: &[Outline]) -> Vec<usize> {
    let mut order = Vec::new();
    let mut seen = vec![false; outlines.len()];
    for index in (0..outlines.len()).filter(|&index| outlines[index].loads_script) {
        place(index, outlines, &mut seen, &mut order);
    }
    for (index, outline) in outlines.iter().enumerate() {
        place(index, outlines, &mut seen, &mut order);
        let mut since = order.iter().rev().take_while(|&&other| other != index);
        if since.any(|&other| !outlines[other].claims.is_disjoint(&outline.claims)) {
            order.push(index);
        }
    }
    order
}

fn place(index: usize, outlines: &[Outline], seen: &mut [bool], order: &mut Vec<usize>) {
    if std::mem::replace(&mut seen[index], true) {
        return;
    }
    let user = &outlines[index];
    for (other, definer) in outlines.iter().enumerate() {
        let mut used = definer.defines.intersection(&user.mentions);
        if used.any(|name| !user.defines.contains(name)) {
            place(other, outlines, seen, order);
        }
    }
    order.push(index);
}
