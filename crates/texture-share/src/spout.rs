use crate::Result;

const DXGI_FORMAT_R8G8B8A8_UNORM: u32 = 28;

pub struct Sender(spout2::dx::Sender);

impl Sender {
    pub fn new(name: &str) -> Result<Self> {
        let mut sender = spout2::dx::Sender::new(name)?;
        sender.set_format(DXGI_FORMAT_R8G8B8A8_UNORM);
        Ok(Self(sender))
    }

    pub fn send(&mut self, width: u32, height: u32, rgba: &[u8]) -> Result<()> {
        Ok(self.0.send_image(rgba, width, height)?)
    }

    /// Spout does not tell.
    pub fn poll_receivers(&mut self) -> Option<u32> {
        None
    }
}
