//! `diff`, `log` and `show`.

mod commands;
pub mod day;
mod dump;
mod random;
mod report;
mod scene;
mod stored;

use placeguard::features::review::{Detail, Look};

const OPEN: Look = Look {
    detail: Detail::Open,
    colour: false,
    outside_of: "placeguard",
};
