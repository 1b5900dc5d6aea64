//! The functions that the runtime calls. `web/engine/host.ts` declares them.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, mpsc};

use rquickjs::class::{JsClass, Readable, Trace, Tracer};
use rquickjs::context::EvalOptions;
use rquickjs::function::Func;
use rquickjs::{
    Class, Constructor, Ctx, Exception, IntoJs, JsLifetime, Object, Persistent, Result, TypedArray,
    Value,
};

use super::arrivals::LoadResult;
use super::workshop::{Purpose, Workshop};
use crate::content::{Content, LastDraw, Pass, Sampling, State, Texture};
use crate::shader::Shader;
use crate::{DEFAULT_SIZE, MAX_SIDE, Size};

const MAX_READ_PIXELS: u64 = 4096 * 4096;
const MAX_TRIALS: usize = 16;

/// A Rust value that scripts can hold and pass back, and that their garbage collector frees.
macro_rules! handle {
    ($name:ident($inner:ty)) => {
        pub struct $name(pub $inner);

        impl<'js> Trace<'js> for $name {
            fn trace<'a>(&self, _: Tracer<'a, 'js>) {}
        }

        // SAFETY: it holds no JavaScript values, so it has no lifetime to change.
        unsafe impl<'js> JsLifetime<'js> for $name {
            type Changed<'to> = Self;
        }

        impl<'js> JsClass<'js> for $name {
            const NAME: &'static str = stringify!($name);
            type Mutable = Readable;

            fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
                Ok(None)
            }
        }
    };
}

pub(super) use handle;

handle!(TextureHandle(RefCell<Texture>));
handle!(ShaderHandle((Rc<Shader>, Rc<LastDraw>)));

pub type TextureRef<'js> = Class<'js, TextureHandle>;

/// A session that plays ahead. Its passes are drawn only when it asks.
pub struct Rehearsing {
    pub inputs: Arc<str>,
    pub shaders: RefCell<Vec<Rc<Shader>>>,
}

/// The part of a session that its scripts' calls change.
pub struct Host {
    pub workshop: Rc<Workshop>,
    /// In a dry run nothing is drawn, and reading pixels gives zeros.
    pub dry: bool,
    pub rehearsing: OnceCell<Rehearsing>,
    pub api: RefCell<Option<Persistent<Object<'static>>>>,
    pub shown: RefCell<Option<Rc<Content>>>,
    /// The passes of a dry run whose shaders need a trial.
    pub trials: RefCell<Vec<(Size, Pass)>>,
    pub loads: mpsc::Sender<LoadResult>,
    pub loads_waiting: Cell<usize>,
}

fn checked_size(ctx: &Ctx, width: f64, height: f64) -> Result<Size> {
    if [width, height].iter().all(|side| (1.0..=f64::from(MAX_SIDE)).contains(side)) {
        return Ok(Size { width: width as u32, height: height as u32 });
    }
    Err(Exception::throw_range(
        ctx,
        &format!("a texture of {width} by {height}; each side must be from 1 to {MAX_SIDE}"),
    ))
}

pub fn new_texture<'js>(ctx: Ctx<'js>, content: Rc<Content>) -> Result<TextureRef<'js>> {
    Class::instance(ctx, TextureHandle(RefCell::new(Texture::new(content))))
}

pub fn edit<T>(texture: &TextureRef, change: impl FnOnce(&mut Texture) -> T) -> T {
    change(&mut texture.borrow().0.borrow_mut())
}

fn texture<'js>(ctx: Ctx<'js>, width: f64, height: f64) -> Result<TextureRef<'js>> {
    let size = checked_size(&ctx, width, height)?;
    new_texture(ctx, Content::blank(size))
}

fn resize<'js>(ctx: Ctx<'js>, texture: TextureRef<'js>, width: f64, height: f64) -> Result<()> {
    checked_size(&ctx, width, height).map(|size| edit(&texture, |texture| texture.size = size))
}

fn set_sampling(texture: TextureRef, mag: String, min: String, wrap_s: String, wrap_t: String) {
    let filter = |name: String| {
        if name.starts_with("linear") {
            wgpu::FilterMode::Linear
        } else {
            wgpu::FilterMode::Nearest
        }
    };
    let wrap = [wrap_s, wrap_t].map(|name| match name.as_str() {
        "repeat" => wgpu::AddressMode::Repeat,
        "mirror" => wgpu::AddressMode::MirrorRepeat,
        _ => wgpu::AddressMode::ClampToEdge,
    });
    edit(&texture, |texture| {
        texture.sampling = Sampling { mag: filter(mag), min: filter(min), wrap }
    });
}

