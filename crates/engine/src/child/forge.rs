//! Compiles shaders on a thread of its own, so that a change finds them ready.

use std::sync::mpsc;

use super::reply;
use crate::glsl::{self, Origin, Translation};
use crate::gpu::{Compiler, Pipeline};
use crate::protocol::Answer;
use crate::script::{THREAD_STACK_BYTES, Workshop};
use crate::shader::{Program, Shader};

type Forged = (String, Translation, Pipeline);

pub struct Forge {
    orders: mpsc::Sender<(u64, Vec<String>)>,
    finished: mpsc::Receiver<(u64, Vec<Forged>)>,
    waiting: usize,
}

/// The sources have passed a dry run, so they need no verdict.
fn forge(compiler: &Compiler, source: String) -> Option<Forged> {
    let translation = glsl::translate(&source, Origin::Stock).ok()?;
    let plain = || compiler.plain(&translation, false);
    let pipeline = compiler.banded(&translation).unwrap_or_else(plain);
    Some((source, translation, pipeline))
}

impl Forge {
    pub fn start(compiler: Compiler) -> std::io::Result<Self> {
        let (orders, ordered) = mpsc::channel::<(u64, Vec<String>)>();
        let (finish, finished) = mpsc::channel();
        std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(move || {
            for (call, sources) in ordered {
                let forged = sources.into_iter().filter_map(|source| forge(&compiler, source));
                // The live thread ends only with the process.
                let _ = finish.send((call, forged.collect()));
            }
        })?;
        Ok(Self { orders, finished, waiting: 0 })
    }

    pub fn order(&mut self, workshop: &Workshop, call: u64, mut sources: Vec<String>) {
        sources.retain(|source| !workshop.has_shader(source));
        if sources.is_empty() || self.orders.send((call, sources)).is_err() {
            return reply(call, Ok(Answer::Done));
        }
        self.waiting += 1;
    }

    pub fn is_busy(&self) -> bool {
        self.waiting > 0
    }

    pub fn deliver(&mut self, workshop: &Workshop) {
        for (call, forged) in self.finished.try_iter() {
            for (source, translation, pipeline) in forged {
                let program = Program::new(translation).with(pipeline);
                workshop.keep_shader(Shader::new(source, program.into(), Vec::new()));
            }
            self.waiting -= 1;
            reply(call, Ok(Answer::Done));
        }
    }
}
