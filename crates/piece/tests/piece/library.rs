use std::fs;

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
    assert_eq!(library.list("WARM caf").unwrap().sketches, std::slice::from_ref(&saved));
    assert_eq!(library.list("cold").unwrap().sketches, []);

    fs::rename(&saved.path, library.folder().join("CAFE\u{301}.JSON")).unwrap();
    assert_eq!(library.load("café").unwrap(), piece("Café"));
    save(&library, "café", true).unwrap();
    assert_eq!(library.load("Café").unwrap(), piece("café"));
    assert_eq!(library.list("").unwrap().sketches.len(), 1);
}

#[test]
fn a_damaged_sketch_is_reported_and_never_overwritten() {
    let (_home, library) = library();
    save(&library, "good", false).unwrap();
    fs::write(library.folder().join("cut.json"), "{\"vers").unwrap();
    fs::write(library.folder().join("new.json"), "{\"version\": 2}").unwrap();
    let listing = library.list("").unwrap();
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
