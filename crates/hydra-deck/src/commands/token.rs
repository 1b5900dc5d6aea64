//! `token`: what editors need to reach the sessions.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};
use sessions::{items, text};

use super::session::Remote;
use crate::{home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, and print the entry for VS Code's settings
    Mint(Minting),
    /// Make a token, and print the address for "Add Remote Agent Host"
    Url(Minting),
    /// Show the tokens, without their secrets
    List,
    /// End a token and its connections
    Revoke { id: String },
}

#[derive(clap::Args)]
struct Minting {
    #[arg(default_value = "vscode")]
    name: String,
    /// What it may do with files, apart from what agents do for it
    #[arg(long, default_value = "full", value_parser = ["full", "read", "scoped"], ignore_case = true)]
    files: String,
}

impl Minting {
    async fn mint(&self, remote: &Remote) -> Result<Value> {
        let params = json!({"name": self.name.trim(), "files": self.files.to_lowercase()});
        let minted = remote.call("deck/mintToken", params).await?;
        terminal::note(format!(
            "Token {} is shown only this once. Whoever has it can run commands as you.",
            text(&minted["id"])
        ));
        Ok(minted)
    }
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    let remote = Remote::open(home).await?;
    match options.action {
        Action::Mint(minting) => {
            let minted = minting.mint(&remote).await?;
            let scheme = if minted["scheme"] == "wss" { "wss://" } else { "" };
            let address = format!("{scheme}{}", text(&minted["address"]));
            let entry = json!({"address": address, "name": minting.name, "connectionToken": minted["token"]});
            terminal::note(
                "Add this to VS Code's settings.json, and keep it out of Settings Sync. In a \
                 browser, the key is chat.workspaceRemoteAgentHosts, in the workspace's settings.",
            );
            terminal::print(format!("\"chat.remoteAgentHosts\": [\n  {entry}\n]"));
        }
        Action::Url(minting) => {
            let minted = minting.mint(&remote).await?;
            let [scheme, address, token] =
                ["scheme", "address", "token"].map(|it| text(&minted[it]));
            terminal::print(format!("{scheme}://{address}?tkn={token}"));
        }
        Action::List => {
            let tokens = remote.call("deck/listTokens", json!({})).await?;
            if items(&tokens).next().is_none() {
                terminal::note("There is no token, so the agent host is off.");
            }
            for token in items(&tokens) {
                let [id, files, used, name] =
                    ["id", "files", "used_at", "name"].map(|it| text(&token[it]));
                let open = &token["connections"];
                terminal::print(format!(
                    "{id}  {files:6}  used {used:.10}  {open} connected  {name}"
                ));
            }
        }
        Action::Revoke { id } => {
            remote.call("deck/revokeToken", json!({"id": id.trim()})).await?;
            terminal::print(format!("Revoked {id}."));
        }
    }
    Ok(ExitCode::SUCCESS)
}
