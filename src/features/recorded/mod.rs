//! As much of a place as some records tell of. A diff is read from it, and an undo by path is cut to it.
//!
//! [`fold`] applies records to a [`tree`], with their [`copies`] of subtrees.

mod adopt;
pub(crate) mod copies;
pub(crate) mod finder;
pub(crate) mod fold;
pub(crate) mod touch;
pub(crate) mod tree;
pub(crate) mod values;
