//! The clock that tabs follow. A deck that has just started takes it over from a tab that played
//! on without one, so that the picture does not jump.

use std::time::{Duration, Instant};

use crate::{Clock, Tabs};

/// Tabs dial twice a second. After this, the deck's own clock may have an audience.
const HANDOVER_TIME: Duration = Duration::from_secs(10);

pub(crate) enum Handover {
    OpenSince(Instant),
    Offered(Clock),
    Done,
}

impl Tabs {
    pub(crate) fn offer_clock(&self, clock: Clock) {
        let mut handover = self.0.handover.lock();
        if matches!(*handover, Handover::OpenSince(start) if start.elapsed() < HANDOVER_TIME)
            && clock.time_now().is_finite()
        {
            *handover = Handover::Offered(clock);
            // Another tab may have come first, and this one must not get the clock that it got.
            self.share("clock", clock);
        }
    }

    /// Tells tabs the engine's clock, or else returns the one to which the engine must first be set.
    pub fn share_clock(&self, clock: Clock) -> Option<Clock> {
        let mut handover = self.0.handover.lock();
        if let Handover::Offered(offered) = *handover {
            *handover = Handover::Done;
            return Some(offered);
        }
        self.share("clock", clock);
        None
    }
}
