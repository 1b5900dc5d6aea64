//! The sandbox child: QuickJS, with nothing to reach but the deck at the other end of its pipes.
//! It ends when its stdin closes, so it never outlives the deck.

mod html;
mod natives;
mod picture;
mod script;

use std::{
    io::{BufRead, Write},
    process::ExitCode,
    sync::mpsc,
};

use crate::protocol::{self, CHILD_ARGUMENT, FromChild, ToChild};
use script::Script;

const THREAD_STACK_BYTES: usize = 16 << 20;

/// Call first in `main`. If this process was started as a sandbox, this is all that it does.
pub fn run_if_child() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != CHILD_ARGUMENT {
        return None;
    }
    let memory = arguments.next()?.to_str()?.parse::<usize>().ok()? << 20;
    #[cfg(unix)]
    lower_priority();
    let (sender, messages) = mpsc::channel();
    let serving = std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(move || {
        // Whatever stops this thread, a panic too, must end the process.
        let _ = std::panic::catch_unwind(move || serve(memory, &messages));
        std::process::exit(1);
    });
    if serving.is_err() {
        return Some(ExitCode::FAILURE);
    }
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        if !serde_json::from_str(&line).is_ok_and(|message| sender.send(message).is_ok()) {
            break;
        }
    }
    std::process::exit(0)
}

fn serve(memory: usize, messages: &mpsc::Receiver<ToChild>) -> rquickjs::Result<()> {
    let globals = script::compile_globals()?;
    #[cfg(unix)]
    confine(memory);
    // Each run gets a new runtime, made while the child waits.
    loop {
        let script = Script::new(&globals, memory)?;
        // Answers may still arrive for a run that has ended.
        let job = messages.iter().find(|message| matches!(message, ToChild::Job { .. }));
        let Some(ToChild::Job { name, code, arguments }) = job else { return Ok(()) };
        let outcome = script.perform(&name, code, arguments, messages);
        send(&protocol::line(&outcome.map_or_else(FromChild::Failed, FromChild::Done)));
    }
}

fn send(line: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    if stdout.write_all(line).and_then(|()| stdout.flush()).is_err() {
        std::process::exit(0);
    }
}

/// A tool that loops must not take frames from the picture.
#[cfg(unix)]
fn lower_priority() {
    // SAFETY: the call takes no pointer.
    unsafe { libc::nice(10) };
}

/// A second wall, behind QuickJS's own: from here on the process can open no file or socket.
#[cfg(unix)]
fn confine(memory: usize) {
    /// For pictures, HTML and messages, which are outside the script's heap.
    const NATIVE_BYTES: usize = 512 << 20;
    for (resource, limit) in [
        (libc::RLIMIT_NOFILE, 0),
        (libc::RLIMIT_NPROC, 0),
        (libc::RLIMIT_CORE, 0),
        (libc::RLIMIT_DATA, (memory + NATIVE_BYTES) as libc::rlim_t),
    ] {
        // SAFETY: the pointer is to a whole `rlimit`, which outlives the call.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) };
    }
}
