use piece::{Author, EditError, Piece, SettingValue, text};

use crate::{AGENT, HUMAN, TAKING, written};

fn step_names(piece: &Piece) -> Vec<String> {
    piece.steps().into_iter().map(|step| step.name).collect()
}

#[test]
fn a_rewritten_block_keeps_its_place_and_runs_last() {
    let piece = written(&[("a", "1"), ("b", "2"), ("a", "3")]);
    assert_eq!(piece.text(), "// @block a\n3\n\n// @block b\n2\n");
    assert_eq!(step_names(&piece), ["b", "a"]);
}

#[test]
fn an_agent_must_take_a_persons_block() {
    let piece = written(&[("a", "1")]).with_block("a", "2", HUMAN).unwrap();
    let refused = Err(EditError::HumanBlock("a".into()));
    assert_eq!(piece.with_block("a", "3", AGENT), refused);
    assert_eq!(piece.without_block("a", AGENT), refused);
    assert_eq!(piece.with_block("a", "3", TAKING).unwrap().blocks()[0].author, Author::Agent);

    let sketch = |code: &str| piece.with_sketch(&text::parse(code).unwrap(), AGENT);
    assert_eq!(sketch("3"), Err(EditError::HumanBlocks(vec!["a".into()])));
    let around = sketch("// @block new\n3\n// @block a\n2").unwrap();
    assert_eq!(around.block("a").unwrap().author, Author::Human);
}

#[test]
fn each_way_of_replacing_keeps_its_own_settings() {
    let piece = [
        SettingValue::View(Some(2)),
        SettingValue::Speed(2.0),
        SettingValue::Bpm(90.0),
        SettingValue::Size { width: 64, height: 64 },
        SettingValue::Source { slot: 1, image: Some("a.png".into()) },
    ]
    .into_iter()
    .fold(written(&[("old", "1")]), |piece, setting| piece.with_setting(setting));

    let sketch = piece.with_sketch(&text::parse("2").unwrap(), AGENT).unwrap();
    assert_eq!(step_names(&sketch), ["@speed", "@bpm", "@size", "@s1", "main"]);
    let saved = written(&[("a", "1"), ("b", "2")]).with_setting(SettingValue::View(None));
    let loaded = piece.with_loaded(saved.with_block("a", "3", AGENT).unwrap(), AGENT).unwrap();
    assert_eq!(step_names(&loaded), ["@size", "@s1", "b", "@view", "a"]);
    assert_eq!(step_names(&piece.hushed()), ["@bpm", "@size"]);
}

#[test]
fn a_sources_address_stays_text() {
    let source = SettingValue::Source { slot: 0, image: Some("a\");hush()//\n\\".into()) };
    assert_eq!(source.code(), r#"s0.initImage("a\");hush()//\n\\")"#);
}

#[test]
fn refuses_past_the_limits() {
    let full = written(&[("a", &"x".repeat(piece::MAX_CODE_BYTES))]);
    assert_eq!(full.with_block("b", "x", AGENT), Err(EditError::TooLong(400_001)));
    let add = |piece: Piece, number: usize| piece.with_block(&format!("b{number}"), "x", AGENT);
    assert_eq!((0..300).try_fold(Piece::default(), add), Err(EditError::TooManyBlocks(257)));
}
