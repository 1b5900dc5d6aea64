//! The one way by which a change reaches the picture: dry run, guards, play, store.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use engine::{BlockFacts, EngineError, Report, Transition};
use piece::{Hand, Piece, Stamp};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tools::{Call, Refusal, Rules, blocking};

use crate::confinement::Confinement;
use crate::guards::{Measures, Passed, Prospect};
use crate::live::{Hydra, Present};
use crate::problems::{Located, SentText};
use crate::surfaces::{Surface, Verdict};
use crate::turn::Turn;
use crate::{changed, program, refusals};

/// The longest that a write keeps the turn while it waits for its beat.
const MAX_LEAD: Duration = Duration::from_millis(500);

/// On what grounds a write is made.
#[derive(Clone)]
pub(crate) enum Standing {
    Called(Call),
    /// The operator has taken a cue, which was given under these rules.
    Cued(Option<Rules>),
    /// The deck stores what is playing already, or plays its own starter. No guard applies.
    Bookkeeping,
}

#[derive(Clone)]
pub(crate) struct Writer {
    pub hand: Hand,
    pub tool: String,
    /// When false, errors that the picture can live with are let through.
    pub validate: bool,
    pub standing: Standing,
}

impl Writer {
    pub fn bookkeeping(author: piece::Author, tool: &str) -> Self {
        let hand = Hand { author, take: false };
        Self { hand, tool: tool.into(), validate: false, standing: Standing::Bookkeeping }
    }

    pub fn call(&self) -> Option<&Call> {
        if let Standing::Called(call) = &self.standing { Some(call) } else { None }
    }

    /// The show's rules, where they bind this writer.
    pub fn rules(&self) -> Option<Rules> {
        match &self.standing {
            Standing::Called(call) => call.rules(),
            Standing::Cued(rules) => rules.clone(),
            Standing::Bookkeeping => None,
        }
    }
}

/// A change that has not been tested yet.
pub(crate) struct Edit {
    pub piece: Piece,
    pub transition: Transition,
    /// The one block that it changes, if it is that kind of edit.
    pub block: Option<String>,
    pub sent: SentText,
    pub note: Option<String>,
    pub back_to: Option<u64>,
}

impl Edit {
    pub fn new(piece: Piece, transition: Transition) -> Self {
        Self {
            piece,
            transition,
            block: None,
            sent: SentText::default(),
            note: None,
            back_to: None,
        }
    }
}

/// What a dry run showed about code that plays.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Findings {
    pub checked_on: Surface,
    /// The written blocks, and the outputs that they draw into.
    pub blocks: Vec<BlockFacts>,
    pub warnings: Vec<Located>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub console: Vec<String>,
}

