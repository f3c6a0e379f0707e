//! Where readers build bodies. A thread's functions use one draft in turn, so it stays in the cache, and each finished
//! body takes just the memory that it needs.

use super::{ArgData, Body, Editor};
use crate::value::NONE;
use crate::{Context, GlobalId, Type};

pub struct Draft(Body);

impl Default for Draft {
    fn default() -> Self {
        Self(Body::new(&[]))
    }
}

/// The items, in no more room than they take. The vector keeps its room for more, unless that is very much.
pub(super) fn take_fitted<T: Clone>(items: &mut Vec<T>) -> Vec<T> {
    const MOST_KEPT_BYTES: usize = 256 << 10;
    if size_of_val(&items[..]) > MOST_KEPT_BYTES {
        items.shrink_to_fit();
        return std::mem::take(items);
    }
    let fitted = items.clone();
    items.clear();
    fitted
}

/// Like [`Vec::reserve`], but most passes add little to a fitted body, so it grows by a quarter.
#[inline]
pub(super) fn make_room<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        items.reserve_exact(more + items.len() / 4 + 8);
    }
}

impl Draft {
    /// Starts a body with parameters of these types and no blocks.
    pub fn start<'a>(&'a mut self, cx: &'a Context, id: GlobalId, params: &[Type]) -> Editor<'a> {
        if self.0.edits != 0 {
            // The last one was given up.
            *self = Self::default();
        }
        self.0.args = params.iter().map(|&ty| ArgData { ty, first_use: NONE }).collect();
        self.0.edits = 1;
        Editor::new(cx, id, &mut self.0)
    }

    pub fn finish(&mut self) -> Box<Body> {
        let draft = &mut self.0;
        let Body { first_block, last_block, edits, flow_edits, .. } = *draft;
        (draft.first_block, draft.last_block, draft.edits, draft.flow_edits) = (NONE, NONE, 0, 0);
        Box::new(Body {
            insts: take_fitted(&mut draft.insts),
            operands: take_fitted(&mut draft.operands),
            links: take_fitted(&mut draft.links),
            blocks: take_fitted(&mut draft.blocks),
            first_block,
            last_block,
            args: std::mem::take(&mut draft.args),
            names: draft.names.take_fitted(),
            attachments: draft.attachments.take_fitted(),
            debug: draft.debug.take_fitted(),
            fingerprints: Vec::new(),
            address_taken: std::mem::take(&mut draft.address_taken),
            requests: std::mem::take(&mut draft.requests),
            header: None,
            fates: draft.fates.take(),
            edits,
            flow_edits,
            last_entry: Default::default(),
        })
    }
}
