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

fn is_opaque_list(function: Function<'_>, list: Value) -> bool {
    use Intrinsic::{LifetimeEnd, LifetimeStart, VaCopy, VaEnd, VaStart};
    let is_own = list.as_arg().is_some() || list.as_inst().is_some_and(|inst| function[inst].opcode == Opcode::Alloca);
    is_own
        && function.users(list).all(|user| {
            function[user].opcode == Opcode::VaArg
                || matches!(function.intrinsic(user), Some(VaStart | VaEnd | VaCopy | LifetimeStart | LifetimeEnd))
        })
}

impl Machine<'_, '_> {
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
        if !lists.iter().all(|&list| is_opaque_list(self.function, list)) {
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
        let types = shape::lane_types(self.function.cx, ty)?;
        if !is_opaque_list(self.function, list) || types.iter().any(|ty| ty.is_ptr()) {
            return self.opaque_instruction(inst);
        }
        let cursor = self.cursor(list)?;
        // It is undefined to take an argument that was not passed, or one of another type.
        let sorts: Vec<_> = types.iter().map(|&ty| shape::sort(self.function.cx, ty)).collect();
        self.undefined_if(&Term::function(&format!("lacks an argument {sorts:?}"), 1, &[&cursor]));
        self.set_cursor(list, Lane::number(cursor.add(&cursor.like(1))))?;
        let mut lanes = Vec::new();
        for (index, ty) in types.into_iter().enumerate() {
            let name = format!("{INPUT} variable argument {sorts:?} {index}");
            lanes.push(self.unknown_lane(&name, &[&cursor], ty, self.world.undef_inputs, Term::clone));
        }
        Ok(lanes)
    }
}