impl Findings {
    /// Errors in `report` have been tolerated, and are listed with the warnings.
    pub fn new(
        Verdict { mut report, surface }: Verdict,
        piece: &Piece,
        written: &[String],
        sent: &SentText,
    ) -> Self {
        report.blocks.retain(|it| written.contains(&it.name) && piece.block(&it.name).is_some());
        report.blocks.iter_mut().for_each(|block| block.holds.clear());
        report.errors.append(&mut report.warnings);
        let warnings = sent.locate(report.errors, piece);
        Self { checked_on: surface, blocks: report.blocks, warnings, console: report.console }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Written {
    /// The id in hydra_history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<u64>,
    /// In place of `change`: the id in hydra_cue. Nothing has changed yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cue: Option<u64>,
    /// The beat that it waited for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beat: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(flatten)]
    pub findings: Findings,
    #[serde(flatten)]
    pub measures: Option<Measures>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
}

/// An edit that has passed every check, and the state of things that it passed them in.
struct Tested {
    edit: Edit,
    verdict: Verdict,
    measures: Option<Measures>,
    current: Arc<Piece>,
    rules: Option<Rules>,
}

impl Tested {
    fn written(self) -> (Written, Edit) {
        let Self { edit, verdict, measures, current, .. } = self;
        let findings =
            Findings::new(verdict, &edit.piece, &changed(&current, &edit.piece), &edit.sent);
        let (change, cue, beat, note) = Default::default();
        (Written { change, cue, beat, note, findings, measures, dropped: Vec::new() }, edit)
    }
}

/// Makes a change from whatever is playing when its turn comes.
pub(crate) trait Editor:
    Fn(&Present) -> Result<Edit, Refusal> + Send + Sync + 'static
{
}

impl<F: Fn(&Present) -> Result<Edit, Refusal> + Send + Sync + 'static> Editor for F {}

impl Hydra {
    /// Applies `edit` to the present piece. After a refusal, the picture and store are as they were.
    pub(crate) async fn write(
        &self,
        writer: Writer,
        edit: impl Editor,
    ) -> Result<Written, Refusal> {
        let _queued = self.queue.try_acquire().map_err(|_| refusals::busy())?;
        let mut turn = Turn::wait(self, &writer).await?;
        let tested = self.test(&mut turn, &writer, &Arc::new(edit), None).await?;
        self.land(turn, &writer, tested).await
    }

    /// As [`Self::write`], landing on the next multiple of `every` beats. Others write meanwhile.
    pub(crate) async fn write_on_beat(
        &self,
        writer: Writer,
        edit: impl Editor,
        every: f64,
    ) -> Result<Written, Refusal> {
        let _queued = self.queue.try_acquire().map_err(|_| refusals::busy())?;
        let (mut turn, edit, started) =
            (Turn::wait(self, &writer).await?, Arc::new(edit), Instant::now());
        let tested = self.test(&mut turn, &writer, &edit, None).await?;
        let (beat, moment) = self.next_beat(every).await?;
        // Early enough to test it again, if the piece has changed by then.
        let lead = started.elapsed().min(MAX_LEAD);
        let mut turn = turn.yield_until(moment - lead).await?;
        let tested = self.test(&mut turn, &writer, &edit, Some(tested)).await?;
        turn.run(tokio::time::sleep_until(moment)).await?;
        Ok(Written { beat: Some(beat), ..self.land(turn, &writer, tested).await? })
    }

    /// What [`Self::write`] would find.
    pub(crate) async fn test_only(
        &self,
        writer: &Writer,
        edit: impl Editor,
    ) -> Result<Written, Refusal> {
        let _queued = self.queue.try_acquire().map_err(|_| refusals::busy())?;
        let mut turn = Turn::wait(self, writer).await?;
        Ok(self.test(&mut turn, writer, &Arc::new(edit), None).await?.written().0)
    }

    /// Tests until the result holds for the piece and the rules as they are now.
    async fn test(
        &self,
        turn: &mut Turn,
        writer: &Writer,
        edit: &Arc<impl Editor>,
        mut tested: Option<Tested>,
    ) -> Result<Tested, Refusal> {
        loop {
            writer.call().map_or(Ok(()), Call::readmit)?;
            let holds =
                |it: &Tested| Arc::ptr_eq(&it.current, &self.piece()) && it.rules == writer.rules();
            match tested.filter(holds) {
                Some(tested) => return Ok(tested),
                None => tested = Some(self.test_once(turn, writer, Arc::clone(edit)).await?),
            }
        }
    }

    async fn test_once(
        &self,
        turn: &mut Turn,
        writer: &Writer,
        edit: Arc<impl Editor>,
    ) -> Result<Tested, Refusal> {
        let (present, rules) = (self.present(), writer.rules());
        let current = Arc::clone(&present.piece);
        let mut edit = blocking(move || edit(&present)).await?;
        let mut confinement = None;
        if let Some((block, rules)) = edit.block.as_ref().zip(rules.as_ref())
            && !rules.names_tool(&writer.tool)
        {
            let engine = self.engine.clone();
            let playing = turn.run(async move { engine.status().await }).await?;
            let playing = playing.map_err(refusals::engine)?.stage.blocks;
            edit.piece = confinement
                .insert(Confinement::new(block, &current, &playing, rules))
                .impose(edit.piece);
        }

        self.spare_tab_editor(writer, &current, &edit.piece).await?;
        let written = changed(&current, &edit.piece);
        let mut verdict = turn.check(&edit.piece, &written).await?.map_err(refusals::engine)?;
        confinement.map_or(Ok(()), |confinement| confinement.judge(&verdict.report))?;
        if verdict.report.errors.iter().any(|error| writer.validate || !error.tolerable) {
            return Err(refusals::code(verdict.report, &edit.piece, &edit.sent));
        }
        if matches!(writer.standing, Standing::Bookkeeping) {
            return Ok(Tested { edit, verdict, measures: None, current, rules });
        }

        let (piece, blocks, sent) =
            (edit.piece.clone(), verdict.report.blocks.clone(), edit.sent.clone());
        let (hydra, author) = (self.clone(), writer.hand.author);
        let guarded = turn.run(async move {
            let passed = hydra.guard(Prospect { piece, blocks, knob: None, sent }, author).await?;
            hydra.engine.prepare(&passed.rehearsal).await.map_err(refusals::engine)?;
            Ok::<_, Refusal>(passed)
        });
        let Passed { measures, warnings, .. } = guarded.await??;
        verdict.report.warnings.extend(warnings);
        Ok(Tested { edit, verdict, measures: Some(measures), current, rules })
    }

    async fn land(
        &self,
        mut turn: Turn,
        writer: &Writer,
        mut tested: Tested,
    ) -> Result<Written, Refusal> {
        let (current, transition) = (Arc::clone(&tested.current), tested.edit.transition);
        let mark = self.log().mark();
        let live = match turn.play(&tested.edit.piece, transition).await? {
            Ok(live) if live.errors.is_empty() => live,
            Ok(live) => return Err(refusals::code(live, &tested.edit.piece, &tested.edit.sent)),
            Err(error) => {
                self.go_back(&mut turn, &current, transition).await;
                return Err(refusals::engine(error));
            }
        };
        let report = &mut tested.verdict.report;
        for warning in live.warnings {
            if !report.warnings.contains(&warning) && !report.errors.contains(&warning) {
                report.warnings.push(warning);
            }
        }

        let (written, Edit { piece, note, back_to, .. }) = tested.written();
        let (author, tool) = (writer.hand.author, writer.tool.clone());
        let stamp = Stamp { author, tool, time: SystemTime::now(), note, back_to };
        match self.commit(&turn, Arc::new(piece), stamp).await {
            Ok(entry) => {
                self.show_in_tabs(transition, writer.hand.take);
                self.log().forget_warnings(&entry, mark);
                Ok(Written {
                    change: Some(entry.id),
                    note: entry.note,
                    dropped: entry.dropped,
                    ..written
                })
            }
            Err(error) => {
                self.go_back(&mut turn, &current, transition).await;
                Err(refusals::not_stored(&error, "The picture went back to what it was."))
            }
        }
    }

    pub(crate) fn start_playing(
        &self,
        piece: &Piece,
        transition: Transition,
    ) -> JoinHandle<Result<Report, EngineError>> {
        let (hydra, program) = (self.clone(), program(piece));
        tokio::spawn(async move {
            let report = hydra.engine.play(&program, transition).await?;
            if report.errors.is_empty() || transition == Transition::Restore {
                hydra.showing.lock().blocks = report.blocks.clone();
            }
            Ok(report)
        })
    }

    async fn go_back(&self, turn: &mut Turn, piece: &Piece, came_by: Transition) {
        let back =
            if came_by == Transition::Replace { Transition::Restore } else { Transition::Cut };
        if let Ok(Err(error)) = turn.play(piece, back).await {
            tracing::warn!("the picture could not go back: {error}");
        }
    }

    /// A program that a hush overtook may still reach the engine after it.
    pub(crate) fn play_present_after(&self, overtaken: JoinHandle<Result<Report, EngineError>>) {
        let hydra = self.clone();
        tokio::spawn(async move {
            _ = overtaken.await;
            let mut turn = Turn::first(&hydra).await;
            hydra.go_back(&mut turn, &hydra.piece(), Transition::Cut).await;
        });
    }
}
