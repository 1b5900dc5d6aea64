//! Suggestions for misspelt names.

/// The candidate that `name` most likely meant, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 128;
    if name.is_empty() || name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_lowercase();
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let edits = strsim::damerau_levenshtein(&name, &candidate);
        if edits <= (name.chars().count() / 3).max(1) {
            return Some(edits);
        }
        // A lost or added prefix, as in `look` or `mcp__hydra__hydra_look` for `hydra_look`.
        let is_tail = |short: &str, long: &str| long.ends_with(&format!("_{short}"));
        (is_tail(&name, &candidate) || is_tail(&candidate, &name)).then_some(2)
    };
    candidates
        .into_iter()
        .filter_map(|candidate| Some((distance(candidate)?, candidate)))
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn suggests_only_what_is_close() {
        let names = ["hydra_look", "hydra_load", "hydra_block", "max_width"];
        for (typed, meant) in [
            ("hydra_lok", Some("hydra_look")),
            ("HYDRA_BLOCK", Some("hydra_block")),
            ("look", Some("hydra_look")),
            ("mcp__hydra__hydra_load", Some("hydra_load")),
            ("maxWidth", Some("max_width")),
            ("teapot", None),
            ("", None),
        ] {
            assert_eq!(nearest(typed, names), meant, "{typed}");
        }
    }
}
