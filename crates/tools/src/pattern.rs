//! Names with `*` and `?`, which match case by case and never cross a `/`.

/// Whether `pattern` matches the whole of `name`.
pub fn matches(pattern: &str, name: &str) -> bool {
    fits(pattern, name, |_| true)
}

/// Whether `pattern` matches every name that `narrower` does.
pub fn covers(pattern: &str, narrower: &str) -> bool {
    fits(pattern, narrower, |letter| letter != '*')
}

pub fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

fn fits(pattern: &str, text: &str, is_one_letter: impl Fn(char) -> bool) -> bool {
    let pattern: Vec<char> = pattern.chars().collect();
    let past_stars = |reached: &mut [bool]| {
        for (at, letter) in pattern.iter().enumerate() {
            reached[at + 1] |= reached[at] && *letter == '*';
        }
    };
    // Which prefixes of the pattern match the text so far.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    past_stars(&mut reached);
    for letter in text.chars() {
        let mut next = vec![false; pattern.len() + 1];
        for (at, wanted) in pattern.iter().enumerate().filter(|(at, _)| reached[*at]) {
            match wanted {
                '*' => next[at] |= letter != '/',
                '?' => next[at + 1] |= letter != '/' && is_one_letter(letter),
                _ => next[at + 1] |= letter == *wanted,
            }
        }
        past_stars(&mut next);
        if !next.contains(&true) {
            return false;
        }
        reached = next;
    }
    reached[pattern.len()]
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{covers, matches};

    #[test]
    fn matches_whole_names_within_one_segment() {
        for (pattern, name, expected) in [
            ("fx*", "fx", true),
            ("fx*", "fx-é", true),
            ("fx*", "FX1", false),
            ("fx", "fx1", false),
            ("f?", "fx", true),
            ("/a/*", "/a/b", true),
            ("/a/*", "/a/b/c", false),
            ("/a?b", "/a/b", false),
        ] {
            assert_eq!(matches(pattern, name), expected, "{pattern} {name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default()
        })]

        #[test]
        fn a_covered_pattern_matches_nothing_new(
            wide in "[ab/*?]{0,4}", narrow in "[ab/*?]{0,4}", name in "[ab/*]{0,4}",
        ) {
            prop_assert!(covers(&wide, &wide));
            if covers(&wide, &narrow) && matches(&narrow, &name) {
                prop_assert!(matches(&wide, &name));
            }
        }
    }
}
