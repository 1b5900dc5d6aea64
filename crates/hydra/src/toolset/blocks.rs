//! Writing the piece: `hydra_block`, `hydra_crossfade`, `hydra_drop` and `hydra_sketch`.

use engine::Look;
use piece::text;
use schemars::JsonSchema;
use serde::Deserialize;
use tools::{Effect, Need, Object, Pictured, Refusal, Target};

use super::trying::Draft;
use super::{Asker, Tools, WriteResult, yes};
use crate::intent::Intent;
use crate::live::Hydra;
use crate::looking::Shown;
use crate::refusals;
use crate::timing::At;
use crate::write::Writer;

pub const MAX_FADE_SECONDS: f64 = 3600.0;

pub fn declare(tools: &mut Tools) {
    tools.add_needing(
        "hydra_block",
        Effect::Edit,
        "Writes or replaces one named block, dry-runs it and cuts to it. Other blocks keep \
         playing. Give each output a block of its own; where two draw into one, the later write \
         wins.",
        block,
        |arguments| needs_block("", arguments),
    );
    tools.add_needing(
        "hydra_crossfade",
        Effect::Edit,
        "As hydra_block, but fades to the new code. Answers as the fade starts; look=true shows a \
         preview of where it ends.",
        crossfade,
        |arguments| needs_block("", arguments),
    );
    tools.add_needing(
        "hydra_drop",
        Effect::Edit,
        "Removes a block. Its outputs go back to any other block that draws into them, or blank.",
        drop_block,
        |arguments| needs_block("", arguments),
    );
    tools.add(
        "hydra_sketch",
        Effect::Edit,
        "Replaces every block with new code, split by `// @block name` lines. The clock, size and \
         sources stay, and the view goes back to o0 unless the code calls render.",
        sketch,
    );
}

#[derive(Deserialize, JsonSchema)]
struct BlockArguments {
    /// Letters, digits, `-`, `_` and `.`.
    name: String,
    /// Hydra code. `const` and `let` stay in the block; a bare assignment is shared.
    code: String,
    /// False lets through errors that the picture can survive. It never skips the dry run.
    #[serde(default = "yes")]
    validate: bool,
    /// Replace a person's block. Only when they asked.
    #[serde(default)]
    take: bool,
    /// Wait for the next beat or bar (4 beats), or for the operator's cue.
    #[serde(default)]
    at: At,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Deserialize, JsonSchema)]
struct CrossfadeArguments {
    #[serde(flatten)]
    block: BlockArguments,
    /// How long the fade takes.
    #[serde(default = "default_fade_seconds")]
    #[schemars(range(min = 0, max = MAX_FADE_SECONDS))]
    seconds: f64,
}

fn default_fade_seconds() -> f64 {
    4.0
}

#[derive(Deserialize, JsonSchema)]
struct DropArguments {
    /// The block to remove.
    name: String,
    /// Remove a person's block. Only when they asked.
    #[serde(default)]
    take: bool,
    /// Wait for the next beat or bar (4 beats), or for the operator's cue.
    #[serde(default)]
    at: At,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Deserialize, JsonSchema)]
struct SketchArguments {
    /// Hydra code. Without `// @block name` lines it is one block, `main`.
    code: String,
    /// False lets through errors that the picture can survive. It never skips the dry run.
    #[serde(default = "yes")]
    validate: bool,
    /// Replace a person's blocks. Only when they asked.
    #[serde(default)]
    take: bool,
    /// Wait for the next beat or bar (4 beats), or for the operator's cue.
    #[serde(default)]
    at: At,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

/// The block is `prefix` and then the `name` argument.
pub fn needs_block(prefix: &str, arguments: &Object) -> Need {
    let name = arguments.get("name").and_then(|name| name.as_str()).unwrap_or_default();
    let name = text::block_name(&format!("{prefix}{}", name.trim()));
    name.map_or(Need::Naming, |name| Need::Targets(vec![Target::Block(name)]))
}

/// Carries out `intent`. With `look`, the answer has the picture that it leads to.
pub async fn perform(
    hydra: &Hydra,
    writer: Writer,
    intent: Intent,
    at: At,
    look: bool,
) -> WriteResult {
    let hand = writer.hand;
    let written = hydra.perform(writer, intent.clone(), at).await?;
    let current = hydra.piece();
    // In these cases the screen still shows the old picture, which the caller has no use for.
    let draft = match intent {
        _ if look && at == At::Cue => {
            intent.apply(&current, hand).map(|edit| Draft::of(&current, edit))
        }
        Intent::Block { seconds, .. } if look && seconds > 0.0 => Ok(Draft::unchanged(&current)),
        _ => return Ok(hydra.show(written, look).await),
    };
    let end = async { draft?.preview(hydra, Look::default()).await }.await;
    Ok(Shown::new(written, Some(end.map(|end| Pictured::new(end.result.seen, end.pictures)))))
}

async fn block(hydra: Hydra, asker: Asker, block: BlockArguments) -> WriteResult {
    crossfade(hydra, asker, CrossfadeArguments { block, seconds: 0.0 }).await
}

async fn crossfade(hydra: Hydra, asker: Asker, arguments: CrossfadeArguments) -> WriteResult {
    let CrossfadeArguments { block, seconds } = arguments;
    let section = text::parse_block(&block.name, &block.code).map_err(refusals::text)?;
    if section.code.is_empty() {
        return Err(refusals::no_code("To remove a block, call hydra_drop."));
    }
    let writer = asker.writer(block.take, block.validate);
    perform(&hydra, writer, Intent::Block { section, seconds }, block.at, block.look).await
}

async fn drop_block(hydra: Hydra, asker: Asker, arguments: DropArguments) -> WriteResult {
    let DropArguments { name, take, at, look } = arguments;
    let name = text::block_name(&name).map_err(refusals::text)?;
    let dropped = perform(&hydra, asker.writer(take, true), Intent::Drop { name }, at, look).await;
    dropped.map_err(|mut refusal: Refusal| {
        if refusal.error == "dry_run_failed" {
            refusal.hint = "That block needs this one. Rewrite or drop it first.".into();
        }
        refusal
    })
}

async fn sketch(hydra: Hydra, asker: Asker, arguments: SketchArguments) -> WriteResult {
    let SketchArguments { code, validate, take, at, look } = arguments;
    let sections = text::parse(&code).map_err(refusals::text)?;
    if sections.iter().all(|section| section.code.is_empty()) {
        return Err(refusals::no_code("To blank the picture, call hydra_hush."));
    }
    perform(&hydra, asker.writer(take, validate), Intent::Sketch { sections }, at, look).await
}
