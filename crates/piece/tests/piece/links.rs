use piece::link::{self, LinkError};
use piece::{SettingValue, text};
use proptest::prelude::*;

use crate::{seeded, tricky_code, written};

fn code_of(link: &str) -> Result<String, LinkError> {
    link::decode(link).map(|sections| sections[0].code.clone())
}

#[track_caller]
fn check_order(blocks: &[(&str, &str)], expected: &[&str]) {
    let sections = text::parse(&link::script(&written(blocks))).unwrap();
    assert_eq!(sections.iter().map(|it| &*it.name).collect::<Vec<_>>(), expected);
}

#[test]
fn reads_links_as_people_paste_them() {
    // btoa(encodeURIComponent("ab~osc()"))
    for query in ["YWJ%2Bb3NjKCk%3D", "YWJ+b3NjKCk=", "YWJ b3NjKCk", "YWJ%252Bb3Nj\r\nKCk%253D#top"]
    {
        let link = format!(" https://hydra.ojack.xyz/?showCode=false&code={query}\n");
        assert!(link::is_link(&link));
        assert_eq!(code_of(&link).unwrap(), "ab~osc()");
    }
    assert!(!link::is_link("C:\\sets\\first.js"));
}

#[test]
fn refuses_links_without_usable_code() {
    let decode = |rest: &str| code_of(&format!("https://hydra.ojack.xyz/{rest}"));
    assert_eq!(
        decode("?code=YQ&sketch_id=mahalia_1"),
        Err(LinkError::SketchId("mahalia_1".into()))
    );
    assert_eq!(decode(""), Err(LinkError::NoCode));
    assert_eq!(decode("?code="), Err(LinkError::NoCode));
    assert_eq!(decode("?code=YWJ+b"), Err(LinkError::Garbled));
}

#[test]
fn declarations_stay_in_their_block() {
    let piece = written(&[("a", "const x = 1"), ("b", "[1].fast()")]);
    assert_eq!(
        link::script(&piece.with_setting(SettingValue::Speed(0.5))),
        "// @block a\nawait (async () => {\nconst x = 1\n})();\n\n\
         // @block b\nawait (async () => {\n[1].fast()\n})();\n\n\
         // @block set-speed\nspeed = 0.5\n"
    );
}

#[test]
fn definitions_run_before_their_users() {
    check_order(
        &[("a", "osc().out()"), ("b", "noise().out()"), ("a", "osc(3).out()")],
        &["b", "a"],
    );
    check_order(&[("use", "osc(rate).out()"), ("set", "window.rate = 3")], &["set", "use"]);
    check_order(
        &[("use", "osc().fx().out()"), ("fx", "setFunction({name: 'fx'})")],
        &["fx", "use"],
    );
    check_order(&[("use", "osc().fx().out()"), ("ext", "await loadScript('x')")], &["ext", "use"]);
    check_order(&[("use", "osc(n).out()"), ("local", "let n = 1; n = 2")], &["use", "local"]);
    check_order(
        &[("use", "osc(rate).out(o0)"), ("both", "rate = 3; noise().out()")],
        &["both-early", "use", "both"],
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn links_round_trip(blocks in prop::collection::btree_map("[a-zé]{1,6}", tricky_code(), 1..5)) {
        let blocks: Vec<_> = blocks.iter().map(|(name, code)| (&**name, &**code)).collect();
        let link = link::encode(&written(&blocks));
        for pasted in [link.replace("%2B", "+"), link.replace("%2B", " "), link] {
            let sections = link::decode(&pasted).unwrap();
            let named = sections.iter().filter(|it| !it.name.ends_with("-early"));
            let mut decoded: Vec<_> = named.map(|it| (&*it.name, &*it.code)).collect();
            decoded.sort_unstable();
            prop_assert_eq!(&decoded, &blocks);
        }
    }
}
