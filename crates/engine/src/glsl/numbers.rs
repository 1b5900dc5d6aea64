//! Lifts a chain's numbers out of its shader, so that chains which differ only in them share one.

use std::fmt::Write;

use super::tokens::tokenize;

/// How hydra-synth starts the function that holds the chain.
const MAIN: &str = "void main () {";
/// Well within the 16 KB of uniforms that every driver has.
const MAX_NUMBERS: usize = 512;

/// The source with a uniform, declared last, for each number; and the numbers.
///
/// Only whole arguments are lifted, and only those that `web/engine/numbers.ts` has marked as
/// typed. Defaults stay, since drivers drop the work that their zeros and ones undo.
pub fn lift(source: &str) -> Option<(String, Vec<f32>)> {
    let (before, main) = source.split_at(source.rfind(MAIN)?);
    let tokens = tokenize(main);
    let offset = |index: usize| tokens[index].text.as_ptr() as usize - main.as_ptr() as usize;
    let (mut body, mut numbers, mut copied) = (String::new(), Vec::new(), 0);
    for comma in (0..tokens.len()).filter(|&index| tokens[index].text == ",") {
        let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
        let digits = comma + 1 + usize::from(text(comma + 1) == "-");
        let is_marked = text(digits).contains('.') && text(digits).ends_with('0');
        if !is_marked || !matches!(text(digits + 1), "," | ")") {
            continue;
        }
        let (start, end) = (offset(comma + 1), offset(digits) + text(digits).len());
        let number = main[start..end].parse::<f32>().ok().filter(|number| number.is_finite());
        if let Some(number) = number.filter(|_| numbers.len() < MAX_NUMBERS) {
            let _ = write!(body, "{}lifted_{}", &main[copied..start], numbers.len());
            numbers.push(number);
            copied = end;
        }
    }
    let declared: String =
        (0..numbers.len()).map(|it| format!("uniform float lifted_{it};")).collect();
    (!numbers.is_empty()).then(|| (format!("{before}{declared}{body}{}", &main[copied..]), numbers))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::lift;

    #[test]
    fn lifts_whole_typed_arguments_of_the_chain_alone() {
        let source = "f(a, 2.0);void main () { c = g(st, -2.50, 0., 0.5, 30, 2.0*x, 1e-7, 0.0); }";
        let lifted = "f(a, 2.0);uniform float lifted_0;uniform float lifted_1;\
                      void main () { c = g(st, lifted_0, 0., 0.5, 30, 2.0*x, 1e-7, lifted_1); }";
        assert_eq!(lift(source), Some((lifted.into(), vec![-2.5, 0.0])));
        assert_eq!(lift("void main () { c = g(st, 1.); }"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn any_text_keeps_all_but_its_numbers(text in "([,(). é-]|[0-9]\\.?0?|/\\*|\\*/){0,24}") {
            let source = format!("void main () {{{text}");
            let marks = |text: &str| text.matches([',', '(', ')', 'é']).count();
            if let Some((lifted, _)) = lift(&source) {
                prop_assert_eq!(marks(&lifted), marks(&source));
            }
        }
    }
}
