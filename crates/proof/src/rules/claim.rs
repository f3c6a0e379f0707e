//! What one case of a rule claims at one typing, as a formula.
//!
//! An input may be `undef` in whole or in part, so it is a *set* of values, from which each use picks anew. The worst
//! set is the one that holds just what the result's uses pick. So each use in the result gets a variable of its own, a
//! *copy*, and each use in the pattern may choose among the copies. Most results use an input once: one copy, no choice.

use sloyd_ir::{Flags, Opcode};
use sloyd_rules::{Case, Literal, Measure, NodeId, NodeKind, Op};
use sloyd_semantics::{Bits, Effects, FlagSet, Scalar, Sort};

use super::pointer;
use super::typing::address_width;
use crate::solve::Choice;
use crate::term::{Term, any_number};
use crate::verdict::Failure;

type Value = Scalar<Term>;

/// Enough for the length of any vector, scalable ones too.
const LANE_BITS: u32 = 64;

pub struct Claim {
    /// The pattern matches and the guards hold.
    pub applies: Term,
    /// Each guard, and what is known whatever the guards say.
    pub guards: Vec<Term>,
    pub premises: Term,
    /// The value of each input and constant that the pattern needs.
    pub leaves: Vec<Option<Term>>,
    /// No input is poison.
    pub ordinary: Term,
    /// Each way in which the result may fail to refine the pattern, given that the rule applies.
    pub failures: Vec<(Failure, Term)>,
    pub choices: Vec<Choice>,
    /// For a counterexample: each named value, with all its copies.
    pub shown: Vec<(NodeId, Vec<Value>)>,
    /// For a counterexample: the flags of each matched instruction.
    pub flags: Vec<(NodeId, Term)>,
    pub before: Value,
    pub after: Value,
}

impl Claim {
    pub fn new(case: &Case, typing: &[Sort]) -> Self {
        Builder::new(case, typing).claim()
    }

    pub fn failure(&self) -> Term {
        self.applies.and(&Term::any(self.failures.iter().map(|(_, condition)| condition.clone())))
    }
}

/// Who is using a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum User {
    Pattern,
    Result,
    /// An analysis, whose facts hold of every copy, and so of this one.
    Query(usize),
}

struct Builder<'a> {
    case: &'a Case,
    typing: &'a [Sort],
    /// Matched instructions whose choices are not the pattern's to make, because someone else sees their values.
    pinned: Vec<bool>,
    /// Constants, and the values of `freeze`s, which are the same at each use.
    settled: Vec<Option<Value>>,
    copies: Vec<Vec<Term>>,
    /// How often the pattern has used each input so far.
    uses: Vec<usize>,
    premises: Vec<Term>,
    choices: Vec<Choice>,
    /// The choices that are not the pattern's, in order: what the pattern may want to imitate.
    imitable: Vec<Term>,
    undefined: [Term; 2],
    fresh: usize,
}

impl<'a> Builder<'a> {
    fn new(case: &'a Case, typing: &'a [Sort]) -> Self {
        let count = case.nodes.len();
        Self {
            case,
            typing,
            pinned: pinned_nodes(case),
            settled: vec![None; count],
            copies: vec![Vec::new(); count],
            uses: vec![0; count],
            premises: Vec::new(),
            choices: Vec::new(),
            imitable: Vec::new(),
            undefined: [Term::truth(false), Term::truth(false)],
            fresh: 0,
        }
    }

    fn sort(&self, id: NodeId) -> Sort {
        if self.case.is_pointer(id) {
            return Sort::Int(pointer::width(self.address_width()));
        }
        self.typing[self.case.node(id).ty.index()]
    }

    fn address_width(&self) -> u32 {
        address_width(self.case, self.typing).expect("only a `getelementptr` makes a type a pointer")
    }

    fn variable(&self, id: NodeId, what: &str, width: u32) -> Term {
        Term::variable(&format!("{} {what}", id.index()), width)
    }

    /// Any value of the node's type.
    fn number(&self, id: NodeId, what: &str) -> Term {
        any_number(self.variable(id, what, self.sort(id).width()), self.sort(id))
    }

