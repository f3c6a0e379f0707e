//! Replaces an induction variable that is extended by one of the wider type.
//!
//! The wide variable is the extension of the narrow one unless that is poison. So is an operation on it, done wide, if
//! the narrow operation does not wrap. Other uses get the wide value truncated.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Function, Inst, Md, Opcode, Position, Type, Value};

use super::Rewriter;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Extension {
    pub ty: Type,
    pub signed: bool,
}

impl Extension {
    /// The one that an instruction is, if it is wider than the variable and fits a register.
    pub fn of(function: Function<'_>, inst: Inst, variable: Inst) -> Option<Self> {
        let (opcode, ty) = (function[inst].opcode, function[inst].ty);
        let width = ty.int_width().filter(|&width| function.cx.layout().is_native_width(width))?;
        (matches!(opcode, Opcode::SExt | Opcode::ZExt) && width > function[variable].ty.int_width()?)
            .then_some(Self { ty, signed: opcode == Opcode::SExt })
    }

    pub fn join(self, other: Self) -> Self {
        match self.ty.int_width().cmp(&other.ty.int_width()) {
            std::cmp::Ordering::Less => other,
            std::cmp::Ordering::Equal => Self { signed: self.signed || other.signed, ..self },
            std::cmp::Ordering::Greater => self,
        }
    }

    fn opcode(self) -> Opcode {
        if self.signed { Opcode::SExt } else { Opcode::ZExt }
    }
}

/// A narrow value, and the wide one that is this extension of it.
#[derive(Clone, Copy)]
struct Widened {
    narrow: Inst,
    wide: Inst,
    extension: Extension,
    is_non_negative: bool,
}

impl Widened {
    fn serves(self, signed: bool) -> bool {
        self.extension.signed == signed || self.is_non_negative
    }
}

impl Rewriter<'_, '_> {
    /// Gives the new variable.
    pub(super) fn widen(&mut self, narrow: Inst, extension: Extension) -> Option<Inst> {
        let (formula, before) = (self.view().of(narrow.into())?, self.terminator(self.preheader));
        let extended = self.view().resize(formula, extension.ty.int_width()?, extension.signed);
        let recurrence = self.evolution.as_recurrence(extended).filter(|recurrence| recurrence.of == self.of)?;
        self.cost(recurrence.start, before).zip(self.cost(recurrence.step, before))?;
        let (start, step) = (self.expand(recurrence.start, before), self.expand(recurrence.step, before));
        self.editor.build_at(Position::Start(self.header), Md::NULL);
        let wide = self.editor.phi(extension.ty, &[]);
        self.editor.set_name(wide, "indvars.iv");
        let location = self.next_value(narrow).as_inst().map_or(Md::NULL, |next| self.editor.location(next));
        self.editor.build_at(Position::Before(self.terminator(self.latch)), location);
        // With two bits to spare, a step from within the narrow range cannot leave the wide one.
        let has_room = extension.ty.int_width()? > self.evolution.width(formula) + 1;
        let next =
            self.editor.binary(Opcode::Add, if has_room { recurrence.flags } else { Flags::empty() }, wide, step);
        self.editor.set_name(next, "indvars.iv.next");
        for from in self.editor.predecessors(self.header).collect::<Vec<_>>() {
            self.editor.add_incoming(wide, if from == self.latch { next.into() } else { start }, from);
        }
        let mut pending = Vec::new();
        let mut seen = rustc_hash::FxHashSet::from_iter([narrow]);
        let mut latest = Some(self.widened(narrow, wide, extension));
        loop {
            if let Some(definition) = latest.take() {
                let users = self.editor.users(definition.narrow).filter(|&user| seen.insert(user));
                pending.extend(users.map(|user| (definition, user)));
                self.replaced.push(definition.narrow.into());
            }
            let Some((definition, user)) = pending.pop() else { break };
            latest = self.widen_use(definition, user, next);
        }
        Some(wide)
    }

    fn widened(&mut self, narrow: Inst, wide: Inst, extension: Extension) -> Widened {
        let mut view = self.view();
        let is_non_negative = view.of(narrow.into()).is_some_and(|formula| view.bounds(formula).is_non_negative());
        Widened { narrow, wide, extension, is_non_negative }
    }

    /// Gives the user, if it is itself done wide. `next` is the wide variable's increment.
    fn widen_use(&mut self, definition: Widened, user: Inst, next: Inst) -> Option<Widened> {
        let (opcode, flags, ty) = (self.editor[user].opcode, self.editor[user].flags, self.editor[user].ty);
        let Widened { narrow, wide, extension, .. } = definition;
        match opcode {
            Opcode::Phi if !self.contains(user) && self.editor.operands(user).len() == 1 => {
                self.leave_wide(definition, user)
            }
            Opcode::SExt | Opcode::ZExt if definition.serves(opcode == Opcode::SExt) || flags.contains(Flags::NNEG) => {
                match ty.int_width().cmp(&extension.ty.int_width()) {
                    std::cmp::Ordering::Equal => self.replace(user, wide),
                    std::cmp::Ordering::Less => {
                        let cut = self.truncated(definition, ty, user);
                        self.replace(user, cut);
                    }
                    std::cmp::Ordering::Greater => self.editor.set_operand(user, 0, wide),
                }
            }
            Opcode::ICmp if self.widen_comparison(definition, user).is_some() => {}
            _ => {
                let done_wide = self.widen_arithmetic(definition, user, next);
                if done_wide.is_some() {
                    return done_wide;
                }
                let slots: Vec<_> = self.editor.uses(narrow).filter(|&slot| self.editor.user(slot) == user).collect();
                let dominators = self.analyses.dominators(self.editor);
                let blocks = slots
                    .iter()
                    .map(|&slot| self.editor.use_block(slot))
                    .filter(|&block| dominators.is_reachable(block));
                let block = blocks.reduce(|a, b| dominators.common_dominator(a, b))?;
                let at = if opcode == Opcode::Phi { self.terminator(block) } else { user };
                // A truncation for a phi outside the loop must stand inside it, and none can stand before a pad.
                if !self.editor[at].opcode.is_pad()
                    && self.loops.innermost(block) == self.loops.innermost(self.editor.block_of(narrow))
                    || opcode != Opcode::Phi && !opcode.is_pad()
                {
                    let cut = self.truncated(definition, self.editor[narrow].ty, at);
                    slots.into_iter().for_each(|slot| self.editor.set_use(slot, cut));
                }
            }
        }
        None
    }

