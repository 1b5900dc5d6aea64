//! The names and tags that a sketch may have, and when two are the same.

use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::LibraryError;

const MAX_NAME_CHARS: usize = 80;
/// File systems stop at 255 bytes, and the name of a file that is set aside needs room.
const MAX_NAME_BYTES: usize = 200;
pub(super) const MAX_TAGS: usize = 32;
pub(super) const MAX_TAG_CHARS: usize = 64;

/// The one spelling of a name that is a plain file name on every system.
pub fn sketch_name(name: &str) -> Result<String, LibraryError> {
    let name: String = name.trim().nfc().take(MAX_NAME_CHARS + 1).collect();
    let folded = fold(&name);
    let reason = if name.is_empty() {
        "it is empty"
    } else if name.chars().count() > MAX_NAME_CHARS || folded.len() > MAX_NAME_BYTES {
        "it is longer than 80 characters or 200 bytes"
    } else if name.contains(|c: char| c.is_control() || r#"/\<>:"|?*"#.contains(c)) {
        r#"it cannot hold control characters or any of / \ < > : " | ? *"#
    } else if name.starts_with('.') || name.ends_with('.') {
        "it cannot start or end with a dot"
    } else if folded.ends_with(".js") {
        "a name that ends in .js means a file"
    } else if is_windows_device(&folded) {
        "Windows keeps it for a device"
    } else {
        return Ok(name);
    };
    Err(LibraryError::BadName { name, reason })
}

fn is_windows_device(folded: &str) -> bool {
    let stem = folded.split('.').next().unwrap_or_default().trim_end();
    let port = stem.strip_prefix("com").or_else(|| stem.strip_prefix("lpt"));
    ["aux", "con", "conin$", "conout$", "nul", "prn"].contains(&stem)
        || port.is_some_and(|it| it.chars().count() == 1 && it.chars().all(char::is_numeric))
}

/// Names that any file system takes for the same fold to the same text.
pub(super) fn fold(text: &str) -> String {
    text.to_lowercase().to_uppercase().to_lowercase().nfc().collect()
}

pub(super) fn clean_tags(tags: &[String]) -> Result<Vec<String>, LibraryError> {
    if tags.len() > MAX_TAGS || tags.iter().any(|tag| tag.chars().count() > MAX_TAG_CHARS) {
        return Err(LibraryError::BadTags);
    }
    let mut clean: Vec<String> = Vec::new();
    for tag in tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()) {
        if clean.iter().all(|other| fold(other) != fold(tag)) {
            clean.push(tag.nfc().collect());
        }
    }
    Ok(clean)
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().nfc().collect()
}