    fn claim(mut self) -> Claim {
        let case = self.case;
        // A frozen value must be replaced by one that looks the same twice.
        let looks = if is_freeze(case, case.root) { 2 } else { 1 };
        let after: Vec<_> = (0..looks).map(|_| self.value(case.result, User::Result)).collect();
        for id in case.ids().filter(|&id| is_freeze(case, id) && id != case.root) {
            self.value(id, User::Result);
        }
        let before = self.value(case.root, User::Pattern);
        let guards: Vec<_> = case.guards.iter().map(|&guard| self.constant(guard)).collect();
        self.add_promises();
        self.add_hints(&after[0].bits);

        let defined = self.undefined[0].not();
        let matters = defined.and(&before.poison.not());
        let failures = vec![
            (Failure::UndefinedBehaviour, defined.and(&self.undefined[1])),
            (Failure::Poison, matters.and(&Term::any(after.iter().map(|value| value.poison.clone())))),
            (Failure::Value, matters.and(&after[0].bits.differs(&before.bits))),
            (Failure::Undef, matters.and(&after[looks - 1].bits.differs(&after[0].bits))),
        ];
        let inputs = || case.ids().filter(|&id| case.node(id).kind == NodeKind::Input);
        let matched = case.ids().filter(|&id| matches!(case.node(id).kind, NodeKind::Match { .. }));
        let premises = Term::all(self.premises.iter().cloned());
        let leaf = |index: usize| self.copies[index].first().or(self.settled[index].as_ref().map(|x| &x.bits)).cloned();
        Claim {
            applies: Term::all(guards.iter().cloned()).and(&premises),
            guards,
            premises,
            leaves: (0..case.nodes.len()).map(leaf).collect(),
            ordinary: Term::all(inputs().map(|id| self.variable(id, "is poison", 1).not())),
            failures,
            shown: case.ids().filter_map(|id| Some((id, self.shown(id)?))).collect(),
            flags: matched.map(|id| (id, self.matched_flags(id))).collect(),
            choices: self.choices,
            before,
            after: after[0].clone(),
        }
    }

    fn shown(&self, id: NodeId) -> Option<Vec<Value>> {
        let poison = self.variable(id, "is poison", 1);
        let copy = |bits: &Term| Scalar { bits: bits.clone(), poison: poison.clone() };
        match self.case.node(id).kind {
            _ if self.case.names[id.index()].is_empty() => None,
            NodeKind::Input => Some(self.copies[id.index()].iter().map(copy).collect()),
            NodeKind::Constant | NodeKind::Compute(..) | NodeKind::Measure(..) => {
                Some(vec![self.settled[id.index()].clone()?])
            }
            _ => None,
        }
    }

    fn add_hints(&mut self, result: &Term) {
        for choice in self.choices.iter_mut().filter(|choice| choice.hints.is_empty()) {
            let width = choice.variable.width();
            let wide = Some(result).filter(|_| width > 1);
            choice.hints = self.imitable.iter().chain(wide).filter(|hint| hint.width() == width).cloned().collect();
        }
    }

    fn value(&mut self, id: NodeId, user: User) -> Value {
        if let Some(value) = &self.settled[id.index()] {
            return value.clone();
        }
        let width = self.sort(id).width();
        let value = match self.case.node(id).kind {
            NodeKind::Input => Scalar { bits: self.use_input(id, user), poison: self.variable(id, "is poison", 1) },
            NodeKind::Literal(Literal::Poison) => Scalar::poison(width),
            NodeKind::Literal(Literal::Undef) => Scalar::new(self.use_undef(width, user)),
            NodeKind::Match { op, operands, .. } => self.instruction(id, op, &operands, self.matched_flags(id), user),
            NodeKind::Build { op, operands, flags } => {
                let flags = flags.map_or(Term::number(32, 0), |flags| self.constant(flags));
                self.instruction(id, op, &operands, flags, user)
            }
            _ => Scalar::new(self.constant(id)),
        };
        if is_freeze(self.case, id) {
            self.settled[id.index()] = Some(value.clone());
        }
        value
    }

    fn use_undef(&mut self, width: u32, user: User) -> Term {
        self.fresh += 1;
        let variable = Term::variable(&format!("undef {}", self.fresh), width);
        self.record_choice(&variable, user == User::Pattern);
        variable
    }

    fn record_choice(&mut self, variable: &Term, is_patterns: bool) {
        if is_patterns && self.choices.iter().all(|choice| choice.variable != *variable) {
            self.choices.push(Choice { variable: variable.clone(), hints: Vec::new() });
        } else if !is_patterns && !self.imitable.contains(variable) {
            self.imitable.push(variable.clone());
        }
    }

    /// All uses by the result come first, so that the others see every copy.
    fn use_input(&mut self, id: NodeId, user: User) -> Term {
        let index = id.index();
        if user == User::Result || self.copies[index].is_empty() {
            let copy = self.number(id, &format!("copy {}", self.copies[index].len()));
            self.copies[index].push(copy.clone());
            return copy;
        }
        let copies = &self.copies[index];
        if let User::Query(copy) = user {
            return copies[copy % copies.len()].clone();
        }
        let (number, mut picked) = (self.uses[index], copies[0].clone());
        self.uses[index] += 1;
        for (position, copy) in copies.iter().enumerate().skip(1) {
            let variable = self.variable(id, &format!("use {number} takes {position}"), 1);
            picked = variable.select(copy, &picked);
            let in_order = number % copies.len() == position;
            self.choices.push(Choice { variable, hints: vec![Term::truth(in_order), Term::truth(!in_order)] });
        }
        picked
    }

