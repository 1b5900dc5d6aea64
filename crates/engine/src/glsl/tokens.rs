//! Splits GLSL into words, numbers and single punctuation marks.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Whitespace or a comment came before it. Without one, `+` `=` is `+=`.
    pub spaced: bool,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    }
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    let continues = |index: usize| {
        let is_sign =
            matches!(bytes[index], b'+' | b'-') && matches!(bytes[index - 1], b'e' | b'E');
        bytes[index].is_ascii_alphanumeric() || bytes[index] == b'.' || (is_sign && !is_hex)
    };
    (1..bytes.len()).find(|&index| !continues(index)).unwrap_or(bytes.len())
}

pub fn tokenize(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::with_capacity(source.len() / 3);
    let mut rest = source;
    let mut spaced = false;
    while let Some(first) = rest.chars().next() {
        let second_is_digit = rest.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
        let (length, is_token) = if first.is_whitespace() {
            (first.len_utf8(), false)
        } else if rest.starts_with("//") || first == '#' {
            // Only harmless directives are left after preprocessing.
            (rest.find(['\n', '\r']).unwrap_or(rest.len()), false)
        } else if let Some(comment) = rest.strip_prefix("/*") {
            (comment.find("*/").map_or(rest.len(), |end| end + 4), false)
        } else if first.is_ascii_digit() || (first == '.' && second_is_digit) {
            (number_length(rest), true)
        } else if first.is_ascii_alphabetic() || first == '_' {
            let end = rest.find(|next: char| !next.is_ascii_alphanumeric() && next != '_');
            (end.unwrap_or(rest.len()), true)
        } else {
            (first.len_utf8(), true)
        };
        if is_token {
            tokens.push(Token { text: &rest[..length], spaced });
        }
        spaced = !is_token;
        rest = &rest[length..];
    }
    tokens
}

/// The index of the bracket that closes the one at `open`, or the last index.
pub fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            "(" | "{" | "[" => depth += 1,
            ")" | "}" | "]" => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return index;
        }
    }
    tokens.len().saturating_sub(1)
}
