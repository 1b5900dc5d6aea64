//! Scales frames onto a window with the GPU, in step with the display.

use std::borrow::Cow;
use std::sync::Arc;

use engine::Size;
use wgpu::CurrentSurfaceTexture;
use winit::event_loop::OwnedDisplayHandle;
use winit::window::Window;

use super::Frame;
use crate::picture::fit;
use crate::protocol::Fault;

const VERTEX: &str = "#version 450
    layout(location = 0) out vec2 uv;
    void main() {
        uv = vec2(gl_VertexIndex == 1 ? 2.0 : 0.0, gl_VertexIndex == 2 ? 2.0 : 0.0);
        gl_Position = vec4(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0, 1.0);
    }";
const FRAGMENT: &str = "#version 450
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 colour;
    layout(set = 0, binding = 0) uniform texture2D picture;
    layout(set = 0, binding = 1) uniform sampler bilinear;
    void main() { colour = texture(sampler2D(picture, bilinear), uv); }";

pub struct Blitter {
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    is_configured: bool,
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::RenderPipeline,
    picture: Option<(Size, wgpu::Texture, wgpu::BindGroup)>,
}

fn shader(device: &wgpu::Device, stage: naga::ShaderStage, source: &str) -> wgpu::ShaderModule {
    let parsed = naga::front::glsl::Frontend::default().parse(&stage.into(), source);
    let source = wgpu::ShaderSource::Naga(Cow::Owned(parsed.expect("the shader is valid")));
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

fn pipeline(device: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &shader(device, naga::ShaderStage::Vertex, VERTEX),
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module: &shader(device, naga::ShaderStage::Fragment, FRAGMENT),
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn extent(Size { width, height }: Size) -> wgpu::Extent3d {
    wgpu::Extent3d { width, height, depth_or_array_layers: 1 }
}

impl Blitter {
    pub fn new(desktop: OwnedDisplayHandle, window: Arc<Window>) -> Result<Self, Fault> {
        let connect = |backends| -> Result<_, Fault> {
            let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
                backends,
                flags: wgpu::InstanceFlags::empty(),
                ..wgpu::InstanceDescriptor::new_with_display_handle(Box::new(desktop.clone()))
            });
            let surface = instance.create_surface(Arc::clone(&window)).map_err(Fault::broke)?;
            let options = wgpu::RequestAdapterOptions {
                compatible_surface: Some(&surface),
                ..Default::default()
            };
            let adapter = pollster::block_on(instance.request_adapter(&options));
            Ok((adapter.map_err(Fault::broke)?, surface))
        };
        let (adapter, surface) = match wgpu::Backends::from_env() {
            Some(chosen) => connect(chosen),
            None => connect(wgpu::Backends::PRIMARY).or_else(|_| connect(wgpu::Backends::GL)),
        }?;
        let wanted =
            wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wanted)).map_err(Fault::broke)?;

        let unusable = || Fault::broke("the graphics driver cannot draw on this display");
        let mut configuration = surface.get_default_config(&adapter, 1, 1).ok_or_else(unusable)?;
        // Hydra's pixels are sRGB already, and must not be encoded again.
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        let offered = surface.get_capabilities(&adapter).formats;
        let format = plain.into_iter().find(|format| offered.contains(format));
        configuration.format = format.ok_or_else(unusable)?;
        configuration.present_mode = wgpu::PresentMode::Fifo;
        configuration.desired_maximum_frame_latency = 1;
        let pipeline = pipeline(&device, configuration.format);
        Ok(Self {
            surface,
            configuration,
            is_configured: false,
            device,
            queue,
            pipeline,
            picture: None,
        })
    }

    fn new_picture(&self, size: Size) -> (Size, wgpu::Texture, wgpu::BindGroup) {
        let texture = self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: extent(size),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let view = texture.create_view(&Default::default());
        let sampler = self.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let entry = |binding, resource| wgpu::BindGroupEntry { binding, resource };
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[
                entry(0, wgpu::BindingResource::TextureView(&view)),
                entry(1, wgpu::BindingResource::Sampler(&sampler)),
            ],
        });
        (size, texture, bindings)
    }

    pub fn upload(&mut self, frame: &Frame) {
        let reused = self.picture.take().filter(|(size, ..)| *size == frame.size);
        let picture = reused.unwrap_or_else(|| self.new_picture(frame.size));
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(frame.size.width * 4),
            ..Default::default()
        };
        self.queue.write_texture(
            picture.1.as_image_copy(),
            &frame.rgba,
            layout,
            extent(frame.size),
        );
        // Uploads would pile up while the window is hidden.
        self.queue.submit([]);
        self.picture = Some(picture);
    }

    /// False if the window cannot be drawn on just now.
    pub fn present(&mut self, window: Size) -> Result<bool, Fault> {
        let Size { width, height } = window;
        if width == 0 || height == 0 {
            return Ok(false);
        }
        let was = Size { width: self.configuration.width, height: self.configuration.height };
        if !std::mem::replace(&mut self.is_configured, true) || was != window {
            (self.configuration.width, self.configuration.height) = (width, height);
            self.surface.configure(&self.device, &self.configuration);
        }
        let target = match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(target) | CurrentSurfaceTexture::Suboptimal(target) => {
                target
            }
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => return Ok(false),
            CurrentSurfaceTexture::Outdated => {
                self.is_configured = false;
                return Ok(false);
            }
            _ => return Err(Fault::broke("the window lost its surface")),
        };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        if let Some((size, _, bindings)) = &self.picture {
            let (left, top, Size { width, height }) = fit(*size, window);
            pass.set_viewport(left as f32, top as f32, width as f32, height as f32, 0.0, 1.0);
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, bindings, &[]);
            pass.draw(0..3, 0..1);
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.queue.present(target);
        Ok(true)
    }
}
