//! Turns a translated shader into a render pipeline.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{CANVAS_SAMPLES, FORMAT};
use crate::glsl::{self, Interface, Translation};

pub struct Pipeline {
    pub(super) pipeline: wgpu::RenderPipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) bands: u32,
}

impl Pipeline {
    pub fn is_banded(&self) -> bool {
        self.bands > 1
    }
}

/// A clone works on any thread.
#[derive(Clone)]
pub struct Compiler {
    device: wgpu::Device,
    vertex_shaders: [wgpu::ShaderModule; 2],
    is_software: bool,
    compiled: Arc<AtomicU64>,
}

fn create_module(device: &wgpu::Device, module: naga::Module) -> wgpu::ShaderModule {
    let descriptor = wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Naga(Cow::Owned(module)),
    };
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: every loop ends. `glsl::translate` has either read its length or given it a bound.
    unsafe { device.create_shader_module_trusted(descriptor, checks) }
}

/// Hydra's triangle, for an output and for the canvas. `y` is negated so that rows lie in memory as
/// they do in WebGL, where `gl_FragCoord` and texture coordinates then agree with it too.
fn vertex_shaders(device: &wgpu::Device) -> [wgpu::ShaderModule; 2] {
    ["2.0 * uv - 1.0", "1.0 - 2.0 * uv"].map(|position| {
        let source = format!(
            "#version 450
            layout(location=0) out vec2 uv;
            void main() {{
                uv = gl_VertexIndex == 0 ? vec2(-2, 0) : gl_VertexIndex == 1 ? vec2(0, -2) : vec2(2, 2);
                gl_Position = vec4(({position}) * vec2(1, -1), 0, 1);
            }}"
        );
        create_module(device, glsl::parse(&source, naga::ShaderStage::Vertex).expect("the vertex shader is valid"))
    })
}

fn bindings(interface: &Interface) -> Vec<wgpu::BindGroupLayoutEntry> {
    let uniforms = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    let texture = wgpu::BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Float { filterable: true },
        view_dimension: wgpu::TextureViewDimension::D2,
        multisampled: false,
    };
    let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    let types =
        std::iter::once(uniforms).chain(interface.samplers.iter().flat_map(|_| [texture, sampler]));
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::FRAGMENT,
        ty,
        count: None,
    };
    (0..).zip(types).map(entry).collect()
}

impl Compiler {
    pub(super) fn new(device: &wgpu::Device, is_software: bool) -> Self {
        Self {
            device: device.clone(),
            vertex_shaders: vertex_shaders(device),
            is_software,
            compiled: Arc::default(),
        }
    }

    pub fn compiled(&self) -> u64 {
        self.compiled.load(Relaxed)
    }

    pub fn plain(&self, translation: &Translation, turned: bool) -> Pipeline {
        self.pipeline(&translation.module, &translation.interface, turned, 1)
    }

    /// `None` where bands would gain nothing.
    pub fn banded(&self, translation: &Translation) -> Option<Pipeline> {
        let (module, bands) = self.is_software.then(|| translation.in_bands()).flatten()?;
        let limits = self.device.limits();
        let bytes = bands * FORMAT.target_pixel_byte_cost()?;
        (bands <= limits.max_color_attachments
            && bytes <= limits.max_color_attachment_bytes_per_sample)
            .then(|| self.pipeline(&module, &translation.interface, false, bands))
    }

    pub(super) fn pipeline(
        &self,
        module: &naga::Module,
        interface: &Interface,
        turned: bool,
        bands: u32,
    ) -> Pipeline {
        self.compiled.fetch_add(1, Relaxed);
        let device = &self.device;
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &bindings(interface),
        });
        let layouts = wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        };
        // Mesa's software driver compiles a shader twice unless it blends. This blend changes nothing.
        let blend = self.is_software.then_some(wgpu::BlendState::REPLACE);
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(&device.create_pipeline_layout(&layouts)),
            vertex: wgpu::VertexState {
                module: &self.vertex_shaders[usize::from(turned)],
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module: &create_module(device, module.clone()),
                entry_point: None,
                compilation_options: Default::default(),
                targets: &vec![
                    Some(wgpu::ColorTargetState { blend, ..FORMAT.into() });
                    bands as usize
                ],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: wgpu::MultisampleState {
                count: if turned { CANVAS_SAMPLES } else { 1 },
                ..Default::default()
            },
            multiview_mask: None,
            cache: None,
        });
        Pipeline { pipeline, layout, bands }
    }
}
