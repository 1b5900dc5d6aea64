use std::fs;

use super::*;

fn home() -> (tempfile::TempDir, Loader) {
    let home = tempfile::tempdir().unwrap();
    let base = home.path().join("media");
    fs::create_dir(&base).unwrap();
    let folders = Folders { base, cache: home.path().join("cache"), private: home.path().into() };
    (home, Loader::new(folders))
}

fn script(loader: &Loader, target: &str) -> Result<String, String> {
    loader.load(Kind::Script, target, false).map(|loaded| match loaded {
        Loaded::Script(text) => text,
        _ => unreachable!(),
    })
}

#[test]
fn reads_scripts_as_editors_save_them() {
    let (home, loader) = home();
    let utf16: Vec<u8> = "\u{feff}é = 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(home.path().join("media/my lib.JS"), utf16).unwrap();
    assert_eq!(script(&loader, "my lib.JS").unwrap(), "é = 1");
    assert_eq!(script(&loader, "data:text/javascript,a%20=%201").unwrap(), "a = 1");
}

#[test]
fn keeps_the_rest_of_the_home_and_other_files_closed() {
    let (home, loader) = home();
    fs::write(home.path().join("private.js"), "secret").unwrap();
    fs::write(home.path().join("media/notes.txt"), "secret").unwrap();
    assert!(script(&loader, "../private.js").unwrap_err().contains("only the media"));
    assert!(script(&loader, "notes.txt").unwrap_err().contains(".js file"));
    assert!(script(&loader, ".").unwrap_err().contains("not a file"));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(
            home.path().join("private.js"),
            home.path().join("media/link.js"),
        )
        .unwrap();
        assert!(script(&loader, "link.js").unwrap_err().contains("only the media"));
    }
}

#[test]
fn names_what_is_wrong_with_an_image() {
    let (home, loader) = home();
    let wide = crate::encode_png(
        Size { width: MAX_SIDE + 1, height: 1 },
        &vec![0; (MAX_SIDE as usize + 1) * 4],
    );
    let small = crate::encode_png(Size { width: 4, height: 4 }, &[9; 64]);
    for (bytes, expected) in
        [(&wide[..], "8193 by 1"), (&small[..45], "damaged"), (b"text", "not a PNG")]
    {
        fs::write(home.path().join("media/picture.png"), bytes).unwrap();
        let reason = loader.load(Kind::Image { flipped: false }, "picture.png", false).unwrap_err();
        assert!(reason.contains(expected), "{reason}");
    }
}
