//! The uniforms of all the passes in one submission, which share buffers and travel together.

use std::num::NonZeroU64;

/// The most that every driver lets one shader read.
const BUFFER_BYTES: usize = 64 << 10;
const ALIGNMENT: usize = 256;

/// Each buffer, and what it is to hold at the next submission.
#[derive(Default)]
pub struct Uniforms(Vec<(wgpu::Buffer, Vec<u8>)>);

impl Uniforms {
    /// The buffer, offset and length at which a pass will find `words`.
    pub fn add(
        &mut self,
        device: &wgpu::Device,
        words: &[u32],
    ) -> (wgpu::Buffer, u64, Option<NonZeroU64>) {
        let length = size_of_val(words).max(1).next_multiple_of(ALIGNMENT);
        let has_room = |(buffer, bytes): &(wgpu::Buffer, Vec<u8>)| {
            (bytes.len() + length) as u64 <= buffer.size()
        };
        let index = self.0.iter().position(has_room).unwrap_or_else(|| {
            let buffer = device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: BUFFER_BYTES.max(length) as u64,
                usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            self.0.push((buffer, Vec::new()));
            self.0.len() - 1
        });
        let (buffer, bytes) = &mut self.0[index];
        let offset = bytes.len();
        bytes.extend_from_slice(bytemuck::cast_slice(words));
        bytes.resize(offset + length, 0);
        (buffer.clone(), offset as u64, NonZeroU64::new(length as u64))
    }

    /// Call just before submitting. The queue writes after earlier submissions have read.
    pub fn send(&mut self, queue: &wgpu::Queue) {
        for (buffer, bytes) in self.0.iter_mut().filter(|(_, bytes)| !bytes.is_empty()) {
            queue.write_buffer(buffer, 0, bytes);
            bytes.clear();
        }
    }
}
