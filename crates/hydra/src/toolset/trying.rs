//! Code tried apart from the live picture: `hydra_check` and `hydra_preview`.

use engine::{Look, Problem, ProblemKind};
use piece::{Hand, Piece, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, Pictured, Refusal, Target};

use super::reading::status;
use super::{Asker, Tools};
use crate::confinement::Confinement;
use crate::guards::{Measures, Prospect};
use crate::live::Hydra;
use crate::looking::{LookArguments, Seen};
use crate::problems::SentText;
use crate::surfaces::{Surface, Verdict};
use crate::write::{Edit, Findings};
use crate::{changed, refusals};

pub fn declare(tools: &mut Tools) {
    tools.add(
        "hydra_check",
        Effect::Read,
        "Dry-runs code together with the rest of the piece, and changes nothing. Faulty code \
         is refused here with the same `errors` as in a write.",
        check,
    );
    tools.add(
        "hydra_preview",
        Effect::Read,
        "The picture that the piece would show with this code, drawn apart from the live one, \
         with its frame cost and its flashes. Changes nothing.",
        preview,
    );
}

#[derive(Deserialize, JsonSchema)]
struct DraftArguments {
    /// One block's code, or several blocks split by `// @block name` lines.
    code: String,
    /// The block that the code would replace. Left out, it is a new block.
    name: Option<String>,
    /// Try the code as the whole piece, as hydra_sketch would play it.
    #[serde(default)]
    alone: bool,
}

#[derive(Deserialize, JsonSchema)]
struct PreviewArguments {
    #[serde(flatten)]
    draft: DraftArguments,
    #[serde(flatten)]
    look: LookArguments,
}

#[derive(Serialize, JsonSchema)]
pub struct Preview {
    #[serde(flatten)]
    findings: Findings,
    #[serde(flatten)]
    pub seen: Seen,
    #[serde(flatten)]
    measures: Option<Measures>,
    /// All of the piece's.
    #[serde(skip)]
    blocks: Vec<engine::BlockFacts>,
}

/// The piece as it would be.
pub struct Draft {
    piece: Piece,
    written: Vec<String>,
    sent: SentText,
    lock: Lock,
}

/// What a show's rules would make of writing a draft.
enum Lock {
    Open,
    Confined(Confinement),
    /// It may still be tried, with this warning.
    Closed(String),
}

impl Lock {
    /// `block` is the one block that the draft changes, if it is that kind of draft.
    async fn on(
        hydra: &Hydra,
        asker: &Asker,
        current: &Piece,
        block: Option<&str>,
    ) -> Result<Self, Refusal> {
        let Some(rules) = asker.call.rules() else { return Ok(Self::Open) };
        let tools = if block.is_some() {
            &["hydra_block", "hydra_crossfade"][..]
        } else {
            &["hydra_sketch"]
        };
        Ok(match block {
            _ if tools.iter().any(|tool| rules.names_tool(tool)) => Self::Open,
            Some(block) if rules.allows(&Target::Block(block.into())) => {
                let failed = |why| refusals::engine(engine::EngineError::Failed(why));
                let playing = status(hydra).await.map_err(failed)?.stage.blocks;
                Self::Confined(Confinement::new(block, current, &playing, &rules))
            }
            Some(block) => Self::Closed(format!("no rule allows writing the block {block:?}")),
            None => Self::Closed("no rule allows writing several blocks at once".into()),
        })
    }
}

impl Draft {
    pub fn unchanged(piece: &Piece) -> Self {
        Self {
            piece: piece.clone(),
            written: Vec::new(),
            sent: SentText::default(),
            lock: Lock::Open,
        }
    }

    pub fn of(current: &Piece, Edit { piece, sent, .. }: Edit) -> Self {
        Self { written: changed(current, &piece), piece, sent, lock: Lock::Open }
    }

