//! Changing the constants that nodes hold.

use super::Md;
use crate::{Const, Context};

impl Context {
    /// Nodes change in place, so their handles stay good. Two that become equal stay two until the module is reread.
    /// `map` is not asked about small integers.
    pub(crate) fn map_metadata_constants(&mut self, mut map: impl FnMut(&Self, Const) -> Md) {
        const RUN: usize = 4096;
        let search = |first: usize| {
            let mut found = Vec::new();
            for index in first..self.node_count().min(first + RUN) {
                for (position, field) in self.md_fields(Md::node_at(index)).iter().enumerate() {
                    if let Some(held) = field.as_const().filter(|held| held.as_small_int().is_none()) {
                        found.push((index, position, held));
                    }
                }
            }
            found
        };
        let mut changes = Vec::new();
        for (index, position, old) in crate::map_tasks((0..self.node_count()).step_by(RUN).collect(), search).concat() {
            let new = map(self, old);
            if new != old.into() {
                changes.push((index, position, new));
            }
        }
        if changes.is_empty() {
            return;
        }
        let nodes = self.metadata.nodes.items.settle();
        changes.into_iter().for_each(|(index, position, new)| nodes[index] = nodes[index].with_field(position, new));
        self.metadata.nodes.forget_all();
        self.metadata.nodes.register_from(0, |node| !node.distinct);
    }
}
