use std::fs;
use std::path::Path;
use std::sync::Arc;

use piece::{Hand, HistoryError, Piece, SettingValue, Stamp, Store, text};
use proptest::prelude::*;
use tempfile::TempDir;

use crate::{AGENT, HUMAN, TAKING, at, seeded};

fn open(home: &Path) -> (Store, Vec<String>) {
    Store::open(home, at(0)).unwrap()
}

fn commit(store: &mut Store, piece: Piece, hand: Hand, back_to: Option<u64>) {
    let stamp =
        Stamp { author: hand.author, tool: "test".into(), time: at(1), note: None, back_to };
    store.commit(Arc::new(piece), stamp).unwrap();
}

fn write(store: &mut Store, name: &str, code: &str, hand: Hand) {
    let piece = store.piece().with_block(name, code, hand).unwrap();
    commit(store, piece, hand, None);
}

fn undo(store: &mut Store, hand: Hand) -> Result<(), HistoryError> {
    let undo = store.undo(hand)?;
    commit(store, undo.piece, hand, Some(undo.back_to));
    Ok(())
}

/// A home with one block for each of `a` to `e`, whose document was written after `c`.
fn played() -> (TempDir, Piece) {
    let home = TempDir::new().unwrap();
    let (mut store, _) = open(home.path());
    for name in ["a", "b", "c", "d", "e"] {
        write(&mut store, name, &format!("code of {name}"), AGENT);
        if name == "c" {
            store.write_document().unwrap();
        }
    }
    (home, Piece::clone(store.piece()))
}

fn names(store: &Store) -> String {
    store.piece().blocks().iter().map(|block| &*block.name).collect()
}

fn edit_file(path: &Path, change: impl Fn(String) -> String) -> String {
    let changed = change(fs::read_to_string(path).unwrap());
    fs::write(path, &changed).unwrap();
    changed
}

#[test]
fn undo_respects_a_persons_work() {
    let (home, _) = played();
    let (mut store, _) = open(home.path());
    write(&mut store, "a", "mine", HUMAN);
    assert!(matches!(undo(&mut store, AGENT), Err(HistoryError::Edit(_))));
    let slower = store.piece().with_setting(SettingValue::Speed(0.5));
    commit(&mut store, slower, HUMAN, None);
    assert!(matches!(undo(&mut store, AGENT), Err(HistoryError::HumanChange(7))));
    undo(&mut store, TAKING).unwrap();
    undo(&mut store, HUMAN).unwrap();
    undo(&mut store, AGENT).unwrap();
    assert_eq!(names(&store), "abcd");
}

#[test]
fn a_journal_cut_at_any_byte_keeps_every_whole_change() {
    let (home, _) = played();
    let journal = fs::read(home.path().join("history.jsonl")).unwrap();
    for length in (0..journal.len()).step_by(13) {
        let home = TempDir::new().unwrap();
        fs::write(home.path().join("history.jsonl"), &journal[..length]).unwrap();
        let (mut store, problems) = open(home.path());
        let whole = journal[..=length].iter().filter(|&&byte| byte == b'\n').count();
        let kept = &"abcde"[..whole.saturating_sub(1)];
        assert_eq!(names(&store), kept, "cut at {length}");
        assert_eq!(problems.is_empty(), journal[..length].ends_with(b"\n"));
        write(&mut store, "z", "1", AGENT);
        assert_eq!(names(&open(home.path()).0), format!("{kept}z"));
    }
}

#[test]
fn each_file_stands_in_for_the_other() {
    type Damage = fn(String) -> String;
    let cases: [(&str, Damage, &str, &str); 6] = [
        ("document.json", |_| "{".into(), "abcde", "is damaged"),
        (
            "document.json",
            |it| it.replace("\"version\": 1", "\"version\": 9"),
            "abcde",
            "version 9",
        ),
        ("document.json", |it| it.replace("code of a", "edited"), "abcde", "does not match"),
        ("history.jsonl", |_| "nonsense".into(), "abc", "is damaged"),
        ("history.jsonl", |it| it.replace("{\"id\":2,", "?"), "abcde", "is damaged"),
        ("history.jsonl", |it| it.replace("\"version\":1", "\"version\":9"), "abc", "version 9"),
    ];
    for (file, damage, expected, reason) in cases {
        let (home, _) = played();
        let damaged = edit_file(&home.path().join(file), damage);
        let (mut store, problems) = open(home.path());
        assert_eq!(names(&store), expected);
        assert!(problems[0].starts_with(file) && problems[0].contains(reason), "{problems:?}");

        write(&mut store, "z", "1", AGENT);
        store.write_document().unwrap();
        let aside = home.path().join(format!("{file}.damaged-20270115T080000Z"));
        assert_eq!(fs::read_to_string(aside).unwrap(), damaged);
        let (store, problems) = open(home.path());
        assert_eq!((names(&store), problems.len()), (format!("{expected}z"), 1));
    }
}

