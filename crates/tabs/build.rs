//! Bundles the performer page, the stage, the bridge and the extension.

fn main() -> bundler::Result {
    bundler::bundle("web/tab/bundle.mjs", &["web/tab", "web/page", "web/foreign", "web/runtime"])
}
