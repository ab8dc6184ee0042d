//! Other people's code and assets: whose they are, what an insert holds, and what a playtest would reach.

pub mod held;
mod ownership;
mod preflight;
mod scan;

pub use ownership::Ownership;
pub use preflight::PlaytestPreflight;
pub use scan::BackdoorScan;
