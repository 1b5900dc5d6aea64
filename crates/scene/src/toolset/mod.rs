//! The `scene` tools. Most hand their arguments to the driven page as a command of the same name.

mod camera;
mod capture;
mod changes;
mod input;
mod knowledge;
mod objects;
mod stage;
mod status;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tools::{Call, Effect, Object, Pictured, Refusal, Registry, Reply, Tool, Toolset};

use self::capture::Captured;
use crate::{Scenes, page::Page, refusals};

pub fn register(scenes: &Scenes, registry: &mut Registry) {
    let tools = Tools(scenes);
    let families = [
        status::declare,
        capture::declare,
        objects::declare,
        changes::declare,
        camera::declare,
        stage::declare,
        input::declare,
        knowledge::declare,
    ];
    families.into_iter().flat_map(|declare| declare(&tools)).for_each(|tool| registry.add(tool));
}

/// `[x, y, z]`. A coordinate that is NaN in the app is null.
type Vector = Vec<Value>;

/// An object, by either field.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Selector {
    /// From inspect_scene. It wins over `name`.
    uuid: Option<String>,
    /// The exact name. The first match counts.
    name: Option<String>,
}

impl Command for Selector {
    fn check(&self) -> Result<(), Refusal> {
        if [&self.uuid, &self.name].into_iter().flatten().any(|it| !it.is_empty()) {
            return Ok(());
        }
        Err(refusals::bad_arguments("No object is named.", "Pass `name` or `uuid`."))
    }
}

/// The arguments of a tool that changes something.
#[derive(Deserialize, JsonSchema)]
struct Change<A> {
    #[serde(flatten)]
    asked: A,
    /// Also return a picture of the result.
    #[serde(default)]
    capture: bool,
}

/// What a page answered.
#[derive(Serialize, JsonSchema)]
struct Answer<R> {
    #[serde(flatten)]
    result: R,
    /// The page that answered. A reload gives it a new number.
    page: u64,
}

#[derive(Serialize, JsonSchema)]
struct Done<R> {
    #[serde(flatten)]
    answer: Answer<R>,
    picture: Option<Captured>,
    /// Why there is no picture, although the change was made.
    capture_error: Option<String>,
}

type Changed<R> = Result<Pictured<Done<R>>, Refusal>;

/// Arguments that go to the page as they are, once they make sense together.
trait Command: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// Whether OHZI's bridge keeps it for the end of a frame.
    const WAITS_FOR_FRAME: bool = true;

    fn check(&self) -> Result<(), Refusal> {
        Ok(())
    }

    /// Without absent and empty ones, since OHZI's handlers take any text for a value.
    fn to_wire(&self) -> Object {
        wire(json!(self))
    }
}

fn wire(arguments: Value) -> Object {
    let Value::Object(mut fields) = arguments else { return Object::new() };
    fields.retain(|_, value| !value.is_null() && *value != "");
    for value in fields.values_mut().filter(|value| value.is_object()) {
        *value = wire(value.take()).into();
    }
    fields
}

fn typed<R: DeserializeOwned>(command: &str, result: Value) -> Result<R, Refusal> {
    // A handler that returns nothing has still run.
    let result = if result.is_null() { Object::new().into() } else { result };
    serde_json::from_value(result).map_err(|error| refusals::bad_reply(command, error))
}

impl Scenes {
    async fn page(&self) -> Result<Arc<Page>, Refusal> {
        self.0.port.want().await;
        let roster = self.0.pages.settled().await;
        let driven = roster.driven().cloned();
        driven.ok_or_else(|| refusals::not_connected(&roster, &self.0.port.state()))
    }

    /// The driven page, once a change can go to it without being left in a queue.
    async fn ready<A: Command>(
        &self,
        call: &Call,
        name: &str,
        asked: &A,
    ) -> Result<Arc<Page>, Refusal> {
        asked.check()?;
        let page = self.page().await?;
        if A::WAITS_FOR_FRAME && !page.is_script {
            page.await_frame(name).await?;
        }
        call.readmit()?;
        objects::refuse_unlisted_uuid(call, name, &asked.to_wire())?;
        Ok(page)
    }

    async fn done<R>(&self, page: &Page, result: R, capture: bool) -> Pictured<Done<R>> {
        let mut done =
            Done { answer: Answer { result, page: page.id }, picture: None, capture_error: None };
        let mut png = None;
        if capture {
            match self.capture(page, Object::new(), false).await {
                Ok((captured, bytes)) => (done.picture, png) = (Some(captured), Some(bytes)),
                Err(refusal) => done.capture_error = Some(refusal.say),
            }
        }
        Pictured::new(done, png)
    }
}

struct Tools<'a>(&'a Scenes);

impl Tools<'_> {
    fn tool<A, R, F>(
        &self,
        name: &str,
        effect: Effect,
        description: &str,
        handler: impl Fn(Scenes, Call, A) -> F + Send + Sync + 'static,
    ) -> Tool
    where
        A: DeserializeOwned + JsonSchema,
        R: Reply,
        F: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        Tool::new(name, Toolset::Scene, effect, description, self.0.clone(), handler)
    }

    /// A tool that asks the page, and passes its answer on.
    fn reading<A: Command, R>(&self, name: &'static str, description: &str) -> Tool
    where
        R: Serialize + DeserializeOwned + JsonSchema + 'static,
    {
        self.tool(name, Effect::Read, description, move |scenes, _, asked: A| async move {
            asked.check()?;
            let page = scenes.page().await?;
            let result = typed::<R>(name, page.ask(name, &asked.to_wire()).await?)?;
            Ok(Answer { result, page: page.id })
        })
    }

    /// A tool that tells the page, and may take a picture afterwards.
    fn changing<A: Command, R>(&self, name: &'static str, effect: Effect, description: &str) -> Tool
    where
        R: Serialize + DeserializeOwned + JsonSchema + Send + 'static,
    {
        self.tool(name, effect, description, move |scenes, call, change: Change<A>| async move {
            let page = scenes.ready(&call, name, &change.asked).await?;
            let result = typed::<R>(name, page.ask(name, &change.asked.to_wire()).await?)?;
            Ok(scenes.done(&page, result, change.capture).await)
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Nothing {}

impl Command for Nothing {}

fn default_to<const N: u32>() -> u32 {
    N
}
