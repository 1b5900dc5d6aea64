//! MCP, with one handler for both transports: HTTP inside the deck, stdio in the proxy.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Request, State},
    http::request::Parts,
    middleware::{Next, from_fn_with_state},
    response::Response,
};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        GetPromptRequestParams, GetPromptResponse, Implementation, ListPromptsResult,
        ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
        ReadResourceResponse, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
        ToolAnnotations,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::Value;
use tokio::sync::watch;
use tools::{ASKS_TO_END, Caller, Door, Effect, Gate, Role, Spec, Toolsets};

use crate::{
    Answer, Deck, Link, Locate, MAX_BODY_BYTES, NAME, Shape, VERSION, changes,
    consent::{self, Consent},
    http::Shared,
    offers,
    rest::toolsets_in,
    shape, sse,
};

/// A chat can lie idle for a whole evening, and few clients open a new session by themselves.
const SESSION_IDLE: Duration = Duration::from_secs(24 * 60 * 60);
/// Answers, pictures included, are held this long for a client that reconnects.
const ANSWER_RETENTION: Duration = Duration::from_secs(5);

/// How often a session that waits for news of the tools checks that its client is still there.
const SESSION_CHECK: Duration = Duration::from_secs(60);

const END_SHOW: &str = "show_end";

/// The tools behind an MCP server. MCP callers are agents.
pub(crate) trait Backend: Send + Sync + 'static {
    /// With no toolsets, the deck chooses.
    fn list(&self, toolsets: Option<&Toolsets>) -> impl Future<Output = Vec<Spec>> + Send;
    fn call(&self, client: &str, name: &str, given: Value) -> impl Future<Output = Answer> + Send;
    /// As the operator, who has agreed to it in their client.
    fn end_show(&self, client: &str) -> impl Future<Output = Answer> + Send;
}

impl Backend for Gate {
    async fn list(&self, toolsets: Option<&Toolsets>) -> Vec<Spec> {
        let agent = Caller::new(Role::Agent, Door::Mcp, None);
        let toolsets = toolsets.cloned().unwrap_or_else(|| self.default_toolsets(&agent));
        self.listed(&agent, &toolsets).await
    }

    async fn call(&self, client: &str, name: &str, given: Value) -> Answer {
        shape::call(self, Caller::new(Role::Agent, Door::Mcp, Some(client)), name, given).await
    }

    async fn end_show(&self, client: &str) -> Answer {
        let operator = Caller::new(Role::Operator, Door::Mcp, Some(client));
        Gate::call(self, operator, END_SHOW, Value::Null).await.into()
    }
}

impl<L: Locate> Backend for Arc<Link<L>> {
    async fn list(&self, toolsets: Option<&Toolsets>) -> Vec<Spec> {
        self.listed_or_why_not(toolsets).await
    }

    async fn call(&self, client: &str, name: &str, given: Value) -> Answer {
        Link::call(self, Door::Mcp, client, name, &given).await
    }

    async fn end_show(&self, client: &str) -> Answer {
        self.call_with_key(Door::Mcp, client, END_SHOW).await
    }
}

#[derive(Clone)]
pub(crate) struct Handler<B> {
    backend: B,
    instructions: &'static str,
    pub toolsets: Option<Toolsets>,
    shape: Shape,
    /// Changes when the tools do.
    revision: watch::Receiver<u64>,
}

impl<B: Backend> Handler<B> {
    async fn listed(&self, context: &RequestContext<RoleServer>) -> Vec<Spec> {
        let in_url = context.extensions.get::<Parts>().and_then(|http| http.extensions.get());
        self.backend.list(in_url.or(self.toolsets.as_ref())).await
    }
}

fn client_name(context: &RequestContext<RoleServer>) -> String {
    context.client_info().map(|client| client.name).unwrap_or_default()
}

