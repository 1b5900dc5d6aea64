//! Each failure as a refusal: a code, what happened, and the next step.

use std::fmt::Display;

use engine::{EngineError, ProblemKind, Report};
use piece::library::LibraryError;
use piece::link::LinkError;
use piece::text::TextError;
use piece::{EditError, HistoryError, Piece};
use tools::Refusal;

use crate::live::MAX_WAITING_WRITES;
use crate::problems::SentText;

const NO_TAB: &str = "Only a primary tab can play it, and /out is a mirror. Ask the person to run \
                      `hydra-deck open`, or draw it with Hydra's own functions.";
const TAKE: &str = "pass take=true only if they asked you to change their work.";

/// Code that the dry run, or the live engine, would not play.
pub fn code(report: Report, piece: &Piece, sent: &SentText) -> Refusal {
    let errors = sent.locate(report.errors, piece);
    let needs_browser = errors.iter().find(|it| it.problem.kind == ProblemKind::NeedsBrowser);
    let Some(first) = needs_browser.or(errors.first()).map(|it| &it.problem) else {
        return Refusal::internal("The code was refused with no error.");
    };
    let (error, hint) = match needs_browser {
        Some(_) => ("needs_browser", NO_TAB),
        None => ("dry_run_failed", "Fix what `errors` names, and send the code again."),
    };
    let place = match (&first.block, first.line) {
        (Some(block), Some(line)) => format!("Block `{block}`, line {line}: "),
        (Some(block), None) => format!("Block `{block}`: "),
        (None, _) => String::new(),
    };
    let say = format!("{place}{}. Nothing changed.", first.message.trim_end_matches('.'));
    let is_about_tab = |own: &&str| needs_browser.is_none() || own.contains("tab");
    Refusal::new(error, say, first.hint.as_deref().filter(is_about_tab).unwrap_or(hint))
        .with("errors", &errors)
        .with("warnings", some(sent.locate(report.warnings, piece)))
        .with("console", some(report.console))
}

pub fn engine(error: EngineError) -> Refusal {
    let hint = match error {
        EngineError::NoAdapter(_) => "`hydra-deck doctor` says how to install a graphics driver.",
        _ => "Nothing was stored. Try again; hydra_state shows how the engine is.",
    };
    Refusal::new("engine_failed", sentence(error), hint)
}

pub fn tab_has_other_code() -> Refusal {
    let say = "The primary tab's editor holds code that no agent wrote.";
    let hint =
        format!("Read `tab_editor` in hydra_document, and add blocks with hydra_block; {TAKE}");
    Refusal::new("tab_has_other_code", say, hint)
}

pub fn busy() -> Refusal {
    let say = format!("{MAX_WAITING_WRITES} writes are already waiting.");
    Refusal::new("busy", say, "Wait for your earlier calls to answer, then try again.")
}

pub fn not_stored(error: &std::io::Error, consequence: &str) -> Refusal {
    Refusal::new(
        "storage_failed",
        format!("The change could not be stored in history.jsonl: {error}. {consequence}"),
        "Check that the deck's home has free space and can be written. If the file was removed, \
         restart the deck.",
    )
}

pub fn text(error: TextError) -> Refusal {
    let say = sentence(&error);
    match error {
        TextError::BadName { .. } => Refusal::new("bad_name", say, "Use a name such as `base`."),
        TextError::Duplicate { .. } => {
            Refusal::new("duplicate_block", say, "Give each block a name of its own.")
        }
        TextError::MarkerInBlock { .. } => Refusal::new(
            "marker_in_block",
            say,
            "Send each block in a call of its own, or the whole piece with hydra_sketch.",
        ),
        TextError::TooLong(_) | TextError::TooManyBlocks(_) => too_large(say),
    }
}

pub fn edit(error: EditError) -> Refusal {
    let say = sentence(&error);
    match error {
        EditError::HumanBlock(name) => {
            let hint = format!("Leave it and use another name; {TAKE}");
            Refusal::new("human_block", say, hint).with("block", name)
        }
        EditError::HumanBlocks(names) => {
            let hint = format!("Change single blocks with hydra_block; {TAKE}");
            Refusal::new("human_blocks", say, hint).with("blocks", names)
        }
        EditError::NoBlock(_) => Refusal::new("no_block", say, "hydra_document lists the blocks."),
        EditError::TooManyBlocks(_) | EditError::TooLong(_) => too_large(say),
    }
}

pub fn history(error: HistoryError) -> Refusal {
    let say = sentence(&error);
    let (error, hint) = match error {
        HistoryError::Edit(error) => return edit(error),
        HistoryError::NoChange { .. } => ("no_change", "hydra_history lists the ids.".into()),
        HistoryError::NothingToUndo => {
            ("nothing_to_undo", "Pass `to` to bring back any change in hydra_history.".into())
        }
        HistoryError::HumanChange(_) => ("human_change", format!("Leave it; {TAKE}")),
        HistoryError::File(_) => ("damaged", "Choose another change from hydra_history.".into()),
    };
    Refusal::new(error, say, hint)
}

pub fn library(error: LibraryError) -> Refusal {
    let (code, hint) = match error {
        LibraryError::BadName { .. } => (
            "bad_name",
            "Use a plain name such as `first-set`. hydra_load also takes a link or a .js file.",
        ),
        LibraryError::BadTags => ("bad_arguments", "Use fewer or shorter tags."),
        LibraryError::Exists(_) => ("exists", "Choose another name, or pass overwrite=true."),
        LibraryError::NotFound(_) => ("not_found", "hydra_sketches lists what is saved."),
        LibraryError::Unreadable { .. } => ("damaged", "Repair the file, or load another sketch."),
        LibraryError::Io(_) => ("storage_failed", "Check the sketches folder and the free space."),
    };
    Refusal::new(code, sentence(error), hint)
}

pub fn link(error: LinkError) -> Refusal {
    let say = sentence(&error);
    match error {
        LinkError::Text(error) => text(error),
        LinkError::TooLong(_) => too_large(say),
        LinkError::SketchId(_) => Refusal::new(
            "sketch_id",
            say,
            "Open the link in a browser, and send its code with hydra_sketch.",
        ),
        LinkError::NoCode | LinkError::Garbled => {
            Refusal::new("bad_link", say, "Copy the whole link, with all that follows `?code=`.")
        }
    }
}

pub fn no_code(hint: &str) -> Refusal {
    Refusal::new("no_code", "There is no code in it.", hint)
}

fn too_large(say: String) -> Refusal {
    Refusal::new("too_large", say, "Drop blocks, or bring long code in with loadScript.")
}

fn some<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

pub fn sentence(error: impl Display) -> String {
    let mut text = format!("{error}.");
    // A sentence that starts with a file's name keeps its spelling.
    let first_word = text.split(' ').next().unwrap_or_default();
    if !first_word.contains('.')
        && let Some(first) = text.get_mut(..1)
    {
        first.make_ascii_uppercase();
    }
    text
}