    /// The flags that the pattern writes, and any others that the instruction can have.
    fn matched_flags(&self, id: NodeId) -> Term {
        let NodeKind::Match { op, flags, .. } = self.case.node(id).kind else { unreachable!("not a match") };
        let is_int_select = op == Op::Inst(Opcode::Select) && matches!(self.sort(id), Sort::Int(_));
        let permitted = if is_int_select { Flags::empty() } else { op.permitted_flags() };
        let own_bit = |position: u32| match Flags::from_bits_retain(1 << position) {
            flag if flags.contains(flag) => Term::truth(true),
            flag if permitted.contains(flag) => self.variable(id, &format!("flag {position}"), 1),
            _ => Term::truth(false),
        };
        let bit = |position: u32| match Flags::from_bits_retain(1 << position) {
            Flags::NUSW if op == Op::STEP => own_bit(position).or(&own_bit(Flags::INBOUNDS.bits().trailing_zeros())),
            _ => own_bit(position),
        };
        (1..16).fold(bit(0), |low, position| bit(position).concat(&low)).zext(32)
    }

    fn instruction(&mut self, id: NodeId, op: Op, operands: &[NodeId], flags: Term, user: User) -> Value {
        let mut values: Vec<_> = operands.iter().map(|&operand| self.value(operand, user)).collect();
        if op.names_lane() {
            return self.lane_access(id, &values);
        }
        let mut sorts = (self.sort(operands[0]), self.sort(id));
        let flags = FlagBits { bits: flags, permitted: op.permitted_flags() };
        if op == Op::STEP {
            return pointer::step(&values[0], &values[1], &flags);
        }
        if matches!(op, Op::Compare(_)) && self.case.is_pointer(operands[0]) {
            values = values.iter().map(pointer::address).collect();
            sorts.0 = Sort::Int(values[0].bits.width());
        }
        let mut effects = NodeEffects { id, choices: Vec::new(), undefined: Term::truth(false) };
        let value = op.operation().apply(&flags, &values, sorts, &mut effects);
        let value = if op == Op::Within { value.within(&values[1].bits, &values[2].bits) } else { value };
        let is_built = matches!(self.case.node(id).kind, NodeKind::Build { .. });
        for variable in &effects.choices {
            self.record_choice(variable, !is_built && !self.pinned[id.index()]);
        }
        // A matched instruction has run already, whoever uses it.
        let side = &mut self.undefined[usize::from(is_built)];
        *side = side.or(&effects.undefined);
        value
    }

    /// The lane for which every vector stands. A claim about a vector must hold for any. One about a scalar needs
    /// only one for which it holds, so where the root reads a lane, it is that.
    fn observed_lane(&mut self) -> Term {
        match self.case.node(self.case.root).kind {
            NodeKind::Match { op: Op::Inst(Opcode::ExtractElement), operands, .. }
                if !matches!(
                    self.case.node(operands[1]).kind,
                    NodeKind::Match { .. } | NodeKind::Literal(Literal::Undef)
                ) =>
            {
                self.value(operands[1], User::Query(0)).bits
            }
            _ => Term::variable("lane", LANE_BITS),
        }
    }

    /// `extractelement` or `insertelement`, of vectors of any length. Of the other lanes nothing is known.
    fn lane_access(&mut self, id: NodeId, values: &[Value]) -> Value {
        let (vector, index, lane) = (&values[0], &values[values.len() - 1], self.observed_lane());
        let (there, elsewhere) = match values {
            [_, element, _] => (element, vector.clone()),
            _ => (vector, Scalar { bits: self.number(id, "other lane"), poison: self.variable(id, "is poison", 1) }),
        };
        let width = index.bits.width().max(lane.width());
        let (is_observed, misses) = (index.bits.zext(width).equals(&lane.zext(width)), is_past_the_end(&index.bits));
        Scalar {
            bits: is_observed.select(&there.bits, &elsewhere.bits),
            poison: Term::any([index.poison.clone(), misses, is_observed.select(&there.poison, &elsewhere.poison)]),
        }
    }

