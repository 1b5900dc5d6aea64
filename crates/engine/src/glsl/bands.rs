//! Whether a shader can draw several bands of the picture at once.
//!
//! A chain is one long run of steps that each wait for the last, which leaves most of a processor
//! idle. Taking turns between pixels from several bands fills it, and changes no pixel. What
//! depends on the column alone is worked out once for all bands.

use std::collections::HashSet;

use super::outline::Item;
use super::rewrite::is_type;
use super::tokens::Token;

/// As many targets as software drivers draw into at once.
pub const MAX_BANDS: u32 = 8;

/// How many bands suit a shader that runs through so many tokens for a pixel. Each band adds as
/// much to the time that it takes to compile.
pub fn count_for(tokens: f64) -> Option<u32> {
    match tokens {
        ..3000.0 => Some(MAX_BANDS),
        ..12_000.0 => Some(MAX_BANDS / 2),
        _ => None,
    }
}

/// A `main` that can be written out once for each band.
pub struct Main<'a> {
    pub bands: u32,
    pub statements: Vec<&'a [Token<'a>]>,
    pub locals: HashSet<&'a str>,
}

fn has_any(tokens: &[Token], words: &[&str]) -> bool {
    tokens.iter().any(|token| words.contains(&token.text))
}

/// `None` unless `main` is a plain list of statements, and nothing else knows which pixel it is on.
pub fn plain_main<'a>(items: &[Item<'a>], used: &HashSet<&str>, bands: u32) -> Option<Main<'a>> {
    let is_shareable = |item: &Item| match item.function {
        Some("main") => true,
        Some(_) => !has_any(item.tokens, &["gl_FragCoord", "gl_FragColor"]),
        None => matches!(item.tokens[0].text, "uniform" | "varying" | "precision" | "const" | ";"),
    };
    let is_placed =
        used.contains("resolution") && !used.contains("uv") && !used.contains("discard");
    if !is_placed || !items.iter().all(is_shareable) {
        return None;
    }
    let main = items.iter().rfind(|item| item.function == Some("main"))?.tokens;
    let body = main.get(main.iter().position(|token| token.text == "{")? + 1..main.len() - 1)?;
    if has_any(body, &["{", "if", "for", "return"]) {
        return None;
    }
    let declarations = body.windows(2).filter(|pair| is_type(pair[0].text) && pair[1].is_word());
    Some(Main {
        bands,
        statements: body.split_inclusive(|token| token.text == ";").collect(),
        locals: declarations.map(|pair| pair[1].text).collect(),
    })
}
