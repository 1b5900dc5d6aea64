//! `serve`: the deck itself.

use std::{io, process::ExitCode, sync::Arc};

use anyhow::{Context, Result, bail};
use hydra::Hydra;
use outputs::Outputs;
use scene::Scenes;
use server::{Address, Deck, Link, Listener, Pages};
use show::Show;
use tabs::{Access, Site};
use tools::{Gate, Policy, Registry};
use touchdesigner::Touchdesigner;

use super::{session::wiring, status, toolbox, welcome};
use crate::{
    cli::block_on,
    config::Config,
    finder::{self, Starter},
    home::{Home, KEY_FILE, Lock, TOKEN_FILE},
    launch::Verdict,
    log, terminal,
};

#[derive(clap::Args)]
pub struct Options {
    /// Run in the background, and return once the deck answers
    #[arg(long, short)]
    detach: bool,
    /// Play a starter piece if this home never had one, open the page, and say how to connect
    #[arg(long)]
    welcome: bool,
    /// Turn safe mode off for this run. It opens nothing during a show
    #[arg(long, conflicts_with = "detach")]
    allow_destructive: bool,
    #[command(flatten)]
    tools_dir: toolbox::ToolsDir,
    /// This process is the detached deck, and owes its starter a verdict on stdout
    #[arg(long, hide = true, conflicts_with = "detach")]
    launched: bool,
}

pub fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    if options.detach {
        return block_on(detach(home, options));
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match start(home, options).await {
            Ok(started) => started.serve(home, options).await,
            Err(verdict) => not_started(home, options, verdict).await,
        }
    });
    runtime.shutdown_background();
    outcome
}

async fn detach(home: &Home, options: &Options) -> Result<ExitCode> {
    let link = Link::new(Starter::new(home, options.welcome)?, None);
    let answer = terminal::accepted(link.status().await)?;
    options.tools_dir.apply(home).await?;
    terminal::print(status::headline(&answer));
    if options.welcome {
        welcome::greet(home.clone()).await;
    }
    Ok(ExitCode::SUCCESS)
}

struct Started {
    lock: Lock,
    listener: Listener,
    deck: Deck,
    pages: Pages,
    hydra: Hydra,
    outputs: Outputs,
    host: Arc<ahp_host::Host>,
}

impl From<anyhow::Error> for Verdict {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

/// Nothing in the home changes until both the lock and the port are ours.
async fn start(home: &Home, options: &Options) -> Result<Started, Verdict> {
    home.create()?;
    let lock = home.lock()?.ok_or(Verdict::AlreadyRunning)?;
    let last_deck = home.address();
    home.withdraw(&lock);
    let config = Config::load(home)?;
    let listener = bind(config.port).await?;
    log::to_file(home, !options.launched)?;
    for warning in &config.warnings {
        tracing::warn!("{warning}");
    }
    let toolbox = toolbox::open(home, &config, &options.tools_dir)?;
    let host_settings = ahp_host::Settings::read(&config.sessions).map_err(Verdict::Failed)?;
    let model = toolbox::configured_model(&config);
    let token = config.token.map_or_else(|| home.ensure_secret(TOKEN_FILE), Ok)?;
    let operator_key = home.ensure_secret(KEY_FILE)?;
    if token.expose() == operator_key.expose() {
        return Err(Verdict::Failed("the token must differ from the operator's key".into()));
    }

    let show = Show::open(home.path());
    if let Some(Address { pid, .. }) = last_deck {
        let say = "The last deck ended without being stopped.";
        show.note("deck", "restart", serde_json::json!({ "pid": pid }), Some(say));
    }
    let hydra = Hydra::open(home.path(), &show).await.context("cannot open the piece")?;
    if options.welcome {
        hydra.play_welcome_if_new().await;
    }
    let mut registry = Registry::new();
    hydra.register(&mut registry);
    let outputs = Outputs::open(home.path(), &hydra);
    outputs.register(&mut registry);
    show.register(&mut registry);
    Touchdesigner::open(home.path(), &config.touchdesigner, &show)?.register(&mut registry);
    let scenes = Scenes::open(home.path(), &config.scene, &config.allowed_origins, &show)?;
    scenes.register(&mut registry);
    toolbox.register(&mut registry);
    let safe_mode = config.safe_mode && !options.allow_destructive;
    let gate = Gate::new(registry, Policy { safe_mode, mode: show.mode() });
    let port = listener.port();
    let access = Access::new(port, &operator_key, &config.allowed_origins, &config.extension_ids);
    let access = Arc::new(access);
    let mut pages = tabs::routes(Site {
        tabs: hydra.tabs.clone(),
        access: access.clone(),
        gate: gate.clone(),
        sketches: hydra.sketches_folder().into(),
        command: welcome::command(),
    });
    pages.public = pages.public.merge(scenes.routes());
    let host = wiring::open(home, host_settings, model, port, &token).await?;
    wiring::add_door(&mut pages, &host, access);
    let deck = Deck { gate, instructions: hydra::INSTRUCTIONS, token, operator_key };
    Ok(Started { lock, listener, deck, pages, hydra, outputs, host })
}

async fn bind(port: u16) -> Result<Listener, Verdict> {
    match Listener::bind(port).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
            Err(Verdict::PortTaken { port, by_deck: server::is_deck(port).await })
        }
        bound => Ok(bound.with_context(|| format!("cannot listen on 127.0.0.1:{port}"))?),
    }
}

impl Started {
    async fn serve(self, home: &Home, options: &Options) -> Result<ExitCode> {
        let Self { lock, listener, deck, pages, hydra, outputs, host } = self;
        let (port, pid) = (listener.port(), std::process::id());
        let interrupted = interruption()?;
        let address = Address { port, pid: Some(pid), token: deck.token.clone() };
        if let Err(error) = home.publish(&lock, &address) {
            return not_started(home, options, error.into()).await;
        }
        let version = server::VERSION;
        tracing::info!("hydra-deck {version} is at http://127.0.0.1:{port} (process {pid})");
        if options.launched {
            terminal::print(serde_json::to_string(&Verdict::Listening)?);
        } else if options.welcome {
            tokio::spawn(welcome::greet(home.clone()));
        }

        listener.serve(deck, pages, interrupted).await;
        tokio::join!(outputs.shutdown(), host.shutdown());
        hydra.shutdown().await;
        home.withdraw(&lock);
        tracing::info!("stopped");
        // Held until the process is gone, which is what `stop` waits for.
        std::mem::forget(lock);
        Ok(ExitCode::SUCCESS)
    }
}

async fn not_started(home: &Home, options: &Options, verdict: Verdict) -> Result<ExitCode> {
    if options.launched {
        terminal::print(serde_json::to_string(&verdict)?);
        return Ok(ExitCode::FAILURE);
    }
    match verdict {
        Verdict::AlreadyRunning if options.welcome => detach(home, options).await,
        Verdict::AlreadyRunning | Verdict::Listening => bail!(
            "a deck is already running for {}. `hydra-deck status` shows it, and `hydra-deck stop` \
             ends it. A second deck needs its own HYDRA_DECK_HOME and HYDRA_DECK_PORT.",
            home.path().display()
        ),
        Verdict::PortTaken { port, by_deck } => Err(finder::port_taken(home, port, by_deck).into()),
        Verdict::Failed(why) => bail!(why),
    }
}

/// Completes on Ctrl-C or a request to terminate. Listens from the moment of the call.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
