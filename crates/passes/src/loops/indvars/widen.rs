//! IV widening: an induction variable that is extended is replaced by one of the wider type.
//!
//! ```text
//! %i = phi i32 [ 0, ... ], [ %next, ... ]          %i = phi i64 [ 0, ... ], [ %next, ... ]
//! %x = sext i32 %i to i64                    =>    use %i
//! use %x
//! ```
//!
//! The wide variable is the extension of the narrow one unless that is poison. So is an operation on it, done wide, if
//! the narrow operation does not wrap. Other users get the wide value truncated.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;
use sloyd_analysis::Inspect;
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::Bounds;
use sloyd_ir::{Flags, Function, Inst, Md, Opcode, Position, Type, Value};
use sloyd_transform::{no_wrap_flags, salvage_as_truncation};

use super::Rewriter;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Extension {
    pub ty: Type,
    pub signed: bool,
}

impl Extension {
    /// The one that an instruction is, if it is wider than the variable and fits a register.
    pub fn of(function: Function<'_>, inst: Inst, variable: Inst) -> Option<Self> {
        let opcode = function[inst].opcode;
        let ty = function[inst].ty;
        let width = ty.int_width().filter(|&width| function.cx.layout().is_native_width(width))?;
        if !matches!(opcode, Opcode::SExt | Opcode::ZExt) || width <= function[variable].ty.int_width()? {
            return None;
        }
        Some(Self { ty, signed: opcode == Opcode::SExt })
    }