impl<B: Backend> ServerHandler for Handler<B> {
    fn get_info(&self) -> ServerConfig {
        let offered = ServerCapabilities::builder().enable_prompts().enable_resources();
        ServerConfig::new(offered.enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new(NAME, VERSION))
            .with_instructions(self.instructions)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (peer, mut revision) = (context.peer, self.revision.clone());
        revision.mark_unchanged();
        tokio::spawn(async move {
            while !peer.is_transport_closed() {
                match tokio::time::timeout(SESSION_CHECK, revision.changed()).await {
                    // A client that has gone is noticed above.
                    Ok(Ok(())) => drop(peer.notify_tool_list_changed().await),
                    Ok(Err(_)) => break,
                    Err(_) => {}
                }
            }
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::new();
        accepted.tools_list_changed = Some(true);
        Some(accepted)
    }

    /// How a stateless client hears that the tools have changed.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut revision = self.revision.clone();
        revision.mark_unchanged();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                // The sink refuses it if the client asked for other news.
                Ok(()) = revision.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let specs = self.listed(&context).await;
        Ok(ListToolsResult::with_all_items(specs.into_iter().map(listed).collect()))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.take().unwrap_or_default().into();
        let shape = self.shape.as_asked(&request.name, &arguments);
        let client = client_name(&context);
        let mut answer = self.backend.call(&client, &request.name, arguments).await;
        if !answer.is_ok() && answer.json.shift_remove(ASKS_TO_END).is_some() {
            match consent::to_end_show(&request, &context).await {
                Consent::Given => answer = self.backend.end_show(&client).await,
                Consent::Withheld => {}
                Consent::ToAsk(question) => return Ok(question.into()),
            }
        }
        Ok(CallToolResponse::Complete(result(answer, shape)))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(offers::resources(&self.listed(&context).await))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let specs = self.backend.list(Some(&Toolsets::all())).await;
        let tool = offers::tool_behind(&specs, &request.uri)?;
        let answer = self.backend.call(&client_name(&context), tool, Value::Null).await;
        offers::contents(&request.uri, answer).map(Into::into)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(offers::prompts(&self.listed(&context).await))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        offers::prompt(&self.backend.list(Some(&Toolsets::all())).await, &request).map(Into::into)
    }
}

fn listed(spec: Spec) -> Tool {
    // An output schema promises structured content, which pictures and shaped answers do not have.
    let is_structured = !spec.may_have_pictures && !spec.is_shaped();
    let arguments = spec.portable_arguments();
    let annotations = ToolAnnotations::new()
        .read_only(spec.effect == Effect::Read)
        .destructive(spec.effect == Effect::Destructive);
    let mut tool = Tool::new(spec.name, spec.description, arguments).annotate(annotations);
    tool.output_schema = is_structured.then(|| Arc::new(spec.result));
    tool
}

fn result(mut answer: Answer, shape: Shape) -> CallToolResult {
    shape.cut(&mut answer);
    let image = |png| ContentBlock::image(BASE64_STANDARD.encode(png), "image/png");
    let mut content = vec![ContentBlock::text(shape.write(&answer))];
    content.extend(answer.pictures.iter().map(image));
    if !answer.is_ok() {
        return CallToolResult::error(content);
    }
    let mut result = CallToolResult::success(content);
    // Several clients show the model the structured content alone, and so would drop a picture,
    // or spend the tokens that YAML saves.
    let is_structured = answer.pictures.is_empty() && !answer.is_shaped;
    result.structured_content = is_structured.then(|| answer.json.into());
    result
}

/// The routes of both HTTP transports, and a function that ends the streams of `/mcp`.
pub(crate) fn routes(deck: &Deck) -> (Router<Arc<Shared>>, impl FnOnce() + use<>) {
    let handler = Handler {
        backend: deck.gate.clone(),
        instructions: deck.instructions,
        toolsets: None,
        revision: deck.gate.revision(),
        shape: Shape::from_environment().unwrap_or_else(|fault| {
            tracing::warn!("{fault}");
            Shape::default()
        }),
    };
    let older = sse::routes(handler.clone());
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_IDLE);
    sessions.session_config.completed_cache_ttl = ANSWER_RETENTION;
    let config = StreamableHttpServerConfig::default()
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES);
    let cancellation = config.cancellation_token.clone();
    let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions.into(), config);
    let selection = from_fn_with_state(deck.gate.clone(), read_toolsets);
    let routes = Router::new().route_service("/mcp", service).route_layer(selection);
    (routes.merge(older), move || cancellation.cancel())
}

async fn read_toolsets(
    State(gate): State<Gate>,
    mut request: Request,
    next: Next,
) -> Result<Response, Answer> {
    if let Some(toolsets) = toolsets_in(request.uri(), &gate)? {
        request.extensions_mut().insert(toolsets);
    }
    Ok(next.run(request).await)
}

/// Speaks MCP on stdin and stdout, and passes each call to the deck. Returns when stdin closes.
pub async fn proxy_stdio(
    locator: impl Locate,
    toolsets: Option<Toolsets>,
    shape: Shape,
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
    let revision = changes::follow(link.decks());
    let handler = Handler { backend: link, instructions, toolsets, shape, revision };
    match handler.serve(rmcp::transport::io::stdio_pipes()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(std::io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(std::io::Error::other(error)),
    }
}
