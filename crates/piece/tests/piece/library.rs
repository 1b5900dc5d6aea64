use std::fs;
use std::time::{Duration, SystemTime};

use piece::Piece;
use piece::library::{Library, LibraryError, SaveRequest, Sketch, sketch_name};
use tempfile::TempDir;

use crate::{at, written};

fn library() -> (TempDir, Library) {
    let home = TempDir::new().unwrap();
    let library = Library::new(home.path().join("sketches"));
    (home, library)
}

fn save(library: &Library, name: &str, overwrite: bool) -> Result<Sketch, LibraryError> {
    let (piece, tags) = (&piece(name), &["Warm".into(), " warm".into(), String::new()]);
    library.save(SaveRequest { name, tags, piece, thumbnail: Some(b"png"), overwrite }, at(0))
}

fn piece(name: &str) -> Piece {
    written(&[("a", &format!("// {name}"))])
}

#[test]
fn a_name_is_a_plain_file_name_everywhere() {
    let long = "日".repeat(70);
    let paths =
        ["", " ", "..", "../x", "a/b", "a\\b", "/x", "C:x", ".x", "x.", "x\0", "x.JS", &long];
    let devices = ["CON", "nul.txt", "com1", "LPT²", "aux .x", "conin$"];
    for name in paths.into_iter().chain(devices) {
        assert!(matches!(sketch_name(name), Err(LibraryError::BadName { .. })), "{name:?}");
    }
    for name in ["first set", "v1.2", "console", "com10", "Été (live) #2", "日本"] {
        assert_eq!(sketch_name(name).unwrap(), name);
    }
}

#[test]
fn case_and_accent_encoding_do_not_make_another_sketch() {
    let (_home, library) = library();
    let saved = save(&library, "Café", false).unwrap();
    assert_eq!(saved.tags, ["Warm"]);
    assert!(matches!(save(&library, "CAFE\u{301}", false), Err(LibraryError::Exists(_))));
    assert_eq!(library.list("WARM caf", at(0)).unwrap().sketches, std::slice::from_ref(&saved));
    assert_eq!(library.list("cold", at(0)).unwrap().sketches, []);

    fs::rename(&saved.path, library.folder().join("CAFE\u{301}.JSON")).unwrap();
    assert_eq!(library.load("café").unwrap(), piece("Café"));
    save(&library, "café", true).unwrap();
    assert_eq!(library.load("Café").unwrap(), piece("café"));
    assert_eq!(library.list("", at(0)).unwrap().sketches.len(), 1);
}

#[test]
fn a_search_sees_what_was_done_by_hand_since_the_last() {
    let (_home, library) = library();
    let path = |name: &str| library.folder().join(name);
    // Late enough for every file to be remembered.
    let later = SystemTime::now() + Duration::from_secs(3600);
    let found = |query| -> Vec<_> {
        let sketches = library.list(query, later).unwrap().sketches.into_iter();
        sketches.map(|it| format!("{} {}", it.name, it.thumbnail.is_some())).collect()
    };
    save(&library, "a", false).unwrap();
    assert_eq!(found("warm"), ["a true"]);

    fs::copy(path("a.json"), path("b.json")).unwrap();
    fs::rename(path("a.png"), path("b.png")).unwrap();
    assert_eq!(found("warm"), ["a false", "b true"]);

    let edited = fs::read_to_string(path("a.json")).unwrap().replace("Warm", "Cold");
    fs::write(path("a.json"), edited).unwrap();
    let file = fs::File::options().write(true).open(path("a.json")).unwrap();
    file.set_modified(at(0) - Duration::from_secs(1_000_000_000)).unwrap();
    fs::remove_file(path("b.json")).unwrap();
    assert_eq!((found("warm"), found("cold")), (vec![], vec!["a false".into()]));
}

#[test]
fn a_damaged_sketch_is_reported_and_never_overwritten() {
    let (_home, library) = library();
    save(&library, "good", false).unwrap();
    fs::write(library.folder().join("cut.json"), "{\"vers").unwrap();
    fs::write(library.folder().join("new.json"), "{\"version\": 2}").unwrap();
    let listing = library.list("", at(0)).unwrap();
    assert_eq!(listing.sketches.len(), 1);
    assert!(listing.damaged[0].contains("cut.json is damaged"));
    assert!(listing.damaged[1].contains("new.json has format version 2"));

    save(&library, "cut", true).unwrap();
    let aside = library.folder().join("cut.json.damaged-20270115T080000Z");
    assert_eq!(fs::read_to_string(aside).unwrap(), "{\"vers");
}

#[cfg(unix)]
#[test]
fn links_are_not_followed() {
    let (home, library) = library();
    let outside = home.path().join("outside.json");
    fs::rename(save(&library, "x", false).unwrap().path, &outside).unwrap();
    let before = fs::read(&outside).unwrap();
    for name in ["link.json", "link.png"] {
        std::os::unix::fs::symlink(&outside, library.folder().join(name)).unwrap();
    }
    assert!(matches!(library.load("link"), Err(LibraryError::Unreadable { .. })));
    save(&library, "link", true).unwrap();
    assert_eq!(fs::read(&outside).unwrap(), before);
}
