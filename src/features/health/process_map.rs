//! Which process is behind each Studio that a bridge lists. A bridge does not say, and would not be
//! believed. But each is one of the Studio processes that were connected to the bridge when it was
//! first listed, or soon after, and no process has two.

/// For each list of suspects, the one that is left once the other lists have had theirs.
pub(super) fn deduce<T: PartialEq + Clone>(lists: &[&[T]]) -> Vec<Option<T>> {
    let left_of = |own: usize, suspects: &[T]| {
        let others = lists.iter().enumerate();
        let others = others.filter(|(at, list)| *at != own && !list.is_empty());
        // If as many Studios lie within a group as it has processes, they take all of them.
        let is_taken = |group: &[T]| {
            let is_within = |list: &[T]| list.iter().all(|it| group.contains(it));
            others.clone().filter(|(_, list)| is_within(list)).count() >= group.len()
        };
        let is_spoken_for =
            |it: &T| (others.clone()).any(|(_, group)| group.contains(it) && is_taken(group));
        let mut left = suspects.iter().filter(|it| !is_spoken_for(it));
        let first = left.next().cloned();
        first.filter(|_| left.next().is_none())
    };
    let numbered = lists.iter().enumerate();
    numbered.map(|(own, list)| left_of(own, list)).collect()
}

#[cfg(test)]
mod tests {
    use super::deduce;

    #[test]
    fn a_process_is_tied_only_where_no_other_could_be() {
        assert_eq!(deduce(&[&[1], &[1, 2]]), [Some(1), Some(2)]);
        assert_eq!(
            deduce(&[&[1, 2], &[1, 2], &[1, 2, 3]]),
            [None, None, Some(3)]
        );
        assert_eq!(deduce(&[&[1, 2], &[1, 2, 3]]), [None, None]);
        assert_eq!(deduce(&[&[1], &[1]]), [None, None]);
        assert_eq!(deduce(&[&[], &[1]]), [None, Some(1)]);
    }
}
