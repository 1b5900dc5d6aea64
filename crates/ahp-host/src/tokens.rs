//! The tokens that editors connect with. Only their hashes are kept.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use server::Secret;
use sessions::{Fault, age, now};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use crate::{Level, access::Grant};

const FILE: &str = "ahp-tokens.json";
const MAX_TOKENS: usize = 1000;
const MAX_NAME_CHARS: usize = 100;
/// How often a token that stays connected has its use written down.
const RENEWAL: Duration = Duration::from_secs(3600);

#[derive(Clone, Serialize, Deserialize)]
struct Token {
    id: String,
    name: String,
    files: Level,
    sha256: String,
    created_at: String,
    used_at: String,
    /// Each connection holds a receiver, and ends when this is dropped.
    #[serde(skip)]
    life: watch::Sender<()>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    tokens: Vec<Token>,
}

pub struct Tokens {
    path: PathBuf,
    idle: Duration,
    all: Vec<Token>,
    /// Why the file cannot be read. It is then never written over.
    damage: Option<String>,
}

fn hash(secret: &str) -> String {
    format!("{:x}", Sha256::digest(secret))
}

impl Tokens {
    pub fn load(home: &Path, idle: Duration) -> Self {
        let path = home.join(FILE);
        let read = piece::read_versioned::<Stored>(&path);
        let damage = read.as_ref().err().filter(|error| !error.is_missing());
        let damage = damage.map(|error| format!("{} {error}.", path.display()));
        if let Some(damage) = &damage {
            tracing::warn!("{damage}");
        }
        let mut tokens = Self { path, idle, all: read.unwrap_or_default().tokens, damage };
        tokens.tidy();
        tokens
    }

    fn check(&self) -> Result<(), Fault> {
        self.damage.as_ref().map_or(Ok(()), |damage| Err(Fault::internal(damage)))
    }

    fn save(&self) -> Result<(), Fault> {
        self.check()?;
        piece::write_side_file(&self.path, &Stored { tokens: self.all.clone() }).map_err(|error| {
            Fault::internal(format!("{} cannot be written: {error}.", self.path.display()))
        })
    }

    fn save_or_log(&self) {
        if let Err(fault) = self.save() {
            tracing::error!("{fault}");
        }
    }

    pub fn any(&self) -> bool {
        !self.all.is_empty()
    }

    /// Returns its id, and the only copy of the secret.
    pub fn mint(&mut self, name: &str, files: Level) -> Result<(String, Secret), Fault> {
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control)
        {
            return Err(Fault::invalid(format!(
                "A name is one line of 1 to {MAX_NAME_CHARS} characters."
            )));
        }
        if self.all.len() >= MAX_TOKENS {
            return Err(Fault::invalid(format!("There are {MAX_TOKENS} tokens. Revoke some.")));
        }
        let secret = Secret::random().map_err(Fault::internal)?;
        let id = sessions::new_id()[..8].to_owned();
        self.all.push(Token {
            id: id.clone(),
            name: name.into(),
            files,
            sha256: hash(secret.expose()),
            created_at: now(),
            used_at: now(),
            life: watch::Sender::default(),
        });
        self.save().inspect_err(|_| drop(self.all.pop()))?;
        Ok((id, secret))
    }

    pub fn list(&self) -> Result<Value, Fault> {
        self.check()?;
        let row = |it: &Token| {
            json!({"id": it.id, "name": it.name, "files": it.files, "created_at": it.created_at,
                   "used_at": it.used_at, "connections": it.life.receiver_count()})
        };
        Ok(self.all.iter().map(row).collect())
    }

    pub fn revoke(&mut self, id: &str) -> Result<(), Fault> {
        self.check()?;
        let at = self.all.iter().position(|token| token.id.eq_ignore_ascii_case(id));
        let say = || format!("There is no token {id:?}. `hydra-deck token list` shows their ids.");
        self.all.remove(at.ok_or_else(|| Fault::new(Fault::NOT_FOUND, say()))?);
        self.save()
    }

    /// Comparing hashes tells nothing of a secret, however long it takes.
    pub fn admit(&mut self, offered: &str) -> Option<Grant> {
        self.tidy();
        let offered = hash(offered);
        let token = self.all.iter_mut().find(|token| token.sha256 == offered)?;
        token.used_at = now();
        let life = Some(token.life.subscribe());
        let grant = Grant { holder: token.id.clone(), level: token.files, may_mint: false, life };
        self.save_or_log();
        Some(grant)
    }

    /// Renews the tokens in use, and drops those that have been idle too long.
    pub fn tidy(&mut self) {
        let mut has_changed = false;
        self.all.retain_mut(|token| {
            let (unused, is_connected) = (age(&token.used_at), !token.life.is_closed());
            if is_connected && unused > RENEWAL.min(self.idle / 4) {
                (token.used_at, has_changed) = (now(), true);
            }
            let lives = is_connected || unused < self.idle;
            has_changed |= !lives;
            lives
        });
        if has_changed {
            self.save_or_log();
        }
    }
}
