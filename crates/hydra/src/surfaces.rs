//! The engine and the tabs, as one. The engine always plays the piece and keeps the clock; tabs
//! follow it, and the primary tab answers where it can do better.

use std::sync::Arc;
use std::time::Duration;

use engine::{EngineError, Frames, Look, Picture, Problem, Report, Transition};
use piece::{Author, Piece};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tools::Refusal;

use crate::live::Hydra;
use crate::write::Writer;
use crate::{changed, program, refusals};

/// How often feeds look for a better surface.
const BEAT: Duration = Duration::from_millis(200);

/// Where a picture was drawn, or code was tried.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Surface {
    Native,
    Tab,
    Preview,
}

pub(crate) struct Verdict {
    pub report: Report,
    pub surface: Surface,
}

/// What tabs need to know beyond the piece itself.
#[derive(Default)]
pub(crate) struct Showing {
    /// From the engine's report on the last change.
    pub blocks: Vec<engine::BlockFacts>,
    /// Counts the changes that started from a clean Hydra.
    era: u64,
}

fn loads(blocks: &[engine::BlockFacts]) -> Vec<String> {
    blocks.iter().flat_map(|block| block.loads.iter().cloned()).collect()
}

fn all_code(program: &[engine::Block]) -> String {
    program.iter().map(|block| block.code.as_str()).collect::<Vec<_>>().join("\n")
}

fn needs_browser(report: &Report) -> bool {
    report.blocks.iter().any(|block| block.needs_browser)
}

impl Hydra {
    /// The blocks that the engine can play only in part.
    pub(crate) fn browser_blocks(&self) -> Vec<String> {
        let showing = self.showing.lock();
        showing.blocks.iter().filter(|it| it.needs_browser).map(|it| it.name.clone()).collect()
    }

    pub(crate) fn playing_blocks(&self) -> Vec<engine::BlockFacts> {
        self.showing.lock().blocks.clone()
    }

    /// Sends the present piece to the tabs. With `take`, it wins over text in other editors.
    pub(crate) fn show_in_tabs(&self, transition: Transition, take: bool) {
        let (present, mut showing) = (self.present(), self.showing.lock());
        let program = program(&present.piece);
        showing.era += u64::from(transition == Transition::Replace);
        self.tabs.allow_media(false, loads(&showing.blocks), all_code(&program));
        let piece = json!({
            "change": present.store.last_id(),
            "blocks": present.piece.blocks(),
            "program": program,
            "era": showing.era,
            "fadeSeconds": if let Transition::Fade { seconds } = transition { seconds } else { 0.0 },
            "take": take,
        });
        self.tabs.share_piece(present.store.last_id(), piece);
        self.clock_is_stale.notify_one();
    }

    pub(crate) async fn share_banner(self) {
        let mut banner = self.show.banner();
        banner.mark_changed();
        while banner.changed().await.is_ok() {
            self.tabs.share_with_operator("show", banner.borrow_and_update().clone());
        }
    }

    pub(crate) async fn follow_tabs(self, mut problems: mpsc::Receiver<Problem>) {
        while let Some(problem) = problems.recv().await {
            self.log().warn(problem);
        }
    }

    /// The engine tries everything first, since it can stop a loop. A tab has the last word on a
    /// piece that needs a browser.
    pub(crate) async fn dry_run(
        &self,
        piece: &Piece,
        written: &[String],
    ) -> Result<Verdict, EngineError> {
        let program = program(piece);
        let mut native = self.engine.check(&program, written).await?;
        if let Some(tab) = self.tabs.primary().filter(|_| needs_browser(&native)) {
            self.tabs.allow_media(true, loads(&native.blocks), all_code(&program));
            match self.dry_run_in(&tab, &program, written).await {
                Ok(mut report) => {
                    for block in &mut report.blocks {
                        block.needs_browser = native
                            .blocks
                            .iter()
                            .any(|it| it.name == block.name && it.needs_browser);
                    }
                    return Ok(Verdict { report, surface: Surface::Tab });
                }
                Err(silence) => {
                    for error in &mut native.errors {
                        error.hint = Some(format!(
                            "Only a tab can try this, and {silence}. It did not play."
                        ));
                    }
                }
            }
        }
        Ok(Verdict { report: native, surface: Surface::Native })
    }

