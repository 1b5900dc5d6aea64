//! Bundles hydra-synth and the TypeScript runtime into the script that the engine embeds.

fn main() -> bundler::Result {
    bundler::bundle("web/engine/bundle.mjs", &["web/engine", "web/runtime"])
}
