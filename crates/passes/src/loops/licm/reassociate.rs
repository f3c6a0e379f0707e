//! Regrouping an expression so that its two invariant operands meet, and can be combined before the loop.
//!
//! ```text
//! (x + a) + b      =>   x + (a + b)
//! &(&p[i])[k]      =>   &(&p[k])[i]
//! ```

use sloyd_analysis::Facts;
use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Editor, Flags, Function, Inst, Opcode, Value};
use sloyd_transform::{binary, erase_salvaging};
use smallvec::SmallVec;

use super::CurrentLoop;

impl CurrentLoop<'_> {
    /// Whether it took an operation out of the loop.
    pub(super) fn reassociate(&self, editor: &mut Editor<'_>, inst: Inst) -> bool {
        match editor[inst].opcode {
            Opcode::GetElementPtr => self.swap_indices(editor, inst),
            opcode if opcode.is_commutative() => self.regroup(editor, inst),
            _ => false,
        }
    }

    /// The operands of a commutative operation: first the one that varies, and then the one that does not.
    fn split_operands(&self, function: Function<'_>, inst: Inst) -> Option<(Value, Value)> {
        let &[a, b] = function.operands(inst) else { return None };
        match (self.is_invariant(function, a), self.is_invariant(function, b)) {
            (false, true) => Some((a, b)),
            (true, false) => Some((b, a)),
            _ => None,
        }
    }

    fn regroup(&self, editor: &mut Editor<'_>, outer: Inst) -> bool {
        let function = editor.function();
        let opcode = function[outer].opcode;
        let Some((inner, second)) = self.split_operands(function, outer) else { return false };
        let Some(inner) = function.as_op(inner, opcode).filter(|&inner| function.has_one_use(inner)) else {
            return false;
        };
        let Some((variable, first)) = self.split_operands(function, inner) else { return false };
        let shared = function[outer].flags & function[inner].flags;
        let flags = match opcode {
            Opcode::FAdd | Opcode::FMul if !shared.contains(Flags::REASSOC | Flags::NSZ) => return false,
            Opcode::FAdd | Opcode::FMul | Opcode::Or => shared,
            // Two invariants of one sign can overflow where neither partial result did, unless nothing wraps at all.
            Opcode::Add if shared.contains(Flags::NUW) => shared,
            _ => Flags::empty(),
        };
        editor.build_before(terminator_of(editor, self.preheader));
        let invariant = binary(editor, opcode, first, second);
        if let Some(combined) = invariant.as_inst() {
            editor.set_flags(combined, flags);
            editor.set_name(combined, "invariant.op");
        }
        editor.set_operands(outer, &[variable, invariant]);
        editor.set_flags(outer, flags);
        erase_salvaging(editor, inner);
        true
    }

    fn swap_indices(&self, editor: &mut Editor<'_>, outer: Inst) -> bool {
        let function = editor.function();
        let Some(inner) = function.as_op(function.operand(outer, 0), Opcode::GetElementPtr) else { return false };
        let mut varying: SmallVec<[Value; 4]> = function.operands(inner).into();
        let mut invariant: SmallVec<[Value; 4]> = function.operands(outer).into();
        // A constant offset costs nothing where it is: it goes into the addressing mode.
        if invariant[1..].iter().all(|index| index.is_const())
            || !function[outer].ty.is_ptr()
            || !function.has_one_use(inner)
            || !invariant[1..].iter().chain(&varying[..1]).all(|&operand| self.is_invariant(function, operand))
        {
            return false;
        }
        // The address on the new way lies between the other two only if all steps go forwards.
        let facts = Facts::new(function, self.analyses);
        let is_in_bounds = (function[outer].flags & function[inner].flags).contains(Flags::INBOUNDS)
            && varying[1..].iter().chain(&invariant[1..]).all(|&index| facts.known_bits(index).is_non_negative());
        let flags = if is_in_bounds { Flags::INBOUNDS | Flags::NUSW } else { Flags::empty() };
        let ty = function[outer].ty;
        let inner_source = function[inner].detail;
        let outer_source = function[outer].detail;

        invariant[0] = varying[0];
        editor.build_before(terminator_of(editor, self.preheader));
        let base = editor.emit(Opcode::GetElementPtr, ty, &invariant, flags, outer_source);
        editor.set_name(base, "invariant.gep");
        varying[0] = base.into();
        editor.set_operands(outer, &varying);
        editor.set_detail(outer, inner_source);
        editor.set_flags(outer, flags);
        erase_salvaging(editor, inner);
        true
    }
}
