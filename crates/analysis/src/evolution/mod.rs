//! Scalar evolution: integers and pointers as formulas in the number of times that loops have gone round.
//!
//! A formula is wrapping arithmetic, and equals its value **unless that value is poison**. A recurrence may carry
//! flags that say it has not wrapped; they are part of its identity and come only from the values that it describes,
//! so one induction variable's promise never leaks to another that happens to count alike.

mod algebra;
mod bounds;
mod counts;
mod order;

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use sloyd_ir::{Block, Flags, Inst, Int, Intrinsic, Opcode, Predicate, Type, Value};
use smallvec::SmallVec;

pub use bounds::Bounds;
pub use counts::ExitCount;
pub use order::Point;

use crate::{Facts, Inspect, Loop, Loops, Pointers, Step};

/// How many instructions back a formula reaches.
const MAX_DEPTH: u32 = 24;
/// How many nodes a value's formula may have when written out, since it is walked as a tree.
const MAX_SIZE: u32 = 256;

/// A formula. Equal handles mean equal formulas; they are numbered in the order in which they were first met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(u32);

pub type Formulas = SmallVec<[Formula; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Extreme {
    UMax,
    SMax,
    UMin,
    SMin,
    /// The unsigned minimum, where an operand may be poison if an earlier one is zero.
    FirstUMin,
}

/// `start + step * n`, where the loop has gone round `n` times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recurrence {
    pub start: Formula,
    pub step: Formula,
    pub of: Loop,
    /// `nuw` and `nsw`: no step so far has wrapped.
    pub flags: Flags,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Int),
    /// `trunc`, `zext` or `sext`.
    Cast(Opcode, Formula),
    Sum(Formulas),
    Product(Formulas),
    Quotient(Formula, Formula),
    Recurrence(Recurrence),
    Extreme(Extreme, Formulas),
    /// A pointer as an integer, which is based on nothing.
    Address(Value),
    /// An integer or a pointer of which no more is known. A pointer's formula has exactly one pointer among its terms.
    Opaque(Value),
}

/// What is known of a formula without walking it.
#[derive(Clone, Copy)]
struct Summary {
    /// Of the formula written out, with a shared part counted wherever it occurs.
    size: u32,
    /// Its low 64 bits under two arbitrary choices of all that varies.
    samples: [u64; 2],
    has_pointer: bool,
    has_recurrence: bool,
}

/// What has been worked out about one function. It stays true while values are only replaced by equal ones, and no
/// instruction that it has met is erased.
#[derive(Default)]
pub struct Evolution {
    nodes: Vec<(Node, u32)>,
    summaries: Vec<Summary>,
    /// Hashed by their nodes.
    numbers: HashTable<Formula>,
    of_value: FxHashMap<Value, Formula>,
    /// The values that have each formula, in the order in which they were met.
    values: FxHashMap<Formula, SmallVec<[Value; 2]>>,
    bounds: FxHashMap<Formula, Bounds>,
    /// By the depth of the question too, since a deep one looks less far.
    local_bounds: FxHashMap<(Formula, Point, u32), Bounds>,
    differences: FxHashMap<(Formula, Formula), Formula>,
    comparisons: FxHashMap<(Point, u32), std::rc::Rc<[order::Comparison]>>,
    counts: FxHashMap<(Loop, Block), Option<ExitCount>>,
    conditions: FxHashMap<Point, std::rc::Rc<[order::Condition]>>,
    /// The recurrences whose wrapping is being decided, so that the question does not ask itself.
    deciding: FxHashSet<Formula>,
    depth: u32,
}

impl Evolution {
    pub fn view<'a>(&'a mut self, facts: Facts<'a>) -> View<'a> {
        /// Few loops need fewer formulas.
        const USUAL: usize = 56;
        if self.nodes.capacity() == 0 {
            (self.nodes, self.summaries) = (Vec::with_capacity(USUAL), Vec::with_capacity(USUAL));
            self.numbers = HashTable::with_capacity(USUAL);
        }
        View { known: self, loops: facts.loops(), facts }
    }

    pub fn node(&self, formula: Formula) -> &Node {
        &self.nodes[formula.0 as usize].0
    }

    pub fn width(&self, formula: Formula) -> u32 {
        self.nodes[formula.0 as usize].1
    }

