//! Places problems for their reader. The engine counts lines within a block, and callers count them
//! in the text that they sent.

use engine::{Problem, ProblemKind};
use piece::text::Section;
use piece::{Piece, Unpaired, unpaired};
use schemars::JsonSchema;
use serde::Serialize;

const MAX_QUOTED_CHARS: usize = 200;

/// An error or a warning. `line` counts in the text that was sent, if the block was in it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Located {
    #[serde(flatten)]
    pub problem: Problem,
    /// The line within the block, where that differs from `line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    block_line: Option<u32>,
    /// The code on that line.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<String>,
}

/// The line on which each block of a text starts.
#[derive(Clone, Debug, Default, Serialize, serde::Deserialize)]
pub(crate) struct SentText(Vec<(String, u32)>);

impl SentText {
    pub fn of(sections: &[Section]) -> Self {
        Self(sections.iter().map(|section| (section.name.clone(), section.first_line)).collect())
    }

    pub fn line_of(&self, problem: &Problem) -> Option<u32> {
        let block = self.0.iter().find(|(name, _)| Some(name) == problem.block.as_ref());
        Some(problem.line? + block.map_or(0, |(_, first_line)| first_line - 1))
    }

    pub fn locate(&self, problems: Vec<Problem>, piece: &Piece) -> Vec<Located> {
        let locate = |mut problem: Problem| {
            let block = problem.block.as_ref().and_then(|name| piece.block(name));
            let code = block.map_or("", |block| &block.code);
            blame_bracket(&mut problem, code);
            let line = self.line_of(&problem);
            let block_line = problem.line.filter(|_| problem.line != line);
            let code = quote(&problem, code);
            Located { problem: Problem { line, ..problem }, block_line, code }
        };
        problems.into_iter().map(locate).collect()
    }
}

/// Moves a syntax error in `code` back to the bracket or quote that led to it, if one did.
pub(crate) fn blame_bracket(problem: &mut Problem, code: &str) {
    // A hint means that the cause is known already.
    if problem.kind != ProblemKind::Syntax || problem.hint.is_some() {
        return;
    }
    let is_earlier = |it: &Unpaired| problem.line.is_none_or(|line| it.line <= line);
    if let Some(Unpaired { message, hint, line, column }) = unpaired(code).filter(is_earlier) {
        (problem.message, problem.hint) = (format!("SyntaxError: {message}"), Some(hint));
        (problem.line, problem.column) = (Some(line), Some(column));
    }
}

fn quote(problem: &Problem, code: &str) -> Option<String> {
    let line = code.lines().nth((problem.line? as usize).checked_sub(1)?)?;
    Some(line.chars().take(MAX_QUOTED_CHARS).collect())
}
