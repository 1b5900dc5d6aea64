//! The declaration of one tool.

use std::{fmt, pin::Pin, str::FromStr, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Call, Need, Object, Outcome, Refusal, Reply, arguments, nearest, schema};

/// The most that a tool can do. The gate decides by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Changes nothing.
    Read,
    /// Changes a setting.
    Tweak,
    /// Changes the work, in a way that can be undone.
    Edit,
    /// Can lose work for good. Safe mode keeps it from agents.
    Destructive,
}

impl Effect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Tweak => "tweak",
            Self::Edit => "edit",
            Self::Destructive => "destructive",
        }
    }
}

/// A group of tools that an MCP client lists or leaves out as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Toolset {
    Hydra,
    Touchdesigner,
    Scene,
    Toolbox,
    Show,
    Deck,
}

impl Toolset {
    pub const ALL: [Self; 6] =
        [Self::Hydra, Self::Touchdesigner, Self::Scene, Self::Toolbox, Self::Show, Self::Deck];

    pub fn name(self) -> &'static str {
        match self {
            Self::Hydra => "hydra",
            Self::Touchdesigner => "touchdesigner",
            Self::Scene => "scene",
            Self::Toolbox => "toolbox",
            Self::Show => "show",
            Self::Deck => "deck",
        }
    }
}

/// The toolsets that a client asked for, written as `hydra,show` or `all`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolsets(Vec<Toolset>);

impl Toolsets {
    pub fn all() -> Self {
        Self(Toolset::ALL.into())
    }

    #[must_use]
    pub fn and(mut self, toolset: Toolset) -> Self {
        self.0.push(toolset);
        self
    }

    /// The deck's own tools are in every selection, since they reach all the others.
    pub fn contains(&self, toolset: Toolset) -> bool {
        toolset == Toolset::Deck || self.0.contains(&toolset)
    }
}

impl Default for Toolsets {
    fn default() -> Self {
        Self(vec![Toolset::Hydra, Toolset::Show, Toolset::Toolbox])
    }
}

impl FromStr for Toolsets {
    type Err = Refusal;

    fn from_str(list: &str) -> Result<Self, Refusal> {
        let mut chosen = Vec::new();
        for name in list.split(',').map(|name| name.trim().to_lowercase()) {
            match Toolset::ALL.into_iter().find(|toolset| toolset.name() == name) {
                Some(toolset) => chosen.push(toolset),
                None if name == "all" => chosen.extend(Toolset::ALL),
                None => {
                    let names = Toolset::ALL.map(Toolset::name);
                    let hint = match nearest(&name, names) {
                        Some(meant) => format!("Did you mean {meant}?"),
                        None => format!("Choose from {} or all.", names.join(", ")),
                    };
                    let say = format!("There is no toolset called {name:?}.");
                    return Err(Refusal::new("unknown_toolset", say, hint));
                }
            }
        }
        Ok(Self(chosen))
    }
}

impl fmt::Display for Toolsets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(|toolset| toolset.name()).collect();
        formatter.write_str(&names.join(","))
    }
}

/// The arguments of a tool that takes none.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct NoArguments {}

/// All that is known of a tool from outside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub name: String,
    pub description: String,
    pub toolset: Toolset,
    pub effect: Effect,
    /// A JSON schema.
    pub arguments: Object,
    /// A JSON schema of a success.
    pub result: Object,
    pub may_have_pictures: bool,
    /// From the toolbox folder, and no part of the deck.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_written: bool,
    /// The URI under which MCP also offers the answer to a call with no arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// Offered over MCP wherever this tool is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<Prompt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub name: String,
    pub description: String,
    /// Names, each with what stands in for `{name}` in the text when it is not given.
    pub arguments: Vec<(String, String)>,
    pub text: String,
}

/// Arguments that the doors read, and handlers never see.
const SHAPING: [(&str, &[&str]); 2] =
    [("response_format", &["yaml", "json"]), ("detail", &["full", "summary", "minimal"])];

impl Spec {
    /// Whether it takes `response_format` and `detail`, so that its answer has no fixed form.
    pub fn is_shaped(&self) -> bool {
        self.toolset == Toolset::Touchdesigner
    }

    pub(crate) fn without_shaping(&self, mut arguments: Object) -> Object {
        if self.is_shaped() {
            arguments.retain(|name, _| SHAPING.iter().all(|(shaping, _)| name != shaping));
        }
        arguments
    }

    /// The schema of the arguments without our own keywords, which strict clients refuse.
    pub fn portable_arguments(&self) -> Object {
        let mut arguments = self.arguments.clone();
        let properties = arguments.get_mut("properties").and_then(Value::as_object_mut);
        let properties = properties.into_iter().flat_map(Object::values_mut);
        for property in properties.filter_map(Value::as_object_mut) {
            property.retain(|keyword, _| !keyword.starts_with("x-"));
        }
        arguments
    }

