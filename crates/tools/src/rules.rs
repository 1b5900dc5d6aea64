//! What agents may change during a show.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Refusal, arguments::shortened, pattern};

const MAX_RULES: usize = 1000;
const MAX_RULE_BYTES: usize = 512;

/// Both ends are allowed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub min: f64,
    pub max: f64,
}

/// Names and paths may hold `*` and `?`; a tool's may not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Rule {
    /// `block:fx*`
    Block(String),
    /// `knob:glow` or `knob:glow=0..0.5`
    Knob { name: String, range: Option<Range> },
    /// `object:cube`
    Object(String),
    /// `/project1/master:Opacity`, perhaps with a range.
    Parameter { path: String, name: String, range: Option<Range> },
    /// `hydra_clock`
    Tool(String),
}

/// One thing that a call changes. A rule with a range needs a `value` within it.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Block(String),
    Knob {
        name: String,
        value: Option<f64>,
    },
    Object(String),
    /// With no `value`, TouchDesigner judges the range: only it knows a menu entry's number.
    Parameter {
        path: String,
        name: String,
        value: Option<f64>,
    },
}

impl Rule {
    fn allows(&self, target: &Target) -> bool {
        let holds = |range: &Option<Range>, value: &Option<f64>| {
            range.is_none_or(|range| value.is_some_and(|it| range.min <= it && it <= range.max))
        };
        match (self, target) {
            (Self::Block(wanted), Target::Block(name))
            | (Self::Object(wanted), Target::Object(name)) => pattern::matches(wanted, name),
            (Self::Knob { name: wanted, range }, Target::Knob { name, value }) => {
                pattern::matches(wanted, name) && holds(range, value)
            }
            (
                Self::Parameter { path: wanted_path, name: wanted, range },
                Target::Parameter { path, name, value },
            ) => {
                pattern::matches(wanted_path, path)
                    && pattern::matches(wanted, name)
                    && (value.is_none() || holds(range, value))
            }
            _ => false,
        }
    }

    fn covers(&self, narrower: &Self) -> bool {
        let holds = |wide: &Option<Range>, narrow: &Option<Range>| {
            wide.is_none_or(|wide| {
                narrow.is_some_and(|it| wide.min <= it.min && it.max <= wide.max)
            })
        };
        match (self, narrower) {
            (Self::Block(wide), Self::Block(name)) | (Self::Object(wide), Self::Object(name)) => {
                pattern::covers(wide, name)
            }
            (Self::Knob { name: wide, range: wide_range }, Self::Knob { name, range }) => {
                pattern::covers(wide, name) && holds(wide_range, range)
            }
            (
                Self::Parameter { path: wide_path, name: wide, range: wide_range },
                Self::Parameter { path, name, range },
            ) => {
                // An exact name also opens pulses and files, which a wildcard leaves closed.
                let opens_more = (pattern::has_wildcard(wide) && !pattern::has_wildcard(name))
                    && range.is_none();
                pattern::covers(wide_path, path)
                    && pattern::covers(wide, name)
                    && holds(wide_range, range)
                    && !opens_more
            }
            (Self::Tool(wide), Self::Tool(name)) => wide == name,
            _ => false,
        }
    }
}

impl FromStr for Rule {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let bad = |why: &str| {
            Refusal::new(
                "bad_rule",
                format!("The rule {:?} {why}.", shortened(text)),
                "Write block:NAME, knob:NAME, knob:NAME=0..1, object:NAME, /path:Parameter, or a \
                 tool's name. A NAME may hold * and ?.",
            )
        };
        let named = |name: &str| match name.trim() {
            "" => Err(bad("names nothing")),
            name => Ok(name.to_owned()),
        };
        let ranged = |rest: &str| match rest.split_once('=') {
            None => Ok((named(rest)?, None)),
            Some((name, range)) => match parse_range(range) {
                Some(range) => Ok((named(name)?, Some(range))),
                None => Err(bad("needs its range as LOW..HIGH, such as =0..0.5")),
            },
        };
        if text.len() > MAX_RULE_BYTES {
            return Err(bad(&format!("is longer than {MAX_RULE_BYTES} bytes")));
        }
        let (kind, rest) = text.split_once(':').unwrap_or(("tool", text));
        match kind.trim().to_lowercase().as_str() {
            "block" => Ok(Self::Block(named(rest)?)),
            "object" => Ok(Self::Object(named(rest)?)),
            "knob" => ranged(rest).map(|(name, range)| Self::Knob { name, range }),
            "tool" if rest.trim().starts_with('/') => Err(bad("names no parameter")),
            "tool" if rest.trim().contains(|c: char| !c.is_alphanumeric() && !"_-".contains(c)) => {
                Err(bad("is not a tool's exact name"))
            }
            "tool" => Ok(Self::Tool(named(rest)?)),
            path if path.starts_with('/') => {
                let path = kind.trim().to_owned();
                ranged(rest).map(|(name, range)| Self::Parameter { path, name, range })
            }
            _ => Err(bad("is of no known kind")),
        }
    }
}

