//! Rewrites WebGL's GLSL ES 1.0 as the GLSL 450 that naga reads.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::LazyLock;

use super::bands::Main;
use super::outline::Item;
use super::tokens::Token;
use super::{Interface, Loops, MAX_LOOP_STEPS, Uniform};

const TYPES: &str =
    "void bool int float vec2 vec3 vec4 ivec2 ivec3 ivec4 bvec2 bvec3 bvec4 mat2 mat3 mat4";

const OTHER_WORDS: &str = "main const in out inout struct if else for break continue return discard true false \
    gl_FragCoord gl_FrontFacing radians degrees sin cos tan asin acos atan pow exp log exp2 log2 sqrt inversesqrt \
    abs sign floor ceil fract mod min max clamp mix step smoothstep length distance dot cross normalize \
    faceforward reflect refract matrixCompMult lessThan lessThanEqual greaterThan greaterThanEqual equal \
    notEqual any all not";

static TYPE_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| TYPES.split_whitespace().collect());
static KEPT_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| OTHER_WORDS.split_whitespace().collect());

pub fn is_type(word: &str) -> bool {
    TYPE_WORDS.contains(word)
}

fn is_precision(word: &str) -> bool {
    matches!(word, "highp" | "mediump" | "lowp" | "invariant")
}

/// GLSL 450 reserves names that sketches use, such as `sample` and `texture`, so users' names get
/// a prefix. Names that could be swizzles keep theirs, since a field may be either.
fn push_name(out: &mut String, word: &str) {
    let could_be_swizzle = word.len() <= 4
        && ["xyzw", "rgba", "stpq"]
            .iter()
            .any(|set| word.chars().all(|letter| set.contains(letter)));
    if !could_be_swizzle && !TYPE_WORDS.contains(word) && !KEPT_WORDS.contains(word) {
        out.push_str("u_");
    }
    out.push_str(word);
}

/// The type and the names in a `uniform` or `varying` declaration.
fn declared<'a>(item: &Item<'a>) -> Result<(&'a str, Vec<&'a str>), String> {
    if item.tokens.iter().any(|token| token.text == "[") {
        return Err("the native engine has no uniform arrays".into());
    }
    let words =
        item.tokens[1..].iter().filter(|token| token.is_word() && !is_precision(token.text));
    let mut words = words.map(|token| token.text);
    Ok((words.next().unwrap_or_default(), words.collect()))
}

fn interface(items: &[Item], used: &HashSet<&str>, out: &mut String) -> Result<Interface, String> {
    let mut interface = Interface { discards: used.contains("discard"), ..Interface::default() };
    let mut members = String::new();
    for item in items.iter().filter(|item| item.tokens[0].text == "uniform") {
        let (kind, names) = declared(item)?;
        for name in names.into_iter().filter(|name| used.contains(name)) {
            let slot = interface.uniforms.len();
            // Each uniform fills a whole vec4, so that its offset is plain.
            let padding = match kind {
                "sampler2D" => {
                    let binding = 1 + 2 * interface.samplers.len();
                    let _ = writeln!(out, "layout(binding={binding}) uniform texture2D t_{name};");
                    let _ =
                        writeln!(out, "layout(binding={}) uniform sampler s_{name};", binding + 1);
                    interface.samplers.push(name.into());
                    continue;
                }
                "float" | "int" => format!("float p_{slot}; vec2 q_{slot};"),
                "vec2" => format!("vec2 p_{slot};"),
                "vec3" => format!("float p_{slot};"),
                "vec4" => String::new(),
                _ => return Err(format!("the native engine has no uniforms of type {kind}")),
            };
            let _ = write!(members, "{kind} ");
            push_name(&mut members, name);
            let _ = writeln!(members, "; {padding}");
            interface.uniforms.push(Uniform { name: name.into(), is_integer: kind == "int" });
        }
    }
    if !members.is_empty() {
        let _ = writeln!(out, "layout(binding=0) uniform Uniforms {{\n{members}}};");
    }
    Ok(interface)
}

