//! The `hydra_*` tools, and the piece that they play.

mod clock;
mod confinement;
mod cues;
mod guards;
mod health;
mod hush;
mod intent;
mod live;
mod log;
mod looking;
mod problems;
mod refusals;
mod repair;
mod sketch_file;
mod surfaces;
mod timing;
mod toolset;
mod turn;
mod write;

use std::path::Path;

pub use live::{Hydra, OpenError};
pub use sketch_file::{SketchFile, SketchFileError};

/// What an MCP client tells its model about this server.
pub const INSTRUCTIONS: &str = "\
hydra-deck plays Hydra, the live-coded video synth, possibly in front of an audience. No browser \
is needed. The piece is a list of named blocks of Hydra code, shared with a person and with other \
agents.

Read hydra_document first, and add to what is playing. Write one block at a time with hydra_block \
or hydra_crossfade, passing look=true: code that runs can still be black, blown out or frozen. \
Every write is dry-run, and a refused one changes nothing: read `errors`, fix the code and send it \
again. hydra_preview shows an idea without playing it, and hydra_undo steps back. \
hydra_reference has a primer and every function.

Pass take=true only when the person asked you to change their work. hydra_hush is for emergencies. \
During a show most changes are locked, and show_status says which are not.";

const MEDIA: &str = "media";
const SKETCHES: &str = "sketches";

/// The engine's folders for a deck at `home`. Relative paths in sketches start at `base`.
pub fn folders(home: &Path, base: &Path) -> engine::Folders {
    engine::Folders { base: base.into(), cache: home.join("cache"), private: home.into() }
}

fn program(piece: &piece::Piece) -> Vec<engine::Block> {
    let block = |piece::Step { name, code, serial, confined }| engine::Block {
        name,
        code,
        serial,
        confined,
    };
    piece.steps().into_iter().map(block).collect()
}

/// The blocks and settings of `next` that `current` does not have in that version.
fn changed(current: &piece::Piece, next: &piece::Piece) -> Vec<String> {
    let current = current.steps();
    next.steps().into_iter().filter(|step| !current.contains(step)).map(|step| step.name).collect()
}