#[test]
fn files_saved_by_a_windows_editor_open_the_same() {
    let (home, piece) = played();
    for file in ["history.jsonl", "document.json"] {
        edit_file(&home.path().join(file), |it| format!("\u{feff}{}", it.replace('\n', "\r\n")));
    }
    let (store, problems) = open(home.path());
    assert_eq!((&**store.piece(), problems), (&piece, vec![]));
    assert_eq!(store.piece_at(2).unwrap().blocks().len(), 2);
}

#[test]
fn a_document_edited_while_the_deck_was_stopped_is_taken_up() {
    let (home, piece) = played();
    open(home.path()).0.write_document().unwrap();
    edit_file(&home.path().join("document.json"), |it| it.replace("code of a", "edited"));
    let (store, _) = open(home.path());
    assert_eq!(store.piece().block("a").unwrap().code, "edited");
    assert_eq!(store.piece_at(5).unwrap(), piece);
}

#[test]
fn an_edit_stores_little_more_than_what_changed() {
    let home = TempDir::new().unwrap();
    let (mut store, _) = open(home.path());
    write(&mut store, "large", &"x".repeat(50_000), AGENT);
    (0..200).for_each(|number| write(&mut store, "small", &format!("osc({number})"), AGENT));
    assert!(fs::metadata(home.path().join("history.jsonl")).unwrap().len() < 100_000);
}

#[derive(Clone, Debug)]
enum Action {
    Write(&'static str, usize),
    Drop(&'static str),
    Sketch(Vec<&'static str>),
    Set(SettingValue),
    Hush,
    Undo,
    Restore(prop::sample::Index),
    Reopen,
}

fn action() -> impl Strategy<Value = Action> {
    const NAMES: &[&str] = &["a", "b", "c", "d"];
    let name = || prop::sample::select(NAMES);
    prop_oneof![
        5 => (name(), 0..9000_usize).prop_map(|(name, size)| Action::Write(name, size)),
        1 => name().prop_map(Action::Drop),
        1 => prop::sample::subsequence(NAMES, 0..4).prop_shuffle().prop_map(Action::Sketch),
        1 => (0..4_u8).prop_map(|output| Action::Set(SettingValue::View(Some(output)))),
        1 => (1..9_u8).prop_map(|speed| Action::Set(SettingValue::Speed(speed.into()))),
        1 => Just(Action::Hush),
        3 => Just(Action::Undo),
        1 => any::<prop::sample::Index>().prop_map(Action::Restore),
        1 => Just(Action::Reopen),
    ]
}

proptest! {
    #![proptest_config(seeded(25))]

    /// The model is a list of every state, and a stack for undo.
    #[test]
    fn history_agrees_with_a_model(actions in prop::collection::vec(action(), 0..120)) {
        let home = TempDir::new().unwrap();
        let (mut store, _) = open(home.path());
        let mut states = vec![Piece::default()];
        let mut stack: Vec<Piece> = Vec::new();
        for action in actions {
            let now = Piece::clone(store.piece());
            let next = match action {
                Action::Write(name, size) => now.with_block(name, &"é".repeat(size), AGENT).unwrap(),
                Action::Drop(name) => now.without_step(name),
                Action::Sketch(names) => {
                    let code = text::join(names.into_iter().map(|name| (name, "1")));
                    now.with_sketch(&text::parse(&code).unwrap(), AGENT).unwrap()
                }
                Action::Set(value) => now.with_setting(value),
                Action::Hush => now.hushed(),
                Action::Restore(index) => now.rewound(index.get(&states).clone(), AGENT).unwrap(),
                Action::Undo => {
                    let expected = stack.pop();
                    prop_assert_eq!(undo(&mut store, AGENT).is_ok(), expected.is_some());
                    if let Some(expected) = expected {
                        prop_assert_eq!(store.piece().steps(), expected.steps());
                        states.push(Piece::clone(store.piece()));
                    }
                    continue;
                }
                Action::Reopen => {
                    let (reopened, problems) = open(home.path());
                    prop_assert_eq!((&**reopened.piece(), problems), (&now, vec![]));
                    store = reopened;
                    store.write_document().unwrap();
                    continue;
                }
            };
            stack.push(now);
            states.push(next.clone());
            commit(&mut store, next, AGENT, None);
        }
        for (id, state) in (0..).zip(&states) {
            prop_assert_eq!(&store.piece_at(id).unwrap(), state);
            let listed: Vec<_> = store.entries(id, 3).unwrap().iter().map(|it| it.id).collect();
            prop_assert_eq!(listed, (1..=id).rev().take(3).collect::<Vec<_>>());
        }
    }
}
