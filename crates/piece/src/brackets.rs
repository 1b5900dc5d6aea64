//! Finds the bracket, quote or comment that lacks its other half. JavaScript's parsers tell only
//! where they gave up, which is often past the end of the code.

use crate::tokens::{Kind, Token, tokens};

const PAIRS: [(&str, &str); 3] = [("(", ")"), ("[", "]"), ("{", "}")];

#[derive(Debug, PartialEq)]
pub struct Unpaired {
    pub message: String,
    pub hint: String,
    /// Both count from 1, and the column in characters.
    pub line: u32,
    pub column: u32,
}

struct Open<'a> {
    mark: &'a str,
    closer: &'a str,
    start: usize,
    /// The name just before it, as in `blend(`.
    after: Option<&'a str>,
}

impl<'a> Open<'a> {
    fn new(mark: &'a str, closer: &'a str, start: usize) -> Self {
        Self { mark, closer, start, after: None }
    }

    fn never_closed(&self, code: &str) -> Unpaired {
        let Self { mark, closer, start, after } = self;
        let (line, column) = place(code, *start);
        let after = after.map(|name| format!(" after {name:.64},")).unwrap_or_default();
        let comma = if after.is_empty() { "" } else { "," };
        let message = format!("the {mark}{after} at column {column}{comma} is never closed");
        let hint = format!("A {closer} is missing somewhere after it.");
        Unpaired { message, hint, line, column }
    }
}

fn closes_nothing(code: &str, Token { text, start, .. }: Token) -> Unpaired {
    let (line, column) = place(code, start);
    let message = format!("the {text} at column {column} closes nothing");
    Unpaired { message, hint: "Remove it, or add the bracket that it closes.".into(), line, column }
}

fn place(code: &str, at: usize) -> (u32, u32) {
    let lines = code[..at].split('\n');
    let column = lines.clone().next_back().unwrap_or_default().chars().count() + 1;
    (lines.count() as u32, column as u32)
}

/// Whether `text` ends with an `end` that is neither its first character nor escaped.
fn ends_with_unescaped(text: &str, end: &str) -> bool {
    let escapes = |inside: &str| inside.len() - inside.trim_end_matches('\\').len();
    text[1..].strip_suffix(end).is_some_and(|inside| escapes(inside).is_multiple_of(2))
}

/// `code` has LF line ends.
pub fn unpaired(code: &str) -> Option<Unpaired> {
    let (mut open, mut previous) = (Vec::<Open>::new(), None);
    for token @ Token { kind, text, start } in tokens(code) {
        match kind {
            Kind::BlockComment if !text[2..].ends_with("*/") => {
                return Some(Open::new("/*", "*/", start).never_closed(code));
            }
            Kind::Literal if text.starts_with(['`', '}']) => {
                if text.starts_with('`') {
                    open.push(Open::new("`", "`", start));
                } else if let Some(inner) = open.pop().filter(|it| it.mark != "${") {
                    return Some(inner.never_closed(code));
                }
                if ends_with_unescaped(text, "${") {
                    open.push(Open::new("${", "}", start + text.len() - 2));
                } else if ends_with_unescaped(text, "`") {
                    open.pop();
                }
            }
            Kind::Literal if !ends_with_unescaped(text, &text[..1]) => {
                // A slash out of place is no pattern, and hides the brackets that follow it.
                let quote = Some(&text[..1]).filter(|&first| first != "/")?;
                return Some(Open::new(quote, quote, start).never_closed(code));
            }
            Kind::Mark => {
                if let Some((mark, closer)) = PAIRS.into_iter().find(|pair| pair.0 == text) {
                    let after = previous.filter(|_| mark == "(");
                    open.push(Open { mark, closer, start, after });
                } else if PAIRS.iter().any(|pair| pair.1 == text) {
                    if open.iter().rev().all(|it| it.closer != text) {
                        return Some(closes_nothing(code, token));
                    }
                    if let Some(inner) = open.pop().filter(|it| it.closer != text) {
                        return Some(inner.never_closed(code));
                    }
                }
            }
            _ => {}
        }
        previous = (kind == Kind::Word).then_some(text);
    }
    open.pop().map(|innermost| innermost.never_closed(code))
}
