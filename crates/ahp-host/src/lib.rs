//! The AHP host.
