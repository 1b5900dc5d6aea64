//! Bundles the sandbox's globals.

fn main() -> bundler::Result {
    bundler::bundle("web/toolbox/bundle.mjs", &["web/toolbox"])
}
