//! Writing the piece: `hydra_block`, `hydra_crossfade`, `hydra_drop` and `hydra_sketch`.

use engine::{Look, Transition};
use piece::{EditError, text};
use schemars::JsonSchema;
use serde::Deserialize;
use tools::{Effect, Pictured, Refusal};

use super::trying::Draft;
use super::{Asker, Tools, WriteResult, yes};
use crate::live::Hydra;
use crate::looking::Shown;
use crate::problems::SentText;
use crate::refusals;
use crate::write::{Edit, Written};

pub const MAX_FADE_SECONDS: f64 = 3600.0;

pub fn declare(tools: &mut Tools) {
    tools.add(
        "hydra_block",
        Effect::Edit,
        "Writes or replaces one named block, dry-runs it and cuts to it. Other blocks keep \
         playing. Give each output a block of its own; where two draw into one, the later write \
         wins.",
        block,
    );
    tools.add(
        "hydra_crossfade",
        Effect::Edit,
        "As hydra_block, but fades to the new code. Answers as the fade starts; look=true shows a \
         preview of where it ends.",
        crossfade,
    );
    tools.add(
        "hydra_drop",
        Effect::Edit,
        "Removes a block. Its outputs go back to any other block that draws into them, or blank.",
        drop_block,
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
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

async fn block(hydra: Hydra, asker: Asker, arguments: BlockArguments) -> WriteResult {
    let written = write_block(&hydra, asker, &arguments, Transition::Cut).await?;
    Ok(hydra.show(written, arguments.look).await)
}

async fn crossfade(hydra: Hydra, asker: Asker, arguments: CrossfadeArguments) -> WriteResult {
    let CrossfadeArguments { block: arguments, seconds } = arguments;
    if seconds == 0.0 {
        return block(hydra, asker, arguments).await;
    }
    let written = write_block(&hydra, asker, &arguments, Transition::Fade { seconds }).await?;
    if !arguments.look {
        return Ok(Shown::new(written, None));
    }
    // The screen still shows the old picture, which the caller has no use for.
    let end = Draft::unchanged(&hydra.piece()).preview(&hydra, Look::default()).await;
    Ok(Shown::new(written, Some(end.map(|end| Pictured::new(end.result.seen, end.pictures)))))
}

async fn write_block(
    hydra: &Hydra,
    asker: Asker,
    arguments: &BlockArguments,
    transition: Transition,
) -> Result<Written, Refusal> {
    let section = text::parse_block(&arguments.name, &arguments.code).map_err(refusals::text)?;
    if section.code.is_empty() {
        return Err(refusals::no_code("To remove a block, call hydra_drop."));
    }
    let writer = asker.writer(arguments.take, arguments.validate);
    let write = hydra.write(writer, move |present| {
        let piece = present.piece.with_block(&section.name, &section.code, writer.hand);
        let edit = Edit::new(piece.map_err(refusals::edit)?, transition);
        Ok(Edit { sent: SentText::of(&[section]), ..edit })
    });
    write.await
}

async fn drop_block(hydra: Hydra, asker: Asker, arguments: DropArguments) -> WriteResult {
    let name = text::block_name(&arguments.name).map_err(refusals::text)?;
    let writer = asker.writer(arguments.take, true);
    let write = hydra.write(writer, move |present| {
        let piece = present.piece.without_block(&name, writer.hand).map_err(|error| {
            let names = present.piece.blocks().iter().map(|block| block.name.as_str());
            let missing = matches!(error, EditError::NoBlock(_));
            refusals::edit(error).with("nearest", tools::nearest(&name, names).filter(|_| missing))
        })?;
        Ok(Edit::new(piece, Transition::Cut))
    });
    let written = write.await.map_err(|mut refusal| {
        if refusal.error == "dry_run_failed" {
            refusal.hint = "That block needs this one. Rewrite or drop it first.".into();
        }
        refusal
    })?;
    Ok(hydra.show(written, arguments.look).await)
}

async fn sketch(hydra: Hydra, asker: Asker, arguments: SketchArguments) -> WriteResult {
    let sections = text::parse(&arguments.code).map_err(refusals::text)?;
    if sections.iter().all(|section| section.code.is_empty()) {
        return Err(refusals::no_code("To blank the picture, call hydra_hush."));
    }
    let writer = asker.writer(arguments.take, arguments.validate);
    let write = hydra.write(writer, move |present| {
        let piece = present.piece.with_sketch(&sections, writer.hand).map_err(refusals::edit)?;
        Ok(Edit { sent: SentText::of(&sections), ..Edit::new(piece, Transition::Replace) })
    });
    Ok(hydra.show(write.await?, arguments.look).await)
}