    async fn dry_run_in(
        &self,
        tab: &tabs::Tab,
        draft: &[engine::Block],
        written: &[String],
    ) -> Result<Report, tabs::NoAnswer> {
        let mut report = tab.check(draft, written).await?;
        let is_untouched =
            |error: &Problem| error.block.as_ref().is_some_and(|it| !written.contains(it));
        if report.errors.iter().any(is_untouched) {
            let before = tab.check(&program(&self.piece()), &[]).await?.errors;
            report.errors.retain(|error| !is_untouched(error) || !before.contains(error));
        }
        Ok(report)
    }

    /// A dry run and, if that finds no errors, a picture made apart from the live one.
    pub(crate) async fn preview(
        &self,
        piece: &Piece,
        written: &[String],
        look: Look,
    ) -> Result<(Verdict, Option<Picture>), EngineError> {
        let program = program(piece);
        let (report, picture) = self.engine.preview(&program, written, look).await?;
        let Some(tab) = self.tabs.primary().filter(|_| needs_browser(&report)) else {
            return Ok((Verdict { report, surface: Surface::Native }, picture));
        };
        let verdict = self.dry_run(piece, written).await?;
        if !verdict.report.errors.is_empty() {
            return Ok((verdict, None));
        }
        let picture = tab.look(look, Some(&program)).await;
        Ok((verdict, Some(picture.map_err(|silence| EngineError::Failed(silence.to_string()))?)))
    }

    /// From the primary tab if it is visible and answers, and otherwise from the engine.
    pub(crate) async fn picture(&self, look: Look) -> Result<(Picture, Surface), EngineError> {
        if let Some(tab) = self.tabs.visible_primary() {
            match tab.look(look, None).await {
                Ok(picture) => return Ok((picture, Surface::Tab)),
                Err(silence) => tracing::warn!("the engine answers a look, because {silence}"),
            }
        }
        Ok((self.engine.look(look).await?, Surface::Native))
    }

    /// The picture on screen, at `fps` or as near as the machine gets, while the receiver is held.
    /// It is the primary tab's when the piece needs a browser.
    pub fn frames(&self, fps: f64) -> Frames {
        let (sender, receiver) = watch::channel(None);
        let hydra = self.clone();
        tokio::spawn(async move {
            let wants_tab =
                || !hydra.browser_blocks().is_empty() && hydra.tabs.visible_primary().is_some();
            while !sender.is_closed() {
                let from_tab = wants_tab();
                let mut frames =
                    if from_tab { hydra.tabs.frames(fps) } else { hydra.engine.frames(fps) };
                while !sender.is_closed() && wants_tab() == from_tab {
                    if let Ok(Ok(())) = tokio::time::timeout(BEAT, frames.changed()).await {
                        sender.send_replace(frames.borrow_and_update().clone());
                    }
                }
            }
        });
        receiver
    }

    /// Refuses an agent's change to what the person typed in the primary tab's own editor.
    pub(crate) async fn spare_tab_editor(
        &self,
        writer: &Writer,
        current: &Arc<Piece>,
        next: &Piece,
    ) -> Result<(), Refusal> {
        let is_asked = writer.hand.take || writer.hand.author != Author::Agent;
        let Some(tab) = self.tabs.primary().filter(|_| !is_asked) else { return Ok(()) };
        // A tab that does not answer keeps the person's text by itself.
        let Ok(Some(editor)) = tab.editor().await else { return Ok(()) };
        if matches!(writer.tool.as_str(), "hydra_sketch" | "hydra_load") && !editor.own.is_empty() {
            return Err(refusals::tab_has_other_code());
        }
        let mut touched = changed(current, next).into_iter().chain(changed(next, current));
        match touched.find(|name| editor.own.contains(name)) {
            Some(name) => Err(refusals::edit(piece::EditError::HumanBlock(name))),
            None => Ok(()),
        }
    }
}
