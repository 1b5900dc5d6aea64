use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn shader(functions: &str, colour: &str) -> String {
    format!(
        "precision highp float;\nuniform float time, unread;\nuniform sampler2D tex0;\nvarying vec2 uv;\n\
         {functions}\nvoid main() {{ gl_FragColor = {colour}; }}"
    )
}

fn looping(header: &str) -> Translation {
    let function = format!(
        "vec4 spin() {{ float sum = 0.; for ({header}) {{ sum += time; }} return vec4(sum); }}"
    );
    translate(&shader(&function, "spin()"), Origin::User).unwrap()
}

#[test]
fn binds_only_what_main_reaches() {
    let source = shader("vec4 unused() { return texture2D(tex0, uv) * unread; }", "vec4(time)");
    let interface = translate(&source, Origin::Stock).ok().unwrap().interface;
    assert_eq!(interface.uniforms, [Uniform { name: "time".into(), is_integer: false }]);
    assert!(interface.samplers.is_empty());
}

#[test]
fn takes_what_webgl_takes() {
    for functions in [
        "vec4 f() { float sample = 1., texture = 2., buffer = 3.; return vec4(sample, texture, buffer, 1); }",
        "vec4 g(sampler2D from) { return texture2D(from, uv); } vec4 f() { return g(tex0); }",
        "vec4 f() { vec4 tex0 = vec4(1e-3); return tex0; }",
        "struct Ray { vec3 origin; float t; }; vec4 f() { Ray ray = Ray(vec3(0), 1.); return vec4(ray.origin, ray.t); }",
        "#define TAU 6.28\nvec4 f() { /* é */ return vec4(TAU); }",
        "float round(float x) { return floor(x + .5); } vec4 f() { highp float x = round(time); return vec4(x); }",
        "vec4 f() { float x = 0.; for (int i = 0; i < 6; ++i) for (float j = 3.; j > 0.;\n-- j ) { ++x; } return vec4(x); }",
        "vec4 f() { float a[2]; for (int i = 0; i < 2; i++) a[i] = time; return vec4(a[1]); }",
    ] {
        assert_eq!(translate(&shader(functions, "f()"), Origin::User).err(), None, "{functions}");
    }
}

#[test]
fn refuses_what_webgl_refuses() {
    for (functions, expected) in [
        ("vec4 f() { float x = 1; return vec4(x); }", "0:5: '='"),
        ("vec4 f() { while (true) {} return vec4(0); }", "while"),
        ("vec4 f() { for (;;) {} return vec4(0); }", "inductive"),
        ("vec4 f() { return f(); }", "ecursion"),
    ] {
        let log = translate(&shader(functions, "f()"), Origin::User).err().unwrap();
        assert!(log.contains(expected), "{functions}: {log}");
    }
}

#[test]
fn only_short_plain_loops_skip_the_trial() {
    assert!(looping("int i = -1; i <= 1; i++").heavy.is_none());
    for header in [
        "int i = 0; i < 1; i += 0",
        "float i = 0.; i >= 0.; i++",
        "int i = 0; i < 999999; ++i",
        "float i = 1e9; i <= 1e9; i++",
    ] {
        assert_eq!(
            looping(header).heavy.map(|heavy| heavy.transform).as_deref(),
            Some("spin"),
            "{header}"
        );
    }
}

#[test]
fn refuses_calls_that_multiply() {
    let doublings: String =
        (1..40).map(|n| format!("float f{n}() {{ return f{0}() + f{0}(); }}", n - 1)).collect();
    let source = shader(&format!("float f0() {{ return time; }} {doublings}"), "vec4(f39())");
    assert!(translate(&source, Origin::User).err().unwrap().contains("tokens long"));
}

fn fragments() -> impl Strategy<Value = String> {
    let pieces = [
        "for",
        "(",
        ")",
        "{",
        "}",
        ";",
        "main",
        "uniform",
        "sampler2D",
        "float",
        "x",
        "1e-3",
        ".5",
        "/*",
        "*/",
        "é",
        "else",
        " ",
        "\n",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..40)
        .prop_map(|parts| parts.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn items_cover_every_token_once(source in fragments()) {
        let tokens = tokens::tokenize(&source);
        let covered: Vec<_> = outline::items(&tokens).iter().flat_map(|item| item.tokens.to_vec()).collect();
        prop_assert_eq!(&covered, &tokens);
    }

    #[test]
    fn nonsense_is_refused_with_a_log(source in fragments()) {
        let log = translate(&format!("{source}\n*/ @"), Origin::Stock).err();
        prop_assert!(log.is_some_and(|log| !log.is_empty()));
    }
}
