//! The engine's child processes. Each ends when its stdin closes, so none outlives the deck.

mod audience;
mod camera;
mod forge;
mod live;
mod monitor;
mod player;
mod rehearsal;
mod scratch;

use std::io::{Read, Write};
use std::process::ExitCode;
use std::sync::mpsc;

use crate::protocol::{self, Answer, CHILD_ARGUMENT, Call, Launch, Message, Role};
use crate::script::{Inputs, Purpose, THREAD_STACK_BYTES, Workshop};
use crate::{EngineError, Event};

type Calls = mpsc::Receiver<(u64, Call)>;

fn send(message: &Message, bytes: &[u8]) {
    let header = protocol::encode(message, bytes.len());
    let mut stdout = std::io::stdout().lock();
    let written = stdout.write_all(&header).and_then(|()| stdout.write_all(bytes));
    if written.and_then(|()| stdout.flush()).is_err() {
        std::process::exit(0);
    }
}

fn reply(id: u64, mut answer: Result<Answer, EngineError>) {
    let png = answer.as_mut().ok().and_then(Answer::png).map(std::mem::take).unwrap_or_default();
    send(&Message::Reply(id, answer), &png);
}

fn announce(event: Event) {
    send(&Message::Event(event), &[]);
}

fn read_call(stdin: &mut impl Read) -> std::io::Result<(u64, Call)> {
    let mut header = [0; 8];
    stdin.read_exact(&mut header)?;
    let mut json = vec![0; protocol::lengths(header).0];
    stdin.read_exact(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

fn serve(
    Launch { role, folders }: Launch,
    inputs: Inputs,
    calls: &Calls,
) -> Result<(), EngineError> {
    let purpose = if role == Role::Live { Purpose::Live } else { Purpose::Trial };
    let workshop = Workshop::new(folders, purpose, inputs, |problem| {
        send(&Message::Stuck(problem), &[]);
        std::process::exit(1);
    });
    if role != Role::Scratch {
        workshop.expect_to_draw();
    }
    if role == Role::Live {
        live::serve(&workshop, calls)
    } else {
        scratch::serve(&workshop, calls)
    }
}

/// Call first in `main`. If this process was started as an engine child, this is all that it does.
pub fn run_if_child() -> Option<ExitCode> {
    // SAFETY: `main` has started no other thread yet.
    unsafe { crate::gpu::configure_mesa() };
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != CHILD_ARGUMENT {
        return None;
    }
    let launch: Launch = serde_json::from_str(arguments.next()?.to_str()?).ok()?;
    let (sender, calls) = mpsc::channel();
    let inputs = Inputs::default();
    let arriving = inputs.clone();
    std::thread::spawn(move || {
        let mut stdin = std::io::stdin().lock();
        while let Ok(call) = read_call(&mut stdin) {
            match call {
                // Only the latest counts, so they never queue behind slow frames.
                (_, Call::Inputs(snapshot)) => arriving.set(&snapshot),
                (_, Call::Pulse) => send(&Message::Pulse, &[]),
                call => drop(sender.send(call)),
            }
        }
        std::process::exit(0);
    });
    let worker = std::thread::Builder::new()
        .stack_size(THREAD_STACK_BYTES)
        .spawn(move || serve(launch, inputs, &calls));
    match worker.map(|worker| worker.join()) {
        Ok(Ok(Ok(()))) => return Some(ExitCode::SUCCESS),
        Ok(Ok(Err(error))) => eprintln!("{error}"),
        Err(error) => eprintln!("the engine could not start a thread: {error}"),
        // The panic has printed itself.
        Ok(Err(_)) => {}
    }
    Some(ExitCode::FAILURE)
}