    /// The description's first sentence.
    pub fn summary(&self) -> &str {
        let text = &self.description;
        let end = text.find(". ").into_iter().chain(text.find(".\n")).min();
        end.map_or(text, |end| &text[..=end])
    }
}

type Running = Pin<Box<dyn Future<Output = Outcome> + Send>>;
type Handler = Box<dyn Fn(Call, Object) -> Running + Send + Sync>;
type Needing = Box<dyn Fn(&Object) -> Need + Send + Sync>;

pub struct Tool {
    pub(crate) spec: Arc<Spec>,
    handler: Handler,
    need: Option<Needing>,
    pub(crate) is_for_operator: bool,
}

impl Tool {
    /// Declares a tool. Each call hands `handler` a clone of `state`.
    ///
    /// The schema of `A` is enforced before serde sees the arguments: names (so serde aliases do
    /// not work), enums, ranges and lengths. A `None` in the result is left out.
    pub fn new<S, A, R, F>(
        name: &str,
        toolset: Toolset,
        effect: Effect,
        description: &str,
        state: S,
        handler: impl Fn(S, Call, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Clone + Send + Sync + 'static,
        A: DeserializeOwned + JsonSchema,
        R: Reply,
        F: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let mut spec = Spec {
            name: name.into(),
            description: description.trim().into(),
            toolset,
            effect,
            arguments: schema::of_arguments::<A>(),
            result: R::schema(),
            may_have_pictures: R::MAY_HAVE_PICTURES,
            is_written: false,
            resource: None,
            prompts: Vec::new(),
        };
        if spec.is_shaped() {
            for (name, choices) in SHAPING {
                spec.arguments["properties"][name] = json!({ "type": "string", "enum": choices });
            }
        }
        let handler: Handler = Box::new(move |call, given| {
            let running = arguments::typed(given).map(|typed| handler(state.clone(), call, typed));
            Box::pin(async move { running?.await?.into_outcome() })
        });
        Self { spec: spec.into(), handler, need: None, is_for_operator: false }
    }

    /// For a tool from the toolbox folder, which brings the plain schema of its arguments.
    #[must_use]
    pub fn written(mut self, arguments: Object) -> Self {
        let spec = Arc::make_mut(&mut self.spec);
        (spec.arguments, spec.is_written) = (arguments, true);
        self
    }

    #[must_use]
    pub fn with_resource(mut self, uri: &str) -> Self {
        Arc::make_mut(&mut self.spec).resource = Some(uri.into());
        self
    }

    /// `arguments` are names in `text`, written `{name}`, and their defaults.
    #[must_use]
    pub fn with_prompt(
        mut self,
        name: &str,
        description: &str,
        arguments: &[(&str, &str)],
        text: &str,
    ) -> Self {
        Arc::make_mut(&mut self.spec).prompts.push(Prompt {
            name: name.into(),
            description: description.into(),
            arguments: arguments.iter().map(|&(name, or)| (name.into(), or.into())).collect(),
            text: text.into(),
        });
        self
    }

    /// Keeps the tool from agents at all times.
    #[must_use]
    pub fn for_operator(mut self) -> Self {
        self.is_for_operator = true;
        self
    }

    /// Says what each call needs from a show's rules, given its checked arguments. Without this,
    /// a tool that is not a read passes only when a rule names it.
    #[must_use]
    pub fn needing(mut self, need: impl Fn(&Object) -> Need + Send + Sync + 'static) -> Self {
        self.need = Some(Box::new(need));
        self
    }

    pub(crate) fn need(&self, arguments: &Object) -> Need {
        match &self.need {
            Some(need) => need(arguments),
            None if self.spec.effect == Effect::Read => Need::Nothing,
            None => Need::Naming,
        }
    }

    /// `arguments` have been through [`arguments::conform`].
    pub(crate) async fn run(&self, call: Call, arguments: Object) -> Outcome {
        let mut success = (self.handler)(call, self.spec.without_shaping(arguments)).await?;
        schema::drop_nulls(&self.spec.result, &mut success.fields);
        Ok(success)
    }
}

impl Call {
    /// Puts a call through the gate without running it, for a handler that does several tools'
    /// work at once. Returns the checked arguments. `need` must be that tool's own.
    pub fn vet(
        &self,
        name: &str,
        given: Value,
        need: impl Fn(&Object) -> Need,
    ) -> Result<Object, Refusal> {
        let spec = self.gate.describe(&self.caller, name)?;
        let arguments = spec.without_shaping(arguments::conform(&spec.arguments, given)?);
        if spec.effect != Effect::Read {
            self.gate.policy().admit(&self.caller, &spec, &need(&arguments))?;
            self.note_change();
        }
        Ok(arguments)
    }
}
