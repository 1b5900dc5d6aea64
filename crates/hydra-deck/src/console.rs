//! The terminal side of a conversation: an editable prompt, streamed answers, Ctrl-C and slash
//! commands. It does not know who answers.

use std::{
    io::{IsTerminal, Write, stderr, stdin, stdout},
    path::PathBuf,
    sync::mpsc,
};

use anyhow::Result;
use rustyline::{Config, DefaultEditor, ExternalPrinter, error::ReadlineError};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::terminal;

const MAX_ASIDE_CHARS: usize = 160;

#[derive(Debug, PartialEq, Eq)]
pub enum Input {
    /// Trimmed, and never empty.
    Line(String),
    /// `/name rest`, with the name in lower case.
    Command { name: String, rest: String },
    /// Ctrl-C at the prompt.
    Interrupt,
    /// Ctrl-D, or the end of piped input.
    End,
}

impl Input {
    fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match first.strip_prefix('/') {
            // A path, such as /project1/out1, is no command.
            Some(name) if name.chars().all(char::is_alphabetic) => {
                Some(Self::Command { name: name.to_lowercase(), rest: rest.trim().into() })
            }
            _ => (!line.is_empty()).then(|| Self::Line(line.into())),
        }
    }
}

/// Answers go to stdout and all else to stderr, so that a script can keep the answer alone.
#[derive(Default)]
pub struct Output {
    /// Prints above an open prompt.
    above: Option<Box<dyn ExternalPrinter + Send>>,
    is_prompt_open: bool,
    /// Text that waits for the end of its line, since only whole lines go above a prompt.
    held: String,
    is_in_line: bool,
}

impl Output {
    /// The next piece of an answer.
    pub fn text(&mut self, piece: &str) {
        self.held += &printable(piece);
        if let Some(above) = self.above.as_mut().filter(|_| self.is_prompt_open) {
            if let Some(end) = self.held.rfind('\n') {
                let _ = above.print(self.held.drain(..=end).collect());
            }
        } else if !self.held.is_empty() {
            self.is_in_line = !self.held.ends_with('\n');
            // The reader may have gone, as after `| head`.
            let _ = stdout().write_all(std::mem::take(&mut self.held).as_bytes());
            let _ = stdout().flush();
        }
    }

    /// Ends the answer's last line, if it is open.
    pub fn end_line(&mut self) {
        if self.is_in_line || !self.held.is_empty() {
            self.text("\n");
        }
    }

    /// A whole line of output, such as a row of a list.
    pub fn line(&mut self, line: &str) {
        self.end_line();
        self.text(&format!("{line}\n"));
    }

    /// A remark for the person, in full.
    pub fn note(&mut self, remark: &str) {
        self.remark(printable(remark));
    }

    /// One faint line, cut to length, such as a tool call.
    pub fn aside(&mut self, remark: &str) {
        let mut line = printable(&remark.split_whitespace().collect::<Vec<_>>().join(" "));
        if let Some((end, _)) = line.char_indices().nth(MAX_ASIDE_CHARS) {
            line.replace_range(end.., "…");
        }
        let is_styled = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        self.remark(if is_styled {
            format!("  \x1b[2m{line}\x1b[0m")
        } else {
            format!("  {line}")
        });
    }

    fn remark(&mut self, line: String) {
        self.end_line();
        match self.above.as_mut().filter(|_| self.is_prompt_open) {
            Some(above) => drop(above.print(line + "\n")),
            None => terminal::note(line),
        }
    }
}

/// A model's text stays text: it cannot move the cursor, or set the title or the clipboard.
fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

pub struct Console {
    pub output: Output,
    prompts: mpsc::Sender<String>,
    inputs: UnboundedReceiver<Input>,
    #[cfg(unix)]
    _modes: Option<Modes>,
}

impl Console {
    /// `history` is a file that keeps typed lines for the arrow keys.
    pub fn open(history: Option<PathBuf>) -> Result<Self> {
        let mut editor =
            DefaultEditor::with_config(Config::builder().auto_add_history(true).build())?;
        let history = history.filter(|_| stdin().is_terminal());
        // Typed lines are a convenience, and a first run has none.
        let _ = history.as_ref().map(|path| editor.load_history(path));
        let above = editor.create_external_printer().ok().map(|it| Box::new(it) as _);
        let (prompts, wanted) = mpsc::channel::<String>();
        let (typed, inputs) = unbounded_channel();
        std::thread::spawn(move || {
            for prompt in wanted {
                let input = read_input(&mut editor, &prompt);
                let _ = history.as_ref().map(|path| editor.append_history(path));
                if typed.send(input).is_err() {
                    break;
                }
            }
        });
        Ok(Self {
            output: Output { above, ..Output::default() },
            prompts,
            inputs,
            #[cfg(unix)]
            _modes: Modes::save(),
        })
    }

    /// Waits for a line. If this future is dropped the prompt stays open, output appears above it,
    /// and the next call goes on waiting for the same line.
    pub async fn read(&mut self, prompt: &str) -> Input {
        if !self.output.is_prompt_open {
            self.output.end_line();
            self.output.is_prompt_open = true;
            // If the thread has gone, `recv` says so.
            let _ = self.prompts.send(prompt.into());
        }
        let input = self.inputs.recv().await.unwrap_or(Input::End);
        self.output.is_prompt_open = false;
        input
    }
}

fn read_input(editor: &mut DefaultEditor, prompt: &str) -> Input {
    loop {
        match editor.readline(prompt).map(|line| Input::parse(&line)) {
            Ok(Some(input)) => return input,
            Ok(None) => {}
            Err(ReadlineError::Interrupted) => return Input::Interrupt,
            Err(ReadlineError::Eof) => return Input::End,
            Err(error) => {
                terminal::note(format!("Cannot read the input: {error}."));
                return Input::End;
            }
        }
    }
}

/// Completes on Ctrl-C while no prompt is open.
pub async fn interrupted() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// The terminal's modes, which are put back in case the program ends with a prompt open.
#[cfg(unix)]
struct Modes(libc::termios);

#[cfg(unix)]
impl Modes {
    fn save() -> Option<Self> {
        let mut modes = std::mem::MaybeUninit::uninit();
        // SAFETY: `tcgetattr` has filled the whole structure when it returns 0.
        unsafe { (libc::tcgetattr(0, modes.as_mut_ptr()) == 0).then(|| Self(modes.assume_init())) }
    }
}

#[cfg(unix)]
impl Drop for Modes {
    fn drop(&mut self) {
        // SAFETY: the structure is one that `tcgetattr` filled.
        unsafe { libc::tcsetattr(0, libc::TCSANOW, &self.0) };
    }
}