fn parse_range(text: &str) -> Option<Range> {
    let (min, max) = text.split_once("..").filter(|_| !text.contains("..."))?;
    let number = |text: &str| text.trim().parse().ok().filter(|it: &f64| it.is_finite());
    Some(Range { min: number(min)?, max: number(max)? }).filter(|range| range.min <= range.max)
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = |range: &Option<Range>| {
            range.map(|Range { min, max }| format!("={min}..{max}")).unwrap_or_default()
        };
        match self {
            Self::Block(name) => write!(out, "block:{name}"),
            Self::Knob { name, range } => write!(out, "knob:{name}{}", within(range)),
            Self::Object(name) => write!(out, "object:{name}"),
            Self::Parameter { path, name, range } => write!(out, "{path}:{name}{}", within(range)),
            Self::Tool(name) => out.write_str(name),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let to = |value: &Option<f64>| value.map(|it| format!(" to {it}")).unwrap_or_default();
        match self {
            Self::Block(name) => write!(out, "the block {:?}", shortened(name)),
            Self::Knob { name, value } => {
                write!(out, "the knob {:?}{}", shortened(name), to(value))
            }
            Self::Object(name) => write!(out, "the object {:?}", shortened(name)),
            Self::Parameter { path, name, value } => {
                write!(out, "{}:{}{}", shortened(path), shortened(name), to(value))
            }
        }
    }
}

impl TryFrom<String> for Rule {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules(Vec<Rule>);

impl Rules {
    pub fn parse(texts: &[impl AsRef<str>]) -> Result<Self, Refusal> {
        if texts.len() > MAX_RULES {
            let say = format!("There are {} rules, and the limit is {MAX_RULES}.", texts.len());
            return Err(Refusal::new("bad_rule", say, "Use * to cover several names with one."));
        }
        let mut rules = Vec::new();
        for text in texts {
            let rule = text.as_ref().parse()?;
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        Ok(Self(rules))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.0.iter()
    }

    pub fn texts(&self) -> Vec<String> {
        self.iter().map(Rule::to_string).collect()
    }

    pub fn allows(&self, target: &Target) -> bool {
        self.iter().any(|rule| rule.allows(target))
    }

    pub fn names_tool(&self, name: &str) -> bool {
        self.iter().any(|rule| matches!(rule, Rule::Tool(named) if named == name))
    }

    /// The first of `next` that would allow something which these do not.
    pub fn widened_by<'a>(&self, next: &'a Self) -> Option<&'a Rule> {
        next.iter().find(|new| !self.iter().any(|old| old.covers(new)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{Rule, Rules, Target};

    #[test]
    fn reads_rules_as_people_type_them() {
        for (typed, read) in [
            (" Block: fx* ", Ok("block:fx*")),
            ("knob:glow = -1 .. .5", Ok("knob:glow=-1..0.5")),
            ("/project1/Fx*:Mix=0..1", Ok("/project1/Fx*:Mix=0..1")),
            ("object:rig:arm", Ok("object:rig:arm")),
            ("tool:hydra_clock", Ok("hydra_clock")),
            ("hydra_*", Err("is not a tool's exact name")),
            ("block:", Err("names nothing")),
            ("", Err("names nothing")),
            ("/project1/master", Err("names no parameter")),
            ("knob:glow=1..0", Err("needs its range")),
            ("knob:glow=0...5", Err("needs its range")),
            ("knob:glow=0..NaN", Err("needs its range")),
            ("blok:fx", Err("is of no known kind")),
        ] {
            match (typed.parse::<Rule>(), read) {
                (Ok(rule), Ok(text)) => assert_eq!(rule.to_string(), text),
                (Err(refusal), Err(why)) => assert!(refusal.say.contains(why), "{refusal}"),
                (other, _) => panic!("{typed:?} gave {other:?}"),
            }
        }
    }

    #[test]
    fn tells_narrowing_from_widening() {
        for (old, new, widens) in [
            ("block:fx*", "block:fx1", false),
            ("block:fx?", "block:fx*", true),
            ("block:*", "knob:glow", true),
            ("knob:glow", "knob:glow=0..1", false),
            ("knob:glow=0..1", "knob:glow", true),
            ("knob:glow=0..1", "knob:glow=0..1.1", true),
            ("/fx*:Mix", "/fx1:Mix", false),
            ("/fx*:*", "/fx1:Reset", true),
            ("/fx*:*", "/fx1:Mix=0..1", false),
            ("/*:Mix", "/a/b:Mix", true),
        ] {
            let (old_rules, new_rules) = (Rules::parse(&[old]), Rules::parse(&[new]));
            let found = old_rules.unwrap().widened_by(&new_rules.unwrap()).is_some();
            assert_eq!(found, widens, "{old} to {new}");
        }
    }

    const KNOB_RULE: &str = "knob:[ab*?]{1,3}(=[0-2]\\.\\.[2-4])?";

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default()
        })]

        #[test]
        fn a_rule_reads_back_from_its_text(text in "(block:|knob:|object:|/a:|tool:)?[a*: =.0-9]{0,8}") {
            if let Ok(rule) = text.parse::<Rule>() {
                prop_assert_eq!(rule.to_string().parse::<Rule>(), Ok(rule));
            }
        }

        #[test]
        fn narrowing_allows_nothing_new(
            old in KNOB_RULE, new in KNOB_RULE, name in "[ab]{1,3}", value in prop::option::of(0.0..5.0),
        ) {
            let (old, new) = (Rules::parse(&[old]).unwrap(), Rules::parse(&[new]).unwrap());
            let target = Target::Knob { name, value };
            if old.widened_by(&new).is_none() && new.allows(&target) {
                prop_assert!(old.allows(&target));
            }
        }
    }
}
