//! Whether poison in a value is bound to make the program's behaviour undefined.

use sloyd_ir::{AttrKind, Function, Inst, Opcode, Value};
use smallvec::SmallVec;

use super::Facts;
use crate::Effects;

/// How many instructions ahead are looked at.
const MAX_DISTANCE: usize = 32;

impl Facts<'_> {
    /// Whether the code that is bound to run after `inst` is undefined if `inst` is poison.
    pub fn is_undefined_if_poison(self, inst: Inst) -> bool {
        let function = self.function;
        let following = |&current: &Inst| match *function.operands(current) {
            _ if !function.always_continues(current) => None,
            [only] if function[current].opcode == Opcode::Br => {
                function.first_non_phi(only.as_block().filter(|&next| function.single_predecessor(next).is_some())?)
            }
            _ => function.next(current),
        };
        let mut poisoned: SmallVec<[Value; 8]> = smallvec::smallvec![inst.into()];
        std::iter::successors(following(&inst), following).take(MAX_DISTANCE).any(|current| {
            let is_poison = |value: Value| poisoned.contains(&value);
            let fails = self.is_undefined_on(current, is_poison);
            let spreads = self.is_poisoned_by(current, is_poison);
            if spreads {
                poisoned.push(Value::from(current));
            }
            fails
        })
    }

    /// Whether running `inst` is undefined, given which values are poison.
    pub fn is_undefined_on(self, inst: Inst, is_poison: impl Fn(Value) -> bool) -> bool {
        let function = self.function;
        let operands = self.function.body.operands(inst);
        match function[inst].opcode {
            Opcode::Br | Opcode::Switch => is_poison(operands[0]),
            Opcode::Ret => operands.iter().any(|&value| is_poison(value)) && returns_no_undef(function),
            opcode if opcode.is_int_division() => is_poison(operands[1]),
            _ => match function.call(inst) {
                Some(call) => {
                    let is_required = |index| call.has_param_attr(index, AttrKind::NoUndef);
                    is_poison(call.callee)
                        || (0..call.args.len()).any(|index| is_poison(call.args[index]) && is_required(index))
                }
                None => function.accessed_pointer(inst).is_some_and(is_poison),
            },
        }
    }

    /// Whether the scalar `inst` is poison, given which values are.
    pub fn is_poisoned_by(self, inst: Inst, is_poison: impl Fn(Value) -> bool) -> bool {
        let data = &self.function[inst];
        let operands = self.function.body.operands(inst);
        let strict = match data.opcode {
            Opcode::Select => &operands[..1],
            Opcode::GetElementPtr => operands,
            opcode if opcode.is_binary() || opcode.is_cast() || opcode.is_compare() => operands,
            _ => &[],
        };
        !data.ty.is_vector() && strict.iter().any(|&operand| is_poison(operand))
    }
}

fn returns_no_undef(function: Function<'_>) -> bool {
    function.cx.has_attr(function.header().attrs.result, AttrKind::NoUndef)
}
