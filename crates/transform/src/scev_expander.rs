//! The SCEV expander: builds the instructions that compute a SCEV.
//!
//! Each part goes to the preheader of the outermost loop that it is invariant in. A value that already computes a part is
//! reused, and loses the flags by which it could be poison where the SCEV is not. An AddRec is an offset from an
//! induction variable with the same step, or else a new one. Nothing is built that could trap.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::{AddRec, MinMax, Point, ScalarEvolution, Scev, ScevCache, ScevKind, ScevPredicate};
use sloyd_analysis::{Analyses, Facts, Inspect};
use sloyd_ir::{Const, Editor, Flags, Inst, Int, Intrinsic, Loops, Md, Opcode, Position, Type, Value};
use sloyd_target::DIVISION_COST;

use crate::Simplify;

/// So many new instructions are worth a simpler loop.
const CHEAP: u32 = 4;
/// What would take more is not built at all.
const MAX_COST: u32 = 64;

/// Out of how many loops a part is moved. The rest is left to `licm`.
const MAX_HOISTS: usize = 8;
/// How many instructions of an existing value are searched for poison.
const MAX_REUSED_PARTS: usize = 16;

pub struct ScevExpander<'r, 'a> {
    pub editor: &'r mut Editor<'a>,
    pub analyses: &'r Analyses,
    pub cache: &'r mut ScevCache,
    pub simplify: &'r dyn Simplify,
    /// Gets the new instructions, of which some may stay unused. They must not be erased while the cache is in use.
    pub inserted: &'r mut Vec<Value>,
}

