//! The tools that make, show and remove tools.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tools::{Call, Effect, Need, Object, Refusal, Registry, Tool, Toolset, blocking};

use crate::{
    Toolbox,
    folder::{File, MAX_SOURCE_BYTES},
    keeper::{Entry, Source, described, invalid},
    protocol::Failure,
};

pub const CREATE: &str = "create_tool";
/// How to write a tool, for agents and for the deck's own model.
pub const GUIDE: &str = include_str!("../text/guide.txt");

pub fn declare(toolbox: &Toolbox, registry: &mut Registry) {
    const SET: Toolset = Toolset::Toolbox;
    let about = "Saves a tool for good, or replaces one and keeps its earlier versions. Look for one \
                 with list_tools first. It can be called at once, by name or with run_tool.";
    registry.add(Tool::new(CREATE, SET, Effect::Edit, about, toolbox.clone(), create));
    let about = "The code of a tool in the toolbox, or of an earlier version. With no name, the \
                 whole guide to writing one.";
    registry.add(Tool::new("view_tool_source", SET, Effect::Read, about, toolbox.clone(), view));
    let about = "Takes a tool out of the toolbox. Its versions are kept.";
    registry.add(Tool::new("remove_tool", SET, Effect::Edit, about, toolbox.clone(), remove));
    let about = "The toolbox's folder, model and tools, and the files that do not load. Sets the \
                 folder or lends a model, until the deck stops.";
    registry.add(
        Tool::new("toolbox_settings", SET, Effect::Tweak, about, toolbox.clone(), settings)
            .needing(|given: &Object| if given.is_empty() { Need::Nothing } else { Need::Naming })
            .for_operator(),
    );
}

#[derive(Deserialize, JsonSchema)]
struct CreateArguments {
    /// Lower-case letters, digits and `_`.
    name: String,
    /// What it does. Needed unless `code` exports a `description`.
    #[serde(default)]
    #[schemars(length(max = 1024))]
    description: String,
    /// A JavaScript module, with no imports: `export const schema = {type: "object", properties:
    /// {…}}`, `export const grants = {tools: ["hydra_knob"], hosts: ["example.org"]}` and `export
    /// async function run(args)`, which returns text, JSON or a Picture within 30 s. It has
    /// `await deck.call(tool, args)`, fetch, URL, timers, hash and parseHtml; view_tool_source with
    /// no name has the rest. Left out, the deck's model writes it, if the deck has one.
    code: Option<String>,
    /// Save it only if this is still the tool's version.
    replaces: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    say: String,
    name: String,
    version: Option<u32>,
    /// The JSON schema of its arguments.
    arguments: Object,
    grants: Object,
}

impl Toolbox {
    /// Checks a module, and gives it `description` if it exports none.
    pub(crate) async fn vetted(
        &self,
        name: &str,
        description: &str,
        code: String,
    ) -> Result<Source, Failure> {
        let code = format!("{}\n", code.trim_start_matches('\u{feff}').trim_end());
        let export = format!("export const description = {};\n\n", json!(description.trim()));
        if (code.len() + export.len()) as u64 > MAX_SOURCE_BYTES {
            return Err(invalid(format!("It is over the limit of {MAX_SOURCE_BYTES} bytes.")));
        }
        let source = self.inspect(name, code).await?;
        if !source.manifest.description.trim().is_empty() {
            return Ok(source);
        }
        if description.trim().is_empty() {
            return Err(invalid("It exports no `description`, and none was given.".into()));
        }
        self.inspect(name, export + &source.code).await
    }

    fn known(&self, name: &str) -> Result<Entry, Refusal> {
        self.entry(name).ok_or_else(|| {
            let stock = self.0.stock.lock();
            let hint = match tools::nearest(name, stock.entries.keys().map(String::as_str)) {
                Some(meant) => format!("Did you mean {meant}?"),
                None => "Call list_tools with toolset=\"toolbox\".".into(),
            };
            match self.shelf().is_built_in(name) {
                true => Refusal::new("built_in", format!("{name} is part of the deck."), hint),
                false => {
                    Refusal::new("unknown_tool", format!("The toolbox has no {name:?}."), hint)
                }
            }
        })
    }
}

fn version_of(entry: &Entry) -> Option<u32> {
    entry.tool.as_ref().ok()?.version
}

fn not_written(error: &std::io::Error) -> Refusal {
    let say = format!("The toolbox folder cannot be written: {error}. Nothing changed.");
    Refusal::new("storage_failed", say, "Ask the person at the deck to look at the disk.")
}

