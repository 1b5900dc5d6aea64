//! What a block's code seems to define, use and set, judged from its tokens alone.

use std::collections::HashSet;

use crate::tokens::{Kind, Token, tokens};

const DECLARING: &[&str] = &["class", "const", "function", "let", "var"];
const GLOBAL_OBJECTS: &[&str] = &["globalThis", "window"];
/// Hydra's own variables, which exist before any block assigns them.
const HYDRA_VARIABLES: &[&str] = &["afterUpdate", "bpm", "fps", "speed", "time", "update"];

#[derive(Debug, Default)]
pub(crate) struct Outline<'a> {
    /// Globals that it assigns, and transforms that it adds.
    pub defines: HashSet<&'a str>,
    pub mentions: HashSet<&'a str>,
    /// Outputs, sources and other things of which the last setter wins.
    pub claims: HashSet<&'a str>,
    pub loads_script: bool,
    /// Pasted straight after other code, it could change that code's meaning or its own.
    pub needs_own_scope: bool,
}

impl<'a> Outline<'a> {
    pub fn of(code: &'a str) -> Self {
        let code: Vec<Token> = tokens(code).filter(|token| !token.is_comment()).collect();
        let text = |at: usize| code.get(at).map_or("", |token| token.text);
        let mut outline = Self {
            needs_own_scope: code.first().is_some_and(|first| first.kind != Kind::Word),
            ..Self::default()
        };
        let mut transforms = Vec::new();
        let mut locals = HashSet::new();
        for (at, token) in code.iter().enumerate() {
            let word = token.text.trim_matches(['"', '\'', '`']);
            let before = |steps: usize| text(at.wrapping_sub(steps));
            if word == "name" && text(at + 1) == ":" {
                transforms.push(text(at + 2).trim_matches(['"', '\'', '`']));
            }
            if token.kind != Kind::Word {
                continue;
            }
            outline.mentions.insert(word);
            outline.needs_own_scope |= DECLARING.contains(&word) || word == "return";
            let assigned = text(at + 1) == "=" && !matches!(text(at + 2), "=" | ">");
            if DECLARING.contains(&before(1)) {
                locals.insert(word);
            } else if assigned && (before(1) != "." || GLOBAL_OBJECTS.contains(&before(2))) {
                outline.claims.insert(word);
                if !HYDRA_VARIABLES.contains(&word) {
                    outline.defines.insert(word);
                }
            }
            match (word, text(at + 1), text(at + 2)) {
                ("out", "(", ")") => _ = outline.claims.insert("o0"),
                ("out", "(", output) => _ = outline.claims.insert(output),
                ("render" | "setResolution", "(", _) | ("s0" | "s1" | "s2" | "s3", ".", _) => {
                    outline.claims.insert(word);
                }
                ("loadScript" | "import", "(", _) => outline.loads_script = true,
                _ => {}
            }
        }
        if outline.mentions.contains("setFunction") {
            outline.defines.extend(transforms);
        }
        outline.defines.retain(|name| !locals.contains(name));
        outline
    }
}
