//! `search_api` and `get_symbol`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Call, Effect, Refusal, Tool, blocking, nearest};

use super::{Tools, default_to};
use crate::{
    Scenes,
    api::{Index, Kind, Match, Member, Name, PLACES, Package, Role, Symbol},
};

const MEMBERS_SHOWN: usize = 8;
const PROBLEMS_SHOWN: usize = 5;

pub fn declare(tools: &Tools) -> Vec<Tool> {
    vec![
        tools.tool(
            "search_api",
            Effect::Read,
            "Searches the type declarations of three.js, ohzi-core, ohzi-components and pit-js, at \
             the versions that your project has. It needs no running app.",
            search_api,
        ),
        tools.tool(
            "get_symbol",
            Effect::Read,
            "All that your project's declarations say of one class, singleton, function or type: \
             constructor, properties, accessors, methods, and the names that it inherits.",
            get_symbol,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Scope {
    /// Look in this package alone.
    package: Option<Name>,
    /// The project's folder. By default, where your client was started.
    project: Option<PathBuf>,
}

impl Scope {
    fn index(&self, scenes: &Scenes, call: &Call) -> Result<Index, Refusal> {
        let folder = call.caller.folder.clone().unwrap_or_default();
        let folder = self.project.as_ref().map_or(folder.clone(), |it| folder.join(it));
        let hint = "Pass the project's full path as `project`.";
        if !folder.is_absolute() {
            return Err(Refusal::new("no_types", "The deck does not know your folder.", hint));
        }
        if !folder.is_dir() {
            let say = format!("{:.200} is not a folder.", folder.display().to_string());
            return Err(Refusal::new("no_types", say, hint));
        }
        // With `..` left in, the folders above it would be the wrong ones.
        let index = scenes.0.library.index(&dunce::canonicalize(&folder).unwrap_or(folder.clone()));
        let is_wanted = |name: Name| self.package.is_none_or(|wanted| wanted == name);
        if index.0.iter().any(|package| is_wanted(package.name)) {
            return Ok(index);
        }
        let places = PLACES.iter().filter(|(name, _)| is_wanted(*name)).flat_map(|(_, it)| *it);
        let places = places.copied().collect::<Vec<_>>().join(", ");
        let say = format!("{} and the folders above it have none of {places}.", folder.display());
        let hint = format!("Install the types, as with `npm install -D @types/three`. {hint}");
        Err(Refusal::new("no_types", say, hint))
    }
}

fn problems(index: &Index) -> Vec<String> {
    index.0.iter().flat_map(|it| &it.problems).take(PROBLEMS_SHOWN).cloned().collect()
}

#[derive(Serialize, JsonSchema)]
struct Heading {
    name: String,
    kind: Kind,
    package: Name,
    /// Under the package's folder of declarations.
    file: String,
    declaration: String,
    doc: Option<String>,
}

impl Heading {
    fn of(package: &Package, symbol: &Symbol) -> Self {
        Self {
            name: symbol.name.clone(),
            kind: symbol.kind,
            package: package.name,
            file: symbol.file.to_string(),
            declaration: symbol.signatures.join("; "),
            doc: symbol.doc.clone(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Part of a symbol's or a member's name, in any letter case, or `Class.member`.
    #[schemars(length(min = 1, max = 200))]
    query: String,
    #[serde(default = "default_to::<12>")]
    #[schemars(range(min = 1, max = 50))]
    limit: u32,
    #[serde(flatten)]
    scope: Scope,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    #[serde(flatten)]
    heading: Heading,
    /// The first members that match.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Results {
    total: usize,
    /// Exact names first.
    symbols: Vec<Found>,
    /// Files that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

async fn search_api(scenes: Scenes, call: Call, asked: Search) -> Result<Results, Refusal> {
    blocking(move || {
        let index = asked.scope.index(&scenes, &call)?;
        let matches = index.search(&asked.query, asked.scope.package);
        let found = |Match { package, symbol, members }: &Match| Found {
            heading: Heading::of(package, symbol),
            members: members.iter().take(MEMBERS_SHOWN).map(|it| it.signature.clone()).collect(),
        };
        let symbols = matches.iter().take(asked.limit as usize).map(found).collect();
        Ok(Results { total: matches.len(), symbols, notes: problems(&index) })
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    /// In any letter case.
    #[schemars(length(min = 1, max = 200))]
    name: String,
    #[serde(flatten)]
    scope: Scope,
}

#[derive(Serialize, JsonSchema)]
struct Inherited {
    from: String,
    /// The members' names, with spaces between them.
    members: String,
}

#[derive(Serialize, JsonSchema)]
struct Surface {
    #[serde(flatten)]
    heading: Heading,
    constructors: Vec<String>,
    properties: Vec<String>,
    accessors: Vec<String>,
    methods: Vec<String>,
    inherited: Vec<Inherited>,
    /// Other symbols of this name; `package` chooses among them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    namesakes: Vec<Heading>,
}

async fn get_symbol(scenes: Scenes, call: Call, asked: Lookup) -> Result<Surface, Refusal> {
    blocking(move || {
        let index = asked.scope.index(&scenes, &call)?;
        let named = index.named(&asked.name, asked.scope.package);
        let Some((&(package, symbol), others)) = named.split_first() else {
            let meant = nearest(&asked.name, index.names());
            let hint = meant.map_or("Try search_api.".into(), |it| format!("Did you mean {it}?"));
            let say = format!("Nothing is declared as {:?}.", asked.name);
            let notes = Some(problems(&index)).filter(|notes| !notes.is_empty());
            return Err(Refusal::new("not_found", say, hint)
                .with("nearest", meant)
                .with("notes", notes));
        };
        let namesakes = others.iter().take(MEMBERS_SHOWN).map(|(a, b)| Heading::of(a, b)).collect();
        Ok(Surface { namesakes, ..surface(&index, package, symbol) })
    })
    .await
}

fn surface(index: &Index, package: &Package, symbol: &Symbol) -> Surface {
    // three.js declares a material's own properties in an interface beside its class.
    let is_own = |base: &&Symbol| base.file == symbol.file && base.kind == Kind::Interface;
    let (own, bases): (Vec<_>, Vec<_>) =
        index.ancestors(package, symbol).into_iter().partition(is_own);
    let members: Vec<_> = [symbol].into_iter().chain(own).flat_map(|it| &it.members).collect();
    let line = |member: &&Member| match &member.doc {
        Some(doc) => format!("{} // {doc}", member.signature),
        None => member.signature.clone(),
    };
    let listed = |role| members.iter().filter(|it| it.role == role).map(line).collect();
    let inherited = |base: &Symbol| {
        let members = base.members.iter().filter(|it| it.role != Role::Constructor);
        let mut names: Vec<_> = members.map(|it| it.name.as_str()).collect();
        names.dedup();
        (!names.is_empty()).then(|| Inherited { from: base.name.clone(), members: names.join(" ") })
    };
    Surface {
        heading: Heading::of(package, symbol),
        constructors: listed(Role::Constructor),
        properties: listed(Role::Property),
        accessors: listed(Role::Accessor),
        methods: listed(Role::Method),
        inherited: bases.into_iter().filter_map(inherited).collect(),
        namesakes: Vec::new(),
    }
}
