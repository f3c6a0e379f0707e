//! Changing the order of a use list.

use super::Editor;
use crate::Value;

impl Editor<'_> {
    /// Moves each use of the value, in turn, to the position that `order` gives. Does nothing, and says so, unless that
    /// is a permutation of them.
    pub fn permute_uses(&mut self, value: Value, order: impl ExactSizeIterator<Item = usize>) -> bool {
        let mut moved = vec![None; self.uses(value).count()];
        let fits = moved.len() == order.len()
            && self
                .uses(value)
                .zip(order)
                .all(|(slot, to)| moved.get_mut(to).is_some_and(|at| at.replace(slot).is_none()));
        if fits {
            self.set_use_order(&moved.into_iter().flatten().collect::<Vec<_>>());
        }
        fits
    }
}
