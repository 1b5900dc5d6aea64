//! An NDI sender, on the runtime that the user has installed.
//!
//! NDI® is a registered trademark of Vizrt NDI AB.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::PathBuf;
use std::ptr::{NonNull, null};

use libloading::Library;

use super::{Frame, Publisher};
use crate::protocol::{Cause, Fault};

const FILES: &[&str] = cfg_select! {
    windows => { &["Processing.NDI.Lib.x64.dll"] }
    target_os = "macos" => { &["libndi.dylib"] }
    _ => { &["libndi.so.6", "libndi.so.5"] }
};
const FOLDERS: &[&str] = cfg_select! {
    windows => {
        &[r"C:\Program Files\NDI\NDI 6 Runtime\v6", r"C:\Program Files\NDI\NDI 5 Runtime\v5"]
    }
    _ => { &["/usr/local/lib", "/usr/lib", "/usr/lib64"] }
};
const INSTALL: &str = cfg_select! {
    target_os = "linux" => {
        "Install the NDI SDK from https://ndi.video and `libavahi-client3`. Put libndi.so.6 in \
         /usr/local/lib, or start the deck with NDI_RUNTIME_DIR_V6 set to its folder."
    }
    _ => {
        "Install the NDI runtime from https://ndi.video, or start the deck with \
         NDI_RUNTIME_DIR_V6 set to its folder."
    }
};

const PROGRESSIVE: i32 = 1;
const SYNTHESIZE_TIMECODE: i64 = i64::MAX;

#[repr(C)]
struct Source {
    name: *const c_char,
    url: *const c_char,
}

#[repr(C)]
struct SenderSettings {
    name: *const c_char,
    groups: *const c_char,
    clock_video: bool,
    clock_audio: bool,
}

#[repr(C)]
struct VideoFrame {
    width: i32,
    height: i32,
    fourcc: [u8; 4],
    rate_numerator: i32,
    rate_denominator: i32,
    /// 0 means square pixels.
    aspect: f32,
    format: i32,
    timecode: i64,
    data: *const u8,
    stride: i32,
    metadata: *const c_char,
    timestamp: i64,
}

type Instance = NonNull<c_void>;

struct Runtime {
    initialize: unsafe extern "C" fn() -> bool,
    version: unsafe extern "C" fn() -> *const c_char,
    create: unsafe extern "C" fn(*const SenderSettings) -> Option<Instance>,
    send_video: unsafe extern "C" fn(Instance, *const VideoFrame),
    connections: unsafe extern "C" fn(Instance, u32) -> i32,
    source: unsafe extern "C" fn(Instance) -> *const Source,
    destroy: unsafe extern "C" fn(Instance),
}

impl Runtime {
    fn find() -> Result<Self, Fault> {
        let named = ["NDI_RUNTIME_DIR_V6", "NDI_RUNTIME_DIR_V5"].map(std::env::var_os);
        let folders = named.into_iter().flatten().map(PathBuf::from);
        let folders = folders.chain(FOLDERS.iter().map(PathBuf::from));
        let present = folders.flat_map(|folder| FILES.iter().map(move |file| folder.join(file)));
        // A bare name leaves the search to the system.
        let candidates =
            present.filter(|path| path.exists()).chain(FILES.iter().map(PathBuf::from));
        let mut unloadable = None;
        for path in candidates {
            match Self::load(&path) {
                Ok(runtime) => return Ok(runtime),
                Err(error) if path.is_absolute() => {
                    unloadable.get_or_insert(format!("{} does not load: {error}.", path.display()));
                }
                Err(_) => {}
            }
        }
        let say = unloadable.unwrap_or_else(|| "The NDI runtime was not found.".into());
        Err(Fault::new(Cause::NotInstalled, say, INSTALL))
    }

    fn load(path: &std::path::Path) -> Result<Self, libloading::Error> {
        // SAFETY: the file has the runtime's name, and the types are those of its headers. It is
        // never unloaded, so the functions stay valid.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path)?));
            Ok(Self {
                initialize: *library.get(b"NDIlib_initialize")?,
                version: *library.get(b"NDIlib_version")?,
                create: *library.get(b"NDIlib_send_create")?,
                send_video: *library.get(b"NDIlib_send_send_video_v2")?,
                connections: *library.get(b"NDIlib_send_get_no_connections")?,
                source: *library.get(b"NDIlib_send_get_source_name")?,
                destroy: *library.get(b"NDIlib_send_destroy")?,
            })
        }
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn owned(text: *const c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// Touches no network.
pub fn version() -> Result<String, Fault> {
    let runtime = Runtime::find()?;
    // SAFETY: the call needs no initialization, and returns a static string.
    Ok(unsafe { owned((runtime.version)()) }.unwrap_or_default())
}

pub struct Sender {
    runtime: Runtime,
    instance: Instance,
    fps: f64,
}

impl Sender {
    pub fn new(name: &str, fps: f64) -> Result<Self, Fault> {
        let runtime = Runtime::find()?;
        // SAFETY: it takes nothing.
        if !unsafe { (runtime.initialize)() } {
            let say = "The NDI runtime does not support this processor.";
            return Err(Fault::new(Cause::NotAvailable, say, "Use another kind of output."));
        }
        let c_name = CString::new(name).map_err(Fault::broke)?;
        // With a clock, sending would wait in order to pace the frames.
        let settings = SenderSettings {
            name: c_name.as_ptr(),
            groups: null(),
            clock_video: false,
            clock_audio: false,
        };
        // SAFETY: the settings and the name outlive the call, which copies them.
        let instance = unsafe { (runtime.create)(&settings) }.ok_or_else(|| {
            let say = format!("NDI could not make a sender called {name:?}.");
            Fault::new(Cause::Broke, say, "Another program may have the name. Try another.")
        })?;
        Ok(Self { runtime, instance, fps })
    }

    /// `HOST (name)`.
    pub fn seen_as(&self) -> Option<String> {
        // SAFETY: the instance is live, and owns the source and its strings.
        unsafe { owned((self.runtime.source)(self.instance).as_ref()?.name) }
    }
}

impl Publisher for Sender {
    fn send(&mut self, frame: &Frame) -> Result<(), Fault> {
        let width = frame.size.width as i32;
        let video = VideoFrame {
            width,
            height: frame.size.height as i32,
            fourcc: *b"RGBX",
            rate_numerator: (self.fps * 1000.0).round() as i32,
            rate_denominator: 1000,
            aspect: 0.0,
            format: PROGRESSIVE,
            timecode: SYNTHESIZE_TIMECODE,
            data: frame.rgba.as_ptr(),
            stride: width * 4,
            metadata: null(),
            timestamp: 0,
        };
        // SAFETY: the pixels fill the size, and the call is done with them when it returns.
        unsafe { (self.runtime.send_video)(self.instance, &video) };
        Ok(())
    }

    fn receivers(&mut self) -> Option<u32> {
        // SAFETY: the instance is live.
        unsafe { (self.runtime.connections)(self.instance, 0) }.try_into().ok()
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        // SAFETY: the instance is live, and is not used again.
        unsafe { (self.runtime.destroy)(self.instance) }
    }
}
