//! Functions that a rule should match, or nearly should.
//!
//! A proof shows that a rule is right. These test that the matcher applies the rule that was proved: to commuted
//! operands, to vectors, at odd widths, with other users, and not at all when a guard fails.

use fastrand::Rng;
use sloyd_ir::{Flags, Float, Int};
use sloyd_rules::{Case, Literal, NodeId, NodeKind, Op, Rule};
use sloyd_semantics::{Bits, Operation, Sort};

use super::claim::Claim;
use super::pointer;
use super::typing::{self, Typing};
use crate::generate::spelling::{self, Shape};
use crate::solve::guess_among;
use crate::term::{Model, Term};

/// How many samples may be spent on finding constants for one instance.
const TRIES: u64 = 500;
/// The last instance of a case is the pattern and nothing more, so that no other rule gets ahead of it.
const PLAIN_ROUND: usize = 5;
/// The length of the vectors of a rule that names lanes.
const NAMED_LANES: u32 = 4;
/// That of the default data layout.
const ADDRESS_WIDTH: u32 = 64;

/// Modules of one definition, a few for each case of a rule, and different ones for each seed.
pub fn instances(rule: &Rule, seed: u64) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let mut instances = Vec::new();
    for case in &rule.cases {
        let (mut proved, mut tested) = (typing::to_prove(case), typing::to_test(case));
        for typings in [&mut proved, &mut tested] {
            typings.retain(|typing| typing::address_width(case, typing).is_none_or(|width| width == ADDRESS_WIDTH));
        }
        let usual = [(); 3].map(|()| rng.choice(&proved));
        let roomy = proved.iter().max_by_key(|typing| typing.iter().map(|sort| sort.width().min(8)).sum::<u32>());
        for (round, typing) in usual.into_iter().chain([proved.first(), tested.last(), roomy]).enumerate() {
            let Some(typing) = typing else { continue };
            let claim = Claim::new(case, typing);
            let broken = (0..claim.guards.len()).filter(|_| round == 0).map(Some);
            for broken in broken.chain([None]) {
                let guards = claim
                    .guards
                    .iter()
                    .enumerate()
                    .map(|(index, guard)| guard.xor(&Term::truth(broken == Some(index))));
                let condition = Term::all(guards).and(&claim.premises).and(&claim.ordinary);
                let start = rng.u32(..).into();
                let Some(model) = guess_among(&mentioning_all(condition, &claim), start..start + TRIES) else {
                    continue;
                };
                let is_plain = round == PLAIN_ROUND;
                let is_vector = (round == 1 || !is_plain && rng.u32(..8) == 0) && case.index_type().is_none();
                let lanes = is_vector.then_some(2);
                let text = Writer { case, typing, claim: &claim, model, lanes, is_plain, rng: &mut rng }.module();
                instances.push(text);
            }
        }
    }
    instances
}

/// The same condition, but such that a model of it gives every constant and flag a value of its own.
fn mentioning_all(condition: Term, claim: &Claim) -> Term {
    let terms = claim.leaves.iter().flatten().chain(claim.flags.iter().map(|(_, flags)| flags));
    let all = Term::function("any", 1, &terms.collect::<Vec<_>>());
    condition.and(&all.not())
}

struct Writer<'a> {
    case: &'a Case,
    typing: &'a Typing,
    claim: &'a Claim,
    model: Model,
    lanes: Option<u32>,
    is_plain: bool,
    rng: &'a mut Rng,
}

