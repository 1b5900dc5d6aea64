//! Tells whoever starts a show of rules that name no block or knob, since they are most likely
//! misspelt, and cannot be corrected without ending the show.

use show::{Health, Pending, System};
use tools::{Mode, Rule, Rules, Target};

use crate::live::Hydra;

pub struct IdleRules(pub Hydra);

impl IdleRules {
    fn is_idle(&self, rule: &Rule) -> bool {
        let targets: Vec<_> = match rule {
            Rule::Block(_) => {
                self.0.piece().blocks().iter().map(|it| Target::Block(it.name.clone())).collect()
            }
            Rule::Knob { range, .. } => {
                let (knobs, value) = (self.0.inputs.knobs(), range.map(|range| range.min));
                knobs.into_iter().map(|it| Target::Knob { name: it.name, value }).collect()
            }
            _ => return false,
        };
        let alone = Rules::parse(&[rule.to_string()]).unwrap_or_default();
        !targets.iter().any(|target| alone.allows(target))
    }
}

impl System for IdleRules {
    fn name(&self) -> &'static str {
        "hydra"
    }

    fn check(&self, _closely: bool) -> Pending<'_, Option<Health>> {
        Box::pin(async { None })
    }

    fn settle(&self, mode: Mode) -> Pending<'_, Option<String>> {
        Box::pin(async move {
            let rules = mode.rules?;
            // The list of knobs lags a write by a moment. Without the engine, the last one will do.
            if rules.iter().any(|rule| matches!(rule, Rule::Knob { .. }) && self.is_idle(rule)) {
                let _ = super::controls::refresh(&self.0).await;
            }
            let idle: Vec<_> =
                rules.iter().filter(|rule| self.is_idle(rule)).map(Rule::to_string).collect();
            (!idle.is_empty()).then(|| format!("Nothing in the piece matches {}.", idle.join(", ")))
        })
    }
}
