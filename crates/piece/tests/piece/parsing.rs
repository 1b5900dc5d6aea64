use piece::text::{self, TextError};
use proptest::prelude::*;

use crate::{seeded, tricky_code};

#[track_caller]
fn check(input: &str, expected: &[(&str, &str, u32)]) {
    let sections = text::parse(input).unwrap();
    let found: Vec<_> = sections.iter().map(|it| (&*it.name, &*it.code, it.first_line)).collect();
    assert_eq!(found, expected);
}

#[test]
fn splits_at_markers() {
    check("", &[]);
    check("\n  osc().out()\n\n", &[("main", "  osc().out()", 2)]);
    check("// @block a\n\nx\n\n  //@Block b \ny\n", &[("a", "x", 3), ("b", "y", 6)]);
    check("x\n// @block main\ny", &[("main-2", "x", 1), ("main", "y", 3)]);
    check("// @block empty\n// @block b\ny", &[("empty", "", 1), ("b", "y", 3)]);
    check("\u{feff}// @block cafe\u{301}\r\nx\r\ny\r\n", &[("café", "x\ny", 2)]);
    check("// @block a\rx\r// @block b\ry", &[("a", "x", 2), ("b", "y", 4)]);
}

#[test]
fn names_the_line_of_a_bad_marker() {
    let error = |input: &str| text::parse(input).unwrap_err().to_string();
    assert_eq!(
        error("// @block a\nx\n// @block a"),
        "line 3: a block named `a` already starts on line 1"
    );
    for name in ["", "two words", "@view", "a/b", &"x".repeat(65)] {
        assert!(error(&format!("x\n// @block {name}")).starts_with(&format!("line 2: {name:?}")));
    }
    let many: String = (0..257).map(|number| format!("// @block b{number}\n")).collect();
    assert_eq!(text::parse(&many), Err(TextError::TooManyBlocks(257)));
}

#[test]
fn one_block_may_hold_only_its_own_marker() {
    let own = text::parse_block("a", "\n// @block a\nx").unwrap();
    assert_eq!((&*own.code, own.first_line), ("x", 3));
    for (code, line) in
        [("// @block b\nx", 1), ("x\n// @block a", 2), ("//@block a\n//@block a", 2)]
    {
        assert_eq!(text::parse_block("a", code), Err(TextError::MarkerInBlock { line }));
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn text_round_trips(
        blocks in prop::collection::btree_map("[a-zé日_.-]{1,8}", tricky_code(), 0..6),
        line_end in prop::sample::select(vec!["\n", "\r\n"]),
    ) {
        let blocks: Vec<_> = blocks.iter().map(|(name, code)| (&**name, &**code)).collect();
        let whole = text::join(blocks.clone());
        let sections = text::parse(&whole.replace('\n', line_end)).unwrap();
        let parsed: Vec<_> = sections.iter().map(|it| (&*it.name, &*it.code)).collect();
        prop_assert_eq!(parsed, blocks);
        for section in &sections {
            let first = whole.lines().nth(section.first_line as usize - 1);
            prop_assert_eq!(first, section.code.lines().next());
        }
    }

    #[test]
    fn any_text_keeps_all_of_its_code(input in "([`'\"/*\\\\${}()\\[é \n\r]|\n// @block [a-z]{4}\n){0,40}") {
        let sections = text::parse(&input).unwrap();
        let marks = |text: &str| text.matches(['`', '\'', '\\', '$', 'é']).count();
        prop_assert_eq!(sections.iter().map(|it| marks(&it.code)).sum::<usize>(), marks(&input));
    }
}