    async fn new(hydra: &Hydra, asker: &Asker, arguments: DraftArguments) -> Result<Self, Refusal> {
        let (current, DraftArguments { code, name, alone }) = (hydra.piece(), arguments);
        let sections = match name.filter(|name| !name.trim().is_empty()) {
            Some(name) => text::parse_block(&name, &code).map(|section| vec![section]),
            None if alone || text::has_markers(&code) => text::parse(&code),
            None => {
                let name = text::free_name("draft", |name| current.block(name).is_some());
                text::parse_block(&name, &code).map(|section| vec![section])
            }
        };
        let sections = sections.map_err(refusals::text)?;
        if sections.iter().all(|section| section.code.is_empty()) {
            return Err(refusals::no_code("Send Hydra code, such as osc().out()."));
        }
        let piece = if alone {
            current.with_sketch(&sections, Hand::DECK)
        } else {
            let add =
                |piece: Piece, it: &text::Section| piece.with_block(&it.name, &it.code, Hand::DECK);
            sections.iter().try_fold(Piece::clone(&current), add)
        };
        let mut piece = piece.map_err(refusals::edit)?;
        let block = match &sections[..] {
            [only] if !alone => Some(only.name.as_str()),
            _ => None,
        };
        let lock = Lock::on(hydra, asker, &current, block).await?;
        if let Lock::Confined(confinement) = &lock {
            piece = confinement.impose(piece);
        }
        Ok(Self { written: changed(&current, &piece), piece, sent: SentText::of(&sections), lock })
    }

    pub async fn preview(&self, hydra: &Hydra, look: Look) -> Result<Pictured<Preview>, Refusal> {
        let previewed = hydra.preview(&self.piece, &self.written, look).await;
        let (verdict, picture) = previewed.map_err(refusals::engine)?;
        let blocks = verdict.report.blocks.clone();
        let findings = self.findings(verdict)?;
        let picture = picture.ok_or_else(|| Refusal::internal("The preview has no picture."))?;
        let Pictured { result: seen, pictures } = Seen::of(picture, Surface::Preview);
        Ok(Pictured::new(Preview { findings, seen, measures: None, blocks }, pictures))
    }

    fn findings(&self, mut verdict: Verdict) -> Result<Findings, Refusal> {
        match &self.lock {
            Lock::Open => {}
            Lock::Confined(confinement) => confinement.judge(&verdict.report)?,
            Lock::Closed(why) => {
                let warning = Problem::new(ProblemKind::Locked, format!("a show is on, and {why}"));
                verdict.report.warnings.push(warning);
            }
        }
        if !verdict.report.errors.is_empty() {
            return Err(refusals::code(verdict.report, &self.piece, &self.sent));
        }
        Ok(Findings::new(verdict, &self.piece, &self.written, &self.sent))
    }
}

async fn check(hydra: Hydra, asker: Asker, arguments: DraftArguments) -> Result<Findings, Refusal> {
    let is_agent = !asker.call.caller.is_operator();
    let _place = if is_agent { Some(hydra.checks_line.lock().await) } else { None };
    let draft = Draft::new(&hydra, &asker, arguments).await?;
    let verdict = hydra.dry_run(&draft.piece, &draft.written).await;
    draft.findings(verdict.map_err(refusals::engine)?)
}

async fn preview(
    hydra: Hydra,
    asker: Asker,
    PreviewArguments { draft, look }: PreviewArguments,
) -> Result<Pictured<Preview>, Refusal> {
    let draft = Draft::new(&hydra, &asker, draft).await?;
    let mut seen = draft.preview(&hydra, look.into()).await?;
    let (Draft { piece, sent, .. }, preview) = (draft, &mut seen.result);
    let prospect = Prospect {
        piece: piece.clone(),
        blocks: preview.blocks.clone(),
        knob: None,
        sent: sent.clone(),
    };
    let passed = hydra.measure_draft(prospect).await?;
    preview.findings.warnings.extend(sent.locate(passed.warnings, &piece));
    preview.measures = Some(passed.measures);
    Ok(seen)
}
