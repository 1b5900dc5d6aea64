//! Bundles `/scene.js`.

fn main() -> bundler::Result {
    bundler::bundle("web/scene/bundle.mjs", &["web/scene"])
}
