//! MCP, with one handler for both transports: HTTP inside the deck, stdio in the proxy.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::Request,
    http::request::Parts,
    middleware::{Next, from_fn},
    response::Response,
};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
        ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::Value;
use tools::{Caller, Door, Effect, Gate, Policy, Registry, Role, Spec, Toolsets};

use crate::{
    Answer, Deck, Link, Locate, MAX_BODY_BYTES, NAME, VERSION, http::Shared, rest::toolsets_in,
};

/// A chat can lie idle for a whole evening, and few clients open a new session by themselves.
const SESSION_IDLE: Duration = Duration::from_secs(24 * 60 * 60);
/// Answers, pictures included, are held this long for a client that reconnects.
const ANSWER_RETENTION: Duration = Duration::from_secs(5);

/// The tools behind an MCP server. MCP callers are always agents.
trait Backend: Send + Sync + 'static {
    fn list(&self, toolsets: &Toolsets) -> impl Future<Output = Vec<Spec>> + Send;
    fn call(&self, client: &str, name: &str, given: Value) -> impl Future<Output = Answer> + Send;
}

impl Backend for Gate {
    async fn list(&self, toolsets: &Toolsets) -> Vec<Spec> {
        let agent = Caller::new(Role::Agent, Door::Mcp, None);
        self.tools(&agent).filter(|spec| toolsets.contains(spec.toolset)).cloned().collect()
    }

    async fn call(&self, client: &str, name: &str, given: Value) -> Answer {
        Gate::call(self, Caller::new(Role::Agent, Door::Mcp, Some(client)), name, given)
            .await
            .into()
    }
}

impl<L: Locate> Backend for Arc<Link<L>> {
    async fn list(&self, toolsets: &Toolsets) -> Vec<Spec> {
        let refused = match self.tools(toolsets).await {
            Ok(specs) => return specs,
            Err(refused) => refused,
        };
        // Clients hide a protocol error from the agent and do not list again. With `list_tools`
        // and `run_tool` the agent can tell its user why, and carry on once that is mended.
        let mut specs = Gate::new(Registry::new(), Policy::default()).list(toolsets).await;
        for spec in &mut specs {
            let (say, hint) = (refused.text("say"), refused.text("hint"));
            spec.description +=
                &format!(" The deck's other tools could not be listed. {say} {hint}");
        }
        specs
    }

    async fn call(&self, client: &str, name: &str, given: Value) -> Answer {
        Link::call(self, Door::Mcp, client, name, &given).await
    }
}

#[derive(Clone)]
struct Handler<B> {
    backend: B,
    instructions: &'static str,
    toolsets: Toolsets,
}

impl<B: Backend> ServerHandler for Handler<B> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(NAME, VERSION))
            .with_instructions(self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let in_url = context.extensions.get::<Parts>().and_then(|http| http.extensions.get());
        let specs = self.backend.list(in_url.unwrap_or(&self.toolsets)).await;
        Ok(ListToolsResult::with_all_items(specs.into_iter().map(listed).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let client = context.client_info().map(|client| client.name).unwrap_or_default();
        let arguments = request.arguments.unwrap_or_default().into();
        let answer = self.backend.call(&client, &request.name, arguments).await;
        Ok(CallToolResponse::Complete(result(answer)))
    }
}

fn listed(spec: Spec) -> Tool {
    let annotations = ToolAnnotations::new()
        .read_only(spec.effect == Effect::Read)
        .destructive(spec.effect == Effect::Destructive);
    let mut tool = Tool::new(spec.name, spec.description, spec.arguments).annotate(annotations);
    // An output schema promises structured content, which an answer with a picture does not have.
    tool.output_schema = (!spec.may_have_pictures).then(|| Arc::new(spec.result));
    tool
}

fn result(answer: Answer) -> CallToolResult {
    let image = |png| ContentBlock::image(BASE64_STANDARD.encode(png), "image/png");
    let mut content = vec![ContentBlock::text(answer.json_text())];
    content.extend(answer.pictures.iter().map(image));
    if !answer.is_ok() {
        return CallToolResult::error(content);
    }
    let mut result = CallToolResult::success(content);
    // Several clients show the model the structured content alone, and so would drop a picture.
    result.structured_content = answer.pictures.is_empty().then(|| answer.json.into());
    result
}

/// The `/mcp` route, and a function that ends its open streams.
pub(crate) fn routes(deck: &Deck) -> (Router<Arc<Shared>>, impl FnOnce() + use<>) {
    let handler = Handler {
        backend: deck.gate.clone(),
        instructions: deck.instructions,
        toolsets: Toolsets::default(),
    };
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_IDLE);
    sessions.session_config.completed_cache_ttl = ANSWER_RETENTION;
    let config = StreamableHttpServerConfig::default()
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES);
    let cancellation = config.cancellation_token.clone();
    let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions.into(), config);
    let routes = Router::new().route_service("/mcp", service).route_layer(from_fn(read_toolsets));
    (routes, move || cancellation.cancel())
}

async fn read_toolsets(mut request: Request, next: Next) -> Result<Response, Answer> {
    if let Some(toolsets) = toolsets_in(request.uri())? {
        request.extensions_mut().insert(toolsets);
    }
    Ok(next.run(request).await)
}

/// Speaks MCP on stdin and stdout, and passes each call to the deck. Returns when stdin closes.
pub async fn proxy_stdio(
    locator: impl Locate,
    toolsets: Toolsets,
    instructions: &'static str,
) -> std::io::Result<()> {
    let link = Arc::new(Link::new(locator, None));
    // The deck boots while the client is still shaking hands.
    let early = Arc::clone(&link);
    tokio::spawn(async move {
        if let Err(refusal) = early.prepare().await {
            tracing::warn!("{refusal}");
        }
    });
    let handler = Handler { backend: link, instructions, toolsets };
    match handler.serve(rmcp::transport::io::stdio_pipes()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(std::io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(std::io::Error::other(error)),
    }
}