    fn constant(&mut self, id: NodeId) -> Term {
        if let Some(value) = &self.settled[id.index()] {
            return value.bits.clone();
        }
        let sort = self.sort(id);
        let size = |bits: u32| Term::number(sort.width(), bits.into());
        let bits = match self.case.node(id).kind {
            NodeKind::Literal(_) if self.case.is_pointer(id) => pointer::null(self.address_width()),
            NodeKind::Measure(Measure::Stride, _) => pointer::stride(self.address_width()),
            NodeKind::Literal(literal) => Term::Known(literal.bits(sort).expect("poison and undef are only operands")),
            NodeKind::Compute(primitive, operands) => {
                let values: Vec<_> = operands.iter().map(|&operand| self.constant(operand)).collect();
                primitive.evaluate(&values, (self.sort(operands[0]), sort))
            }
            NodeKind::FlagsOf(matched) => self.matched_flags(matched),
            NodeKind::Width(ty) => size(self.typing[ty.index()].width()),
            NodeKind::Precision(ty) => match self.typing[ty.index()] {
                Sort::Float(format) => size(format.precision()),
                Sort::Int(_) => unreachable!("only floats have a precision"),
            },
            _ => self.answer(id),
        };
        self.settled[id.index()] = Some(Scalar::new(bits.clone()));
        bits
    }

    /// A constant of the pattern, or what an analysis says.
    fn answer(&self, id: NodeId) -> Term {
        self.number(id, "value")
    }

    /// States what each answer of an analysis promises, of every combination of copies.
    fn add_promises(&mut self) {
        let copies = self.copies.iter().map(Vec::len).max().unwrap_or(1).max(1);
        let needed = self.case.reachable(&[&self.case.guards[..], &[self.case.result, self.case.root]].concat());
        for id in self.case.ids().filter(|id| needed[id.index()]) {
            let kind = self.case.node(id).kind;
            let (NodeKind::Known(_, operands) | NodeKind::Measure(_, operands)) = kind else { continue };
            let (answer, sort) = (self.answer(id), self.sort(operands[0]));
            for (first, second) in (0..copies).flat_map(|first| (0..copies).map(move |second| (first, second))) {
                let users = [User::Query(first), User::Query(second)];
                let values: Vec<_> = operands.iter().zip(users).map(|(&x, user)| self.value(x, user)).collect();
                let promise = match kind {
                    NodeKind::Known(primitive, _) => {
                        let bits: Vec<_> = values.iter().map(|value| value.bits.clone()).collect();
                        let poison = Term::any(values.iter().map(|value| value.poison.clone()));
                        answer.implies(&poison.or(&primitive.evaluate(&bits, (sort, Sort::Int(1)))))
                    }
                    NodeKind::Measure(Measure::NotUndef, _) => {
                        let again = self.value(operands[0], users[1]);
                        answer
                            .implies(&values[0].poison.or(&again.poison.not().and(&again.bits.equals(&values[0].bits))))
                    }
                    NodeKind::Measure(Measure::HasLane, _) => answer.implies(&is_past_the_end(&values[1].bits).not()),
                    NodeKind::Measure(measure, _) => measure.allows(&answer, &values),
                    _ => unreachable!("only queries promise"),
                };
                self.premises.push(promise);
            }
        }
    }
}

fn is_past_the_end(index: &Term) -> Term {
    let width = index.width().max(LANE_BITS);
    Term::variable("length", LANE_BITS).zext(width).ule(&index.zext(width))
}

fn is_freeze(case: &Case, id: NodeId) -> bool {
    let freeze = Op::Inst(Opcode::Freeze);
    matches!(case.node(id).kind, NodeKind::Match { op, .. } | NodeKind::Build { op, .. } if op == freeze)
}

/// The nodes whose values the result or an analysis looks at, or an inner `freeze`, which may have other users.
fn pinned_nodes(case: &Case) -> Vec<bool> {
    let mut pinned = vec![false; case.nodes.len()];
    pinned[case.result.index()] = true;
    for id in case.ids().rev() {
        let kind = &case.node(id).kind;
        let is_query = match kind {
            NodeKind::Measure(measure, _) => !measure.is_about_profit(),
            _ => matches!(kind, NodeKind::Known(..)),
        };
        pinned[id.index()] |= is_query || is_freeze(case, id) && id != case.root;
        if pinned[id.index()] && !matches!(kind, NodeKind::FlagsOf(_)) {
            kind.operands().iter().for_each(|operand| pinned[operand.index()] = true);
        }
    }
    pinned
}

/// Flags as the bits of an `i32`.
struct FlagBits {
    bits: Term,
    permitted: Flags,
}

impl FlagSet<Term> for FlagBits {
    fn has(&self, flag: Flags) -> Term {
        if self.permitted.contains(flag) { self.bits.bit(flag.bits().trailing_zeros()) } else { Term::truth(false) }
    }
}

/// An instruction runs once, so it makes the same choices however often its value is used.
struct NodeEffects {
    id: NodeId,
    choices: Vec<Term>,
    undefined: Term,
}

impl Effects<Term> for NodeEffects {
    fn choose(&mut self, width: u32) -> Term {
        self.choices.push(Term::variable(&format!("{} choice {}", self.id.index(), self.choices.len()), width));
        self.choices[self.choices.len() - 1].clone()
    }

    fn undefined_if(&mut self, condition: Term) {
        self.undefined = self.undefined.or(&condition);
    }
}
