//! Bundles hydra-synth and the TypeScript runtime, and compiles them to the bytecode that the engine embeds.

use std::path::PathBuf;
use std::{env, fs};

use rquickjs::module::WriteOptions;
use rquickjs::{Context, Module, Runtime};

fn main() -> bundler::Result {
    bundler::bundle("web/engine/bundle.mjs", &["web/engine", "web/runtime"])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let source = fs::read(out.join("runtime.js"))?;
    let bytecode = Context::full(&Runtime::new()?)?.with(|ctx| {
        let options = WriteOptions { strip_source: true, ..Default::default() };
        Module::declare(ctx, "runtime", source)?.write(options)
    })?;
    Ok(fs::write(out.join("runtime.bytecode"), bytecode)?)
}
