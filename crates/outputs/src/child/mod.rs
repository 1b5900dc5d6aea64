//! An output's own process. It ends when its stdin closes, so none outlives the deck.

mod blit;
mod inbox;
mod ndi;
mod window;

use std::io::Write;
use std::process::ExitCode;

use texture_share::Protocol;

use crate::protocol::{CHILD_ARGUMENT, Cause, Fault, Kind, REPEAT, Report, Spec, Task};
use inbox::{Frame, Inbox};

/// Call early in `main`. If this process was started for an output, this is all that it does.
pub fn run_if_child() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != CHILD_ARGUMENT {
        return None;
    }
    let done = match serde_json::from_str(arguments.next()?.to_str()?).ok()? {
        Task::Output(spec) => output(&spec),
        Task::ListDisplays => window::list().map(|displays| report(&Report::Displays(displays))),
        Task::NdiVersion => ndi::version().map(|version| report(&Report::Version(version))),
    };
    Some(done.map_or_else(
        |fault| {
            report(&Report::Failed(fault));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

fn report(report: &Report) {
    // A library may have left half a line on stdout. If the deck has gone, stdin tells.
    let _ = writeln!(std::io::stdout(), "\n{}", serde_json::json!(report));
}

fn output(spec: &Spec) -> Result<(), Fault> {
    match spec.kind {
        Kind::Window => window::show(spec),
        Kind::Ndi => {
            let sender = ndi::Sender::new(&spec.name, spec.fps)?;
            report(&Report::Opened { seen_as: sender.seen_as() });
            publish(sender, spec)
        }
        Kind::Syphon | Kind::Spout => {
            check_built(spec.kind)?;
            let sender = texture_share::Sender::new(&spec.name).map_err(Fault::broke)?;
            report(&Report::Opened { seen_as: None });
            publish(sender, spec)
        }
    }
}

/// Whether this build can do Syphon, or Spout.
pub fn check_built(kind: Kind) -> Result<(), Fault> {
    let (say, hint) = match (kind, texture_share::BUILT) {
        (Kind::Syphon, Some(Protocol::Syphon)) | (Kind::Spout, Some(Protocol::Spout)) => {
            return Ok(());
        }
        (Kind::Syphon, _) if cfg!(target_os = "macos") => (
            "This build has no Syphon.",
            "Install Xcode and build again with ./run, or with `--features syphon`. NDI needs \
             no new build.",
        ),
        (Kind::Syphon, _) => ("Syphon exists only on macOS.", "Use NDI or a window."),
        _ => ("Spout exists only on x64 Windows.", "Use NDI or a window."),
    };
    Err(Fault::new(Cause::NotAvailable, say, hint))
}

trait Publisher {
    fn send(&mut self, frame: &Frame) -> Result<(), Fault>;
    fn receivers(&mut self) -> Option<u32>;
}

impl Publisher for texture_share::Sender {
    fn send(&mut self, frame: &Frame) -> Result<(), Fault> {
        Self::send(self, frame.size.width, frame.size.height, &frame.rgba).map_err(Fault::broke)
    }

    fn receivers(&mut self) -> Option<u32> {
        self.poll_receivers()
    }
}

fn publish(mut publisher: impl Publisher, spec: &Spec) -> Result<(), Fault> {
    let inbox = Inbox::open(spec.flip, || {});
    // Repeats must not come between the frames of a slow rate.
    let patience = REPEAT.max(std::time::Duration::from_secs_f64(1.5 / spec.fps));
    let mut held = None;
    while inbox.is_open() {
        let is_new = inbox.renew(&mut held, patience);
        held.as_ref().map_or(Ok(()), |frame| publisher.send(frame))?;
        let frame = held.as_ref().filter(|_| is_new).map(|frame| frame.number);
        report(&Report::Alive { frame, receivers: publisher.receivers() });
    }
    Ok(())
}
