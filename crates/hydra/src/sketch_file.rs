//! Sketches in files: any that the command line names, and the few that a tool may open.

use std::path::{Component, Path, PathBuf};

use engine::Report;
use piece::text::{self, Section, TextError};
use piece::{Author, EditError, FileError, Piece};
use tools::Refusal;

use crate::problems::{SentText, blame_bracket};
use crate::{MEDIA, SKETCHES, program, refusals};

/// A `.js` file, with or without `// @block` lines, or a piece that the deck saved as `.json`.
#[derive(Debug)]
pub struct SketchFile {
    pub program: Vec<engine::Block>,
    lines: SentText,
}

#[derive(Debug, thiserror::Error)]
pub enum SketchFileError {
    #[error("{} {}", .0.display(), .1)]
    File(PathBuf, FileError),
    #[error("{}: {}", .0.display(), .1)]
    Text(PathBuf, TextError),
    #[error("{}: {}", .0.display(), .1)]
    TooLarge(PathBuf, EditError),
}

impl SketchFile {
    pub fn read(path: &Path) -> Result<Self, SketchFileError> {
        let unreadable = |error| SketchFileError::File(path.into(), error);
        if has_extension(path, "json") {
            let piece = piece::library::read_piece(path).map_err(unreadable)?;
            return Ok(Self { program: program(&piece), lines: SentText::default() });
        }
        let code = piece::read_text(path).map_err(unreadable)?;
        let sections = text::parse(&code).map_err(|it| SketchFileError::Text(path.into(), it))?;
        let piece = Piece::from_sections(&sections, Author::Human).within_limits();
        let piece = piece.map_err(|error| SketchFileError::TooLarge(path.into(), error))?;
        Ok(Self { program: program(&piece), lines: SentText::of(&sections) })
    }

    /// Turns each problem's line in its block into the line in a `.js` file.
    pub fn locate(&self, report: &mut Report) {
        for problem in report.errors.iter_mut().chain(&mut report.warnings) {
            let block = self.program.iter().find(|it| Some(&it.name) == problem.block.as_ref());
            blame_bracket(problem, block.map_or("", |block| &block.code));
            problem.line = self.lines.line_of(problem);
        }
    }
}

pub(crate) fn is_script(path: &Path) -> bool {
    has_extension(path, "js")
}

/// Reads a script for a tool. Whatever links lead there, it must really be a `.js` file, and not
/// one of the deck's own. A relative path stays in the library.
pub(crate) fn read_script(home: &Path, named: &str) -> Result<Vec<Section>, Refusal> {
    let refuse = |error, reason: &dyn std::fmt::Display| {
        let hint =
            "Give the absolute path of a .js file, or its name in the deck's sketches folder.";
        Refusal::new(error, format!("{named} {reason}."), hint)
    };
    let unreadable = |error: FileError| match error.is_missing() {
        true => refuse("not_found", &"does not exist"),
        false => refuse("bad_file", &error),
    };
    let given = tilde::expand(named);
    let leaves = || refuse("bad_name", &"leads out of the sketches folder");
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if given.is_relative() && !given.components().all(descends) {
        return Err(leaves());
    }
    let real =
        home.join(SKETCHES).join(&given).canonicalize().map_err(|it| unreadable(it.into()))?;
    let is_in = |folder: &Path| folder.canonicalize().is_ok_and(|folder| real.starts_with(folder));
    let in_library = is_in(&home.join(SKETCHES));
    if given.is_relative() && !in_library {
        return Err(leaves());
    }
    if !is_script(&real) {
        return Err(refuse("bad_file", &"is a link to a file of another kind"));
    }
    if is_in(home) && !in_library && !is_in(&home.join(MEDIA)) {
        return Err(refuse("bad_file", &"is among the deck's own files"));
    }
    text::parse(&piece::read_text(&real).map_err(unreadable)?).map_err(refusals::text)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
