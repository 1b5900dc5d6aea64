//! A piece as text: code split into blocks by `// @block name` lines.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::piece::{MAX_BLOCKS, MAX_CODE_BYTES};
use crate::tokens::{Kind, tokens};

pub const MAX_NAME_CHARS: usize = 64;
/// The name of code that has no `// @block` line above it.
const UNNAMED: &str = "main";
/// A full piece with its marker lines, and room for blank lines.
pub const MAX_TEXT_BYTES: usize = 2 * MAX_CODE_BYTES;

/// One block of a text. Its code has LF line ends, and no blank lines before or after it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Section {
    pub name: String,
    pub code: String,
    /// The line of the whole text on which `code` starts, counted from 1.
    pub first_line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    #[error(
        "{}{name:?} is not a block name: use 1 to {MAX_NAME_CHARS} letters, digits, `-`, `_` or `.`, with no spaces",
        line.map(|line| format!("line {line}: ")).unwrap_or_default()
    )]
    BadName { name: String, line: Option<u32> },
    #[error("line {line}: a block named `{name}` already starts on line {first}")]
    Duplicate { name: String, first: u32, line: u32 },
    #[error("line {line}: one block's code cannot hold a `// @block` line")]
    MarkerInBlock { line: u32 },
    #[error("the text is {0} bytes, and a piece holds at most {MAX_CODE_BYTES} bytes of code")]
    TooLong(usize),
    #[error("the text has {0} blocks, and a piece holds at most {MAX_BLOCKS}")]
    TooManyBlocks(usize),
}

/// The one spelling of a valid block name.
pub fn block_name(name: &str) -> Result<String, TextError> {
    let name: String = name.trim().nfc().take(MAX_NAME_CHARS + 1).collect();
    let allowed = |c: char| {
        c.is_alphanumeric()
            || "-_.".contains(c)
            || unicode_normalization::char::is_combining_mark(c)
    };
    if (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && name.chars().all(allowed) {
        Ok(name)
    } else {
        Err(TextError::BadName { name, line: None })
    }
}

/// Splits a whole piece. Code above the first marker becomes the block `main`.
pub fn parse(text: &str) -> Result<Vec<Section>, TextError> {
    let text = unfenced(clean(text)?);
    let markers = markers(&text);
    if markers.len() > MAX_BLOCKS {
        return Err(TextError::TooManyBlocks(markers.len()));
    }
    let mut sections = Vec::new();
    let mut lines = HashMap::new();
    for (index, marker) in markers.iter().enumerate() {
        let line = marker.line;
        let name = block_name(marker.name).map_err(|_| TextError::BadName {
            name: marker.name.chars().take(MAX_NAME_CHARS + 1).collect(),
            line: Some(line),
        })?;
        if let Some(first) = lines.insert(name.clone(), line) {
            return Err(TextError::Duplicate { name, first, line });
        }
        let end = markers.get(index + 1).map_or(text.len(), |next| next.start);
        sections.push(section(name, &text[marker.end..end], line));
    }
    let preamble = &text[..markers.first().map_or(text.len(), |marker| marker.start)];
    if !preamble.trim().is_empty() {
        let name = free_name(UNNAMED, |name| lines.contains_key(name));
        sections.insert(0, section(name, preamble, 1));
    }
    Ok(sections)
}

/// Reads the code of one block. It may start with its own marker, and hold no other.
pub fn parse_block(name: &str, code: &str) -> Result<Section, TextError> {
    let name = block_name(name)?;
    let code = unfenced(clean(code)?);
    let markers = markers(&code);
    let own = markers.first().filter(|marker| {
        code[..marker.start].trim().is_empty() && block_name(marker.name).as_ref() == Ok(&name)
    });
    if let Some(other) = markers.get(usize::from(own.is_some())) {
        return Err(TextError::MarkerInBlock { line: other.line });
    }
    let (start, line) = own.map_or((0, 1), |marker| (marker.end, marker.line));
    Ok(section(name, &code[start..], line))
}

/// One section of a text that is being edited, whose name may be bad or taken.
#[derive(Debug, PartialEq, serde::Serialize)]
pub struct Span {
    /// Empty for what lies above the first marker.
    pub name: String,
    pub code: String,
    /// The line of the marker, counted from 1. The section ends where the next one starts.
    pub line: u32,
    pub first_line: u32,
}

/// Where the sections of an editor's text are.
pub fn outline(text: &str) -> Result<Vec<Span>, TextError> {
    let text = clean(text)?;
    let markers = markers(&text);
    let span = |name: &str, line, body| {
        let Section { name, code, first_line } = section(name.nfc().collect(), body, line);
        Span { name, code, line, first_line }
    };
    let end = |index: usize| markers.get(index).map_or(text.len(), |next| next.start);
    let preamble = Some(span("", 1, &text[..end(0)])).filter(|span| !span.code.is_empty());
    let named =
        markers.iter().zip(1..).map(|(it, next)| span(it.name, it.line, &text[it.end..end(next)]));
    Ok(preamble.into_iter().chain(named).collect())
}

/// Whether the text names its blocks.
pub fn has_markers(text: &str) -> bool {
    clean(text).is_ok_and(|text| !markers(&text).is_empty())
}

/// Writes `(name, code)` pairs as text that [`parse`] reads back.
pub fn join<'a>(blocks: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let sections: Vec<_> =
        blocks.into_iter().map(|(name, code)| format!("// @block {name}\n{code}\n")).collect();
    sections.join("\n")
}

