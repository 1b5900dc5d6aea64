//! Keeping and sharing: `hydra_save`, `hydra_load`, `hydra_sketches` and `hydra_share_url`.

use std::path::Path;
use std::time::SystemTime;

use engine::Look;
use piece::library::{LibraryError, SaveRequest, Sketch, sketch_name};
use piece::{Author, Moving, Piece, SettingValue, link};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, NoArguments, Pictured, Refusal, blocking};

use super::blocks::{MAX_FADE_SECONDS, perform};
use super::{Asker, Tools, WriteResult, yes};
use crate::intent::Intent;
use crate::live::Hydra;
use crate::looking::Shown;
use crate::problems::SentText;
use crate::timing::At;
use crate::{refusals, sketch_file};

const THUMBNAIL_WIDTH: u32 = 320;
const MAX_DAMAGED_LISTED: usize = 50;
/// Many web servers turn away a longer address.
const LONG_LINK_BYTES: usize = 8000;

pub fn declare(tools: &mut Tools) {
    tools.add(
        "hydra_save",
        Effect::Edit,
        "Saves the piece to the library, with its authors, settings and a thumbnail.",
        save,
    );
    tools.add(
        "hydra_load",
        Effect::Edit,
        "Replaces the piece with a saved sketch (keeping its authors), the code in a Hydra share \
         link, or a .js file.",
        load,
    );
    tools.add("hydra_sketches", Effect::Read, "Lists saved sketches, newest first.", sketches);
    tools.add(
        "hydra_share_url",
        Effect::Read,
        "A hydra.ojack.xyz link that holds the piece and its settings. Nothing is uploaded.",
        share_url,
    );
}

#[derive(Deserialize, JsonSchema)]
struct SaveArguments {
    /// A plain name, not a path. Letter case does not tell two apart.
    name: String,
    /// Words to find it by.
    #[serde(default)]
    tags: Vec<String>,
    /// Replace a saved sketch of that name.
    #[serde(default)]
    overwrite: bool,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Deserialize, JsonSchema)]
struct LoadArguments {
    /// A saved sketch's name, a link with `?code=`, or the absolute path of a .js file.
    name: String,
    /// Fade to it over this long, in place of a cut.
    #[serde(default)]
    #[schemars(range(min = 0, max = MAX_FADE_SECONDS))]
    seconds: f64,
    /// Replace a person's blocks. Only when they asked.
    #[serde(default)]
    take: bool,
    /// False lets through errors that the picture can survive. It never skips the dry run.
    #[serde(default = "yes")]
    validate: bool,
    /// Wait for the next beat or bar (4 beats), or for the operator's cue.
    #[serde(default)]
    at: At,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Deserialize, JsonSchema)]
struct SketchesArguments {
    /// Words that must all appear in the name or the tags.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    query: String,
    /// How many to list.
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = 500))]
    limit: usize,
    /// How many to skip.
    #[serde(default)]
    offset: usize,
}

fn default_limit() -> usize {
    50
}

#[derive(Serialize, JsonSchema)]
struct Sketches {
    /// How many match, listed or not.
    total: usize,
    sketches: Vec<Sketch>,
    /// Files in the library that cannot be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    damaged: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Share {
    url: String,
    /// Why the link may not show the same picture.
    warnings: Vec<String>,
}

async fn save(
    hydra: Hydra,
    _: Asker,
    SaveArguments { name, tags, overwrite, look }: SaveArguments,
) -> Result<Pictured<Shown<Sketch>>, Refusal> {
    sketch_name(&name).map_err(refusals::library)?;
    hydra.store_knobs().await;
    let piece = piece_with_blocks(&hydra)?;
    let thumbnail = hydra.look(Look { max_width: THUMBNAIL_WIDTH, ..Look::default() }).await;
    let thumbnail = thumbnail.ok().and_then(|seen| seen.pictures.into_iter().next());
    let deck = hydra.clone();
    let saved = blocking(move || {
        let thumbnail = thumbnail.as_deref();
        let request = SaveRequest { name: &name, tags: &tags, piece: &piece, thumbnail, overwrite };
        deck.library.save(request, SystemTime::now())
    });
    Ok(hydra.show(saved.await.map_err(refusals::library)?, look).await)
}

