//! The lists from which clients choose: agents, their models, and their settings.

use serde_json::{Value, json};

use crate::{AGENT_KEY, Agent, Fault, Hub, ROOT, Roster, offer::Offer};

impl Hub {
    /// Reads `agents.json` again. One that is broken leaves the agents as they were, so that
    /// sessions go on, and is reported to whoever starts a new one.
    pub(crate) fn refresh_agents(&mut self) {
        if let Ok(roster) = Roster::load(&self.settings.home) {
            self.agents = roster.agents(&self.settings.built_in);
        }
        // The default is listed even if it is missing, so that no other takes its place unasked.
        let usable =
            |agent: &Agent| agent.id == self.agents[0].id || agent.launch.program().is_some();
        let infos = self.agents.iter().filter(|agent| usable(agent)).map(|agent| {
            let description = match agent.package {
                Some(package) => format!("Run by hydra-deck. Downloads {package} on first use"),
                None => "Run by hydra-deck".into(),
            };
            json!({
                "provider": agent.id, "displayName": agent.name, "description": description,
                "models": self.offer(&agent.id).models(agent),
                "capabilities": {"multipleChats": {"fork": true, "sideChat": true}},
            })
        });
        let infos = Value::from_iter(infos);
        if infos != json!(self.root.agents) {
            self.emit(ROOT, json!({"type": "root/agentsChanged", "agents": infos}));
        }
    }

    /// With no id, the default.
    pub(crate) fn agent(&self, id: Option<&str>) -> Result<&Agent, Fault> {
        self.agents.iter().find(|agent| id.is_none_or(|id| id == agent.id)).ok_or_else(|| {
            let id = id.unwrap_or_default();
            let say = format!("There is no agent {id:?}. `hydra-deck agent list` shows them.");
            Fault::new(Fault::NO_PROVIDER, say)
        })
    }

    pub(crate) fn offer(&self, agent: &str) -> Offer {
        self.offers.get(agent).cloned().unwrap_or_default()
    }

    pub(crate) fn learn(&mut self, agent: &str, offer: Offer) {
        if self.offers.get(agent) != Some(&offer) {
            self.offers.insert(agent.into(), offer);
            self.chores().offers = true;
            self.refresh_agents();
        }
    }

    /// The pickers for a session that is not yet made.
    pub fn resolve_config(&self, agent: Option<&str>, chosen: &Value) -> Result<Value, Fault> {
        let mut offer = self.offer(&self.agent(agent)?.id);
        for setting in &mut offer.settings {
            if setting.takes(&chosen[setting.key()]) {
                setting.value = chosen[setting.key()].clone();
            }
        }
        let mut schema = offer.schema(&self.agents);
        schema.properties.remove(AGENT_KEY);
        Ok(json!({"schema": schema, "values": offer.values()}))
    }

    /// No action changes a schema, so that is done only while nobody holds the old one.
    pub(crate) fn refresh_pickers(&mut self, uri: &str) {
        let Some(session) = self.sessions.get(uri).filter(|_| !self.is_watched(uri)) else {
            return;
        };
        let schema = self.offer(&session.state.provider).schema(&self.agents);
        let config = self.sessions.get_mut(uri).and_then(|session| session.state.config.as_mut());
        if let Some(config) = config.filter(|config| config.schema != schema) {
            config.schema = schema;
            self.audience.forget(uri);
        }
    }
}