impl<'r> ScevExpander<'r, '_> {
    fn scev(&mut self) -> ScalarEvolution<'_> {
        self.cache.scev(Facts::new(self.editor.function(), self.analyses))
    }

    fn loops(&self) -> &'r Loops {
        self.analyses.loops(self.editor)
    }

    /// About how many instructions it takes to have a SCEV just before `at`; none if it cannot safely be had.
    pub fn cost(&mut self, expr: Scev, at: Inst) -> Option<u32> {
        if self.existing(expr, at).is_some() {
            return Some(0);
        }
        let operands = self.cache.operands(expr);
        let mut total = match self.cache.kind(expr).clone() {
            ScevKind::Constant(_) => 0,
            ScevKind::Unknown(value) | ScevKind::PtrToInt(value) => return self.is_available(value, at).then_some(0),
            ScevKind::Cast(opcode, _) => u32::from(opcode != Opcode::Trunc),
            ScevKind::Mul(_) if self.scev().scale_of(expr).0.is_all_ones() => operands.len() as u32 - 2,
            ScevKind::Add(_) | ScevKind::Mul(_) => operands.len() as u32 - 1,
            ScevKind::MinMax(..) => 2 * (operands.len() as u32 - 1),
            ScevKind::UDiv(_, divisor) => match self.cache.as_constant(divisor) {
                Some(divisor) if divisor.is_zero() => return None,
                Some(divisor) if divisor.is_power_of_two() => 1,
                Some(_) => DIVISION_COST,
                None if self.may_be_zero(divisor, at) => return None,
                None => 2 * DIVISION_COST,
            },
            ScevKind::AddRec(rec) => {
                if let Some(offset) = self.offset_from_variable(expr, at).and_then(|(_, offset)| self.cost(offset, at))
                {
                    return Some(offset + 1);
                }
                let [before, around] = self.places_of_variable(rec, at)?;
                let total = self.cost(rec.start, before)? + self.cost(rec.step, around)? + 2;
                return if total < MAX_COST { Some(total) } else { None };
            }
        };
        for operand in operands {
            total += self.cost(operand, at)?;
            if total >= MAX_COST {
                return None;
            }
        }
        Some(total)
    }

    fn may_be_zero(&mut self, expr: Scev, at: Inst) -> bool {
        let point = Point::In(self.editor.block_of(at));
        self.scev().bounds_at(expr, point).least(false).is_zero()
    }

    pub fn can_expand(&mut self, expr: Scev, at: Inst) -> bool {
        self.cost(expr, at).is_some()
    }

    pub fn is_cheap(&mut self, expr: Scev, at: Inst) -> bool {
        self.cost(expr, at).is_some_and(|cost| cost <= CHEAP)
    }

    /// Whether a value may be used just before `at`, in LCSSA form.
    fn is_available(&self, value: Value, at: Inst) -> bool {
        let home = value.as_inst().and_then(|inst| self.loops().innermost(self.editor.block_of(inst)));
        self.analyses.dominators(self.editor).value_dominates(self.editor, value, at)
            && home.is_none_or(|home| self.loops().contains(home, self.editor.block_of(at)))
    }

    /// A value with this SCEV, and the instructions whose flags must go for it to be poison no more often.
    fn existing(&self, expr: Scev, at: Inst) -> Option<(Value, Vec<Inst>)> {
        let mut candidates =
            self.cache.values_of(expr).iter().filter(|&&value| !value.is_const() && self.is_available(value, at));
        candidates.find_map(|&value| Some((value, self.parts_of(value, expr)?)))
    }

    /// The instructions between a value and the leaves of its SCEV. None if one of them cannot do without its poison.
    fn parts_of(&self, value: Value, expr: Scev) -> Option<Vec<Inst>> {
        let facts = Facts::new(self.editor.function(), self.analyses);
        let mut pending = vec![value];
        let mut parts = Vec::new();
        while let Some(part) = pending.pop() {
            let is_leaf =
                |kind: &ScevKind| matches!(*kind, ScevKind::Unknown(leaf) | ScevKind::PtrToInt(leaf) if leaf == part);
            if part.is_const()
                || self.cache.is_built_variable(part)
                || facts.is_not_poison(part)
                || self.cache.any_part(expr, is_leaf)
            {
                continue;
            }
            let inst = part.as_inst()?;
            // A disjoint `or` is a sum only by its flag.
            let rests_on_promise = matches!(self.editor[inst].opcode, Opcode::Phi | Opcode::Or)
                || facts.function.call(inst).is_some() && facts.has_poison_annotations(inst);
            if rests_on_promise
                || !facts.is_computation(inst)
                || facts.can_make_poison(inst)
                || parts.len() == MAX_REUSED_PARTS
            {
                return None;
            }
            parts.push(inst);
            pending.extend(self.editor.operands(inst));
        }
        Some(parts)
    }

    /// For an AddRec of a loop around `at`: an induction variable that takes the same steps and is never poison, and what
    /// must be added to it.
    fn offset_from_variable(&mut self, expr: Scev, at: Inst) -> Option<(Inst, Scev)> {
        let loops = self.loops();
        let wanted = self.cache.as_affine(expr)?;
        if !loops.contains(wanted.of, self.editor.block_of(at)) {
            return None;
        }
        let latch = loops.latch(self.editor, wanted.of)?;
        let ty = Type::int(self.cache.width(expr));
        let mut scev = self.scev();
        let facts = scev.facts;
        let function = scev.facts.function;
        for phi in function.body.phis(loops.header(wanted.of)).filter(|&phi| function[phi].ty == ty) {
            let own = scev.of(phi.into())?;
            let Some(next) = function.incoming_from(phi, latch)?.as_inst() else { continue };
            if scev.as_affine_in(own, wanted.of).is_none_or(|rec| rec.step != wanted.step) {
                continue;
            }
            let starts_sound =
                function.operands(phi).iter().all(|&value| value == next || facts.is_well_defined(value));
            let is_plain_step = facts.flags(next.into()).is_empty()
                && function.operands(next).iter().all(|&operand| operand == phi || function.as_int(operand).is_some());
            if facts.is_undefined_if_poison(phi)
                || starts_sound && (is_plain_step || facts.is_undefined_if_poison(next))
            {
                return Some((phi, scev.sub(expr, own)));
            }
        }
        None
    }

    /// Where a new induction variable for a loop around `at` gets its first value, and where its next.
    fn places_of_variable(&self, rec: AddRec, at: Inst) -> Option<[Inst; 2]> {
        let loops = self.loops();
        let blocks = [loops.preheader(self.editor, rec.of)?, loops.latch(self.editor, rec.of)?];
        if !loops.contains(rec.of, self.editor.block_of(at)) || loops.innermost(blocks[1]) != Some(rec.of) {
            return None;
        }
        Some(blocks.map(|block| terminator_of(self.editor, block)))
    }

    fn build_variable(&mut self, rec: AddRec, at: Inst) -> Value {
        let [before, around] = self.places_of_variable(rec, at).expect("it can be expanded");
        let start = self.expand(rec.start, before);
        let step = self.expand(rec.step, around);
        self.editor.build_at(Position::Start(self.loops().header(rec.of)), Md::NULL);
        let phi = self.editor.phi(self.editor.type_of(start), &[(start, self.editor.block_of(before))]);
        self.editor.set_name(phi, "indvar");
        let next = self.add(phi.into(), step, around);
        self.editor.add_incoming(phi, next, self.editor.block_of(around));
        self.cache.record_variable(phi.into());
        phi.into()
    }

    /// The SCEV must be one that [can be expanded](Self::can_expand).
    pub fn expand(&mut self, expr: Scev, mut at: Inst) -> Value {
        for _ in 0..MAX_HOISTS {
            let Some(around) = self.loops().innermost(self.editor.block_of(at)) else { break };
            let Some(preheader) = self.loops().preheader(self.editor, around) else { break };
            let above = terminator_of(self.editor, preheader);
            if !self.scev().is_invariant(expr, around) || !self.can_expand(expr, above) {
                break;
            }
            at = above;
        }
        if let Some((value, parts)) = self.existing(expr, at) {
            for part in parts {
                self.editor.set_flags(part, self.editor[part].flags - Flags::POISON);
            }
            return value;
        }
        let value = self.build(expr, at);
        self.cache.record(expr, value);
        value
    }

    /// Builds all these SCEVs before `at`, or else none of them.
    pub fn expand_all(&mut self, wanted: &[Scev], at: Inst) -> Option<FxHashMap<Scev, Value>> {
        if !wanted.iter().all(|&expr| self.can_expand(expr, at)) {
            return None;
        }
        Some(wanted.iter().map(|&expr| (expr, self.expand(expr, at))).collect())
    }

    /// Builds an `i1` that says whether all the predicates hold, and that is safe to branch on. None, with nothing
    /// built, if one cannot be expanded.
    pub fn expand_check(&mut self, predicates: &[ScevPredicate], at: Inst) -> Option<Value> {
        if !predicates.iter().all(|each| self.can_expand(each.left, at) && self.can_expand(each.right, at)) {
            return None;
        }
        let mut all = None;
        for each in predicates {
            let (left, right) = (self.expand(each.left, at), self.expand(each.right, at));
            self.editor.build_before(at);
            let test = self.editor.compare(each.predicate, left, right);
            let test = self.folded(test);
            // The loop may be left before it looks at a bound that is poison, and that must not hide a test that fails.
            let test = self.editor.unary(Opcode::Freeze, Flags::empty(), test);
            let test = self.folded(test);
            all = Some(all.map_or(test, |all| self.binary(Opcode::And, all, test, at)));
        }
        Some(all.unwrap_or(Const::TRUE.into()))
    }

    fn build(&mut self, expr: Scev, at: Inst) -> Value {
        let cx = self.editor.cx;
        let ty = Type::int(self.cache.width(expr));
        match self.cache.kind(expr).clone() {
            ScevKind::Constant(int) => cx.int(int).into(),
            ScevKind::Unknown(value) => value,
            ScevKind::PtrToInt(pointer) => self.cast(Opcode::PtrToInt, pointer, ty, at),
            ScevKind::Cast(opcode, inner) => {
                let operand = self.expand(inner, at);
                let cast = self.cast(opcode, operand, ty, at);
                if let Some(cast) = cast.as_inst()
                    && opcode == Opcode::ZExt
                    && self.has_own_bounds(inner)
                    && self.scev().bounds(inner).is_non_negative()
                {
                    self.editor.set_flags(cast, Flags::NNEG);
                }
                cast
            }
            ScevKind::Add(terms) => self.build_add(&terms, at),
            ScevKind::Mul(factors) => self.build_mul(expr, &factors, at),
            ScevKind::UDiv(dividend, divisor) => {
                let dividend = self.expand(dividend, at);
                let Some(divisor) = self.cache.as_constant(divisor) else {
                    let divisor = self.build_nonzero(divisor, at);
                    return self.binary(Opcode::UDiv, dividend, divisor, at);
                };
                match divisor.exact_log2() {
                    Some(shift) => self.binary(Opcode::LShr, dividend, cx.int_of(ty, shift.into()).into(), at),
                    None => self.binary(Opcode::UDiv, dividend, cx.int(divisor).into(), at),
                }
            }
            ScevKind::MinMax(kind, operands) => self.build_min_max(kind, &operands, at),
            ScevKind::AddRec(rec) => {
                let found = self.offset_from_variable(expr, at).filter(|&(_, offset)| self.can_expand(offset, at));
                let Some((variable, offset)) = found else { return self.build_variable(rec, at) };
                if self.scev().is_zero(offset) {
                    return variable.into();
                }
                let offset = self.expand(offset, at);
                self.add(variable.into(), offset, at)
            }
        }
    }

    /// A divisor whose range excludes zero may still be poison.
    fn build_nonzero(&mut self, divisor: Scev, at: Inst) -> Value {
        let value = self.expand(divisor, at);
        let ty = self.editor.type_of(value);
        self.editor.build_before(at);
        let frozen = self.editor.unary(Opcode::Freeze, Flags::empty(), value);
        self.editor.call_intrinsic(Intrinsic::Umax, ty, &[frozen.into(), self.editor.cx.int_of(ty, 1).into()]).into()
    }

    /// False if its range may rest on the flags of an induction variable, which say nothing of new instructions.
    fn has_own_bounds(&self, expr: Scev) -> bool {
        !self.cache.has_add_rec(expr)
    }

    /// What is added comes first, then a constant, and then what is subtracted.
    fn build_add(&mut self, terms: &[Scev], at: Inst) -> Value {
        if let Some(&base) = terms.iter().find(|&&term| self.cache.is_pointer(term)) {
            let others: Vec<Scev> = terms.iter().copied().filter(|&term| term != base).collect();
            let offset = self.scev().add(&others);
            let (base, offset) = (self.expand(base, at), self.expand(offset, at));
            return self.add(base, offset, at);
        }
        let mut ordered: Vec<(bool, Scev)> =
            terms.iter().rev().map(|&term| (self.scev().scale_of(term).0.is_negative(), term)).collect();
        ordered.sort_by_key(|&(is_subtracted, _)| is_subtracted);
        let mut total = self.expand(ordered[0].1, at);
        for &(is_subtracted, term) in &ordered[1..] {
            if is_subtracted {
                let negated = self.scev().negated(term);
                let value = self.expand(negated, at);
                total = self.binary(Opcode::Sub, total, value, at);
            } else {
                let value = self.expand(term, at);
                let (a, b) = if total.is_const() { (value, total) } else { (total, value) };
                total = self.binary(Opcode::Add, a, b, at);
            }
        }
        if let [(_, variable), (false, constant)] = ordered[..]
            && let Some(sum) = total.as_inst()
            && self.cache.as_constant(constant).is_some()
            && self.has_own_bounds(variable)
        {
            let (a, b) = (self.scev().bounds(variable), self.scev().bounds(constant));
            self.editor.set_flags(sum, no_wrap_flags(|signed| a.fits(Opcode::Add, signed, &b)));
        }
        total
    }

    fn build_mul(&mut self, expr: Scev, factors: &[Scev], at: Inst) -> Value {
        let cx = self.editor.cx;
        let (scale, rest) = self.scev().scale_of(expr);
        if scale.is_one() {
            let values: Vec<Value> = factors.iter().rev().map(|&factor| self.expand(factor, at)).collect();
            return values.into_iter().reduce(|a, b| self.binary(Opcode::Mul, a, b, at)).expect("it has factors");
        }
        let rest = self.expand(rest, at);
        let number = |value: u32| Value::from(cx.int(Int::new(scale.width(), value.into())));
        if scale.is_all_ones() {
            self.binary(Opcode::Sub, number(0), rest, at)
        } else if let Some(shift) = scale.exact_log2() {
            self.binary(Opcode::Shl, rest, number(shift), at)
        } else {
            self.binary(Opcode::Mul, rest, cx.int(scale).into(), at)
        }
    }

    fn build_min_max(&mut self, kind: MinMax, operands: &[Scev], at: Inst) -> Value {
        let (intrinsic, name) = match kind {
            MinMax::UMax => (Intrinsic::Umax, "umax"),
            MinMax::SMax => (Intrinsic::Smax, "smax"),
            MinMax::UMin | MinMax::SequentialUMin => (Intrinsic::Umin, "umin"),
            MinMax::SMin => (Intrinsic::Smin, "smin"),
        };
        let mut result = None;
        for (index, &operand) in operands.iter().enumerate().rev() {
            let mut value = self.expand(operand, at);
            self.editor.build_before(at);
            if kind == MinMax::SequentialUMin && index > 0 && !value.is_const() {
                value = self.editor.unary(Opcode::Freeze, Flags::empty(), value).into();
            }
            if let Some(so_far) = result {
                value = self.editor.call_intrinsic(intrinsic, self.editor.type_of(value), &[so_far, value]).into();
                self.editor.set_name(value, name);
            }
            result = Some(value);
        }
        result.expect("it has operands")
    }

    /// A sum of integers, or a step from a pointer.
    fn add(&mut self, a: Value, b: Value, at: Inst) -> Value {
        let (base, offset) = if self.editor.type_of(b).is_ptr() { (b, a) } else { (a, b) };
        if !self.editor.type_of(base).is_ptr() {
            return self.binary(Opcode::Add, a, b, at);
        }
        self.editor.build_before(at);
        let step = self.editor.gep(Type::I8, Flags::empty(), &[base, offset]);
        self.editor.set_name(step, "scevgep");
        self.folded(step)
    }

    fn binary(&mut self, opcode: Opcode, a: Value, b: Value, at: Inst) -> Value {
        self.editor.build_before(at);
        let inst = self.editor.binary(opcode, Flags::empty(), a, b);
        self.folded(inst)
    }

    pub fn cast(&mut self, opcode: Opcode, value: Value, to: Type, at: Inst) -> Value {
        self.editor.build_before(at);
        let inst = self.editor.cast(opcode, value, to);
        self.folded(inst)
    }

    /// A new instruction, or the constant that it comes to.
    pub fn folded(&mut self, inst: Inst) -> Value {
        self.inserted.push(inst.into());
        if self.editor.operands(inst).iter().all(|operand| operand.is_const())
            && let Some(constant) = self.simplify.simplified(self.editor.function(), self.analyses, inst)
        {
            return constant;
        }
        inst.into()
    }
}

/// `nuw` if an operation fits as unsigned, and `nsw` if it fits as signed.
pub fn no_wrap_flags(mut fits: impl FnMut(bool) -> bool) -> Flags {
    let mut flags = Flags::empty();
    if fits(false) {
        flags |= Flags::NUW;
    }
    if fits(true) {
        flags |= Flags::NSW;
    }
    flags
}
