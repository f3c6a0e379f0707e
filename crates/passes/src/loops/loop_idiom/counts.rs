//! Loops that only count: the set bits of a number, its significant bits, or the characters of a string.
//!
//! The backedge-taken count is computed before the loop, which then tests a counter against that.

use sloyd_analysis::cfg::{conditional_branch, terminator_of};
use sloyd_analysis::scev::{ScalarEvolution, Scev};
use sloyd_analysis::{Effects, Inspect, Library};
use sloyd_ir::{
    Arch, Attr, AttrKind, AttrList, Block, Const, Editor, Flags, Function, Inst, Intrinsic, Md, MemoryEffects,
    MemoryKind, ModRef, Opcode, Position, Predicate, Type, Value,
};
use sloyd_target::LibFunc;
use sloyd_transform::{CalleeSummary, ScevExpander, declare_library_function};

use super::PlainLoop;

/// What each iteration does to a number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    ClearLowestBit,
    ShiftRight,
    ShiftLeft,
}

enum Subject {
    /// The loop goes round while `phi`, after `lead` more steps, is not zero.
    Bits {
        phi: Inst,
        next: Inst,
        step: Step,
        lead: u32,
        ends_as_zero: Option<Inst>,
    },
    String {
        start: Scev,
        callee: LibFunc,
        ty: Type,
    },
}

pub(super) struct Count {
    preheader: Block,
    body: Block,
    subject: Subject,
}

pub(super) fn find(scev: &mut ScalarEvolution<'_>, current: &PlainLoop) -> Option<Count> {
    let function = scev.facts.function;
    let &[body] = scev.loops.blocks(current.of) else { return None };
    let (test, [if_true, _]) = conditional_branch(&function, body)?;
    let (predicate, tested, bound) = function.as_icmp(test)?;
    let bound = function.as_int(bound)?;
    // The loop goes round while a bit at this position or above is set.
    let position = match if if_true == body { predicate } else { predicate.inverse() } {
        Predicate::Ne if bound.is_zero() => 0,
        Predicate::Ugt => bound.add_i64(1).exact_log2()?,
        Predicate::Uge => bound.exact_log2()?,
        _ => return None,
    };
    if !function.has_one_use(test) || current.accesses.iter().any(|&inst| function.has_side_effects(inst)) {
        return None;
    }
    let tested = tested.as_inst().filter(|&inst| function.block_of(inst) == body)?;
    let subject = match current.accesses[..] {
        [] => bits(scev, current, tested, position)?,
        [load] if load == tested && position == 0 => string(scev, current, load)?,
        _ => return None,
    };
    // It pays only if the loop then goes, so all else that it carries must be a counter.
    for phi in function.phis(body) {
        if !matches!(subject, Subject::Bits { phi: own, .. } if own == phi) {
            let expr = scev.of(phi.into())?;
            scev.as_affine_in(expr, current.of)?;
        }
    }
    Some(Count { preheader: current.preheader, body, subject })
}

fn bits(scev: &mut ScalarEvolution<'_>, current: &PlainLoop, tested: Inst, position: u32) -> Option<Subject> {
    let function = scev.facts.function;
    let body = function.block_of(tested);
    let next_of = |phi: Inst| function.incoming_from(phi, body).and_then(Value::as_inst);
    let phi = function.phis(body).find(|&phi| phi == tested || next_of(phi) == Some(tested))?;
    let next = next_of(phi)?;
    let is_shift = |opcode| function.with_constant(next.into(), opcode).is_some_and(|(x, by)| x == phi && by.is_one());
    let step = match function[next].opcode {
        Opcode::LShr if is_shift(Opcode::LShr) => Step::ShiftRight,
        Opcode::Shl if is_shift(Opcode::Shl) && position == 0 => Step::ShiftLeft,
        Opcode::AShr if is_shift(Opcode::AShr) => {
            let start = scev.of(function.incoming_from(phi, current.preheader)?)?;
            if !scev.bounds_at(start, scev.entry(current.of)?).is_non_negative() {
                return None;
            }
            Step::ShiftRight
        }
        Opcode::And if position == 0 && counts_bits_quickly(function) => {
            let less = function.other_operand(next.into(), Opcode::And, phi.into())?;
            let (x, amount) = function.with_constant(less, Opcode::Add)?;
            if x != phi || !amount.is_all_ones() || !function.has_one_use(less) {
                return None;
            }
            Step::ClearLowestBit
        }
        _ => return None,
    };
    let lead = position + u32::from(tested == next);
    let ends_as_zero = if position == 0 { Some(tested) } else { None };
    let is_needed_after =
        |inst: Inst| Some(inst) != ends_as_zero && function.users(inst).any(|user| function.block_of(user) != body);
    if lead >= function[phi].ty.int_width()? || is_needed_after(phi) || is_needed_after(next) {
        return None;
    }
    Some(Subject::Bits { phi, next, step, lead, ends_as_zero })
}

