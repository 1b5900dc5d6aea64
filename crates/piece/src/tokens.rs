//! Just enough of a JavaScript lexer to tell code from comments, strings and patterns.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A name, a keyword or a number.
    Word,
    /// A quoted string, a stretch of a template string, or a regular expression.
    Literal,
    LineComment,
    BlockComment,
    /// One punctuation character.
    Mark,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn is_comment(&self) -> bool {
        matches!(self.kind, Kind::LineComment | Kind::BlockComment)
    }
}

const WORDS_BEFORE_A_VALUE: &[&str] =
    &["await", "case", "delete", "do", "else", "in", "of", "return", "typeof", "void", "yield"];
const WORDS_BEFORE_A_CONDITION: &[&str] = &["for", "if", "while", "with"];

/// Never fails: whatever is left open runs to the end of its line or of the code.
pub(crate) fn tokens(code: &str) -> impl Iterator<Item = Token<'_>> {
    Lexer { code, at: 0, previous: "", expects_value: true, braces: Vec::new(), parens: Vec::new() }
}

struct Lexer<'a> {
    code: &'a str,
    at: usize,
    previous: &'a str,
    /// A `/` here starts a regular expression, and is not a division.
    expects_value: bool,
    /// For each open brace, whether it is a template's `${`.
    braces: Vec<bool>,
    /// For each open parenthesis, whether it holds a statement's condition.
    parens: Vec<bool>,
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let rest = self.code[self.at..].trim_start();
        let start = self.code.len() - rest.len();
        let first = rest.chars().next()?;
        let (kind, length) = match first {
            '/' if rest.starts_with("//") => {
                (Kind::LineComment, rest.find('\n').unwrap_or(rest.len()))
            }
            '/' if rest.starts_with("/*") => {
                (Kind::BlockComment, rest[2..].find("*/").map_or(rest.len(), |end| end + 4))
            }
            '/' if self.expects_value => (Kind::Literal, quoted_length(rest)),
            '\'' | '"' => (Kind::Literal, quoted_length(rest)),
            '`' => (Kind::Literal, self.template_length(rest)),
            '}' if self.braces.pop() == Some(true) => (Kind::Literal, self.template_length(rest)),
            _ if is_word(first) => (Kind::Word, rest.find(|c| !is_word(c)).unwrap_or(rest.len())),
            _ => (Kind::Mark, first.len_utf8()),
        };
        self.at = start + length;
        let token = Token { kind, text: &rest[..length], start };
        if !token.is_comment() {
            self.follow(token);
        }
        Some(token)
    }
}

impl<'a> Lexer<'a> {
    fn follow(&mut self, token: Token<'a>) {
        self.expects_value = match (token.kind, token.text) {
            (Kind::Word, word) => self.previous != "." && WORDS_BEFORE_A_VALUE.contains(&word),
            (Kind::Literal, text) => text.ends_with("${"),
            (_, "(") => {
                self.parens.push(WORDS_BEFORE_A_CONDITION.contains(&self.previous));
                true
            }
            (_, ")") => self.parens.pop().unwrap_or(false),
            (_, "{") => {
                self.braces.push(false);
                true
            }
            (_, "]") => false,
            (_, "+" | "-") => self.previous != token.text,
            (_, ".") => false,
            _ => true,
        };
        self.previous = token.text;
    }

    /// From a backtick or a closing brace, to the next backtick or `${`.
    fn template_length(&mut self, rest: &str) -> usize {
        let mut bytes = rest.bytes().enumerate().skip(1);
        while let Some((at, byte)) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b'`' => return at + 1,
                b'$' if rest[at..].starts_with("${") => {
                    self.braces.push(true);
                    return at + 2;
                }
                _ => {}
            }
        }
        rest.len()
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The length of the string or regular expression that `rest` starts with.
fn quoted_length(rest: &str) -> usize {
    let quote = rest.as_bytes()[0];
    let mut in_class = false;
    let mut bytes = rest.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'\n' => return at,
            b'[' | b']' if quote == b'/' => in_class = byte == b'[',
            _ if byte == quote && !in_class => return at + 1,
            _ => {}
        }
    }
    rest.len()
}
