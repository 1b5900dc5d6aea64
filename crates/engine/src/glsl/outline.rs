//! A shader's top-level items: which of them `main` needs, and how much work they are.

use std::collections::{HashMap, HashSet};

use super::tokens::{Token, closing};

pub struct Item<'a> {
    pub tokens: &'a [Token<'a>],
    /// Set for a function or its prototype.
    pub function: Option<&'a str>,
}

impl Item<'_> {
    /// Cuts the body off any function but `main`.
    pub fn reduce_to_prototype(&mut self) {
        let body = self.tokens.iter().position(|token| token.text == "{");
        if let Some(body) = body.filter(|_| self.function.is_some_and(|name| name != "main")) {
            self.tokens = &self.tokens[..body];
        }
    }
}

pub fn items<'a>(mut tokens: &'a [Token<'a>]) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    while !tokens.is_empty() {
        let first_mark = tokens.iter().position(|token| !token.is_word());
        let function = first_mark
            .filter(|&mark| mark > 0 && tokens[mark].text == "(")
            .map(|mark| tokens[mark - 1].text);
        let mut end = 0;
        while end + 1 < tokens.len() && tokens[end].text != ";" {
            let is_body = tokens[end].text == "{" && function.is_some();
            end = closing(tokens, end);
            if is_body {
                break;
            }
            end = (end + 1).min(tokens.len() - 1);
        }
        items.push(Item { tokens: &tokens[..=end], function });
        tokens = &tokens[end + 1..];
    }
    items
}

/// Drops the functions that nothing calls, and returns every word in what is left.
pub fn prune<'a>(items: &mut Vec<Item<'a>>) -> HashSet<&'a str> {
    let is_interface = |item: &Item| matches!(item.tokens[0].text, "uniform" | "varying");
    let mut used = HashSet::from(["main"]);
    let mut seen = vec![false; items.len()];
    loop {
        let before = used.len();
        for (item, seen) in items.iter().zip(&mut seen).rev() {
            if !*seen && !is_interface(item) && item.function.is_none_or(|name| used.contains(name))
            {
                *seen = true;
                used.extend(
                    item.tokens.iter().filter(|token| token.is_word()).map(|token| token.text),
                );
            }
        }
        if used.len() == before {
            break;
        }
    }
    items.retain(|item| item.function.is_none_or(|name| used.contains(name)));
    used
}

/// What one pixel costs, counted in tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// With every call replaced by its function, as drivers do.
    pub inlined: f64,
    /// The same, with loops multiplied out. Infinite when a loop's length is not evident.
    pub executed: f64,
}

/// How often `for (TYPE i = A; i < B; i++)` runs, given the tokens between its brackets.
fn trips(header: &[Token]) -> Option<f64> {
    let text: String = header.iter().skip(1).map(|token| token.text).collect();
    let [start, test, step] = text.split(';').collect::<Vec<_>>()[..] else { return None };
    let (name, first) = start.split_once('=')?;
    let last = test.strip_prefix(name)?.strip_prefix('<')?.trim_start_matches('=');
    let (first, last) = (first.parse::<f64>().ok()?, last.parse::<f64>().ok()?);
    // A large float does not change when one is added to it.
    let counts = first.abs().max(last.abs()) < 1e6;
    (counts && step.replace(name, "") == "++").then(|| (last - first + 1.0).max(1.0))
}

/// The index of the last token of the statement that starts at `start`.
fn statement_end(tokens: &[Token], start: usize) -> usize {
    let mut index = start;
    while index < tokens.len() {
        let ends = matches!(tokens[index].text, ";" | "{");
        index = closing(tokens, index);
        if ends && tokens.get(index + 1).is_none_or(|next| next.text != "else") {
            break;
        }
        index += 1;
    }
    index
}

pub struct Costs<'a> {
    overloads: HashMap<&'a str, Vec<&'a [Token<'a>]>>,
    known: HashMap<&'a str, Cost>,
}

impl<'a> Costs<'a> {
    pub fn new(items: &[Item<'a>]) -> Self {
        let mut overloads = HashMap::<_, Vec<_>>::new();
        for item in items {
            if let Some(name) = item.function {
                overloads.entry(name).or_default().push(item.tokens);
            }
        }
        Self { overloads, known: HashMap::new() }
    }

    /// The dearest overload stands for all.
    pub fn of(&mut self, name: &'a str) -> Cost {
        if let Some(&cost) = self.known.get(name) {
            return cost;
        }
        // Taken out while it is counted, so that a call back to it ends.
        let Some(bodies) = self.overloads.remove(name) else { return Cost::default() };
        let cost = bodies.iter().map(|body| self.count(body)).fold(Cost::default(), |a, b| Cost {
            inlined: a.inlined.max(b.inlined),
            executed: a.executed.max(b.executed),
        });
        self.known.insert(name, cost);
        cost
    }

    fn count(&mut self, tokens: &'a [Token<'a>]) -> Cost {
        let mut total = Cost::default();
        let mut loops: Vec<(usize, f64)> = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            loops.retain(|&(end, _)| index <= end);
            let mut repeats = loops.last().map_or(1.0, |&(_, repeats)| repeats);
            let opens = tokens.get(index + 1).is_some_and(|next| next.text == "(");
            if opens && token.text == "for" {
                let header_end = closing(tokens, index + 1);
                repeats *=
                    tokens.get(index + 2..header_end).and_then(trips).unwrap_or(f64::INFINITY);
                loops.push((statement_end(tokens, header_end + 1), repeats));
            }
            let called =
                if opens && token.is_word() { self.of(token.text) } else { Cost::default() };
            total.inlined += 1.0 + called.inlined;
            total.executed += repeats * (1.0 + called.executed);
        }
        total
    }

    /// The function that `main` calls which costs most.
    pub fn dearest_transform(&mut self, items: &[Item<'a>]) -> &'a str {
        let main = items.iter().filter(|item| item.function == Some("main"));
        let words = main
            .flat_map(|item| item.tokens)
            .map(|token| token.text)
            .filter(|&word| word != "main");
        let costs: Vec<_> = words.map(|word| (word, self.of(word).executed)).collect();
        costs.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or("main", |(word, _)| word)
    }
}