    fn truncated(&mut self, definition: Widened, ty: Type, at: Inst) -> Value {
        self.editor.build_before(at);
        let cut = self.editor.cast(Opcode::Trunc, definition.wide, ty);
        let kept =
            [(false, Flags::NUW), (true, Flags::NSW)].into_iter().filter(|&(signed, _)| definition.serves(signed));
        self.editor.set_flags(cut, kept.map(|(_, flag)| flag).collect());
        self.replaced.push(cut.into());
        cut.into()
    }

    /// The wide value leaves the loop, and is truncated there.
    fn leave_wide(&mut self, definition: Widened, phi: Inst) {
        let feeds_pad = self.editor.users(phi).any(|user| self.editor[user].opcode.is_pad());
        let Some(first) = self.editor.first_insertion_point(self.editor.block_of(phi)).filter(|_| !feeds_pad) else {
            return;
        };
        self.editor.build_before(phi);
        let wide =
            self.editor.phi(definition.extension.ty, &[(definition.wide.into(), self.editor.incoming_block(phi, 0))]);
        self.editor.set_name_after(wide, phi, ".wide");
        let cut = self.truncated(Widened { wide, ..definition }, self.editor[phi].ty, first);
        self.replace(phi, cut);
    }

    /// An operand, extended outside as many loops as it is invariant in.
    pub(super) fn extended_operand(&mut self, value: Value, extension: Extension, mut at: Inst) -> Value {
        while let Some(around) = self.loops.innermost(self.editor.block_of(at))
            && self.loops.is_invariant(self.editor, around, value)
            && let Some(preheader) = self.loops.preheader(self.editor, around)
        {
            at = self.terminator(preheader);
        }
        self.cast(extension.opcode(), value, extension.ty, at)
    }

    fn wide_operands(&mut self, definition: Widened, user: Inst, signed: bool) -> [Value; 2] {
        [0, 1].map(|index| match self.editor.operand(user, index) {
            operand if operand == definition.narrow => definition.wide.into(),
            operand => self.extended_operand(operand, Extension { signed, ..definition.extension }, user),
        })
    }

    fn widen_comparison(&mut self, definition: Widened, compare: Inst) -> Option<()> {
        let predicate = self.editor.predicate(compare)?;
        let is_either =
            predicate.is_equality() || self.editor.function().flags(compare.into()).contains(Flags::SAMESIGN);
        let signed = if is_either && !(predicate.is_equality() && definition.is_non_negative) {
            definition.extension.signed
        } else {
            predicate.is_signed()
        };
        (definition.serves(signed) && (signed || !predicate.is_signed())).then(|| {
            let operands = self.wide_operands(definition, compare, signed);
            self.editor.set_operands(compare, &operands);
        })
    }

    fn widen_arithmetic(&mut self, definition: Widened, user: Inst, next: Inst) -> Option<Widened> {
        let (opcode, flags) = (self.editor[user].opcode, self.editor[user].flags);
        let exact = match opcode {
            Opcode::Add | Opcode::Sub | Opcode::Mul => flags,
            Opcode::Shl if self.editor.operand(user, 1).is_const() => flags,
            Opcode::Or if flags.contains(Flags::DISJOINT) => Flags::NO_WRAP,
            _ => return None,
        };
        let own = definition.extension.signed;
        let signed = [own, !own].into_iter().find(|&signed| {
            definition.serves(signed) && exact.contains(if signed { Flags::NSW } else { Flags::NUW })
        })?;
        self.recurrence_of(user.into())?;
        let extension = Extension { signed, ..definition.extension };
        let (ty, variable) = (extension.ty.int_width()?, self.editor.operand(next, 0));
        let (wanted, stepped) = (self.view().extended(user.into(), ty, signed)?, self.view().of(next.into())?);
        let amount = self
            .editor
            .function()
            .with_constant(user.into(), Opcode::Add)
            .map(|(_, amount)| if signed { amount.sext(ty) } else { amount.zext(ty) });
        let is_increment = amount.is_some() && amount == self.editor.function().int(self.editor.operand(next, 1))
            || self.view().are_equal(wanted, stepped);
        let is_above = self.analyses.dominators(self.editor).value_dominates(self.editor, user.into(), next);
        let is_below = self.analyses.dominators(self.editor).value_dominates(self.editor, next.into(), user);
        if variable == definition.wide
            && (is_above && self.loops.innermost(self.editor.block_of(user)) == Some(self.of) || is_below)
            && is_increment
        {
            if is_above {
                self.editor.move_inst(next, Position::Before(user));
            }
            return Some(self.widened(user, next, extension));
        }
        let [a, b] = self.wide_operands(definition, user, signed);
        self.editor.build_before(user);
        // Sign-extended operands make an unsigned product wrap where the narrow one did not.
        let flags =
            if signed && !matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Or) && !definition.is_non_negative {
                flags - Flags::NUW
            } else {
                flags
            };
        let wide = self.editor.binary(opcode, flags, a, b);
        self.replaced.push(wide.into());
        Some(self.widened(user, wide, extension))
    }
}
