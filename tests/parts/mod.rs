//! Taking back a part of some records: by path, and what is in the way of it.

mod commands;
mod random;
