//! Changing the constants that nodes hold.

use super::Md;
use crate::{Const, Context};

impl Context {
    /// Nodes change in place, so their handles stay good. Two that become equal stay two until the module is reread.
    pub(crate) fn map_metadata_constants(&mut self, mut map: impl FnMut(&Self, Const) -> Md) {
        let mut changes = Vec::new();
        for index in 0..self.node_count() {
            for (position, field) in self.md_fields(Md::node_at(index)).iter().enumerate() {
                let changed = field.as_const().map(|old| map(self, old)).filter(|new| new != field);
                changes.extend(changed.map(|new| (index, position, new)));
            }
        }
        if changes.is_empty() {
            return;
        }
        let nodes = self.metadata.nodes.items.settle();
        changes.into_iter().for_each(|(index, position, new)| nodes[index] = nodes[index].with_field(position, new));
        self.metadata.nodes.forget_all();
        (0..self.node_count()).for_each(|index| _ = self.metadata.register(index as u32));
    }
}
