//! Draws a content, and first whatever it reads.

use std::rc::Rc;

use super::{CANVAS_SAMPLES, FORMAT, Gpu, Pipeline, Spares};
use crate::content::{Content, Pass, Sampling, State};
use crate::shader::Program;
use crate::{EngineError, Size};

/// A texture that goes back to the spares when dropped.
pub struct Canvas {
    pub(super) texture: wgpu::Texture,
    view: wgpu::TextureView,
    spares: Spares<(wgpu::Texture, wgpu::TextureView)>,
}

impl Drop for Canvas {
    fn drop(&mut self) {
        let size = Size { width: self.texture.width(), height: self.texture.height() };
        self.spares.give(size, (self.texture.clone(), self.view.clone()));
    }
}

fn extent(size: Size) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.width, height: size.height, depth_or_array_layers: 1 }
}

pub(super) fn new_texture(
    device: &wgpu::Device,
    size: Size,
    sample_count: u32,
) -> (wgpu::Texture, wgpu::TextureView) {
    use wgpu::TextureUsages as Usages;
    let other_uses = Usages::TEXTURE_BINDING | Usages::COPY_SRC | Usages::COPY_DST;
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: extent(size),
        mip_level_count: 1,
        sample_count,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: Usages::RENDER_ATTACHMENT
            | if sample_count == 1 { other_uses } else { Usages::empty() },
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let view = texture.create_view(&Default::default());
    (texture, view)
}

impl Gpu {
    fn canvas(&self, size: Size) -> Canvas {
        let spares = self.spare_textures.clone();
        let (texture, view) =
            spares.take(size).unwrap_or_else(|| new_texture(&self.device, size, 1));
        Canvas { texture, view, spares }
    }

    fn multisampled(&self, size: Size) -> wgpu::TextureView {
        let mut kept = self.multisampled.borrow_mut();
        kept.take_if(|view| view.texture().size() != extent(size));
        kept.get_or_insert_with(|| new_texture(&self.device, size, CANVAS_SAMPLES).1).clone()
    }

    fn sampler(&self, sampling: Sampling) -> wgpu::Sampler {
        let descriptor = wgpu::SamplerDescriptor {
            mag_filter: sampling.mag,
            min_filter: sampling.min,
            address_mode_u: sampling.wrap[0],
            address_mode_v: sampling.wrap[1],
            ..Default::default()
        };
        self.samplers
            .borrow_mut()
            .entry(sampling)
            .or_insert_with(|| self.device.create_sampler(&descriptor))
            .clone()
    }