/// naga has no combined samplers, so each becomes a texture and a sampler, also as an argument.
fn push_item(
    out: &mut String,
    tokens: &[Token],
    global_samplers: &[String],
    loops: Loops,
    band: Option<(u32, &Main)>,
) {
    let mut samplers: Vec<&str> = global_samplers.iter().map(String::as_str).collect();
    let mut semicolons_in_header = None;
    let mut previous = "";
    for token in tokens.iter().filter(|token| !is_precision(token.text)) {
        let word = token.text;
        if token.spaced {
            out.push(' ');
        }
        if TYPE_WORDS.contains(previous) {
            samplers.retain(|&sampler| sampler != word);
        }
        if let Some((band, main)) = band.filter(|_| previous != ".") {
            let own = match word {
                "gl_FragColor" => Some(format!("band_color{band}")),
                "gl_FragCoord" => Some(format!(
                    "(gl_FragCoord + vec4(0, {band}. * ceil(u_resolution.y / {}.), 0, 0))",
                    main.bands
                )),
                _ => main.locals.contains(word).then(|| format!("band{band}_{word}")),
            };
            if let Some(own) = own {
                out.push_str(&own);
                previous = word;
                continue;
            }
        }
        match word {
            "sampler2D" => {}
            _ if previous == "sampler2D" && token.is_word() => {
                samplers.push(word);
                let _ = write!(out, "texture2D t_{word}, sampler s_{word}");
            }
            _ if previous != "." && samplers.contains(&word) => {
                let _ = write!(out, "t_{word}, s_{word}");
            }
            "texture2D" => out.push_str("read_texture"),
            "gl_FragColor" => out.push_str("frag_color"),
            "main" => out.push_str("sketch_main"),
            "for" if loops != Loops::Free => {
                semicolons_in_header = Some(0);
                out.push_str(word);
            }
            ";" => {
                let (text, count) = match semicolons_in_header {
                    Some(0) => ("; (", Some(1)),
                    Some(_) => (") && may_step();", None),
                    None => (";\n", None),
                };
                out.push_str(text);
                semicolons_in_header = count;
            }
            _ if token.is_word() => push_name(out, word),
            _ => out.push_str(word),
        }
        previous = word;
    }
    // naga wants every function defined, so a bare prototype gets an empty body.
    if previous == ")" {
        let _ = write!(out, " {{ return {}(0); }}", tokens[0].text);
    }
    out.push('\n');
}

pub fn rewrite(
    items: &[Item],
    used: &HashSet<&str>,
    loops: Loops,
    in_bands: Option<&Main>,
) -> Result<(String, Interface), String> {
    let mut out = String::from("#version 450\n");
    if let Some(main) = in_bands {
        out.extend(
            (0..main.bands)
                .map(|band| format!("layout(location={band}) out vec4 band_color{band};\n")),
        );
    } else {
        out.push_str("layout(location=0) out vec4 frag_color;\n");
    }
    let interface = interface(items, used, &mut out)?;
    if used.contains("uv") {
        out.push_str("layout(location=0) in vec2 u_uv;\n");
    }
    if used.contains("texture2D") {
        // Direct3D allows no derivatives in a loop that pixels leave at different times.
        let read = if loops == Loops::Free {
            "texture(sampler2D(t,s),at)"
        } else {
            "textureLod(sampler2D(t,s),at,0.0)"
        };
        for bias in ["", ", float bias"] {
            let _ = writeln!(
                out,
                "vec4 read_texture(texture2D t, sampler s, vec2 at{bias}) {{ return {read}; }}"
            );
        }
    }
    if loops != Loops::Free {
        let _ = writeln!(
            out,
            "int steps = 0;\nbool may_step() {{ steps++; return steps <= {MAX_LOOP_STEPS}; }}"
        );
    }
    for item in items.iter().filter(|item| in_bands.is_none() || item.function != Some("main")) {
        if !matches!(item.tokens[0].text, "uniform" | "varying" | "precision" | "invariant" | ";") {
            push_item(&mut out, item.tokens, &interface.samplers, loops, None);
        }
    }
    out.push_str("void main() {");
    match in_bands {
        None => out.push_str("sketch_main();"),
        Some(main) => {
            for statement in &main.statements {
                for band in 0..main.bands {
                    push_item(&mut out, statement, &interface.samplers, loops, Some((band, main)));
                }
            }
        }
    }
    if loops == Loops::OnTrial {
        let _ = write!(out, " frag_color.a = float(steps > {MAX_LOOP_STEPS});");
    }
    out.push_str(" }\n");
    Ok((out, interface))
}