/// Without an instruction for it, the loop is faster on the few bits that it is usually written for.
fn counts_bits_quickly(function: Function<'_>) -> bool {
    let attr = |key| function.cx.string_attr(function.header().attrs.function, key).unwrap_or_default();
    function.cx.triple.arch() == Arch::AArch64
        || attr("target-features").split(|&byte| byte == b',').any(|feature| matches!(feature, b"+popcnt" | b"+zbb"))
        || attr("target-cpu").starts_with(b"x86-64-v")
}

fn string(scev: &mut ScalarEvolution<'_>, current: &PlainLoop, load: Inst) -> Option<Subject> {
    let function = scev.facts.function;
    let cx = function.cx;
    if function[load].opcode != Opcode::Load || !function.is_simple_access(load) || !function.has_one_use(load) {
        return None;
    }
    let pointer = function.operand(load, 0);
    let address = scev.of(pointer)?;
    let rec = scev.as_affine_in(address, current.of)?;
    let size = scev.as_constant(rec.step)?.to_u64()?;
    let wide_size = cx.module_flag("wchar_size").and_then(|flag| cx.md_int(flag)?.to_u64());
    let callee = match size {
        1 => LibFunc::Strlen,
        _ if Some(size) == wide_size && function.access(load)?.align.bytes() >= size => LibFunc::Wcslen,
        _ => return None,
    };
    if u64::from(function[load].ty.int_width()?) != 8 * size || function.type_of(pointer) != Type::ptr(0) {
        return None;
    }
    // A call in a funclet would have to name its pad.
    if CalleeSummary::of(function).has_funclets {
        return None;
    }
    Some(Subject::String { start: rec.start, callee, ty: function.callable_type(callee, Type::ptr(0))? })
}

impl Count {
    /// Says whether it could.
    pub fn build(&self, expander: &mut ScevExpander<'_, '_>) -> bool {
        let at = terminator_of(expander.editor, self.preheader);
        let branch = terminator_of(expander.editor, self.body);
        let location = expander.editor.location(branch);
        let count = match self.subject {
            Subject::String { start, callee, ty } => {
                if !expander.can_expand(start, at) {
                    return false;
                }
                let start = expander.expand(start, at);
                expander.editor.build_at(Position::Before(at), location);
                build_length(expander.editor, callee, ty, start)
            }
            Subject::Bits { phi, next, step, lead, ends_as_zero } => {
                let editor = &mut *expander.editor;
                let start = editor.incoming_from(phi, self.preheader).expect("the preheader leads to it");
                for slot in ends_as_zero.into_iter().flat_map(|tested| editor.uses(tested)).collect::<Vec<_>>() {
                    if editor.block_of(editor.user(slot)) != self.body {
                        editor.set_use(slot, editor.cx.zero(editor[next].ty));
                    }
                }
                editor.build_at(Position::Before(at), location);
                build_steps(editor, start, step, lead)
            }
        };
        let editor = &mut *expander.editor;
        let ty = editor[count].ty;
        editor.build_at(Position::Start(self.body), Md::NULL);
        let counter = editor.phi(ty, &[(editor.cx.zero(ty).into(), self.preheader)]);
        editor.build_before(branch);
        let next = editor.binary(Opcode::Add, Flags::empty(), counter, editor.cx.int_of(ty, 1));
        editor.add_incoming(counter, next, self.body);
        let predicate = if editor.operand(branch, 1) == self.body { Predicate::Ne } else { Predicate::Eq };
        let test = editor.compare(predicate, counter, count);
        expander.inserted.push(editor.operand(branch, 0));
        editor.set_operand(branch, 0, test);
        true
    }
}

/// How many steps make `start` zero, less `lead` and at least none.
fn build_steps(editor: &mut Editor<'_>, start: Value, step: Step, lead: u32) -> Inst {
    let cx = editor.cx;
    let ty = editor.type_of(start);
    let number = |value: u32| Value::from(cx.int_of(ty, value.into()));
    let (shift, zeros) = match step {
        Step::ClearLowestBit => {
            let ones = editor.call_intrinsic(Intrinsic::Ctpop, ty, &[start]);
            let least = editor.call_intrinsic(Intrinsic::Umax, ty, &[ones.into(), number(lead)]);
            return editor.binary(Opcode::Sub, Flags::NUW, least, number(lead));
        }
        Step::ShiftRight => (Opcode::LShr, Intrinsic::Ctlz),
        Step::ShiftLeft => (Opcode::Shl, Intrinsic::Cttz),
    };
    let shifted = editor.binary(shift, Flags::empty(), start, number(lead));
    let zeros = editor.call_intrinsic(zeros, ty, &[shifted.into(), Const::FALSE.into()]);
    editor.binary(Opcode::Sub, Flags::NUW, number(ty.int_width().expect("an integer")), zeros)
}

fn build_length(editor: &mut Editor<'_>, callee: LibFunc, ty: Type, string: Value) -> Inst {
    let mut attrs = AttrList::default();
    let memory = Attr::memory(MemoryEffects::only(MemoryKind::Arguments, ModRef::Read));
    attrs.function = editor.cx.attr_set([Attr::Flag(AttrKind::NoUnwind), Attr::Flag(AttrKind::WillReturn), memory]);
    let declaration = declare_library_function(editor, callee, ty, attrs);
    let call = editor.call(declaration, &[string]);
    editor.set_name(call, callee.name());
    call
}
