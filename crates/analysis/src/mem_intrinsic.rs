//! Calls of `memcpy`, `memmove` and `memset`.

use sloyd_ir::{Align, Function, Inst, Intrinsic, Value};

use crate::{Extent, Inspect, MemoryLocation};

#[derive(Clone, Copy)]
pub struct MemIntrinsic {
    pub kind: Intrinsic,
    pub target: Value,
    /// For `memset`, the byte.
    pub source: Value,
    pub length: Value,
    pub is_volatile: bool,
}

impl MemIntrinsic {
    pub fn of(function: Function<'_>, inst: Inst) -> Option<Self> {
        let (kind @ (Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset), &[target, source, length, volatile]) =
            function.as_intrinsic(inst.into())?
        else {
            return None;
        };
        Some(Self { kind, target, source, length, is_volatile: !function.is_zero(volatile) })
    }

    /// Also takes the forms that access each element atomically. Their pointers are aligned to an element.
    pub fn even_atomic(function: Function<'_>, inst: Inst) -> Option<Self> {
        let kind = match function.intrinsic(inst)? {
            Intrinsic::MemcpyElementUnorderedAtomic => Intrinsic::Memcpy,
            Intrinsic::MemmoveElementUnorderedAtomic => Intrinsic::Memmove,
            Intrinsic::MemsetElementUnorderedAtomic => Intrinsic::Memset,
            _ => return Self::of(function, inst),
        };
        let &[target, source, length, ..] = function.operands(inst) else { return None };
        Some(Self { kind, target, source, length, is_volatile: false })
    }

    /// The positions of the arguments that are pointers.
    pub fn pointers(&self) -> &'static [usize] {
        if self.kind == Intrinsic::Memset { &[0] } else { &[0, 1] }
    }

    pub fn extent(&self, function: Function<'_>) -> Extent {
        function.as_u64(self.length).map_or(Extent::Onward, Extent::Bytes)
    }

    /// The bytes that the call `inst` writes.
    pub fn written(&self, function: Function<'_>, inst: Inst) -> MemoryLocation {
        MemoryLocation::new(self.target, self.extent(function)).written_by(function, inst)
    }

    /// The bytes that the call `inst`, which must be a copy, reads.
    pub fn read(&self, function: Function<'_>, inst: Inst) -> MemoryLocation {
        MemoryLocation::new(self.source, self.extent(function)).read_by(function, inst)
    }

    /// What the call promises of the argument at `index`.
    pub fn align(function: Function<'_>, inst: Inst, index: usize) -> Align {
        function.call(inst).map_or(Align::ONE, |call| call.stated_align(index))
    }
}
