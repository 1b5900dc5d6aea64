//! Paths in settings, sketches and tool calls reach the deck with no shell to expand their `~`.

use std::path::{Path, PathBuf};

/// A first part that is `~` becomes the user's folder, if they have one. `~name` stays as it is.
pub fn expand(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(user)) => user.join(rest),
        _ => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::expand;

    #[test]
    fn only_a_whole_first_part_is_the_users_folder() {
        let user = std::env::home_dir().unwrap();
        assert_eq!(expand("~"), user);
        assert_eq!(expand("~/my sets/a.js"), user.join("my sets").join("a.js"));
        for plain in ["~draft.js", "sets/~/a.js", "/~", ""] {
            assert_eq!(expand(plain), Path::new(plain));
        }
    }
}
