//! The shared piece: blocks, ownership, history, the library and share links.
//!
//! Nothing here knows a GPU, a socket or a clock. Callers pass the time in.

mod brackets;
mod change;
mod files;
mod journal;
pub mod library;
pub mod link;
mod outline;
mod piece;
mod recovery;
mod setting;
mod store;
pub mod text;
mod tokens;

pub use brackets::{Unpaired, unpaired};
pub use change::{Entry, Stamp};
pub use files::{FileError, read_side_file, read_text, read_versioned, write_side_file};
pub use piece::{Author, Block, EditError, Hand, MAX_BLOCKS, MAX_CODE_BYTES, Piece, Step};
pub use setting::{AudioSetting, Moving, Setting, SettingValue};
pub use store::{HistoryError, Store, Undo};