    pub fn as_constant(&self, formula: Formula) -> Option<Int> {
        if let Node::Constant(int) = self.node(formula) { Some(int.clone()) } else { None }
    }

    pub fn as_recurrence(&self, formula: Formula) -> Option<Recurrence> {
        if let Node::Recurrence(recurrence) = *self.node(formula) { Some(recurrence) } else { None }
    }

    pub fn operands(&self, formula: Formula) -> Formulas {
        match *self.node(formula) {
            Node::Cast(_, operand) => Formulas::from_slice(&[operand]),
            Node::Quotient(a, b) | Node::Recurrence(Recurrence { start: a, step: b, .. }) => {
                Formulas::from_slice(&[a, b])
            }
            Node::Sum(ref all) | Node::Product(ref all) | Node::Extreme(_, ref all) => Formulas::from_slice(all),
            Node::Constant(_) | Node::Address(_) | Node::Opaque(_) => Formulas::new(),
        }
    }

    /// Whether `holds` of the formula or of any part of it.
    pub fn any_part(&self, formula: Formula, mut holds: impl FnMut(&Node) -> bool) -> bool {
        if self.summary(formula).size == 1 {
            return holds(self.node(formula));
        }
        let (mut pending, mut seen) = (Formulas::from_slice(&[formula]), SmallVec::<[Formula; 16]>::new());
        while let Some(part) = pending.pop() {
            if !seen.contains(&part) {
                if holds(self.node(part)) {
                    return true;
                }
                seen.push(part);
                pending.extend(self.operands(part));
            }
        }
        false
    }

    /// The values met so far that have this formula.
    pub fn values_of(&self, formula: Formula) -> &[Value] {
        self.values.get(&formula).map_or(&[], |values| values)
    }

    /// Notes that a new value has been built for a formula.
    pub fn record(&mut self, formula: Formula, value: Value) {
        self.values.entry(formula).or_default().push(value);
    }

    fn summary(&self, formula: Formula) -> Summary {
        self.summaries[formula.0 as usize]
    }

    /// False if the two differ by more than a constant. Most pairs are told apart so, without building their difference.
    fn may_keep_distance(&self, a: Formula, b: Formula) -> bool {
        self.are_alike(a, b, self.sampled_gap(a, b, 0) ^ self.sampled_gap(a, b, 1))
    }

    fn may_be_equal(&self, a: Formula, b: Formula) -> bool {
        self.are_alike(a, b, self.sampled_gap(a, b, 0))
    }

    fn sampled_gap(&self, a: Formula, b: Formula, at: usize) -> u64 {
        self.summary(a).samples[at].wrapping_sub(self.summary(b).samples[at])
    }

    /// Whether the two have one width, within which `differences` has no bit.
    fn are_alike(&self, a: Formula, b: Formula, differences: u64) -> bool {
        self.width(a) == self.width(b) && differences.trailing_zeros() >= self.width(a).min(64)
    }

    fn sample(&self, formula: Formula, at: usize) -> u64 {
        let of = |part: &Formula| self.summary(*part).samples[at];
        let arbitrary =
            |seed: u64| ((2 * seed + at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20).wrapping_pow(3);
        match self.node(formula) {
            Node::Constant(int) => int.low_u64(),
            Node::Sum(terms) => terms.iter().map(of).fold(0, u64::wrapping_add),
            Node::Product(factors) => factors.iter().map(of).fold(1, u64::wrapping_mul),
            Node::Recurrence(Recurrence { start, step, of: repeated, .. }) => {
                of(start).wrapping_add(of(step).wrapping_mul(arbitrary(1 << 32 | repeated.index() as u64)))
            }
            _ => arbitrary(formula.0.into()),
        }
    }
}

/// An [`Evolution`], with the function as it now is.
pub struct View<'a> {
    known: &'a mut Evolution,
    pub facts: Facts<'a>,
    pub loops: &'a Loops,
}

impl std::ops::Deref for View<'_> {
    type Target = Evolution;

    fn deref(&self) -> &Evolution {
        self.known
    }
}

