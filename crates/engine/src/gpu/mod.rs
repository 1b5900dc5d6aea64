//! Draws contents with wgpu, and reads them back.

mod draw;
mod pipeline;
mod readback;
mod spares;
mod stopwatch;
mod trial;
mod uniforms;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

pub use draw::Canvas;
pub use pipeline::{Compiler, Pipeline};
pub use readback::Capture;
pub use trial::Overload;

use self::spares::Spares;
use self::uniforms::Uniforms;
use crate::content::Sampling;
use crate::{Adapter, EngineError, Size};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

/// A browser's canvas is multisampled. The four-up view reads exactly between two pixels, so it
/// picks the browser's one only when it is drawn the same way.
const CANVAS_SAMPLES: u32 = 4;

/// Work that takes longer than this has hung the device.
pub const STALL: Duration = Duration::from_secs(20);

/// Beyond these, submitting waits, so that work never piles up.
const MAX_UNFINISHED_SUBMISSIONS: usize = 3;

const MAX_SPARE_TEXTURES: usize = 6 + crate::glsl::MAX_BANDS as usize;
const MAX_SPARE_BUFFERS: usize = 5;

/// Mesa's software driver compiles a shader anew for textures with a side that is a power of two.
/// Few screens have one, so the textures that stand in for a screen's have none.
const BLANK: Size = Size { width: 3, height: 3 };

pub struct Gpu {
    pub adapter: Adapter,
    /// Quick frames matter more than a quick first one.
    pub many_frames_ahead: Cell<bool>,
    pub compiler: Compiler,
    device: wgpu::Device,
    queue: wgpu::Queue,
    samplers: RefCell<HashMap<Sampling, wgpu::Sampler>>,
    blank: wgpu::TextureView,
    multisampled: RefCell<Option<wgpu::TextureView>>,
    spare_textures: Spares<(wgpu::Texture, wgpu::TextureView)>,
    spare_buffers: Spares<wgpu::Buffer>,
    uniforms: RefCell<Uniforms>,
    submitted: RefCell<VecDeque<wgpu::SubmissionIndex>>,
}

/// Mesa takes its settings from the environment. The user's own win.
///
/// # Safety
/// No other thread may be running.
pub unsafe fn configure_mesa() {
    let is_set = |name: &str| std::env::var_os(name).is_some();
    let has_desktop = is_set("XDG_RUNTIME_DIR") || is_set("DISPLAY");
    let settings = [
        // The software driver would compile the vertex shader anew for each pipeline, to run it
        // on three vertices.
        ("DRAW_USE_LLVM", "0", true),
        // The layer that asks the desktop which GPU to use would only print errors.
        ("NODEVICE_SELECT", "1", !has_desktop),
    ];
    for (name, value, is_wanted) in settings {
        if cfg!(target_os = "linux") && is_wanted && !is_set(name) {
            // SAFETY: the caller has no other thread.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

fn choose_adapter() -> Result<wgpu::Adapter, EngineError> {
    let request = |backends| {
        let defaults = wgpu::InstanceDescriptor::new_without_display_handle();
        let descriptor =
            wgpu::InstanceDescriptor { backends, flags: wgpu::InstanceFlags::empty(), ..defaults };
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&options))
    };
    // OpenGL is slow to load, so it is tried only where there is nothing else.
    match wgpu::Backends::from_env() {
        Some(chosen) => request(chosen),
        None => request(wgpu::Backends::PRIMARY).or_else(|_| request(wgpu::Backends::GL)),
    }
    .map_err(|error| EngineError::NoAdapter(error.to_string()))
}

impl Gpu {
    pub fn open() -> Result<Self, EngineError> {
        Ok(Self::with(Opened::new()?))
    }

    pub fn with(Opened { info, device, queue }: Opened) -> Self {
        let adapter = Adapter {
            name: info.name,
            backend: info.backend.to_string(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
            software: info.device_type == wgpu::DeviceType::Cpu,
        };
        Self {
            compiler: Compiler::new(&device, adapter.software),
            adapter,
            many_frames_ahead: Cell::new(false),
            samplers: RefCell::default(),
            multisampled: RefCell::default(),
            blank: draw::new_texture(&device, BLANK, 1).1,
            spare_textures: Spares::new(MAX_SPARE_TEXTURES),
            spare_buffers: Spares::new(MAX_SPARE_BUFFERS),
            uniforms: RefCell::default(),
            submitted: RefCell::default(),
            device,
            queue,
        }
    }

    fn wait_for(&self, submission: wgpu::SubmissionIndex) -> Result<(), EngineError> {
        let wait =
            wgpu::PollType::Wait { submission_index: Some(submission), timeout: Some(STALL) };
        self.device
            .poll(wait)
            .map(drop)
            .map_err(|error| EngineError::Failed(format!("a frame did not finish: {error}")))
    }

    fn submit(&self, encoder: wgpu::CommandEncoder) -> Result<wgpu::SubmissionIndex, EngineError> {
        self.uniforms.borrow_mut().send(&self.queue);
        let submission = self
            .queue
            .submit([encoder.finish()])
            .ok_or_else(|| EngineError::Failed("the GPU was lost".into()))?;
        let mut submitted = self.submitted.borrow_mut();
        submitted.push_front(submission.clone());
        if submitted.len() > MAX_UNFINISHED_SUBMISSIONS {
            submitted.pop_back().map_or(Ok(()), |oldest| self.wait_for(oldest))?;
        }
        Ok(submission)
    }
}

/// A device. Opening one takes long enough to be worth doing on another thread.
pub struct Opened {
    info: wgpu::AdapterInfo,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Opened {
    pub fn new() -> Result<Self, EngineError> {
        let adapter = choose_adapter()?;
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            // Small blocks, so that each frame has one of its own, which is freed with it.
            memory_hints: wgpu::MemoryHints::Manual {
                suballocated_device_memory_block_size: 1 << 20..1 << 20,
            },
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| EngineError::NoAdapter(error.to_string()))?;
        Ok(Self { info: adapter.get_info(), device, queue })
    }

    pub fn in_background() -> impl FnOnce() -> Result<Self, EngineError> {
        let opening = std::thread::spawn(Self::new);
        || {
            opening
                .join()
                .unwrap_or_else(|_| Err(EngineError::NoAdapter("the driver crashed".into())))
        }
    }
}
