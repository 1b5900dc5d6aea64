//! Renders a program frame by frame, on an exact clock, with no deck.

use std::sync::mpsc;

use crate::gpu::Capture;
use crate::script::{Fault, Inputs, Purpose, Session, THREAD_STACK_BYTES, Workshop};
use crate::{Block, EngineError, Folders, Report, Size, check_once};

const FEW_FRAMES: u64 = 3;

/// Gives the snapshot of inputs, as JSON, for each frame in turn.
pub type InputFeed = Box<dyn FnMut() -> std::io::Result<String> + Send + Sync>;

pub struct RenderJob {
    pub folders: Folders,
    pub program: Vec<Block>,
    /// Wins over the sketch's own `setResolution`.
    pub size: Option<Size>,
    pub fps: f64,
    pub frames: u64,
    /// Otherwise only the last frame has pixels, and only what it depends on is drawn.
    pub every_frame: bool,
    /// What drives `a.fft`. Without it, there is silence.
    pub inputs: Option<InputFeed>,
}

pub struct Frame<'a> {
    pub index: u64,
    pub size: Size,
    /// Opaque, top row first.
    pub rgba: Option<&'a [u8]>,
}

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

enum Progress {
    Frame(u64, Size, Option<Vec<u8>>),
    Done(Result<Report, EngineError>),
}

fn opaque(rgba: &[u8], mut into: Vec<u8>) -> Vec<u8> {
    const ALPHA: u32 = u32::from_ne_bytes([0, 0, 0, u8::MAX]);
    into.resize(rgba.len(), 0);
    for (to, &from) in into.as_chunks_mut().0.iter_mut().zip(rgba.as_chunks().0) {
        *to = (u32::from_ne_bytes(from) | ALPHA).to_ne_bytes();
    }
    into
}

fn draw(
    mut job: RenderJob,
    progress: &mpsc::SyncSender<Progress>,
    used_buffers: &mpsc::Receiver<Vec<u8>>,
    report: &mut Report,
) -> Result<(), Fault> {
    let stuck = progress.clone();
    let workshop =
        Workshop::new(job.folders.clone(), Purpose::Render, Inputs::default(), move |problem| {
            // The receiver may have gone.
            let _ = stuck
                .send(Progress::Done(Ok(Report { errors: vec![problem], ..Report::default() })));
        });
    workshop.expect_to_draw();
    let (verdict, session) = std::thread::scope(|scope| {
        let checking = scope.spawn(|| check_once(&job.folders, &job.program));
        let session = Session::new(&workshop, false);
        (checking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), session)
    });
    *report = verdict?;
    if !report.errors.is_empty() {
        return Ok(());
    }
    let (session, gpu) = (session?, workshop.gpu()?);
    gpu.many_frames_ahead.set(job.frames > FEW_FRAMES);
    job.size.map_or(Ok(()), |size| session.fix_size(size))?;
    session.apply_now(&job.program, &[])?;
    let errors = session.report()?.errors;
    if !errors.is_empty() {
        report.errors = errors;
        return Ok(());
    }

    let send = |frame| {
        progress.send(frame).map_err(|_| EngineError::Failed("nobody takes the frames".into()))
    };
    let deliver = |(index, capture): (u64, Capture)| {
        let rgba =
            gpu.read(&capture, |rgba| opaque(rgba, used_buffers.try_recv().unwrap_or_default()))?;
        send(Progress::Frame(index, capture.size, Some(rgba)))
    };
    // Each frame is read while the next one is drawn.
    let mut drawing = None;
    for index in 0..job.frames {
        session.wait_for_loads()?;
        if let Some(feed) = &mut job.inputs {
            workshop.inputs.set(&feed().map_err(|error| EngineError::Failed(error.to_string()))?);
        }
        session.tick(1000.0 / job.fps, false)?;
        let picture = session.picture(None)?;
        if job.every_frame || index + 1 == job.frames {
            drawing.replace((index, gpu.capture(&picture)?)).map_or(Ok(()), deliver)?;
        } else {
            send(Progress::Frame(index, picture.size, None))?;
        }
    }
    drawing.map_or(Ok(()), deliver)?;
    let later: Vec<_> = session
        .problems()?
        .into_iter()
        .filter(|problem| !report.warnings.contains(problem))
        .collect();
    report.warnings.extend(later);
    Ok(())
}

/// Dry-runs the program, then calls `on_frame` for each frame. Errors in the report mean that it was
/// refused, or stopped midway. Must not be called inside tokio.
pub fn render(
    job: RenderJob,
    mut on_frame: impl FnMut(Frame) -> std::io::Result<()>,
) -> Result<Report, RenderError> {
    let (give_back, used_buffers) = mpsc::channel();
    let (progress, received) = mpsc::sync_channel(2);
    std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(move || {
        let mut report = Report::default();
        let outcome = match draw(job, &progress, &used_buffers, &mut report) {
            Ok(()) => Ok(report),
            Err(Fault::Sketch(problem)) => Ok(Report { errors: vec![*problem], ..report }),
            Err(Fault::Engine(error)) => Err(error),
        };
        // The receiver may have gone.
        let _ = progress.send(Progress::Done(outcome));
    })?;
    for step in received {
        match step {
            Progress::Frame(index, size, rgba) => {
                on_frame(Frame { index, size, rgba: rgba.as_deref() })?;
                // The drawing thread may have finished.
                let _ = rgba.map(|rgba| give_back.send(rgba));
            }
            Progress::Done(outcome) => return Ok(outcome?),
        }
    }
    Err(EngineError::Failed("drawing crashed".into()).into())
}
