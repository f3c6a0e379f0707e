//! A record of what becomes of a body's values, for handles that outlive edits.

use super::{Body, Editor};
use crate::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// All its uses went to this value.
    Replaced(Value),
    Erased,
}

impl Body {
    #[inline]
    pub(super) fn record_fate(&mut self, value: impl Into<Value>, fate: Fate) {
        if let Some(fates) = &mut self.fates {
            fates.push((value.into(), fate));
        }
    }
}

impl Editor<'_> {
    /// From now on the body keeps a record, whichever editor changes it.
    pub fn keep_fates(&mut self) {
        self.body.fates.get_or_insert_default();
    }

    /// What has been recorded since the last call, in order.
    pub fn take_fates(&mut self) -> Vec<(Value, Fate)> {
        self.body.fates.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
