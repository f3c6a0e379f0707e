//! One side of a comparison: a function, and the callees that its calls may be followed into.

use sloyd_ir::{AttrKind, AttrList, Call, Function, GlobalId};

/// Calls of any further functions count as calls of unknown ones.
const MOST_CALLEES: usize = 64;

#[derive(Clone)]
pub struct Subject<'a> {
    pub function: Function<'a>,
    /// The function's attributes, which need not be those that its module has for it.
    pub attrs: &'a AttrList,
    /// The function is among them if it calls itself.
    pub(crate) callees: Vec<Function<'a>>,
}

impl<'a> Subject<'a> {
    pub fn new(function: Function<'a>) -> Self {
        Self { function, attrs: &function.header().attrs, callees: Vec::new() }
    }

    pub fn with_attrs(self, attrs: &'a AttrList) -> Self {
        Self { attrs, ..self }
    }

    /// Adds the functions that direct calls lead to, as far as `body` knows them.
    pub fn with_callees(mut self, body: impl Fn(GlobalId) -> Option<Function<'a>>) -> Self {
        let mut pending: std::collections::VecDeque<_> = direct_callees(self.function).collect();
        while let Some(id) = pending.pop_front()
            && self.callees.len() < MOST_CALLEES
        {
            let callee = if id == self.function.id { Some(self.function) } else { body(id) };
            if let Some(callee) = callee
                && self.callee(id).is_none()
                && is_as_written(callee)
            {
                self.callees.push(callee);
                pending.extend(direct_callees(callee));
            }
        }
        self
    }

    pub(crate) fn callee(&self, id: GlobalId) -> Option<Function<'a>> {
        self.callees.iter().copied().find(|callee| callee.id == id)
    }

    /// The body that a call is followed into, unless it recurses too deeply.
    pub(crate) fn followed_callee(&self, call: &Call<'_>) -> Option<Function<'a>> {
        let callee = self.callee(call.direct_callee()?)?;
        let is_special = |index| {
            [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError]
                .into_iter()
                .any(|kind| call.has_param_attr(index, kind))
        };
        let can_follow = callee.global().value_type == call.info.function_type
            && callee.header().convention == call.info.convention
            && call.info.bundles.is_empty()
            && !call.has_attr(AttrKind::ReturnsTwice)
            && !(0..call.args.len()).any(is_special);
        can_follow.then_some(callee)
    }

    /// Whether the calls that are followed lead from a callee back to it.
    pub(crate) fn is_recursive(&self, callee: Function<'_>) -> bool {
        let (mut pending, mut seen): (Vec<_>, Vec<_>) = (direct_callees(callee).collect(), Vec::new());
        while let Some(id) = pending.pop() {
            if let Some(next) = self.callee(id)
                && !seen.contains(&id)
            {
                seen.push(id);
                pending.extend(direct_callees(next));
            }
        }
        seen.contains(&callee.id)
    }

    /// The function, and then its other callees.
    pub(crate) fn functions(&self) -> impl Iterator<Item = Function<'a>> {
        let others = self.callees.iter().copied().filter(|callee| callee.id != self.function.id);
        std::iter::once(self.function).chain(others)
    }
}

/// Whether a call of the function does just what its instructions say.
fn is_as_written(function: Function<'_>) -> bool {
    !function.is_interposable()
        && !function.signature().variadic
        && function.header().prologue.is_none()
        && !function.has_attr(AttrKind::Naked)
        && !function.has_attr(AttrKind::PresplitCoroutine)
}

/// The callee of each direct call, intrinsics aside.
pub fn direct_callees(function: Function<'_>) -> impl Iterator<Item = GlobalId> {
    let calls = function.body.all_insts().filter_map(move |inst| function.call(inst));
    calls.filter(|call| call.intrinsic().is_none()).filter_map(|call| call.direct_callee())
}