impl View<'_> {
    fn intern(&mut self, node: Node, width: u32) -> Formula {
        let (known, key) = (&mut *self.known, (node, width));
        let Evolution { nodes, numbers, .. } = known;
        let hash = |formula: &Formula| FxBuildHasher.hash_one(&nodes[formula.0 as usize]);
        let entry = match numbers.entry(FxBuildHasher.hash_one(&key), |formula| nodes[formula.0 as usize] == key, hash)
        {
            Entry::Occupied(entry) => return *entry.get(),
            Entry::Vacant(entry) => entry,
        };
        let formula = *entry.insert(Formula(nodes.len() as u32)).get();
        nodes.push(key);
        let parts = known.operands(formula).into_iter().map(|part| known.summary(part));
        let has_pointer = match *known.node(formula) {
            Node::Opaque(value) => self.facts.function.type_of(value).is_ptr(),
            _ => parts.clone().any(|part| part.has_pointer),
        };
        let has_recurrence = known.as_recurrence(formula).is_some() || parts.clone().any(|part| part.has_recurrence);
        let size = parts.map(|part| part.size).fold(1, u32::saturating_add);
        let samples = [0, 1].map(|at| known.sample(formula, at));
        known.summaries.push(Summary { size, samples, has_pointer, has_recurrence });
        formula
    }

    /// The width of the formulas of a type: an integer's, or that of a pointer that is all address.
    pub fn width_of(&self, ty: Type) -> Option<u32> {
        let pointer = || Some(self.facts.function.cx.layout().pointer(ty.address_space()?));
        ty.int_width().or_else(|| {
            pointer().filter(|spec| !spec.non_integral && spec.bits == spec.index_bits).map(|spec| spec.bits)
        })
    }

    pub fn of(&mut self, value: Value) -> Option<Formula> {
        if let Some(&known) = self.known.of_value.get(&value) {
            return Some(known);
        }
        let function = self.facts.function;
        let width = self.width_of(function.type_of(value))?;
        let is_reachable = |inst: Inst| self.facts.dominators().is_reachable(function.block_of(inst));
        let found = match (function.as_int(value), value.as_inst()) {
            (Some(int), _) => Some(self.constant(int)),
            (_, Some(inst)) if is_reachable(inst) => self.deeper(|view| view.of_instruction(inst, width)),
            _ => self.of_step(value, width),
        };
        let found = found.filter(|&formula| self.summary(formula).size <= MAX_SIZE);
        let formula = found.unwrap_or_else(|| self.intern(Node::Opaque(value), width));
        self.known.of_value.insert(value, formula);
        self.known.values.entry(formula).or_default().push(value);
        Some(formula)
    }

    /// Runs a step of a recursive question, unless the recursion has gone far enough.
    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.known.depth += 1;
        let result = (self.known.depth <= MAX_DEPTH).then(|| step(self)).flatten();
        self.known.depth -= 1;
        result
    }

    /// Whether the formula has one value for as long as the loop runs.
    pub fn is_invariant(&self, formula: Formula, of: Loop) -> bool {
        !self.any_part(formula, |node| match *node {
            Node::Recurrence(recurrence) => recurrence.of == of || !self.loops.encloses(recurrence.of, of),
            Node::Opaque(value) | Node::Address(value) => !self.loops.is_invariant(&self.facts.function, of, value),
            _ => false,
        })
    }

    fn of_instruction(&mut self, inst: Inst, width: u32) -> Option<Formula> {
        use Opcode::*;
        let (function, data) = (self.facts.function, &self.facts.function.body[inst]);
        let operands = function.body.operands(inst);
        let amount = operands.get(1).and_then(|&amount| function.as_int(amount));
        let shift = amount.as_ref().map(|amount| amount.clamp_to(width)).filter(|&shift| shift < width);
        Some(match data.opcode {
            Phi => return self.of_phi(inst),
            GetElementPtr => return self.of_step(inst.into(), width),
            Add | Sub => return self.of_sum(inst),
            Or if data.flags.contains(Flags::DISJOINT) => return self.of_sum(inst),
            Mul | UDiv | URem => {
                let (a, b) = (self.of(operands[0])?, self.of(operands[1])?);
                match data.opcode {
                    Mul => self.product(&[a, b]),
                    UDiv => self.quotient(a, b),
                    _ => self.remainder(a, b),
                }
            }
            Shl | LShr => {
                let (a, power) = (self.of(operands[0])?, self.constant(Int::one_bit(width, shift?)));
                if data.opcode == Shl { self.product(&[a, power]) } else { self.quotient(a, power) }
            }
            And => {
                let power = amount.map(|mask| mask.add_i64(1)).filter(Int::is_power_of_two)?;
                let (a, power) = (self.of(operands[0])?, self.constant(power));
                self.remainder(a, power)
            }
            Xor if amount.is_some_and(|mask| mask.is_all_ones()) => {
                let (a, ones) = (self.of(operands[0])?, self.constant(Int::all_ones(width)));
                self.difference(ones, a)
            }
            Trunc => self.of(operands[0]).map(|a| self.resize(a, width, false))?,
            ZExt | SExt => self.extended(operands[0], width, data.opcode == SExt)?,
            PtrToInt => self.of(operands[0]).map(|a| self.as_integer(a)).map(|a| self.resize(a, width, false))?,
            Select if data.ty.is_int() => self.of_select(inst)?,
            Call => {
                let kind = match function.intrinsic(inst)? {
                    Intrinsic::Umax => Extreme::UMax,
                    Intrinsic::Smax => Extreme::SMax,
                    Intrinsic::Umin => Extreme::UMin,
                    Intrinsic::Smin => Extreme::SMin,
                    _ => return None,
                };
                let pair = [self.of(operands[0])?, self.of(operands[1])?];
                self.extreme(kind, &pair)
            }
            _ => return None,
        })
    }

    /// A value, extended. An instruction that does not wrap may be extended operand by operand.
    pub fn extended(&mut self, value: Value, width: u32, signed: bool) -> Option<Formula> {
        let (facts, narrow) = (self.facts, self.of(value)?);
        let whole = self.resize(narrow, width, signed);
        let is_exact = facts.flags(value).intersects(Flags::DISJOINT | if signed { Flags::NSW } else { Flags::NUW });
        let opcode =
            facts.opcode(value).filter(|opcode| matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Or));
        let varies = self.summary(narrow).has_recurrence;
        let Some(opcode) = opcode.filter(|_| is_exact && varies && matches!(self.node(whole), Node::Cast(..))) else {
            return Some(whole);
        };
        let [a, b] = facts.operands_of(value, opcode)?;
        let parts = self.deeper(|view| view.extended(a, width, signed).zip(view.extended(b, width, signed)));
        Some(parts.map_or(whole, |(a, b)| match opcode {
            Opcode::Sub => self.difference(a, b),
            Opcode::Mul => self.product(&[a, b]),
            _ => self.sum(&[a, b]),
        }))
    }

    fn of_sum(&mut self, inst: Inst) -> Option<Formula> {
        let function = self.facts.function;
        let (a, b) = (self.of(function.operand(inst, 0))?, self.of(function.operand(inst, 1))?);
        let sum = if function[inst].opcode == Opcode::Sub { self.difference(a, b) } else { self.sum(&[a, b]) };
        Some(self.with_increment_flags(inst, sum))
    }

    /// The increment of an induction variable is poison unless every increment before it kept its promise.
    fn with_increment_flags(&mut self, inst: Inst, formula: Formula) -> Formula {
        let function = self.facts.function;
        let phis = function.body.operands(inst).iter().filter_map(|&operand| function.as_op(operand, Opcode::Phi));
        let mut own = phis.filter(|&phi| function.operands(phi).contains(&inst.into())).filter_map(|phi| {
            let before = self.as_recurrence(*self.known.of_value.get(&phi.into())?)?;
            let is_header = function.block_of(phi) == self.loops.header(before.of);
            self.as_recurrence(formula)
                .filter(|after| is_header && after.of == before.of)
                .map(|after| Recurrence { flags: before.flags, ..after })
        });
        own.next().map_or(formula, |flagged| self.recurrence(flagged))
    }

    fn of_step(&mut self, value: Value, width: u32) -> Option<Formula> {
        let gep = self.facts.function.as_gep(value)?;
        let (base, offset) = (self.of(gep.base)?, self.offset_of(&gep, width)?);
        let sum = self.sum(&[base, offset]);
        Some(value.as_inst().map_or(sum, |inst| self.with_increment_flags(inst, sum)))
    }

    fn offset_of(&mut self, gep: &crate::Gep, width: u32) -> Option<Formula> {
        let mut terms = vec![self.constant(Int::zero(width))];
        for (index, step) in self.facts.function.steps(gep) {
            terms.push(match step {
                Step::Field(bytes) => self.constant(Int::new(width, bytes)),
                Step::Stride(bytes) => {
                    let factors = [self.constant(Int::new(width, bytes)), self.extended(index, width, true)?];
                    self.product(&factors)
                }
                Step::Scalable(_) => return None,
            });
        }
        Some(self.sum(&terms))
    }

    fn of_select(&mut self, inst: Inst) -> Option<Formula> {
        let [condition, if_true, if_false] = self.facts.operands_of(inst.into(), Opcode::Select)?;
        let (mut predicate, a, b) = self.facts.as_icmp(condition)?;
        if [a, b] != [if_true, if_false] {
            predicate = ([b, a] == [if_true, if_false]).then(|| predicate.swapped())?;
        }
        let kind = match predicate {
            Predicate::Ugt | Predicate::Uge => Extreme::UMax,
            Predicate::Sgt | Predicate::Sge => Extreme::SMax,
            Predicate::Ult | Predicate::Ule => Extreme::UMin,
            Predicate::Slt | Predicate::Sle => Extreme::SMin,
            _ => return None,
        };
        let pair = [self.of(a)?, self.of(b)?];
        Some(self.extreme(kind, &pair))
    }

    /// A phi in a header that comes round as itself plus amounts that the loop does not change.
    fn of_phi(&mut self, phi: Inst) -> Option<Formula> {
        const MAX_STEPS: usize = 16;
        let (function, loops, width) = (self.facts.function, self.loops, self.facts.width(phi.into()));
        let of = loops.innermost(function.block_of(phi)).filter(|&of| loops.header(of) == function.block_of(phi))?;
        let start = function.incoming_from(phi, loops.preheader(&function, of)?)?;
        let mut current = function.incoming_from(phi, loops.latch(&function, of)?)?;
        let (mut amounts, mut flags) = (vec![self.constant(Int::zero(width))], Flags::NO_WRAP);
        // While its amounts are worked out, the phi stands for itself, and so any that depends on it is not invariant.
        let itself = self.intern(Node::Opaque(phi.into()), width);
        self.known.of_value.insert(phi.into(), itself);
        while current != phi {
            let inst = current.as_inst().filter(|_| amounts.len() <= MAX_STEPS)?;
            let (previous, amount, kept) = self.increment(inst, of, width)?;
            (current, flags) = (previous, if amounts.len() == 1 { kept } else { Flags::empty() });
            amounts.push(amount);
        }
        let (start, step) = (self.of(start)?, self.sum(&amounts));
        self.is_invariant(start, of).then(|| self.recurrence(Recurrence { start, step, of, flags }))
    }

    /// The value that an instruction adds an invariant amount to, the amount, and how that addition does not wrap.
    fn increment(&mut self, inst: Inst, of: Loop, width: u32) -> Option<(Value, Formula, Flags)> {
        let (function, flags) = (self.facts.function, self.facts.function[inst].flags);
        let (previous, amount, kept) = match (function[inst].opcode, function.body.operands(inst)) {
            (Opcode::GetElementPtr, &[base, ..]) => {
                let amount = self.offset_of(&function.as_gep(inst.into())?, width)?;
                let rises = flags.contains(Flags::NUSW) && self.bounds(amount).is_non_negative();
                (base, amount, if rises || flags.contains(Flags::NUW) { Flags::NUW } else { Flags::empty() })
            }
            (Opcode::Sub, &[a, b]) => {
                let subtracted = self.of(b)?;
                let can_negate = !self.bounds(subtracted).signed().contains(&Int::signed_min(width));
                (a, self.negated(subtracted), if can_negate { flags & Flags::NSW } else { Flags::empty() })
            }
            (opcode @ (Opcode::Add | Opcode::Or), &[a, b])
                if opcode == Opcode::Add || flags.contains(Flags::DISJOINT) =>
            {
                let swaps = self.loops.is_invariant(&function, of, a)
                    || function.as_op(b, Opcode::Phi).is_some() && !self.loops.is_invariant(&function, of, b);
                let (a, b) = if swaps { (b, a) } else { (a, b) };
                (a, self.of(b)?, if opcode == Opcode::Or { Flags::NO_WRAP } else { flags })
            }
            _ => return None,
        };
        self.is_invariant(amount, of).then_some((previous, amount, kept))
    }
}
