//! Attributes that follow from a call's reading or writing through its pointers.

use sloyd_analysis::Inspect;
use sloyd_ir::{Attr, AttrKind, AttrSet, Captures, Inst, Opcode, Value};

use crate::combiner::Combiner;

impl Combiner<'_, '_> {
    /// Notes that a call accesses at least so many bytes, and at least one, through each of these arguments.
    pub(crate) fn promise_access(&mut self, inst: Inst, indices: &[usize], bytes: u64) {
        self.promise(inst, indices, bytes.max(1), true);
    }

    /// The same for a count of bytes that may be zero, when nothing follows.
    pub(crate) fn promise_sized_access(&mut self, inst: Inst, indices: &[usize], size: Value) {
        let function = self.function();
        let least = function.as_u64(size).or_else(|| {
            let [_, a, b] = function.operands_of(size, Opcode::Select)?;
            Some(function.as_u64(a)?.min(function.as_u64(b)?))
        });
        if least.map_or_else(|| self.facts().is_nonzero(size), |least| least > 0) {
            self.promise_access(inst, indices, least.unwrap_or(1));
        }
    }

    /// Notes that so many bytes lie at an argument, whether or not the call reads them all.
    pub(crate) fn promise_extent(&mut self, inst: Inst, index: usize, bytes: u64) {
        self.promise(inst, &[index], bytes, false);
    }

    pub(crate) fn promise_no_capture(&mut self, inst: Inst, index: usize) {
        let cx = self.cx;
        if self.function().call(inst).is_some_and(|call| !call.has_param_attr(index, AttrKind::Captures)) {
            let none = Attr::captures(Captures::NONE);
            self.update_call(inst, |info| info.attrs.set_param(index, cx.with_attr(info.attrs.param(index), none)));
        }
    }

    fn promise(&mut self, inst: Inst, indices: &[usize], bytes: u64, is_accessed: bool) {
        let function = self.function();
        let cx = self.cx;
        let Some(call) = function.call(inst) else { return };
        let improved = |index: usize| -> AttrSet {
            let mut set = call.info.attrs.param(index);
            let has = |kind| call.has_param_attr(index, kind);
            let space = function.type_of(call.args[index]).address_space().unwrap_or_default();
            let is_nonnull = has(AttrKind::NonNull) || !function.null_is_valid(space);
            for (kind, holds) in [(AttrKind::NoUndef, true), (AttrKind::NonNull, is_nonnull)] {
                if is_accessed && holds && !has(kind) {
                    set = cx.with_attr(set, Attr::Flag(kind));
                }
            }
            let unless_null = if is_nonnull { cx.int_attr(set, AttrKind::DereferenceableOrNull) } else { None };
            let bytes = bytes.max(unless_null.unwrap_or(0));
            let is_worth_saying = is_nonnull || bytes > 1 || !is_accessed;
            if is_worth_saying && cx.int_attr(set, AttrKind::Dereferenceable).unwrap_or(0) < bytes {
                set = cx.with_attr(set, Attr::Int(AttrKind::Dereferenceable, bytes));
                set = unless_null.map_or(set, |_| cx.without_attr(set, AttrKind::DereferenceableOrNull));
            }
            set
        };
        let sets: smallvec::SmallVec<[_; 2]> = indices.iter().map(|&index| (index, improved(index))).collect();
        if sets.iter().any(|&(index, set)| set != call.info.attrs.param(index)) {
            self.update_call(inst, |info| {
                for &(index, set) in sets.iter() {
                    info.attrs.set_param(index, set);
                }
            });
        }
    }
}
