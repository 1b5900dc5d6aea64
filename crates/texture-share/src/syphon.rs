use std::time::Duration;

use crate::Result;

pub struct Sender(syphon_rs::Server);

impl Sender {
    pub fn new(name: &str) -> Result<Self> {
        Ok(Self(syphon_rs::Server::new(name, 1, 1)?))
    }

    pub fn send(&mut self, width: u32, height: u32, rgba: &[u8]) -> Result<()> {
        // The main thread has no event loop to release what Metal hands out for each frame.
        objc2::rc::autoreleasepool(|_| {
            self.0.resize(width, height)?;
            Ok(self.0.send_frame(rgba)?)
        })
    }

    /// Call it often: receivers find the server only while it runs. Syphon tells only whether
    /// there are any, so the count is 0 or 1.
    pub fn poll_receivers(&mut self) -> Option<u32> {
        objc2::rc::autoreleasepool(|_| syphon_rs::pump_run_loop(Duration::ZERO));
        Some(self.0.has_clients().into())
    }
}