fn upload<'js>(ctx: Ctx<'js>, texture: TextureRef<'js>, rgba: TypedArray<'js, u8>) -> Result<()> {
    // SAFETY: the bytes are copied before any script can run again.
    let rgba = unsafe { rgba.as_bytes() }.unwrap_or_default().to_vec();
    edit(&texture, |Texture { size, content, .. }| {
        if rgba.len() != size.width as usize * size.height as usize * 4 {
            let message = format!(
                "{} bytes are not the RGBA pixels of {} by {}",
                rgba.len(),
                size.width,
                size.height
            );
            return Err(Exception::throw_range(&ctx, &message));
        }
        *content = Content::new(*size, State::Pixels(Arc::new(rgba)));
        Ok(())
    })
}

fn clear(texture: TextureRef) {
    edit(&texture, |texture| texture.content = Content::blank(texture.size));
}

fn copy<'js>(from: TextureRef<'js>, to: TextureRef<'js>) {
    let content = edit(&from, |from| Rc::clone(&from.content));
    edit(&to, |to| to.content = content);
}

fn evaluate<'js>(ctx: Ctx<'js>, code: String, file: String) -> Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename =
        Some(file.chars().filter(|character| !character.is_control()).take(200).collect());
    ctx.eval_with_options(code.replace('\0', "\\x00"), options)
}

impl Host {
    pub fn purpose(&self) -> Purpose {
        if self.rehearsing.get().is_some() { Purpose::Trial } else { self.workshop.purpose }
    }

