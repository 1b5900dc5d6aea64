//! The models and settings that an agent offers, and the pickers that show them.

use ahp_types::{common::JsonObject, state::SessionConfigSchema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Agent, items, text};

/// VS Code gives meanings of its own to bare keys such as `mode`.
pub const SETTING_PREFIX: &str = "acp.";
pub const AGENT_KEY: &str = "deck.agent";

/// Older agents have a method for each of the mode and the model.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setter {
    Option,
    Mode,
    Model,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub id: String,
    name: String,
    pub value: Value,
    /// Values and their names. A switch has none.
    choices: Vec<(String, String)>,
    pub setter: Setter,
}

impl Setting {
    pub fn key(&self) -> String {
        format!("{SETTING_PREFIX}{}", self.id)
    }

    pub fn takes(&self, value: &Value) -> bool {
        if self.value.is_boolean() {
            return value.is_boolean();
        }
        self.choices.iter().any(|(choice, _)| value == choice)
    }

    /// The method and parameters that set it.
    pub fn request(&self, session: &str, value: &Value) -> (&'static str, Value) {
        match self.setter {
            Setter::Mode => ("session/set_mode", json!({"sessionId": session, "modeId": value})),
            Setter::Model => ("session/set_model", json!({"sessionId": session, "modelId": value})),
            Setter::Option => {
                let mut params = json!({"sessionId": session, "configId": self.id, "value": value});
                if value.is_boolean() {
                    params["type"] = "boolean".into();
                }
                ("session/set_config_option", params)
            }
        }
    }
}

fn choices<'a>(list: impl Iterator<Item = &'a Value>, key: &str) -> Vec<(String, String)> {
    let choice = |it: &Value| {
        let value = it[key].as_str()?;
        Some((value.into(), it["name"].as_str().unwrap_or(value).into()))
    };
    list.filter_map(choice).collect()
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub model: Option<Setting>,
    pub settings: Vec<Setting>,
}

impl Offer {
    /// From the answer that opened a session.
    pub fn read(answer: &Value) -> Self {
        let older = |id: &str, name: &str, value: &Value, choices, setter| {
            let (id, name) = (id.into(), name.into());
            value.is_string().then(|| Setting { id, name, value: value.clone(), choices, setter })
        };
        let (modes, models) = (&answer["modes"], &answer["models"]);
        let all_modes = choices(items(&modes["availableModes"]), "id");
        let all_models = choices(items(&models["availableModels"]), "modelId");
        let mode = older("mode", "Mode", &modes["currentModeId"], all_modes, Setter::Mode);
        let model = older("model", "Model", &models["currentModelId"], all_models, Setter::Model);
        let mut offer = Self { model, settings: mode.into_iter().collect() };
        offer.take_options(answer);
        offer
    }

    /// Takes the whole list of options, if the message has one.
    pub fn take_options(&mut self, message: &Value) {
        let Some(options) = message["configOptions"].as_array() else { return };
        self.settings.retain(|setting| setting.setter != Setter::Option);
        for option in options {
            let (id, value) = (text(&option["id"]), &option["currentValue"]);
            if !value.is_string() && !value.is_boolean() {
                continue;
            }
            let ungrouped = items(&option["options"])
                .flat_map(|it| std::iter::once(it).chain(items(&it["options"])));
            let setting = Setting {
                id: id.into(),
                name: option["name"].as_str().unwrap_or(id).into(),
                value: value.clone(),
                choices: choices(ungrouped, "value"),
                setter: Setter::Option,
            };
            let is = |kind: &str| id == kind || option["category"] == kind;
            if is("model") {
                self.model = Some(setting);
            } else {
                self.settings.retain(|older| !(is("mode") && older.setter == Setter::Mode));
                self.settings.push(setting);
            }
        }
    }

    pub fn set(&mut self, id: &str, value: &Value) {
        let all = self.settings.iter_mut().chain(&mut self.model);
        all.filter(|setting| setting.id == id).for_each(|setting| setting.value = value.clone());
    }

    pub fn values(&self) -> JsonObject {
        self.settings.iter().map(|setting| (setting.key(), setting.value.clone())).collect()
    }

    /// The default comes first, because VS Code takes the first.
    pub fn models(&self, agent: &Agent) -> Vec<Value> {
        let mut models = self.model.as_ref().map(|it| it.choices.clone()).unwrap_or_default();
        let usual = self.model.as_ref().and_then(|model| model.value.as_str());
        if let Some(first) = agent.model.as_deref().or(usual) {
            let known = models.iter().position(|(id, _)| id == first);
            let first = known.map_or_else(|| (first.into(), first.into()), |at| models.remove(at));
            models.insert(0, first);
        }
        let info = |(id, name)| json!({"id": id, "provider": agent.id, "name": name});
        models.into_iter().map(info).collect()
    }

    pub fn schema(&self, agents: &[Agent]) -> SessionConfigSchema {
        let picker = |title: &str, choices: Vec<(String, String)>| {
            let (values, labels): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
            json!({"type": "string", "title": title, "enum": values, "enumLabels": labels,
                   "sessionMutable": true})
        };
        let agents = agents.iter().map(|agent| (agent.id.clone(), agent.name.clone()));
        let mut properties = json!({ AGENT_KEY: picker("Agent", agents.collect()) });
        for setting in &self.settings {
            properties[setting.key()] = if setting.value.is_boolean() {
                json!({"type": "boolean", "title": setting.name, "sessionMutable": true})
            } else {
                picker(&setting.name, setting.choices.clone())
            };
        }
        serde_json::from_value(json!({"type": "object", "properties": properties}))
            .expect("it has a schema's shape")
    }
}
