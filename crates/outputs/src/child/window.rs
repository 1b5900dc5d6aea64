//! A full-screen window on one display.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::Size;
use winit::application::ApplicationHandler;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::monitor::MonitorHandle;
use winit::window::{Fullscreen, Window, WindowId};

use super::blit::Blitter;
use super::{Frame, Inbox, report};
use crate::protocol::{Cause, Display, Fault, REPEAT, Report, Spec};

const DISPLAY_CHECK: Duration = Duration::from_secs(1);

fn event_loop() -> Result<EventLoop<()>, Fault> {
    EventLoop::new().map_err(|error| {
        // winit's message begins with a place in its own source.
        let error = error.to_string();
        let why = error.rsplit(": ").next().unwrap_or_default().trim_end_matches('.');
        let hint = "Stop the deck, and start it again from a terminal on the desktop. On Linux it \
                    needs DISPLAY (X11 or XWayland) and libxkbcommon-x11.";
        Fault::new(Cause::NoDisplay, format!("The deck cannot reach a desktop: {why}."), hint)
    })
}

/// From left to right, each with a name of its own.
fn displays(event_loop: &ActiveEventLoop) -> Vec<(Display, MonitorHandle)> {
    let mut monitors: Vec<_> = event_loop.available_monitors().collect();
    monitors.sort_by_key(|monitor| (monitor.position().x, monitor.position().y));
    let primary = event_loop.primary_monitor();
    let describe = |(index, monitor): (usize, &MonitorHandle)| {
        let mut name = monitor.name().unwrap_or_else(|| "Display".into());
        let twins = monitors[..index].iter().filter(|other| other.name() == monitor.name()).count();
        if twins > 0 {
            name = format!("{name} ({})", twins + 1);
        }
        let size = Size { width: monitor.size().width, height: monitor.size().height };
        let primary = primary.as_ref() == Some(monitor);
        (Display { number: index + 1, name, size, primary }, monitor.clone())
    };
    monitors.iter().enumerate().map(describe).collect()
}

pub fn list() -> Result<Vec<Display>, Fault> {
    struct Lister(Vec<Display>);
    impl ApplicationHandler for Lister {
        fn resumed(&mut self, event_loop: &ActiveEventLoop) {
            self.0 = displays(event_loop).into_iter().map(|(display, _)| display).collect();
            event_loop.exit();
        }

        fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
    }
    let mut lister = Lister(Vec::new());
    event_loop()?.run_app(&mut lister).map_err(Fault::broke)?;
    Ok(lister.0)
}

pub fn show(spec: &Spec) -> Result<(), Fault> {
    let event_loop = event_loop()?;
    let waker = event_loop.create_proxy();
    // The loop may have ended.
    let inbox = Inbox::open(spec.flip, move || _ = waker.send_event(()));
    let now = Instant::now();
    let mut projector = Projector {
        display: &spec.name,
        inbox,
        held: None,
        open: None,
        drawn: now,
        checked: now,
        outcome: Ok(()),
    };
    event_loop.run_app(&mut projector).map_err(Fault::broke)?;
    projector.outcome
}

struct Projector<'a> {
    display: &'a str,
    inbox: Inbox,
    held: Option<Frame>,
    open: Option<(Arc<Window>, Blitter)>,
    drawn: Instant,
    checked: Instant,
    outcome: Result<(), Fault>,
}

impl Projector<'_> {
    fn monitor(&self, event_loop: &ActiveEventLoop) -> Result<MonitorHandle, Fault> {
        let found = displays(event_loop).into_iter().find(|(it, _)| it.name == self.display);
        found.map(|(_, monitor)| monitor).ok_or_else(|| {
            let say = format!("The display {:?} is not connected.", self.display);
            Fault::new(Cause::NoDisplay, say, "The window comes back when the display does.")
        })
    }

    fn open(&mut self, event_loop: &ActiveEventLoop) -> Result<(), Fault> {
        let monitor = self.monitor(event_loop)?;
        // The place and size are for desktops with no window manager to make it full-screen.
        let attributes = Window::default_attributes()
            .with_title("hydra-deck")
            .with_position(monitor.position())
            .with_inner_size(monitor.size())
            .with_active(false)
            .with_fullscreen(Some(Fullscreen::Borderless(Some(monitor))));
        let window = Arc::new(event_loop.create_window(attributes).map_err(Fault::broke)?);
        window.set_cursor_visible(false);
        let blitter = Blitter::new(event_loop.owned_display_handle(), Arc::clone(&window))?;
        self.open = Some((window, blitter));
        report(&Report::Opened { seen_as: None });
        Ok(())
    }

    fn draw(&mut self, event_loop: &ActiveEventLoop) -> Result<(), Fault> {
        // The desktop would move the window to a display that is left: the performer's own.
        if self.checked.elapsed() >= DISPLAY_CHECK {
            self.checked = Instant::now();
            self.monitor(event_loop)?;
        }
        let Some((window, blitter)) = &mut self.open else { return Ok(()) };
        let is_new = self.inbox.renew(&mut self.held, Duration::ZERO);
        if !is_new && self.drawn.elapsed() < REPEAT {
            return Ok(());
        }
        let new = self.held.as_ref().filter(|_| is_new);
        if let Some(frame) = new {
            blitter.upload(frame);
        }
        let size = window.inner_size();
        let is_shown = blitter.present(Size { width: size.width, height: size.height })?;
        self.drawn = Instant::now();
        let frame = new.filter(|_| is_shown).map(|frame| frame.number);
        report(&Report::Alive { frame, receivers: None });
        Ok(())
    }

    fn end_on_fault(&mut self, event_loop: &ActiveEventLoop, outcome: Result<(), Fault>) {
        if outcome.is_err() {
            self.outcome = outcome;
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for Projector<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.open.is_none() {
            let opened = self.open(event_loop);
            self.end_on_fault(event_loop, opened);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let is_dismissal = match event {
            WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key: Key::Named(NamedKey::Escape), state, .. },
                is_synthetic: false,
                ..
            } => state.is_pressed(),
            event => event == WindowEvent::CloseRequested,
        };
        if is_dismissal {
            report(&Report::Dismissed);
            event_loop.exit();
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if event_loop.exiting() || !self.inbox.is_open() {
            return event_loop.exit();
        }
        let drawn = self.draw(event_loop);
        self.end_on_fault(event_loop, drawn);
        event_loop.set_control_flow(ControlFlow::WaitUntil(self.drawn + REPEAT));
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go before the desktop's connection does.
        self.open = None;
    }
}
