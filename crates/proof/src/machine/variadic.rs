//! `va_arg` and the intrinsics on its lists.
//!
//! A list's layout is the target's, so only one that nothing else looks into has a model. Its first bytes then hold a
//! cursor, and the arguments are uninterpreted functions of that.

use sloyd_ir::{Align, Function, Inst, Intrinsic, Opcode, Type, Value};
use sloyd_semantics::Bits;

use super::chooser::INPUT;
use super::lane::Lane;
use super::{Machine, Modelled, shape};
use crate::term::Term;

/// No target's list is smaller.
const CURSOR: Type = Type::I32;

fn is_on_lists(function: Function<'_>, inst: Inst) -> bool {
    use Intrinsic::{LifetimeEnd, LifetimeStart, VaCopy, VaEnd, VaStart};
    function[inst].opcode == Opcode::VaArg
        || matches!(function.intrinsic(inst), Some(VaStart | VaEnd | VaCopy | LifetimeStart | LifetimeEnd))
}

impl Machine<'_, '_> {
    fn is_opaque_list(&self, list: Value) -> bool {
        let function = self.function;
        if list.as_arg().is_some() {
            // Any other access, here or in a caller, may reach it by another pointer.
            let may_access = |inst: Inst| function.access(inst).is_some() || function.call(inst).is_some();
            return self.frames.len() == 1
                && function.all_insts().all(|inst| !may_access(inst) || is_on_lists(function, inst));
        }
        list.as_inst().is_some_and(|inst| function[inst].opcode == Opcode::Alloca)
            && function.users(list).all(|user| is_on_lists(function, user))
    }

    fn cursor(&mut self, list: Value) -> Modelled<Term> {
        let always = Term::truth(true);
        let pointer = self.pointer_operand(list, &always)?;
        let cursor = self.load(&always, &pointer, CURSOR, Align::ONE)?;
        Ok(self.well_defined_if(&always, &cursor[0]).bits)
    }

    fn set_cursor(&mut self, list: Value, cursor: Lane) -> Modelled<()> {
        let always = Term::truth(true);
        let pointer = self.pointer_operand(list, &always)?;
        self.store(&always, &pointer, (CURSOR, &[cursor]), Align::ONE)
    }

    /// For `llvm.va_start`, `llvm.va_copy` and `llvm.va_end`. False if there is no model.
    pub(super) fn change_list(&mut self, intrinsic: Intrinsic, lists: &[Value]) -> Modelled<bool> {
        if !lists.iter().all(|&list| self.is_opaque_list(list)) {
            return Ok(false);
        }
        let cursor = match intrinsic {
            Intrinsic::VaStart => Lane::number(Term::variable("first variable argument", 32)),
            Intrinsic::VaCopy => Lane::number(self.cursor(lists[1])?),
            _ => Lane::poison(32),
        };
        self.set_cursor(lists[0], cursor)?;
        Ok(true)
    }

    pub(super) fn va_arg(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        let (list, ty) = (self.function.operand(inst, 0), self.function[inst].ty);
        // How a vector or an aggregate is passed depends on more than its lanes.
        if !self.is_opaque_list(list) || !ty.is_int() && !ty.is_float() {
            return self.opaque_instruction(inst);
        }
        let (cursor, sort) =
            (self.cursor(list)?, shape::sort(self.function.cx, shape::lane_types(self.function.cx, ty)?[0]));
        // It is undefined to take an argument that was not passed, or one of another type.
        self.undefined_if(&Term::function(&format!("lacks an argument {sort}"), 1, &[&cursor]));
        self.set_cursor(list, Lane::number(cursor.add(&cursor.like(1))))?;
        let name = format!("{INPUT} variable argument {sort}");
        Ok(vec![self.unknown_lane(&name, &[&cursor], ty, self.world.undef_inputs, Term::clone)])
    }
}