async fn create(toolbox: Toolbox, call: Call, given: CreateArguments) -> Result<Saved, Refusal> {
    let CreateArguments { name, description, code, replaces } = given;
    let name = name.trim().to_lowercase();
    toolbox.check_name(&name).map_err(|say| Refusal::new("bad_name", say, "Choose another."))?;
    let source = match code.filter(|code| !code.trim().is_empty()) {
        Some(code) => toolbox.vetted(&name, &description, code).await.map_err(|failure| {
            let say = format!("{name} does not load, so it was not saved. {}", described(&failure));
            Refusal::new(
                "invalid_tool",
                say,
                "Correct it; view_tool_source with no name has the guide.",
            )
        })?,
        None if description.trim().is_empty() => {
            let say = "There is neither `code` nor a `description`.";
            return Err(Refusal::new("bad_arguments", say, "Say what the tool must do."));
        }
        None => toolbox.write(&call, &name, &description).await?,
    };

    let _turn = toolbox.0.turn.lock().await;
    toolbox.scan().await;
    call.readmit()?;
    let old = toolbox.entry(&name);
    if replaces.is_some() && old.as_ref().and_then(version_of) != replaces {
        let say = format!("{name} has changed since that version.");
        return Err(Refusal::new("tool_changed", say, "Read it again with view_tool_source."));
    }
    let verb = if old.is_some() { "replaced" } else { "created" };
    let (folder, Source { name: own, code, manifest }) = (toolbox.folder(), source);
    let writing = move || folder.write(&own, &code, old.as_ref().map(|old| &old.file));
    blocking(writing).await.map_err(|error| not_written(&error))?;
    // A coarse clock may give the new file the old one's time.
    toolbox.mark_stale(&name);
    toolbox.scan().await;
    Ok(Saved {
        say: format!("Tool {name} {verb} and loaded."),
        version: version_of(&toolbox.known(&name)?),
        name,
        arguments: manifest.schema,
        grants: json!(manifest.grants).as_object().cloned().unwrap_or_default(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct ViewArguments {
    /// The tool, which may have been removed if `version` is given.
    #[serde(default)]
    name: String,
    /// An earlier version. To go back to it, pass its code to create_tool.
    version: Option<u32>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Viewed {
    say: String,
    code: Option<String>,
    version: Option<u32>,
    versions: Option<Vec<u32>>,
}

async fn view(toolbox: Toolbox, _: Call, given: ViewArguments) -> Result<Viewed, Refusal> {
    let name = given.name.trim().to_lowercase();
    if name.is_empty() {
        return Ok(Viewed { say: GUIDE.into(), ..Viewed::default() });
    }
    toolbox.clone().refresh(Some(name.clone())).await;
    let known = toolbox.known(&name);
    // A file that could not be a tool has versions too, but a name must lead to no other folder.
    let is_plain = !name.starts_with('.') && !name.contains(['/', '\\', ':']);
    let versions = if is_plain { toolbox.folder().versions(&name) } else { Default::default() };
    let numbers: Vec<_> = versions.keys().copied().collect();
    let (file, version, say) = match given.version {
        None => {
            let entry = known.map_err(|refusal| refusal.with("versions", &numbers))?;
            let say = match &entry.tool {
                Ok(_) => format!("The versions of {name} are {numbers:?}."),
                Err(why) => format!("{name} does not load. {why}"),
            };
            (entry.file.clone(), version_of(&entry), say)
        }
        Some(version) => {
            let file = versions.get(&version).cloned().and_then(File::at).ok_or_else(|| {
                let say = format!("{name} has no version {version}.");
                Refusal::new("unknown_version", say, format!("Choose from {numbers:?}."))
            })?;
            (file, Some(version), format!("This is version {version} of {name}."))
        }
    };
    let code = blocking(move || file.read()).await;
    let code =
        code.map_err(|say| Refusal::new("tool_broken", say, "Replace it with create_tool."))?;
    Ok(Viewed { say, code: Some(code), version, versions: Some(numbers) })
}

#[derive(Deserialize, JsonSchema)]
struct RemoveArguments {
    /// The tool to remove.
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Removed {
    say: String,
    /// Under which view_tool_source still has it.
    version: u32,
}

async fn remove(toolbox: Toolbox, call: Call, given: RemoveArguments) -> Result<Removed, Refusal> {
    let name = given.name.trim().to_lowercase();
    let _turn = toolbox.0.turn.lock().await;
    toolbox.scan().await;
    call.readmit()?;
    toolbox.known(&name)?;
    let (folder, own) = (toolbox.folder(), name.clone());
    let removed = blocking(move || folder.remove(&own)).await;
    let version = removed.map_err(|error| not_written(&error))?;
    toolbox.scan().await;
    Ok(Removed { say: format!("Tool {name} removed. It is kept as version {version}."), version })
}

#[derive(Deserialize, JsonSchema)]
struct SettingsArguments {
    /// An absolute path.
    folder: Option<PathBuf>,
    /// As `provider:name`. A model that the deck was started with stays.
    model: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct State {
    folder: String,
    model: Option<String>,
    tools: Vec<Listed>,
    broken: Vec<Broken>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    name: String,
    description: String,
    version: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Broken {
    name: String,
    why: String,
}

async fn settings(toolbox: Toolbox, _: Call, given: SettingsArguments) -> Result<State, Refusal> {
    match given.folder {
        Some(folder) if !folder.is_absolute() || folder.is_file() => {
            let say = format!("{} is not the absolute path of a folder.", folder.display());
            return Err(Refusal::new("bad_arguments", say, "Name a folder."));
        }
        Some(folder) => toolbox.use_folder(folder).await,
        None => toolbox.clone().refresh(None).await,
    }
    let mut model = toolbox.0.model.lock();
    if given.model.is_some() && !toolbox.0.is_model_configured {
        *model = given.model;
    }
    let stock = toolbox.0.stock.lock();
    let (mut tools, mut broken) = (Vec::new(), Vec::new());
    for (name, entry) in &stock.entries {
        let name = name.clone();
        match &entry.tool {
            Ok(tool) => {
                let description = tool.source.manifest.description.clone();
                tools.push(Listed { name, description, version: tool.version });
            }
            Err(why) => broken.push(Broken { name, why: why.clone() }),
        }
    }
    Ok(State { folder: stock.folder.0.display().to_string(), model: model.clone(), tools, broken })
}
