//! An agent sees only stills, so the deck looks for it: at flashes, and at the cost of a frame.

use engine::{BlockFacts, Flash, Glide, Problem, ProblemKind, Rehearsal, Scrutiny};
use piece::{Author, Piece};
use schemars::JsonSchema;
use serde::Serialize;
use tools::Refusal;

use crate::live::Hydra;
use crate::problems::SentText;
use crate::{program, refusals};

/// Two timings of one piece differ by about this much.
const COST_NOISE: f64 = 1.15;

/// What playing the piece ahead showed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Measures {
    /// What one frame of the whole piece costs the engine.
    frame_ms: f64,
    budget_ms: f64,
    /// The broadcast rule allows 3.
    flashes_per_second: f64,
}

/// A piece that may play next.
pub(crate) struct Prospect {
    pub piece: Piece,
    pub blocks: Vec<BlockFacts>,
    /// A knob that is about to move.
    pub knob: Option<Glide>,
    pub sent: SentText,
}

impl Prospect {
    fn needs_browser(&self) -> bool {
        self.blocks.iter().any(|block| block.needs_browser)
    }
}

pub(crate) struct Passed {
    pub rehearsal: Rehearsal,
    pub measures: Measures,
    pub warnings: Vec<Problem>,
}

impl Hydra {
    /// The frame time of the operator's rate, or of a faster output's.
    pub(crate) fn budget_ms(&self) -> f64 {
        let fps = self.show.settings().fps.max(self.engine.feed_fps().unwrap_or(0.0));
        (1e4 / fps).round() / 10.0
    }

    async fn rehearse(
        &self,
        prospect: &Prospect,
        is_thorough: bool,
        is_draft: bool,
    ) -> Result<Rehearsal, Refusal> {
        let Prospect { piece, blocks, knob, sent } = prospect;
        let has_loads = blocks.iter().any(|block| !block.loads.is_empty());
        let scrutiny = Scrutiny { is_thorough, has_loads, is_draft, knob: knob.clone() };
        let rehearsed = self.engine.rehearse(&program(piece), scrutiny).await;
        rehearsed.map_err(refusals::engine)?.map_err(|report| refusals::code(report, piece, sent))
    }

    /// Refuses an agent's prospect that flashes or is too heavy. Anyone else gets a warning.
    pub(crate) async fn guard(
        &self,
        prospect: Prospect,
        author: Author,
    ) -> Result<Passed, Refusal> {
        let is_agent = author == Author::Agent;
        let is_thorough = is_agent && self.show.is_on();
        let rehearsal = self.rehearse(&prospect, is_thorough, false).await?;
        let (Rehearsal { frame_ms, flash, seconds, .. }, budget_ms) =
            (&rehearsal, self.budget_ms());
        let strobes = is_agent && flash.breaks_rule() && !self.show.settings().allow_strobes;
        let is_heavy = is_thorough && *frame_ms > budget_ms;
        if strobes || is_heavy {
            // What the piece does already is not the writer's fault.
            let (piece, blocks) = (Piece::clone(&self.piece()), self.playing_blocks());
            let present = Prospect { piece, blocks, knob: None, sent: SentText::default() };
            let before = self.rehearse(&present, is_thorough, false).await.ok();
            let flashed = before.as_ref().map(|it| it.flash).filter(|it| it.breaks_rule());
            if strobes && flashed.is_none_or(|it| is_much_worse(*flash, it)) {
                return Err(flash_risk(*flash, *seconds));
            }
            if is_heavy && before.is_none_or(|it| *frame_ms > it.frame_ms * COST_NOISE) {
                return Err(too_heavy(*frame_ms, budget_ms));
            }
        }
        Ok(self.passed(rehearsal, is_agent && prospect.needs_browser()))
    }

    /// What [`Self::guard`] would measure. It refuses only code that fails.
    pub(crate) async fn measure_draft(&self, prospect: Prospect) -> Result<Passed, Refusal> {
        let rehearsal = self.rehearse(&prospect, self.show.is_on(), true).await?;
        Ok(self.passed(rehearsal, prospect.needs_browser()))
    }

    fn passed(&self, rehearsal: Rehearsal, is_partial: bool) -> Passed {
        let Rehearsal { frame_ms, flash, .. } = rehearsal;
        let unseen = "flashes and cost were measured without the part that needs a browser";
        let partial = is_partial.then(|| Problem::new(ProblemKind::Flash, unseen));
        let (budget_ms, flashes_per_second) = (self.budget_ms(), flash.flashes_per_second);
        Passed {
            rehearsal,
            measures: Measures { frame_ms, budget_ms, flashes_per_second },
            warnings: flash_warning(flash).into_iter().chain(partial).collect(),
        }
    }
}

/// By more than two countings of one strobe differ.
fn is_much_worse(flash: Flash, before: Flash) -> bool {
    flash.flashes_per_second > before.flashes_per_second + 0.5 || flash.area > before.area + 0.1
}

fn flash_warning(flash: Flash) -> Option<Problem> {
    let verdict = if flash.breaks_rule() { "past" } else { "close to" };
    let message = format!("the picture has {flash}, {verdict} the broadcast limit of 3");
    let hint = Some("Flashing light can cause seizures.".into());
    flash.is_borderline().then(|| Problem { hint, ..Problem::new(ProblemKind::Flash, message) })
}

fn flash_risk(flash: Flash, seconds: f64) -> Refusal {
    Refusal::new(
        "flash_risk",
        format!("The picture would have {flash}, and the broadcast limit is 3. Nothing changed."),
        "Slow it down, lower its contrast, or keep it to under a quarter of the screen. Only the \
         operator can allow strobes.",
    )
    .with("flash", flash)
    .with("seconds_measured", seconds)
}

fn too_heavy(frame_ms: f64, budget_ms: f64) -> Refusal {
    Refusal::new(
        "too_heavy",
        format!("A frame would take {frame_ms} ms, and the show's budget is {budget_ms} ms. Nothing changed."),
        "Use fewer noise, voronoi and modulate steps. hydra_preview gives the cost of a draft.",
    )
    .with("frame_ms", frame_ms)
    .with("budget_ms", budget_ms)
}