    fn compile<'js>(&self, ctx: Ctx<'js>, source: String, stock: bool) -> Result<Value<'js>> {
        let shader = match self.workshop.compile(source, stock) {
            Ok(shader) => shader,
            Err(log) => return log.into_js(&ctx),
        };
        let interface = shader.interface();
        let compiled = Object::new(ctx.clone())?;
        compiled.set(
            "uniforms",
            shader.own_uniforms().iter().map(|uniform| uniform.name.as_str()).collect::<Vec<_>>(),
        )?;
        compiled.set("samplers", interface.samplers.clone())?;
        compiled.set("handle", Class::instance(ctx, ShaderHandle((shader, Rc::default())))?)?;
        Ok(compiled.into_value())
    }

    fn draw(
        &self,
        ctx: &Ctx,
        (shader, last_draw): (Rc<Shader>, Rc<LastDraw>),
        target: &TextureRef,
        numbers: &[f64],
        inputs: &[TextureRef],
        turned: bool,
    ) -> Result<()> {
        let interface = shader.interface();
        if numbers.len() != shader.own_uniforms().len() * 4
            || inputs.len() != interface.samplers.len()
        {
            return Err(Exception::throw_range(
                ctx,
                "the values do not match the shader's uniforms",
            ));
        }
        let word = |(index, &number): (usize, &f64)| {
            if interface.uniforms[index / 4].is_integer {
                (number as i32).cast_unsigned()
            } else {
                (number as f32).to_bits()
            }
        };
        let lifted = shader.numbers.iter().flat_map(|number| [number.to_bits(), 0, 0, 0]);
        let pass = Pass {
            uniforms: numbers.iter().enumerate().map(word).chain(lifted).collect(),
            inputs: inputs
                .iter()
                .map(|input| edit(input, |input| (Rc::clone(&input.content), input.sampling)))
                .collect(),
            under: interface.discards.then(|| edit(target, |target| Rc::clone(&target.content))),
            turned,
            shader,
            last_draw,
        };
        let size = edit(target, |target| target.size);
        if self.dry {
            self.note_for_trial(size, pass);
            return Ok(());
        }
        let Some(drawn) = self.workshop.detail.get().of(size) else { return Ok(()) };
        if let Some(Rehearsing { shaders, .. }) = self.rehearsing.get() {
            let mut shaders = shaders.borrow_mut();
            if shaders.len() < MAX_TRIALS && !shaders.iter().any(|it| Rc::ptr_eq(it, &pass.shader))
            {
                shaders.push(Rc::clone(&pass.shader));
            }
        }
        let content =
            Content::of_pass(drawn, if drawn == size { pass } else { pass.resized(drawn) });
        if self.rehearsing.get().is_none() {
            let deferred = self.workshop.defer(&content);
            deferred.map_err(|error| Exception::throw_message(ctx, &error.to_string()))?;
        }
        edit(target, |target| target.content = content);
        Ok(())
    }

    fn note_for_trial(&self, size: Size, pass: Pass) {
        let mut trials = self.trials.borrow_mut();
        let is_noted = trials.iter().any(|(_, noted)| Rc::ptr_eq(&noted.shader, &pass.shader));
        if pass.shader.program.translation.heavy.is_some()
            && !pass.shader.passed_trial.get()
            && !is_noted
            && trials.len() < MAX_TRIALS
        {
            trials.push((size, pass));
        }
    }

    /// As WebGL's `readPixels`: what lies outside the texture is zero.
    fn read<'js>(
        &self,
        ctx: Ctx<'js>,
        texture: &TextureRef,
        [x, y, width, height]: [i32; 4],
    ) -> Result<TypedArray<'js, u8>> {
        if width < 0 || height < 0 || width as u64 * height as u64 > MAX_READ_PIXELS {
            return Err(Exception::throw_range(
                &ctx,
                &format!("cannot read {width} by {height} pixels"),
            ));
        }
        let mut pixels = vec![[0; 4]; width as usize * height as usize];
        let content = edit(texture, |texture| texture.picture());
        let Size { width: columns, height: rows } = content.size;
        let pick = |rgba: &[u8]| {
            for (index, pixel) in (0_i64..).zip(&mut pixels) {
                let (column, row) = (
                    i64::from(x) + index % i64::from(width),
                    i64::from(y) + index / i64::from(width),
                );
                if (0..i64::from(columns)).contains(&column) && (0..i64::from(rows)).contains(&row)
                {
                    *pixel = rgba.as_chunks().0[(row * i64::from(columns) + column) as usize];
                }
            }
        };
        if !self.dry {
            let read =
                || self.workshop.gpu().and_then(|gpu| gpu.read(&gpu.capture(&content)?, pick));
            self.workshop
                .watchdog
                .in_host(read)
                .map_err(|error| Exception::throw_message(&ctx, &error.to_string()))?;
        }
        TypedArray::new_copy(ctx, pixels.as_flattened())
    }

    pub fn install<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<()> {
        let object = Object::new(ctx.clone())?;
        object.set("width", DEFAULT_SIZE.width)?;
        object.set("height", DEFAULT_SIZE.height)?;
        object.set("maxSide", MAX_SIDE)?;
        object.set("evaluate", Func::from(evaluate))?;
        object.set("texture", Func::from(texture))?;
        object.set("resize", Func::from(resize))?;
        object.set("setSampling", Func::from(set_sampling))?;
        object.set("upload", Func::from(upload))?;
        object.set("clear", Func::from(clear))?;
        object.set("copy", Func::from(copy))?;

        macro_rules! method {
            ($name:literal, |$host:ident, $($argument:ident: $type:ty),*| $body:expr) => {
                let $host = Rc::clone(self);
                object.set($name, Func::from(move |$($argument: $type),*| $body))?;
            };
        }
        method!("ready", |host, ctx: Ctx<'js>, api: Object<'js>| drop(
            host.api.replace(Some(Persistent::save(&ctx, api)))
        ));
        method!("enter", |host, block: String| host.workshop.watchdog.set_block(block));
        method!("load", |host, id: u32, kind: String, target: String, fresh: bool, seek: f64| {
            host.load(id, &kind, target, fresh, seek)
        });
        method!("compile", |host, ctx: Ctx<'js>, source: String, stock: bool| host
            .compile(ctx, source, stock));
        method!("show", |host, texture: TextureRef<'js>| drop(
            host.shown.replace(Some(edit(&texture, |texture| texture.picture())))
        ));
        method!("read", |host,
                         ctx: Ctx<'js>,
                         texture: TextureRef<'js>,
                         x: i32,
                         y: i32,
                         width: i32,
                         height: i32| {
            host.read(ctx, &texture, [x, y, width, height])
        });
        method!("draw", |host,
                         ctx: Ctx<'js>,
                         shader: Class<'js, ShaderHandle>,
                         target: TextureRef<'js>,
                         numbers: Vec<f64>,
                         inputs: Vec<TextureRef<'js>>,
                         turned: bool| {
            host.draw(&ctx, shader.borrow().0.clone(), &target, &numbers, &inputs, turned)
        });
        self.install_players(&object)?;
        ctx.globals().set("host", object)
    }
}
