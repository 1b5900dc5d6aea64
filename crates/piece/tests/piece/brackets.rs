use piece::unpaired;
use proptest::prelude::*;

use crate::{seeded, tricky_code};

#[test]
fn names_the_half_that_stands_alone() {
    for (code, expected) in [
        ("osc(4).blend(noise(3).out()", "1:13 the ( after blend, at column 13, is never closed"),
        ("osc()\n  .r((1 + 2)\n  .out()", "2:5 the ( after r, at column 5, is never closed"),
        ("/* é🎛 ( */ osc([1, 2).out()", "1:16 the [ at column 16 is never closed"),
        ("update = () => {\n  f()", "1:16 the { at column 16 is never closed"),
        ("osc()).out()", "1:6 the ) at column 6 closes nothing"),
        ("f = () => { osc()).out() }", "1:18 the ) at column 18 closes nothing"),
        ("knob('glow, 1)\nosc()", "1:6 the ' at column 6 is never closed"),
        ("f(\"a\\\")", "1:3 the \" at column 3 is never closed"),
        ("f(`a ${1} b)", "1:3 the ` at column 3 is never closed"),
        ("f(`a ${g(1} b`)", "1:9 the ( after g, at column 9, is never closed"),
        ("osc() /*/", "1:7 the /* at column 7 is never closed"),
        ("osc(/ 2).out()", ""),
        ("f(')', /[(]/, `${'{'}\\${`) // (", ""),
    ] {
        let found = unpaired(code).map(|it| format!("{}:{} {}", it.line, it.column, it.message));
        assert_eq!(found.unwrap_or_default(), expected, "{code}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn only_the_added_bracket_is_blamed(before in tricky_code(), after in tricky_code()) {
        prop_assert_eq!(unpaired(&format!("{before}\n{after}")), None);
        let found = unpaired(&format!("{before}\nf({after}")).unwrap();
        prop_assert_eq!((found.line as usize, found.column), (before.lines().count() + 1, 2));
    }

    #[test]
    fn any_text_is_judged(code in r#"[()\[\]{}'"`$/*\\ aé🎛\n]{0,12}"#) {
        let lines = code.split('\n').count() as u32;
        prop_assert!(unpaired(&code).is_none_or(|it| (1..=lines).contains(&it.line)));
    }
}