async fn load(hydra: Hydra, asker: Asker, arguments: LoadArguments) -> WriteResult {
    let LoadArguments { name, seconds, take, validate, at, look } = arguments;
    let (deck, author) = (hydra.clone(), asker.author);
    let Found { piece, sent, origin } = blocking(move || find(&deck, name.trim(), author)).await?;
    let intent = Intent::Load { piece, sent, origin, seconds };
    perform(&hydra, asker.writer(take, validate), intent, at, look).await
}

struct Found {
    piece: Piece,
    sent: SentText,
    origin: String,
}

fn find(hydra: &Hydra, name: &str, author: Author) -> Result<Found, Refusal> {
    let (sections, origin) = if link::is_link(name) {
        (link::decode(name).map_err(refusals::link)?, "a link")
    } else if sketch_file::is_script(Path::new(name)) {
        (sketch_file::read_script(&hydra.home, name)?, name)
    } else {
        let piece = hydra.library.load(name).map_err(|error| not_loaded(hydra, name, error))?;
        return Ok(Found { piece, sent: SentText::default(), origin: name.into() });
    };
    if sections.iter().all(|section| section.code.is_empty()) {
        return Err(refusals::no_code("Load something that holds Hydra code."));
    }
    let piece = Piece::from_sections(&sections, author);
    Ok(Found { piece, sent: SentText::of(&sections), origin: origin.into() })
}

fn not_loaded(hydra: &Hydra, name: &str, error: LibraryError) -> Refusal {
    if !matches!(error, LibraryError::NotFound(_)) {
        return refusals::library(error);
    }
    let saved = hydra.library.list("", SystemTime::now()).unwrap_or_default().sketches;
    let nearest = tools::nearest(name, saved.iter().map(|sketch| sketch.name.as_str()));
    refusals::library(error).with("nearest", nearest)
}

async fn sketches(
    hydra: Hydra,
    _: Asker,
    arguments: SketchesArguments,
) -> Result<Sketches, Refusal> {
    let SketchesArguments { query, limit, offset } = arguments;
    let listing = blocking(move || hydra.library.list(&query, SystemTime::now()))
        .await
        .map_err(refusals::library)?;
    Ok(Sketches {
        total: listing.sketches.len(),
        sketches: listing.sketches.into_iter().skip(offset).take(limit).collect(),
        damaged: listing.damaged.into_iter().take(MAX_DAMAGED_LISTED).collect(),
    })
}

async fn share_url(hydra: Hydra, _: Asker, _: NoArguments) -> Result<Share, Refusal> {
    hydra.store_knobs().await;
    let piece = piece_with_blocks(&hydra)?;
    let mut warnings = Vec::new();
    for setting in piece.settings() {
        if let SettingValue::Source { slot, image: Some(target) }
        | SettingValue::Moving { slot, source: Moving::Video { target, .. } } = &setting.value
            && !["https://", "data:"].iter().any(|scheme| target.starts_with(scheme))
        {
            warnings.push(format!(
                "The link names {target} for s{slot}, which the editor cannot load."
            ));
        }
    }
    let url = blocking(move || link::encode(&piece)).await;
    if url.len() > LONG_LINK_BYTES {
        warnings
            .push(format!("The link is {} characters; some sites refuse one so long.", url.len()));
    }
    Ok(Share { url, warnings })
}

fn piece_with_blocks(hydra: &Hydra) -> Result<std::sync::Arc<Piece>, Refusal> {
    let empty = || Refusal::new("empty", "The piece has no blocks.", "Write one with hydra_block.");
    Some(hydra.piece()).filter(|piece| !piece.blocks().is_empty()).ok_or_else(empty)
}
