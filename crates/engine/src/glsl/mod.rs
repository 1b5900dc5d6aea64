//! From the fragment shader that hydra-synth writes to a module that wgpu takes. Needs no GPU.

mod bands;
mod numbers;
mod outline;
mod rewrite;
#[cfg(test)]
mod tests;
mod tokens;
mod webgl;

pub use bands::MAX_BANDS;
use naga::valid::{Capabilities, ValidationFlags, Validator};
pub use numbers::lift;

/// Loops in one pixel end after this many steps in all. Mesa's software driver stops at 65,535.
pub const MAX_LOOP_STEPS: u32 = 60_000;
/// As many as WebGL promises on every desktop.
pub const MAX_SAMPLERS: usize = 16;
const MAX_SOURCE_BYTES: usize = 1 << 20;
const MAX_INLINED_TOKENS: f64 = 500_000.0;
/// A shader that does more than this for each pixel is tried out before it plays.
const HEAVY_TOKENS: f64 = 100_000.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Uniform {
    pub name: String,
    pub is_integer: bool,
}

/// What a shader reads. Binding 0 has a `vec4` for each uniform; then each sampler has two bindings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    pub uniforms: Vec<Uniform>,
    pub samplers: Vec<String>,
    pub discards: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Loops {
    Free,
    Bounded,
    /// Bounded, and alpha says whether the bound was hit.
    OnTrial,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// It holds GLSL of a user's, so glslang gives WebGL's verdict first.
    User,
    /// Only hydra-synth's own functions. It goes to glslang only if naga objects.
    Stock,
    /// The same, never to be drawn. The functions are known to be good, so only `main` is compiled.
    StockForVerdict,
}

pub struct Translation {
    pub module: naga::Module,
    pub interface: Interface,
    pub heavy: Option<Heavy>,
    /// The source and the number of bands, if it is small enough to be written out for each.
    bandable: Option<(String, u32)>,
}

impl Translation {
    /// The same shader with an output for each of so many bands, which together are the picture.
    pub fn in_bands(&self) -> Option<(naga::Module, u32)> {
        let (source, bands) = self.bandable.as_ref()?;
        let tokens = tokens::tokenize(source);
        let mut items = outline::items(&tokens);
        let used = outline::prune(&mut items);
        let main = bands::plain_main(&items, &used, *bands)?;
        let (text, _) = rewrite::rewrite(&items, &used, Loops::Free, Some(&main)).ok()?;
        Some((parse(&text, naga::ShaderStage::Fragment).ok()?, *bands))
    }
}

/// A shader that may take too long.
pub struct Heavy {
    /// The transform that does most of the work.
    pub transform: String,
    /// The same shader, with alpha 1 where a loop did not end and 0 elsewhere.
    pub trial: naga::Module,
}

pub fn parse(source: &str, stage: naga::ShaderStage) -> Result<naga::Module, String> {
    let unsupported =
        |reason: String| format!("the native engine cannot translate this GLSL: {reason}");
    let module = naga::front::glsl::Frontend::default()
        .parse(&stage.into(), source)
        .map_err(|errors| unsupported(errors.to_string()))?;
    Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).map_err(
        |error| {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
                cause.source()
            });
            unsupported(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
        },
    )?;
    Ok(module)
}

fn convert(source: &str, origin: Origin) -> Result<Translation, String> {
    let tokens = tokens::tokenize(source);
    let mut items = outline::items(&tokens);
    let used = outline::prune(&mut items);
    let mut costs = outline::Costs::new(&items);
    let cost = costs.of("main");
    if cost.inlined > MAX_INLINED_TOKENS {
        return Err(format!(
            "with its calls written out, the shader is over {MAX_INLINED_TOKENS} tokens long"
        ));
    }
    let is_heavy = cost.executed > HEAVY_TOKENS;
    if origin == Origin::StockForVerdict && !is_heavy {
        items.iter_mut().for_each(outline::Item::reduce_to_prototype);
    }
    let build = |loops| {
        let (text, interface) = rewrite::rewrite(&items, &used, loops, None)?;
        if interface.samplers.len() > MAX_SAMPLERS {
            return Err(format!(
                "the chain reads {} textures; the limit is {MAX_SAMPLERS}",
                interface.samplers.len()
            ));
        }
        Ok((parse(&text, naga::ShaderStage::Fragment)?, interface))
    };
    let (module, interface) = build(if is_heavy { Loops::Bounded } else { Loops::Free })?;
    let heavy = if is_heavy {
        Some(Heavy {
            transform: costs.dearest_transform(&items).into(),
            trial: build(Loops::OnTrial)?.0,
        })
    } else {
        None
    };
    let bandable = bands::count_for(cost.executed).map(|bands| (source.into(), bands));
    Ok(Translation { module, interface, heavy, bandable })
}

/// The error is a compiler log.
pub fn translate(source: &str, origin: Origin) -> Result<Translation, String> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(format!(
            "the shader is {} bytes long; the limit is {MAX_SOURCE_BYTES}",
            source.len()
        ));
    }
    if origin != Origin::User
        && !source.contains('#')
        && let Ok(translation) = convert(source, origin)
    {
        return Ok(translation);
    }
    convert(&webgl::check(source)?, Origin::User)
}
