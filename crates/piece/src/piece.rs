//! The piece, its edits, and who may make them. An edit returns a new piece.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::setting::{Setting, SettingValue};
use crate::text::{self, Section};

pub const MAX_BLOCKS: usize = 256;
/// All blocks together. A reply that holds the piece twice then still fits every MCP client.
pub const MAX_CODE_BYTES: usize = 400_000;
/// Serials reach JavaScript, which counts exactly only this far.
const MAX_SERIAL: u64 = 1 << 52;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Agent,
    Human,
    /// The deck itself: the starter picture, and repairs.
    Deck,
}

/// Who is editing, and whether they were asked to take over a person's work.
#[derive(Clone, Copy, Debug)]
pub struct Hand {
    pub author: Author,
    pub take: bool,
}

impl Hand {
    pub const DECK: Self = Self { author: Author::Deck, take: false };

    pub(crate) fn must_spare_human_work(self) -> bool {
        self.author == Author::Agent && !self.take
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    pub name: String,
    pub code: String,
    pub author: Author,
    /// Blocks run in this order. Where two set the same thing, the higher serial wins.
    pub serial: u64,
    /// On what an agent wrote during a show: the outputs and settings that it may hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confined: Option<Vec<String>>,
}

/// A block or a setting, as code to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub name: String,
    pub code: String,
    pub serial: u64,
    pub confined: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// In reading order. A rewritten block keeps its place.
    pub(crate) blocks: Vec<Block>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) last_serial: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("the block `{0}` was written by the person playing")]
    HumanBlock(String),
    #[error("this would change blocks that the person playing wrote: {}", .0.join(", "))]
    HumanBlocks(Vec<String>),
    #[error("there is no block named `{0}`")]
    NoBlock(String),
    #[error("the piece would have {0} blocks, and the limit is {MAX_BLOCKS}")]
    TooManyBlocks(usize),
    #[error("the piece would hold {0} bytes of code, and the limit is {MAX_CODE_BYTES}")]
    TooLong(usize),
}

impl Piece {
    /// A piece whose blocks run in the order of their text.
    pub fn from_sections(sections: &[Section], author: Author) -> Self {
        let blocks = sections.iter().zip(1..).map(|(Section { name, code, .. }, serial)| Block {
            name: name.clone(),
            code: code.clone(),
            author,
            serial,
            confined: None,
        });
        Self { blocks: blocks.collect(), settings: Vec::new(), last_serial: sections.len() as u64 }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn settings(&self) -> &[Setting] {
        &self.settings
    }

    pub fn block(&self, name: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.name == name)
    }

    pub fn text(&self) -> String {
        text::join(self.blocks.iter().map(|block| (block.name.as_str(), block.code.as_str())))
    }

    /// Blocks and settings in the order in which they run.
    pub fn steps(&self) -> Vec<Step> {
        let blocks = self.blocks.iter().map(|Block { name, code, serial, confined, .. }| Step {
            name: name.clone(),
            code: code.clone(),
            serial: *serial,
            confined: confined.clone(),
        });
        let settings = self.settings.iter().map(|Setting { value, serial }| Step {
            name: value.name(),
            code: value.code(),
            serial: *serial,
            confined: None,
        });
        let mut steps: Vec<_> = blocks.chain(settings).collect();
        steps.sort_by_key(|step| step.serial);
        steps
    }

    pub fn with_block(&self, name: &str, code: &str, hand: Hand) -> Result<Self, EditError> {
        self.check_owner(name, hand)?;
        let mut next = self.clone();
        let serial = next.new_serial();
        let (name, code) = (name.into(), code.into());
        next.put(Block { name, code, author: hand.author, serial, confined: None });
        next.within_limits()
    }

    pub fn without_block(&self, name: &str, hand: Hand) -> Result<Self, EditError> {
        self.block(name).ok_or_else(|| EditError::NoBlock(name.into()))?;
        self.check_owner(name, hand)?;
        Ok(self.without_step(name))
    }

    /// Without a block or a setting, whoever made it.
    pub fn without_step(&self, name: &str) -> Self {
        let mut next = self.clone();
        next.blocks.retain(|block| block.name != name);
        next.settings.retain(|setting| setting.value.name() != name);
        next
    }

    /// With an earlier version of a block, exactly as it was.
    pub fn with_version(&self, block: Block) -> Self {
        let mut next = self.clone();
        next.put(block);
        next
    }

    pub fn with_setting(&self, value: SettingValue) -> Self {
        let mut next = self.without_step(&value.name());
        let serial = next.new_serial();
        next.settings.push(Setting { value, serial });
        next
    }

    /// With an earlier version of a setting, or with none.
    pub fn with_setting_as_it_was(&self, name: &str, setting: Option<Setting>) -> Self {
        let mut next = self.without_step(name);
        next.settings.extend(setting);
        next
    }

