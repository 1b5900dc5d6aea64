//! A shader as a sketch wrote it, and the programs that draw it.
//!
//! A look uses a program with the chain's numbers lifted out, so an edit of numbers compiles
//! nothing. Feeds and renders use one with the numbers in it, which is quicker, and is what a
//! browser runs.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use crate::glsl::{self, Interface, Origin, Translation, Uniform};
use crate::gpu::Pipeline;

pub struct Program {
    pub translation: Translation,
    /// For the vertex shader of an output, and for that of the canvas.
    pub pipelines: [OnceCell<Pipeline>; 2],
    pub banded_pipeline: OnceCell<Option<Pipeline>>,
}

impl Program {
    pub fn new(translation: Translation) -> Self {
        Self { translation, pipelines: Default::default(), banded_pipeline: OnceCell::new() }
    }

    /// With a pipeline for an output, which was compiled elsewhere.
    pub fn with(self, pipeline: Pipeline) -> Self {
        if pipeline.is_banded() {
            Self { banded_pipeline: Some(pipeline).into(), ..self }
        } else {
            Self { pipelines: [pipeline.into(), OnceCell::new()], ..self }
        }
    }
}

pub struct Shader {
    pub source: String,
    pub program: Rc<Program>,
    /// The values of the program's last uniforms. Empty if its numbers are in it.
    pub numbers: Vec<f32>,
    exact: OnceCell<Option<Program>>,
    pub passed_trial: Cell<bool>,
}

impl Shader {
    pub fn new(source: String, program: Rc<Program>, numbers: Vec<f32>) -> Self {
        let (exact, passed_trial) = Default::default();
        Self { source, program, numbers, exact, passed_trial }
    }

    pub fn interface(&self) -> &Interface {
        &self.program.translation.interface
    }

    /// Those that the sketch gives values to.
    pub fn own_uniforms(&self) -> &[Uniform] {
        let all = &self.interface().uniforms;
        &all[..all.len() - self.numbers.len()]
    }

    /// The program with the numbers in it. It reads the same uniforms, but for the lifted ones.
    pub fn exact(&self) -> &Program {
        let translate = || glsl::translate(&self.source, Origin::Stock).ok().map(Program::new);
        let exact = (!self.numbers.is_empty()).then(|| self.exact.get_or_init(translate).as_ref());
        exact.flatten().unwrap_or(&self.program)
    }
}
