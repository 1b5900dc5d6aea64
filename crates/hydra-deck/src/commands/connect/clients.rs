//! Where each MCP client keeps its servers, and in what shape.

use std::{fmt, path::PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::{config::variable, home::user_folder};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "gemini-cli")]
    Gemini,
    Opencode,
    #[value(alias = "code", alias = "vs-code")]
    Vscode,
    Windsurf,
    Zed,
    /// Any other client that takes `mcpServers`: prints the entry
    Json,
    /// Any client that speaks streamable HTTP: prints the URL and the token
    Http,
}

/// How a client starts the proxy.
pub struct Invocation {
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: tools::Object,
}

impl Client {
    /// The user-wide settings file, if the client has one that we know.
    pub fn settings_path(self) -> Result<Option<PathBuf>> {
        let user = user_folder()?;
        let folder = |name, default| variable(name).map_or(default, PathBuf::from);
        let dot_config = folder("XDG_CONFIG_HOME", user.join(".config"));
        let applications = if cfg!(target_os = "macos") {
            user.join("Library/Application Support")
        } else if cfg!(windows) {
            folder("APPDATA", user.join("AppData/Roaming"))
        } else {
            dot_config.clone()
        };
        Ok(Some(match self {
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", user).join(".claude.json"),
            Self::ClaudeDesktop => applications.join("Claude/claude_desktop_config.json"),
            Self::Codex => folder("CODEX_HOME", user.join(".codex")).join("config.toml"),
            Self::Cursor => user.join(".cursor/mcp.json"),
            Self::Gemini => user.join(".gemini/settings.json"),
            Self::Opencode => {
                let commented = dot_config.join("opencode/opencode.jsonc");
                if commented.exists() { commented } else { commented.with_extension("json") }
            }
            Self::Vscode => applications.join("Code/User/mcp.json"),
            Self::Windsurf => user.join(".codeium/windsurf/mcp_config.json"),
            Self::Zed if cfg!(windows) => applications.join("Zed/settings.json"),
            Self::Zed => dot_config.join("zed/settings.json"),
            Self::Json | Self::Http => return Ok(None),
        }))
    }

    /// The key under which servers are listed by name.
    pub fn section(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Opencode => "mcp",
            Self::Vscode => "servers",
            Self::Zed => "context_servers",
            _ => "mcpServers",
        }
    }

    pub fn entry(self, invocation: Invocation) -> Value {
        let Invocation { program, arguments, environment } = invocation;
        let (mut entry, environment_key) = match self {
            Self::Opencode => {
                let command = [vec![program], arguments].concat();
                (json!({ "type": "local", "command": command }), "environment")
            }
            Self::ClaudeCode | Self::Vscode => {
                (json!({ "type": "stdio", "command": program, "args": arguments }), "env")
            }
            _ => (json!({ "command": program, "args": arguments }), "env"),
        };
        if !environment.is_empty() {
            entry[environment_key] = environment.into();
        }
        entry
    }
}

/// The program and arguments of an entry in any client's shape.
pub fn command_of(entry: &Value) -> Vec<String> {
    let words = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let all = [words(&entry["command"]), words(&entry["args"])].concat();
    all.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

impl fmt::Display for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