    /// New blocks on the same instrument: the clock, size and sources stay, and the view resets.
    pub fn with_sketch(&self, sections: &[Section], hand: Hand) -> Result<Self, EditError> {
        let mut incoming = Self::from_sections(sections, hand.author);
        for block in &mut incoming.blocks {
            if let Some(same) = self.block(&block.name).filter(|old| old.code == block.code) {
                (block.author, block.confined) = (same.author, same.confined.clone());
            }
        }
        self.replaced(incoming, hand, |value| !matches!(value, SettingValue::View(_)))
    }

    /// Another piece with its own authors and clock. The size, the sources and the tuning of
    /// the sound stay unless it sets them.
    pub fn with_loaded(&self, loaded: Self, hand: Hand) -> Result<Self, EditError> {
        self.replaced(loaded, hand, |value| {
            use SettingValue::{Audio, Moving, Size, Source};
            matches!(value, Size { .. } | Source { .. } | Moving { .. } | Audio(_))
        })
    }

    /// An earlier state, exactly as it was.
    pub fn rewound(&self, mut earlier: Self, hand: Hand) -> Result<Self, EditError> {
        self.check_owners(&earlier, hand)?;
        earlier.last_serial = earlier.last_serial.max(self.last_serial);
        Ok(earlier)
    }

    /// Blank. The size, the tempo and the tuning of the sound belong to the room, so they stay.
    pub fn hushed(&self) -> Self {
        let mut settings = self.settings.clone();
        settings.retain(|it| {
            matches!(
                it.value,
                SettingValue::Size { .. } | SettingValue::Bpm(_) | SettingValue::Audio(_)
            )
        });
        Self { blocks: Vec::new(), settings, last_serial: self.last_serial }
    }

    pub fn within_limits(self) -> Result<Self, EditError> {
        match (self.blocks.len(), self.code_bytes()) {
            (count, _) if count > MAX_BLOCKS => Err(EditError::TooManyBlocks(count)),
            (_, bytes) if bytes > MAX_CODE_BYTES => Err(EditError::TooLong(bytes)),
            _ => Ok(self),
        }
    }

    /// Checks what edits keep true, for a piece that was read from a file.
    pub(crate) fn verified(mut self) -> Result<Self, String> {
        for block in &mut self.blocks {
            let section = text::parse_block(&block.name, &block.code).map_err(|e| e.to_string())?;
            (block.name, block.code) = (section.name, section.code);
        }
        let mut names = HashSet::new();
        for step in self.steps() {
            self.last_serial = self.last_serial.max(step.serial);
            if !names.insert(step.name.clone()) {
                return Err(format!("`{}` appears twice", step.name));
            }
        }
        if self.last_serial > MAX_SERIAL {
            return Err(format!("the serial {} is too large", self.last_serial));
        }
        self.within_limits().map_err(|error| error.to_string())
    }

    pub(crate) fn code_bytes(&self) -> usize {
        self.blocks.iter().map(|block| block.code.len()).sum()
    }

    pub(crate) fn put(&mut self, block: Block) {
        match self.blocks.iter_mut().find(|old| old.name == block.name) {
            Some(old) => *old = block,
            None => self.blocks.push(block),
        }
    }

    fn new_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    fn replaced(
        &self,
        mut incoming: Self,
        hand: Hand,
        stays: impl Fn(&SettingValue) -> bool,
    ) -> Result<Self, EditError> {
        self.check_owners(&incoming, hand)?;
        let order: Vec<_> = incoming.steps().into_iter().map(|step| step.name).collect();
        let serial = |name: &str| {
            self.last_serial + 1 + order.iter().take_while(|other| *other != name).count() as u64
        };
        incoming.blocks.iter_mut().for_each(|block| block.serial = serial(&block.name));
        incoming.settings.iter_mut().for_each(|it| it.serial = serial(&it.value.name()));
        let kept = |it: &&Setting| stays(&it.value) && !order.contains(&it.value.name());
        incoming.settings.splice(0..0, self.settings.iter().filter(kept).cloned());
        incoming.last_serial = self.last_serial + order.len() as u64;
        incoming.within_limits()
    }

    fn check_owner(&self, name: &str, hand: Hand) -> Result<(), EditError> {
        let human = self.block(name).is_some_and(|block| block.author == Author::Human);
        if human && hand.must_spare_human_work() {
            return Err(EditError::HumanBlock(name.into()));
        }
        Ok(())
    }

    fn check_owners(&self, next: &Self, hand: Hand) -> Result<(), EditError> {
        let survives = |block: &Block| {
            next.block(&block.name)
                .is_some_and(|it| it.code == block.code && it.author == block.author)
        };
        let lost = self.blocks.iter().filter(|it| it.author == Author::Human && !survives(it));
        let lost: Vec<_> = lost.map(|block| block.name.clone()).collect();
        if !lost.is_empty() && hand.must_spare_human_work() {
            return Err(EditError::HumanBlocks(lost));
        }
        Ok(())
    }
}
