//! Browser tabs.
