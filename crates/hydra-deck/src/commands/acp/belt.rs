//! The MCP servers that the built-in agent takes its tools from.

use std::{collections::HashMap, path::Path, time::Duration};

use agent::{Picture, ToolCall, ToolResult, ToolSpec};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sessions::{Fault, Launch, Process, items, rpc::Incoming, text};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_NAME_CHARS: usize = 64;

struct Server {
    /// Before its tools' names. The deck's have none.
    prefix: String,
    process: Process,
}

impl Server {
    async fn ask(&self, method: &str, params: Value) -> Result<Value, Fault> {
        let answer =
            tokio::time::timeout(PATIENCE, self.process.peer.request(method, params)).await;
        answer.unwrap_or_else(|_| Err(Fault::internal("It did not answer in time.")))
    }
}

#[derive(Clone)]
struct Route {
    server: usize,
    name: String,
    only_reads: bool,
}

#[derive(Default)]
pub struct Belt {
    servers: Vec<Server>,
    routes: Mutex<HashMap<String, Route>>,
    pub instructions: String,
}

impl Belt {
    /// Starts those that the client names, and the deck's own if it is not among them.
    pub async fn open(named: &Value, folder: &Path) -> Result<Self, Fault> {
        let launch = |it: &Value| {
            let env =
                items(&it["env"]).map(|it| (text(&it["name"]).into(), text(&it["value"]).into()));
            let args = items(&it["args"]).map(|it| text(it).into()).collect();
            Some((
                text(&it["name"]).to_owned(),
                Launch { command: it["command"].as_str()?.into(), args, env: env.collect() },
            ))
        };
        let mut launches: Vec<_> = items(named).filter_map(launch).collect();
        if !launches.iter().any(|(name, _)| name == server::NAME) {
            let command =
                std::env::current_exe().map_err(Fault::internal)?.to_string_lossy().into();
            launches.push((
                server::NAME.into(),
                Launch { command, args: vec!["mcp".into()], ..Launch::default() },
            ));
        }
        let mut belt = Self::default();
        for (name, launch) in launches {
            match belt.add(&name, &launch, folder).await {
                Err(fault) if name == server::NAME => return Err(fault),
                Err(fault) => tracing::warn!("the MCP server {name} is left out: {fault}"),
                Ok(()) => {}
            }
        }
        Ok(belt)
    }

    async fn add(&mut self, name: &str, launch: &Launch, folder: &Path) -> Result<(), Fault> {
        let process = Process::start(launch, folder, |peer, Incoming { id, method, .. }| {
            let outcome =
                if method == "ping" { Ok(json!({})) } else { Err(Fault::no_method(&method)) };
            id.inspect(|id| peer.respond(id, outcome));
        })?;
        let prefix = if name == server::NAME { String::new() } else { format!("{name}_") };
        let server = Server { prefix, process };
        let client = json!({"name": "built-in agent", "version": server::VERSION});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        self.instructions +=
            &format!("\n\n{}", text(&server.ask("initialize", hello).await?["instructions"]));
        server.process.peer.notify("notifications/initialized", json!({}));
        self.servers.push(server);
        Ok(())
    }

    pub async fn list(&self) -> Vec<ToolSpec> {
        let (mut specs, mut routes) = (Vec::new(), HashMap::new());
        for (index, server) in self.servers.iter().enumerate() {
            let mut params = Some(json!({}));
            while let Some(asked) = params.take()
                && let Ok(page) = server.ask("tools/list", asked).await
            {
                let known = specs.len();
                for tool in items(&page["tools"]) {
                    let name = format!("{}{:.MAX_NAME_CHARS$}", server.prefix, text(&tool["name"]));
                    let name = format!("{name:.MAX_NAME_CHARS$}")
                        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
                    let only_reads = tool["annotations"]["readOnlyHint"] == true;
                    let route =
                        Route { server: index, name: text(&tool["name"]).into(), only_reads };
                    if routes.insert(name.clone(), route).is_none() {
                        let (description, schema) =
                            (text(&tool["description"]).into(), tool["inputSchema"].clone());
                        specs.push(ToolSpec { name, description, schema });
                    }
                }
                params = page["nextCursor"]
                    .as_str()
                    .filter(|_| specs.len() > known)
                    .map(|it| json!({"cursor": it}));
            }
        }
        *self.routes.lock() = routes;
        specs
    }

    /// A tool that is not listed is refused anyway.
    pub fn only_reads(&self, name: &str) -> bool {
        self.routes.lock().get(name).is_none_or(|route| route.only_reads)
    }

    pub async fn call(&self, call: &ToolCall) -> ToolResult {
        let route = self.routes.lock().get(&call.name).cloned();
        let Some(route) = route else {
            return failure(format!(
                "No tool {:?} is listed. run_tool reaches the deck's others.",
                call.name
            ));
        };
        let params = json!({"name": route.name, "arguments": call.arguments});
        let result =
            match self.servers[route.server].process.peer.request("tools/call", params).await {
                Ok(result) => result,
                Err(fault) => return failure(format!("The tool's server failed: {fault}")),
            };
        let picture = |it: &Value| Picture {
            mime_type: text(&it["mimeType"]).into(),
            data: text(&it["data"]).into(),
        };
        ToolResult {
            text: items(&result["content"])
                .filter_map(|it| it["text"].as_str())
                .collect::<Vec<_>>()
                .join("\n"),
            pictures: items(&result["content"])
                .filter(|it| it["type"] == "image")
                .map(picture)
                .collect(),
            is_error: result["isError"] == true,
        }
    }
}

pub fn failure(text: String) -> ToolResult {
    ToolResult { text, is_error: true, ..ToolResult::default() }
}
