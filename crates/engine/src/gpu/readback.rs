//! Brings pixels back from the GPU.

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use super::{Gpu, Spares};
use crate::content::Content;
use crate::{EngineError, Size};

/// A content's pixels, on their way to memory that the CPU can read.
pub struct Capture {
    pub size: Size,
    /// The id of the content.
    pub content: u64,
    buffer: wgpu::Buffer,
    submission: wgpu::SubmissionIndex,
    mapped: Arc<OnceLock<bool>>,
    spares: Spares<wgpu::Buffer>,
}

impl Drop for Capture {
    fn drop(&mut self) {
        if self.mapped.get() == Some(&true) {
            self.buffer.unmap();
            self.spares.give(self.size, self.buffer.clone());
        }
    }
}

fn row_bytes(size: Size) -> u32 {
    (size.width * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}

impl Gpu {
    /// Gives a function that makes the capture, once the encoder has been submitted.
    fn record_copy(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        content: &Content,
    ) -> impl FnOnce(wgpu::SubmissionIndex) -> Capture + use<> {
        let size = content.size;
        let bytes = u64::from(row_bytes(size)) * u64::from(size.height);
        let buffer = self.spare_buffers.take(size).unwrap_or_else(|| {
            let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: bytes,
                usage,
                mapped_at_creation: false,
            })
        });
        match self.realize(encoder, content) {
            Some((texture, _)) => {
                let layout = wgpu::TexelCopyBufferLayout {
                    bytes_per_row: Some(row_bytes(size)),
                    ..Default::default()
                };
                let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
                encoder.copy_texture_to_buffer(
                    texture.as_image_copy(),
                    destination,
                    texture.size(),
                );
            }
            None => encoder.clear_buffer(&buffer, 0, None),
        }
        let mapped = Arc::new(OnceLock::new());
        let result = Arc::clone(&mapped);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |outcome| {
            result.get_or_init(|| outcome.is_ok());
        });
        let (content, spares) = (content.id, self.spare_buffers.clone());
        move |submission| Capture { size, content, buffer, submission, mapped, spares }
    }

    pub(super) fn copy_out(
        &self,
        mut encoder: wgpu::CommandEncoder,
        content: &Content,
    ) -> Result<Capture, EngineError> {
        let capture = self.record_copy(&mut encoder, content);
        self.submit(encoder).map(capture)
    }

    /// As [`Self::capture`], in one submission. Each content is let go as soon as it is copied.
    pub fn capture_all(&self, contents: Vec<Rc<Content>>) -> Result<Vec<Capture>, EngineError> {
        if contents.is_empty() {
            return Ok(Vec::new());
        }
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let copies: Vec<_> =
            contents.into_iter().map(|content| self.record_copy(&mut encoder, &content)).collect();
        let submission = self.submit(encoder)?;
        Ok(copies.into_iter().map(|capture| capture(submission.clone())).collect())
    }

    /// Starts drawing the content and copying it out.
    pub fn capture(&self, content: &Content) -> Result<Capture, EngineError> {
        self.copy_out(self.device.create_command_encoder(&Default::default()), content)
    }

    pub fn is_ready(&self, capture: &Capture) -> bool {
        // An error here shows again, with its cause, when the capture is read.
        capture.mapped.get().is_some()
            || self.device.poll(wgpu::PollType::Poll).is_err()
            || capture.mapped.get().is_some()
    }

    /// Waits for the capture, and lends its RGBA rows to `reader`.
    pub fn read<T>(
        &self,
        capture: &Capture,
        reader: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, EngineError> {
        if capture.mapped.get().is_none() {
            self.wait_for(capture.submission.clone())?;
        }
        let mapped = capture
            .buffer
            .get_mapped_range(..)
            .map_err(|error| EngineError::Failed(format!("a frame could not be read: {error}")))?;
        let (stride, used) = (row_bytes(capture.size) as usize, capture.size.width as usize * 4);
        if stride == used {
            return Ok(reader(&mapped));
        }
        Ok(reader(&mapped.chunks(stride).map(|row| &row[..used]).collect::<Vec<_>>().concat()))
    }
}