impl Writer<'_> {
    fn shape(&self, id: NodeId) -> Shape {
        let lanes = self.case.vectors().map_or(self.lanes, |is_vector| is_vector[id.index()].then_some(NAMED_LANES));
        Shape { sort: self.typing[self.case.node(id).ty.index()], lanes }
    }

    fn type_name(&self, id: NodeId) -> String {
        if self.case.is_pointer(id) { "ptr".to_owned() } else { self.shape(id).to_string() }
    }

    fn value(&self, id: NodeId) -> Int {
        self.claim.leaves[id.index()]
            .as_ref()
            .map_or(Int::zero(self.shape(id).sort.width()), |term| self.model.value(term))
    }

    fn module(&mut self) -> String {
        let (case, shares) = (self.case, !self.is_plain && self.rng.u32(..4) == 0);
        let matched = case.reachable(&[case.root]);
        let (mut parameters, mut body) = (Vec::new(), String::new());
        for id in case.ids().filter(|id| matched[id.index()]) {
            let shape = self.type_name(id);
            match case.node(id).kind {
                NodeKind::Input => parameters.push(format!("{shape} {}%n{}", self.facts(id), id.index())),
                NodeKind::Match { .. } => {
                    body += &self.definition(id);
                    if shares && id != case.root {
                        body += &format!("  call void (...) @use({shape} %n{})\n", id.index());
                    }
                }
                _ => {}
            }
        }
        let (shape, root) = (self.type_name(case.root), case.root.index());
        let header = format!("declare void @use(...)\n\ndefine {shape} @instance({})", parameters.join(", "));
        format!("{header} {{\n{body}  ret {shape} %n{root}\n}}\n")
    }

    /// Attributes that let an analysis learn of an input what the guards may ask.
    fn facts(&mut self, id: NodeId) -> String {
        let (value, sort) = (self.value(id), self.shape(id).sort);
        let asks = self.case.nodes.iter().any(|node| matches!(node.kind, NodeKind::Known(..) | NodeKind::Measure(..)));
        match sort {
            _ if self.is_plain => "noundef ".repeat(asks.into()),
            _ if !asks || self.rng.u32(..4) == 0 => String::new(),
            Sort::Int(..=2) => "noundef ".into(),
            Sort::Int(_) => {
                let low = value.with_bit(0, false);
                format!("noundef range({sort} {low}, {}) ", low.add_i64(2))
            }
            Sort::Float(format) => {
                format!(
                    "noundef nofpclass({}) ",
                    Float::from_bits(format, value.low_u128()).class().complement().bits()
                )
            }
        }
    }

    fn definition(&mut self, id: NodeId) -> String {
        let NodeKind::Match { mut op, operands, flags: needed } = self.case.node(id).kind else {
            unreachable!("not a match")
        };
        let operand = |(position, &operand): (usize, &NodeId)| self.operand(operand, (id, op), position);
        let mut operands: Vec<_> = operands.iter().enumerate().map(operand).collect();
        if let Some(commuted) = op.commuted().filter(|_| !self.is_plain && self.rng.bool()) {
            op = commuted;
            operands.swap(0, 1);
        }
        let flags =
            self.claim.flags.iter().find(|(matched, _)| *matched == id).map(|(_, flags)| self.model.value(flags));
        let flags = Flags::from_bits_retain(flags.map_or(0, |flags| flags.low_u64() as u32));
        let (name, flags) = (format!("%n{}", id.index()), if self.is_plain { needed } else { flags });
        match op {
            _ if self.case.node(id).kind.operands().iter().any(|&operand| self.case.is_pointer(operand)) => {
                format!("  {name} = {}\n", self.on_pointers(op, flags, &operands))
            }
            Op::Call(builtin) | Op::Wrapped(builtin) if builtin.wrapping_opcode().is_some() => {
                let bit = Shape { sort: Sort::Int(1), ..self.shape(id) };
                let text = spelling::instruction(Operation::Builtin(builtin), flags, &operands, bit);
                let (pair, index) = (format!("{{{}, {bit}}}", operands[0].0), u8::from(op == Op::Call(builtin)));
                format!("  {name}.pair = {text}\n  {name} = extractvalue {pair} {name}.pair, {index}\n")
            }
            _ => format!("  {name} = {}\n", spelling::instruction(op.operation(), flags, &operands, self.shape(id))),
        }
    }

    fn on_pointers(&self, op: Op, flags: Flags, operands: &[(Shape, String)]) -> String {
        let flags = spelling::flags(flags);
        match (op, operands) {
            (Op::STEP, [(_, base), (ty, index)]) => {
                let stride = self.model.value(&pointer::stride(ADDRESS_WIDTH)).low_u64();
                let stride = if (1..1 << 20).contains(&stride) { stride } else { 4 };
                format!("getelementptr{flags} [{stride} x i8], ptr {base}, {ty} {index}")
            }
            (Op::Compare(predicate), [(_, left), (_, right)]) => format!("icmp{flags} {predicate} ptr {left}, {right}"),
            (_, [(ty, condition), (_, yes), (_, no)]) => format!("select {ty} {condition}, ptr {yes}, ptr {no}"),
            _ => format!("freeze ptr {}", operands[0].1),
        }
    }

    fn operand(&mut self, id: NodeId, (user, op): (NodeId, Op), position: usize) -> (Shape, String) {
        let (is_immediate, mut shape) = (op.is_immediate(position), self.shape(id));
        if self.case.node(id).kind.is_constant() {
            shape.lanes = self.shape(user).lanes.filter(|_| !op.takes_scalar(position));
        }
        let text = match self.case.node(id).kind {
            NodeKind::Input | NodeKind::Match { .. } => format!("%n{}", id.index()),
            // The only wide immediate is a mask of the ten classes of floats.
            _ if is_immediate => (self.value(id).low_u64() & 0x3ff).to_string(),
            NodeKind::Literal(Literal::Poison) => "poison".into(),
            NodeKind::Literal(Literal::Undef) => "undef".into(),
            _ if self.case.is_pointer(id) => "null".into(),
            // Most numbers name no lane.
            _ if op.names_lane() && position + 1 == op.arity() => {
                (self.value(id).low_u64() % u64::from(NAMED_LANES)).to_string()
            }
            _ => {
                // Now and then the lanes differ, which a matcher must notice.
                let value = self.value(id);
                let mut lanes = vec![spelling::number(&value, shape.sort); shape.lanes.unwrap_or(2) as usize];
                match self.rng.u32(..12) {
                    _ if self.is_plain => {}
                    0 => lanes[0] = "poison".into(),
                    1 => lanes[0] = "undef".into(),
                    2 => lanes[0] = spelling::number(&value.add_i64(1), shape.sort),
                    _ => {}
                }
                shape.constant(|| lanes.pop().unwrap_or_default())
            }
        };
        (shape, text)
    }
}