    fn upload(&self, size: Size, rgba: &[u8]) -> Canvas {
        // Not a spare: uploads run before the commands being recorded, which may still read one.
        let (texture, view) = new_texture(&self.device, size, 1);
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(size.width * 4),
            ..Default::default()
        };
        self.queue.write_texture(texture.as_image_copy(), rgba, layout, extent(size));
        Canvas { texture, view, spares: Spares::new(0) }
    }

    fn bind(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        pass: &Pass,
        pipeline: &Pipeline,
    ) -> wgpu::BindGroup {
        let inputs: Vec<_> = pass
            .inputs
            .iter()
            .map(|(content, sampling)| {
                let view = self
                    .realize(encoder, content)
                    .map_or_else(|| self.blank.clone(), |(_, view)| view);
                (view, self.sampler(*sampling))
            })
            .collect();
        let (buffer, offset, size) = self.uniforms.borrow_mut().add(&self.device, &pass.uniforms);
        let uniforms = wgpu::BufferBinding { buffer: &buffer, offset, size };
        let textures = inputs.iter().flat_map(|(view, sampler)| {
            [wgpu::BindingResource::TextureView(view), wgpu::BindingResource::Sampler(sampler)]
        });
        let resources = std::iter::once(wgpu::BindingResource::Buffer(uniforms)).chain(textures);
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.layout,
            entries: &entries,
        })
    }

    fn pipeline_for<'a>(&self, size: Size, pass: &'a Pass) -> &'a Pipeline {
        let Program { translation, pipelines, banded_pipeline } =
            if self.many_frames_ahead.get() { pass.shader.exact() } else { &pass.shader.program };
        let suits_bands = self.many_frames_ahead.get()
            && !pass.turned
            && pass.resized(size).uniforms == pass.uniforms;
        let banded = || self.compiler.banded(translation);
        match suits_bands.then(|| banded_pipeline.get_or_init(banded)) {
            Some(Some(pipeline)) => pipeline,
            _ => pipelines[usize::from(pass.turned)]
                .get_or_init(|| self.compiler.plain(translation, pass.turned)),
        }
    }

    pub(super) fn run_pass(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        size: Size,
        pass: &Pass,
        pipeline: &Pipeline,
    ) -> Canvas {
        let bind_group = self.bind(encoder, pass, pipeline);
        let under = pass
            .under
            .as_ref()
            .filter(|under| under.size == size && !pass.turned)
            .and_then(|under| self.realize(encoder, under));
        let canvas = self.canvas(size);
        let mut load = wgpu::LoadOp::Load;
        match under {
            Some((under, _)) => encoder.copy_texture_to_texture(
                under.as_image_copy(),
                canvas.texture.as_image_copy(),
                extent(size),
            ),
            None if pass.shader.interface().discards => {
                load = wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT)
            }
            None => {}
        }
        let multisampled = pass.turned.then(|| self.multisampled(size));
        let band_size = Size { height: size.height.div_ceil(pipeline.bands), ..size };
        let bands: Vec<_> = (0..pipeline.bands)
            .filter(|_| pipeline.bands > 1)
            .map(|_| self.canvas(band_size))
            .collect();
        let target = |view, resolve_target| {
            let ops = wgpu::Operations { load, store: wgpu::StoreOp::Store };
            Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target, ops })
        };
        let targets = match &multisampled {
            Some(multisampled) => vec![target(multisampled, Some(&canvas.view))],
            None if bands.is_empty() => vec![target(&canvas.view, None)],
            None => bands.iter().map(|band| target(&band.view, None)).collect(),
        };
        let mut drawing = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &targets,
            ..Default::default()
        });
        drawing.set_pipeline(&pipeline.pipeline);
        drawing.set_bind_group(0, &bind_group, &[]);
        drawing.draw(0..3, 0..1);
        drop(drawing);
        for (band, y) in bands.iter().zip((0..size.height).step_by(band_size.height as usize)) {
            let origin = wgpu::Origin3d { y, ..wgpu::Origin3d::ZERO };
            let place = wgpu::TexelCopyTextureInfo { origin, ..canvas.texture.as_image_copy() };
            let rows = Size { height: band_size.height.min(size.height - y), ..size };
            encoder.copy_texture_to_texture(band.texture.as_image_copy(), place, extent(rows));
        }
        canvas
    }

    /// Records whatever it takes to have the content in a texture. A blank one needs none.
    pub(super) fn realize(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        content: &Content,
    ) -> Option<(wgpu::Texture, wgpu::TextureView)> {
        let mut state = content.state.borrow_mut();
        let canvas = match &*state {
            State::Blank => return None,
            State::Drawn(canvas) => return Some((canvas.texture.clone(), canvas.view.clone())),
            State::Pixels(rgba) => self.upload(content.size, rgba),
            State::Pending(pass) => {
                self.run_pass(encoder, content.size, pass, self.pipeline_for(content.size, pass))
            }
        };
        let handles = (canvas.texture.clone(), canvas.view.clone());
        *state = State::Drawn(canvas);
        Some(handles)
    }

    /// Starts drawing these contents, without reading them back.
    pub fn draw(&self, contents: &[Rc<Content>]) -> Result<(), EngineError> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        for content in contents {
            self.realize(&mut encoder, content);
        }
        self.submit(encoder).map(drop)
    }
}
