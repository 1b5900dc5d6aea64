use crate::Result;

/// Cannot be made.
pub enum Sender {}

impl Sender {
    pub fn new(_name: &str) -> Result<Self> {
        Err("this build has neither Syphon nor Spout".into())
    }

    pub fn send(&mut self, _width: u32, _height: u32, _rgba: &[u8]) -> Result<()> {
        match *self {}
    }

    pub fn poll_receivers(&mut self) -> Option<u32> {
        match *self {}
    }
}