/// `wanted`, or the first of `wanted-2`, `wanted-3`, … that is not taken.
pub fn free_name(wanted: &str, taken: impl Fn(&str) -> bool) -> String {
    let stem: String = wanted.chars().take(MAX_NAME_CHARS - 4).collect();
    let mut name = stem.clone();
    let mut number = 1;
    while taken(&name) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}

fn clean(text: &str) -> Result<String, TextError> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(TextError::TooLong(text.len()));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Without the Markdown fence that models put around code. Line numbers stay true.
fn unfenced(text: String) -> String {
    let fenced = text
        .trim_start()
        .strip_prefix("```")
        .and_then(|rest| rest.trim_end().strip_suffix("\n```"));
    match fenced.and_then(|inside| inside.split_once('\n')) {
        Some((language, code)) if language.trim().chars().all(char::is_alphanumeric) => {
            let blank_lines = line_ends(&text[..text.len() - text.trim_start().len()]) as usize;
            "\n".repeat(blank_lines + 1) + code
        }
        _ => text,
    }
}

struct Marker<'a> {
    name: &'a str,
    line: u32,
    start: usize,
    end: usize,
}

fn markers(text: &str) -> Vec<Marker<'_>> {
    let mut found = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for comment in tokens(text).filter(|token| token.kind == Kind::LineComment) {
        let words = comment.text[2..].trim();
        let (tag, name) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
        let start = text[..comment.start].rfind('\n').map_or(0, |at| at + 1);
        if tag.eq_ignore_ascii_case("@block") && text[start..comment.start].trim().is_empty() {
            line += line_ends(&text[counted..start]);
            counted = start;
            let end = comment.start + comment.text.len();
            found.push(Marker { name: name.trim(), line, start, end });
        }
    }
    found
}

/// `body` starts on `line`. Its first line of code keeps its indent, so that columns stay true.
fn section(name: String, body: &str, line: u32) -> Section {
    let body = body.trim_end();
    let blank = &body[..body.len() - body.trim_start().len()];
    let start = blank.rfind('\n').map_or(0, |at| at + 1);
    Section { name, code: body[start..].to_owned(), first_line: line + line_ends(blank) }
}

fn line_ends(text: &str) -> u32 {
    text.matches('\n').count() as u32
}
