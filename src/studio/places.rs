//! Telling places apart for a person who must choose one.

use serde::Serialize;

use crate::model::Place;
use crate::policy::StudioSelector;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PlaceChoice {
    /// With its id, if another has the same name. Neither masked nor escaped.
    pub name: String,
    /// What `--studio` takes to mean this one alone.
    pub studio: String,
}

/// Whether two records were made in one place, which may have been reopened between them.
pub fn is_same(one: &Place, other: &Place) -> bool {
    let is_beside = |a: &Place, b: &Place| b.studio.iter().any(|id| a.beside.contains(id));
    (one.session == other.session && !one.session.is_empty())
        || ((one.place_id, &one.file) == (other.place_id, &other.file)
            && (one.has_id() || one.name == other.name)
            && !is_beside(one, other)
            && !is_beside(other, one))
}

/// One for each place among them, with the first that stands for it.
pub fn recorded<'a>(all: impl IntoIterator<Item = &'a Place>) -> Vec<(&'a Place, PlaceChoice)> {
    let mut places = Vec::<&Place>::new();
    for place in all {
        if !places.iter().any(|known| is_same(known, place)) {
            places.push(place);
        }
    }
    let choices = choices(&Vec::from_iter(
        places.iter().map(|it| StudioSelector::of(it)),
    ));
    places.into_iter().zip(choices).collect()
}

/// One for each, in the same order.
pub fn choices(all: &[StudioSelector]) -> Vec<PlaceChoice> {
    let is_unique = |selector: &str| all.iter().filter(|it| it.is(selector)).count() == 1;
    let each = all.iter().filter_map(|studio| {
        let StudioSelector::Studio { id, name, place_id } = *studio else {
            return None;
        };
        // A place's id outlasts its name, and its name outlasts its window.
        let lasting = [place_id.to_string(), name.to_owned()];
        let lasting = lasting
            .into_iter()
            .find(|it| studio.is(it) && is_unique(it));
        let studio = lasting.unwrap_or_else(|| if id.is_empty() { name } else { id }.to_owned());
        let name = match is_unique(name) {
            true => name.to_owned(),
            false => format!("{name} ({studio})"),
        };
        Some(PlaceChoice { name, studio })
    });
    each.collect()
}