    pub fn join(self, other: Self) -> Self {
        match self.ty.int_width().cmp(&other.ty.int_width()) {
            Ordering::Less => other,
            Ordering::Equal => Self { signed: self.signed || other.signed, ..self },
            Ordering::Greater => self,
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
        let width = extension.ty.int_width()?;
        let expr = self.scev().of(narrow.into())?;
        let extended = self.scev().resize(expr, width, extension.signed);
        let rec = self.cache.as_affine_in(extended, self.of)?;
        if !self.can_expand(rec.start) || !self.can_expand(rec.step) {
            return None;
        }
        let (start, step) = (self.expand(rec.start), self.expand(rec.step));
        self.editor.build_at(Position::Start(self.header), self.editor.location(narrow));
        let wide = self.editor.phi(extension.ty, &[]);
        self.editor.set_name(wide, "indvars.iv");
        let location = self.next_value(narrow).as_inst().map_or(Md::NULL, |next| self.editor.location(next));
        self.editor.build_at(Position::Before(terminator_of(self.editor, self.latch)), location);
        // With two bits to spare, a step from within the narrow range cannot leave the wide one.
        let flags = if width > self.cache.width(expr) + 1 { rec.flags } else { Flags::empty() };
        let next = self.editor.binary(Opcode::Add, flags, wide, step);
        self.editor.set_name(next, "indvars.iv.next");
        for from in self.editor.predecessors(self.header).collect::<Vec<_>>() {
            self.editor.add_incoming(wide, if from == self.latch { next.into() } else { start }, from);
        }

        let mut pending = Vec::new();
        let mut seen = FxHashSet::from_iter([narrow]);
        let mut latest = Some(self.pair(narrow, wide, extension));
        loop {
            if let Some(definition) = latest {
                let users = self.editor.users(definition.narrow).filter(|&user| seen.insert(user));
                pending.extend(users.map(|user| (definition, user)));
                self.maybe_dead.push(definition.narrow.into());
                salvage_as_truncation(self.editor, definition.narrow, definition.wide.into());
            }
            let Some((definition, user)) = pending.pop() else { return Some(wide) };
            latest = self.widen_user(definition, user, next);
        }
    }

    fn pair(&mut self, narrow: Inst, wide: Inst, extension: Extension) -> Widened {
        let mut scev = self.scev();
        let is_non_negative = scev.of(narrow.into()).is_some_and(|expr| scev.bounds(expr).is_non_negative());
        Widened { narrow, wide, extension, is_non_negative }
    }

    /// The pair as one user sees it, behind the branches that lead there.
    fn seen_from(&mut self, definition: Widened, user: Inst) -> Widened {
        if definition.is_non_negative || !self.contains(user) {
            return definition;
        }
        let point = self.point_of(user);
        let mut scev = self.scev();
        let is_non_negative =
            scev.of(definition.narrow.into()).is_some_and(|expr| scev.bounds_at(expr, point).is_non_negative());
        Widened { is_non_negative, ..definition }
    }

    /// Gives the user, if it is itself done wide. `next` is the wide variable's increment.
    fn widen_user(&mut self, definition: Widened, user: Inst, next: Inst) -> Option<Widened> {
        let is_done = match self.editor[user].opcode {
            Opcode::Phi if !self.contains(user) && self.editor.operands(user).len() == 1 => {
                self.widen_lcssa_phi(definition, user);
                true
            }
            Opcode::SExt | Opcode::ZExt => self.drop_extension(definition, user),
            Opcode::ICmp => self.widen_comparison(definition, user),
            Opcode::Xor if definition.serves(true) && self.is_extended_not(user) => {
                return Some(self.widen_not(definition, user));
            }
            _ => {
                let widened =
                    self.widen_arithmetic(definition, user, next).or_else(|| self.widen_offset(definition, user));
                if widened.is_some() {
                    return widened;
                }
                false
            }
        };
        if !is_done {
            self.truncate_for(definition, user);
        }
        None
    }

    fn drop_extension(&mut self, definition: Widened, user: Inst) -> bool {
        let signed = self.editor[user].opcode == Opcode::SExt;
        if !definition.serves(signed)
            && !self.editor[user].flags.contains(Flags::NNEG)
            && !self.seen_from(definition, user).serves(signed)
        {
            return false;
        }
        let ty = self.editor[user].ty;
        match ty.int_width().cmp(&definition.extension.ty.int_width()) {
            Ordering::Equal => self.replace(user, definition.wide),
            Ordering::Less => {
                let cut = self.truncated(definition, ty, user);
                self.replace(user, cut);
            }
            Ordering::Greater => self.editor.set_operand(user, 0, definition.wide),
        }
        true
    }

    /// Gives a user the wide value, truncated, in place of the narrow one.
    fn truncate_for(&mut self, definition: Widened, user: Inst) {
        let operands = 0..self.editor.operands(user).len();
        let slots = operands.map(|index| self.editor.operand_use(user, index));
        let slots: Vec<_> = slots.filter(|&slot| self.editor.used_value(slot) == definition.narrow).collect();
        let blocks = slots.iter().map(|&slot| self.editor.use_block(slot));
        let reachable = blocks.filter(|&block| self.dominators.is_reachable(block));
        let Some(block) = reachable.reduce(|a, b| self.dominators.common_dominator(a, b)) else { return };
        let is_phi = self.editor[user].opcode == Opcode::Phi;
        let at = if is_phi { terminator_of(self.editor, block) } else { user };
        // A truncation for a phi outside the loop must stand inside it, and none can stand before a pad.
        let home = self.loops.innermost(self.editor.block_of(definition.narrow));
        if self.editor[at].opcode.is_pad() || is_phi && self.loops.innermost(block) != home {
            return;
        }
        let cut = self.truncated(definition, self.editor[definition.narrow].ty, at);
        for slot in slots {
            self.editor.set_use(slot, cut);
        }
    }

    fn truncated(&mut self, definition: Widened, ty: Type, at: Inst) -> Value {
        self.editor.build_before(at);
        let cut = self.editor.cast(Opcode::Trunc, definition.wide, ty);
        self.editor.set_flags(cut, no_wrap_flags(|signed| definition.serves(signed)));
        self.maybe_dead.push(cut.into());
        cut.into()
    }

    /// The wide value leaves the loop, and is truncated there.
    fn widen_lcssa_phi(&mut self, definition: Widened, phi: Inst) {
        let Some(first) = self.editor.first_insertion_point(self.editor.block_of(phi)) else { return };
        if self.editor.users(phi).any(|user| self.editor[user].opcode.is_pad()) {
            return;
        }
        self.editor.build_before(phi);
        let incoming = (definition.wide.into(), self.editor.incoming_block(phi, 0));
        let wide = self.editor.phi(definition.extension.ty, &[incoming]);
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
            at = terminator_of(self.editor, preheader);
        }
        self.expander().cast(extension.opcode(), value, extension.ty, at)
    }

    fn wide_operands(&mut self, definition: Widened, user: Inst, signed: bool) -> [Value; 2] {
        [0, 1].map(|index| match self.editor.operand(user, index) {
            operand if operand == definition.narrow => definition.wide.into(),
            operand => self.extended_operand(operand, Extension { signed, ..definition.extension }, user),
        })
    }

    fn widen_comparison(&mut self, definition: Widened, compare: Inst) -> bool {
        let Some(predicate) = self.editor.predicate(compare) else { return false };
        let takes_either = if predicate.is_equality() {
            !definition.is_non_negative
        } else {
            self.editor[compare].flags.contains(Flags::SAMESIGN)
        };
        let signed = if takes_either { definition.extension.signed } else { predicate.is_signed() };
        if predicate.is_signed() && !signed
            || !definition.serves(signed) && !self.seen_from(definition, compare).serves(signed)
        {
            return false;
        }
        let operands = self.wide_operands(definition, compare, signed);
        self.editor.set_operands(compare, &operands);
        true
    }

