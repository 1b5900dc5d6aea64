//! The pixels of a texture, as a value that may not have been drawn yet.
//!
//! A draw does not change a texture's content; it gives the texture a new one, which holds on to
//! the contents that it read. Whatever is replaced before anybody needs it is never drawn.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use crate::shader::Shader;
use crate::{Size, gpu};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampling {
    pub mag: wgpu::FilterMode,
    pub min: wgpu::FilterMode,
    pub wrap: [wgpu::AddressMode; 2],
}

/// The last thing that one command drew, to be used again if nothing has changed.
#[derive(Default)]
pub struct LastDraw(RefCell<Option<(Recipe, Weak<Content>)>>);

#[derive(Clone)]
pub struct Pass {
    pub shader: Rc<Shader>,
    pub last_draw: Rc<LastDraw>,
    pub turned: bool,
    /// Four words for each uniform.
    pub uniforms: Vec<u32>,
    pub inputs: Vec<(Rc<Content>, Sampling)>,
    /// What shows where the shader discards.
    pub under: Option<Rc<Content>>,
}

impl Pass {
    /// The same picture, for drawing at another size.
    pub fn resized(&self, size: Size) -> Self {
        let mut pass = self.clone();
        let uniforms = &self.shader.interface().uniforms;
        if let Some(slot) = uniforms.iter().position(|uniform| uniform.name == "resolution") {
            let sides = [size.width, size.height].map(|side| (side as f32).to_bits());
            pass.uniforms[slot * 4..][..2].copy_from_slice(&sides);
        }
        pass
    }
}

/// All that a pass's result depends on, without keeping its inputs alive.
#[derive(PartialEq)]
struct Recipe {
    size: Size,
    turned: bool,
    uniforms: Vec<u32>,
    inputs: Vec<(u64, Sampling)>,
    under: Option<u64>,
}

pub enum State {
    /// Transparent black.
    Blank,
    /// RGBA rows, not yet uploaded.
    Pixels(Arc<Vec<u8>>),
    Pending(Pass),
    Drawn(gpu::Canvas),
}

pub struct Content {
    /// Two contents with the same id have the same pixels.
    pub id: u64,
    pub size: Size,
    pub state: RefCell<State>,
}

thread_local! {
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
}

impl Content {
    pub fn new(size: Size, state: State) -> Rc<Self> {
        let id =
            if matches!(state, State::Blank) { 0 } else { LAST_ID.replace(LAST_ID.get() + 1) + 1 };
        Rc::new(Self { id, size, state: RefCell::new(state) })
    }

    pub fn blank(size: Size) -> Rc<Self> {
        Self::new(size, State::Blank)
    }

    /// A sample of the pixels, at a small part of their cost. Only an undrawn content has one.
    pub fn miniature(self: &Rc<Self>) -> Option<Rc<Self>> {
        let miniature = self.reissued(&mut HashMap::new(), &|size, pass| {
            let [width, height] = [size.width, size.height].map(|side| side.div_ceil(6));
            let size = Size { width, height };
            (size, pass.resized(size))
        });
        (miniature.id != self.id).then_some(miniature)
    }

    /// The same undrawn passes, with the numbers that their commands were last given.
    pub fn with_latest_uniforms(self: &Rc<Self>) -> Rc<Self> {
        self.reissued(&mut HashMap::new(), &|size, pass| {
            let latest = pass.last_draw.0.borrow().as_ref().map(|(last, _)| last.uniforms.clone());
            let uniforms = latest.unwrap_or_else(|| pass.uniforms.clone());
            (size, Pass { uniforms, ..pass.clone() }.resized(size))
        })
    }

    /// A copy in which each undrawn pass has been through `change`.
    fn reissued(
        self: &Rc<Self>,
        done: &mut HashMap<u64, Rc<Self>>,
        change: &impl Fn(Size, &Pass) -> (Size, Pass),
    ) -> Rc<Self> {
        let State::Pending(pass) = &*self.state.borrow() else { return Rc::clone(self) };
        if let Some(copy) = done.get(&self.id) {
            return Rc::clone(copy);
        }
        let (size, mut pass) = change(self.size, pass);
        for (input, _) in &mut pass.inputs {
            *input = input.reissued(done, change);
        }
        let copy = Self::new(size, State::Pending(pass));
        done.insert(self.id, Rc::clone(&copy));
        copy
    }

    pub fn of_pass(size: Size, pass: Pass) -> Rc<Self> {
        let recipe = Recipe {
            size,
            turned: pass.turned,
            uniforms: pass.uniforms.clone(),
            inputs: pass.inputs.iter().map(|(content, sampling)| (content.id, *sampling)).collect(),
            under: pass.under.as_ref().map(|content| content.id),
        };
        let last_draw = Rc::clone(&pass.last_draw);
        let mut last = last_draw.0.borrow_mut();
        let same = last
            .as_ref()
            .filter(|(previous, _)| *previous == recipe)
            .and_then(|(_, content)| content.upgrade());
        same.unwrap_or_else(|| {
            let content = Self::new(size, State::Pending(pass));
            *last = Some((recipe, Rc::downgrade(&content)));
            content
        })
    }
}

/// What a sketch holds as a regl texture.
pub struct Texture {
    /// The size of the next draw. The content keeps its own, so a resize wipes nothing.
    pub size: Size,
    pub sampling: Sampling,
    pub content: Rc<Content>,
}

impl Texture {
    pub fn new(content: Rc<Content>) -> Self {
        Self { size: content.size, sampling: Sampling::default(), content }
    }

    /// The content, at the texture's own size if it is blank.
    pub fn picture(&self) -> Rc<Content> {
        if self.content.id == 0 { Content::blank(self.size) } else { Rc::clone(&self.content) }
    }
}