    /// An operation whose flags say that it does not wrap.
    fn widen_arithmetic(&mut self, definition: Widened, user: Inst, next: Inst) -> Option<Widened> {
        let opcode = self.editor[user].opcode;
        let mut flags = self.editor[user].flags;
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
        self.affine_of(user.into())?;
        let extension = Extension { signed, ..definition.extension };
        if self.editor.operand(next, 0) == definition.wide && self.is_increment(user, next, extension) {
            if self.dominates(user, next) && self.loops.innermost(self.editor.block_of(user)) == Some(self.of) {
                self.editor.move_inst(next, Position::Before(user));
            }
            if self.dominates(next, user) {
                return Some(self.pair(user, next, extension));
            }
        }
        let [a, b] = self.wide_operands(definition, user, signed);
        // Sign-extended operands make an unsigned product wrap where the narrow one did not.
        if signed && matches!(opcode, Opcode::Mul | Opcode::Shl) && !definition.is_non_negative {
            flags -= Flags::NUW;
        }
        self.editor.build_before(user);
        let wide = self.editor.binary(opcode, flags, a, b);
        self.maybe_dead.push(wide.into());
        Some(self.pair(user, wide, extension))
    }

    /// Whether it is a `not` that is extended, alone or in a sum: `p[i - j - 1]` is written `p[i + ~j]`.
    fn is_extended_not(&self, inst: Inst) -> bool {
        let function = self.editor.function();
        let is_sext = |user: Inst| function[user].opcode == Opcode::SExt;
        let leads_to_sext =
            |user| is_sext(user) || function[user].opcode == Opcode::Add && function.users(user).any(is_sext);
        function.as_not(inst.into()).is_some() && self.contains(inst) && function.users(inst).any(leads_to_sext)
    }

    fn widen_not(&mut self, definition: Widened, user: Inst) -> Widened {
        let extension = Extension { signed: true, ..definition.extension };
        self.editor.build_before(user);
        let wide =
            self.editor.binary(Opcode::Xor, Flags::empty(), definition.wide, self.editor.cx.int_of(extension.ty, -1));
        self.maybe_dead.push(wide.into());
        self.pair(user, wide, extension)
    }

    /// Whether a user of the narrow variable, extended, is the wide variable's increment.
    fn is_increment(&mut self, user: Inst, next: Inst, extension: Extension) -> bool {
        let function = self.editor.function();
        let width = extension.ty.int_width().expect("an integer");
        if let Some((_, amount)) = function.with_constant(user.into(), Opcode::Add)
            && let Some(step) = function.int(function.operand(next, 1))
        {
            return step == if extension.signed { amount.sext(width) } else { amount.zext(width) };
        }
        let mut scev = self.scev();
        match (scev.extended(user.into(), width, extension.signed), scev.of(next.into())) {
            (Some(wanted), Some(stepped)) => scev.are_equal(wanted, stepped),
            _ => false,
        }
    }

    /// A sum with a constant that is extended, and that does not wrap wherever it is used: `p[i - 1]` behind `i != 0`.
    fn widen_offset(&mut self, definition: Widened, user: Inst) -> Option<Widened> {
        let Extension { ty, signed } = definition.extension;
        let (_, amount) = self.editor.function().with_constant(user.into(), Opcode::Add)?;
        let is_extended = self.editor.users(user).any(|next| self.editor[next].opcode == definition.extension.opcode());
        if !is_extended || !self.contains(user) {
            return None;
        }
        let point = self.point_of_uses(user);
        let expr = self.scev().of(definition.narrow.into())?;
        let bounds = self.scev().bounds_at(expr, point);
        let fits = if signed || !amount.is_negative() {
            bounds.fits(Opcode::Add, signed, &Bounds::of_constant(amount.clone()))
        } else {
            bounds.fits(Opcode::Sub, false, &Bounds::of_constant(amount.neg()))
        };
        if !fits {
            return None;
        }
        let flags = if signed || amount.is_negative() { Flags::NSW } else { Flags::NO_WRAP };
        self.editor.build_before(user);
        let wide =
            self.editor.binary(Opcode::Add, flags, definition.wide, self.editor.cx.int(amount.sext(ty.int_width()?)));
        self.maybe_dead.push(wide.into());
        Some(self.pair(user, wide, definition.extension))
    }
}
