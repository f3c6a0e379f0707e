//! Computes a shuffle's lanes where they end up, so that the shuffles on the way cancel.
//!
//! ```text
//! x = even(a) + even(b)
//! y = odd(a) + odd(b)       =>      a + b
//! interleave(x, y)
//! ```
//!
//! Each lane is traced back through shuffles. Where all then come from one kind of operation, that is done once on its
//! operands' lanes, which are traced in turn.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Editor, Flags, Function, Inst, Opcode, POISON_LANE, Type, Value};
use sloyd_target::{Operation, SecondOperand, VectorUnit};
use sloyd_transform::{build_concatenation, build_operation, build_permute, vector_of};

const MAX_DEPTH: u32 = 10;
const MAX_INSTRUCTIONS: usize = 128;
const MAX_SOURCES: usize = 8;
const MAX_LANES: usize = 256;

/// A lane of a vector. None is poison.
type Lane = Option<(Value, u32)>;

enum Tree {
    Constant(Const),
    /// These lanes of the concatenation of vectors of one type.
    Shuffle(Vec<Value>, Vec<u32>),
    Operation {
        operation: Operation,
        flags: Flags,
        ty: Type,
        operands: Vec<Tree>,
    },
}

struct Tracer<'a> {
    function: Function<'a>,
    unit: &'a VectorUnit,
    root: Inst,
    /// The instructions that the tree does without.
    passed: Vec<Inst>,
}

/// Builds what is to replace the shuffle, if that is cheaper.
pub(super) fn reorder(editor: &mut Editor<'_>, unit: &VectorUnit, root: Inst) -> Option<Value> {
    let function = editor.function();
    let count = function.indices(root).len();
    let is_last = function.users(root).any(|user| function[user].opcode != Opcode::ShuffleVector);
    if !is_last || count > MAX_LANES || !function[root].ty.is_fixed_vector() {
        return None;
    }
    let mut tracer = Tracer { function, unit, root, passed: Vec::new() };
    let lanes = (0..count as u32).map(|lane| Some((root.into(), lane))).collect();
    let (tree, cost) = tracer.grow(lanes, function.cx.scalar_type(function[root].ty), 0)?;
    if tracer.passed.len() > 1 && cost < tracer.saved() { Some(build(editor, &tree)) } else { None }
}

impl Tracer<'_> {
    fn count(&self, vector: Value) -> u32 {
        self.function.cx.element_count(self.function.type_of(vector)).unwrap_or(0) as u32
    }

    fn is_near(&self, inst: Inst) -> bool {
        self.function.block_of(inst) == self.function.block_of(self.root)
    }

    fn pass(&mut self, inst: Inst) {
        if !self.passed.contains(&inst) {
            self.passed.push(inst);
        }
    }

    fn trace(&mut self, mut lane: Lane) -> Lane {
        while let Some(shuffle) = self.function.as_op(lane?.0, Opcode::ShuffleVector)
            && self.is_near(shuffle)
            && self.passed.len() < MAX_INSTRUCTIONS
        {
            self.pass(shuffle);
            let chosen = self.function.indices(shuffle)[lane?.1 as usize];
            let count = self.count(self.function.operand(shuffle, 0));
            if chosen == POISON_LANE {
                return None;
            }
            lane = Some((self.function.operand(shuffle, (chosen / count) as usize), chosen % count));
        }
        lane.filter(|&(vector, _)| !self.function.is_poison(vector))
    }

    /// How to have these lanes, and what that costs.
    fn grow(&mut self, lanes: Vec<Lane>, element: Type, depth: u32) -> Option<(Tree, u32)> {
        let cx = self.function.cx;
        let lanes: Vec<Lane> = lanes.into_iter().map(|lane| self.trace(lane)).collect();
        let mut sources: Vec<Value> = Vec::new();
        for &(vector, _) in lanes.iter().flatten() {
            if !sources.contains(&vector) {
                sources.push(vector);
            }
        }
        if sources.len() > MAX_SOURCES || !self.unit.holds(element) {
            return None;
        }
        if sources.iter().all(|source| source.is_const()) {
            let constant = |lane: &Lane| match *lane {
                Some((vector, index)) => cx.element(vector.as_const()?, index.into()),
                None => Some(cx.poison(element)),
            };
            let constants: Vec<Const> = lanes.iter().map(constant).collect::<Option<_>>()?;
            return Some((Tree::Constant(cx.aggregate(vector_of(cx, element, lanes.len() as u32), &constants)), 0));
        }
        let before = self.passed.len();
        if let Some(found) = self.operation(&lanes, &sources, element, depth) {
            return Some(found);
        }
        self.passed.truncate(before);
        self.shuffle(&lanes, sources, element)
    }

    fn shuffle(&self, lanes: &[Lane], mut sources: Vec<Value>, element: Type) -> Option<(Tree, u32)> {
        let function = self.function;
        let ty = function.type_of(*sources.iter().find(|source| !source.is_const())?);
        let count = function.cx.element_count(ty)? as u32;
        let side_of = |vector: Value| sources.iter().position(|&own| own == vector).expect("it is a source") as u32;
        let mask: Vec<u32> = lanes
            .iter()
            .map(|lane| lane.map_or(POISON_LANE, |(vector, index)| side_of(vector) * count + index % count))
            .collect();
        for source in sources.iter_mut().filter(|source| function.type_of(**source) != ty) {
            *source = function.cx.splat(ty, function.cx.splat_value(source.as_const()?)?).into();
        }
        // Vectors from other blocks are as a rule invariant, and will be shuffled before the loop.
        let is_invariant = sources
            .iter()
            .all(|source| source.as_inst().is_some_and(|inst| !self.is_near(inst) && self.is_splat(inst)));
        let cost = if is_invariant { 0 } else { self.unit.mask_cost(element, &mask, count) };
        Some((Tree::Shuffle(sources, mask), cost))
    }

    fn is_splat(&self, inst: Inst) -> bool {
        self.function[inst].opcode == Opcode::ShuffleVector && self.function.indices(inst).iter().all(|&lane| lane == 0)
    }

    fn operation(&mut self, lanes: &[Lane], sources: &[Value], element: Type, depth: u32) -> Option<(Tree, u32)> {
        let function = self.function;
        let insts: Vec<Inst> = sources.iter().map(|source| source.as_inst()).collect::<Option<_>>()?;
        let first = insts[0];
        let operation = Operation::of(function, first)?;
        let inputs = function.call(first).map_or(function.operands(first), |call| call.args);
        let is_alike = |&inst: &Inst| {
            let has_like_input = |index: usize| {
                let [own, model] = [inst, first].map(|each| function.operand(each, index));
                self.count(own) == self.count(inst.into())
                    && function.cx.scalar_type(function.type_of(own))
                        == function.cx.scalar_type(function.type_of(model))
            };
            self.is_near(inst)
                && Operation::of(function, inst) == Some(operation)
                && (0..inputs.len()).all(has_like_input)
        };
        // A poison lane must not be divided by, and two copies of a `freeze` could differ.
        let is_harmless = !function[first].opcode.is_int_division() && function[first].opcode != Opcode::Freeze;
        if insts.len() < 2 || depth == MAX_DEPTH || !is_harmless || !insts.iter().all(is_alike) {
            return None;
        }
        insts.iter().for_each(|&inst| self.pass(inst));
        let mut cost = self.operation_cost(first, operation, lanes.len() as u32);
        let mut operands = Vec::new();
        for (index, &input) in inputs.iter().enumerate() {
            let input_lanes = lanes
                .iter()
                .map(|lane| lane.and_then(|(vector, at)| Some((function.operand(vector.as_inst()?, index), at))));
            let (operand, own) =
                self.grow(input_lanes.collect(), function.cx.scalar_type(function.type_of(input)), depth + 1)?;
            cost += own;
            operands.push(operand);
        }
        // Shifts by different constants have no common instruction.
        if let [_, Tree::Constant(amounts)] = operands[..]
            && function.cx.splat_value(amounts).is_none()
        {
            cost += self
                .unit
                .cost(operation, element, element, SecondOperand::Varying, lanes.len() as u32)
                .saturating_sub(self.operation_cost(first, operation, lanes.len() as u32));
        }
        let flags = insts.iter().fold(Flags::all(), |all, &inst| all & function[inst].flags);
        Some((
            Tree::Operation { operation, flags, ty: vector_of(function.cx, element, lanes.len() as u32), operands },
            cost,
        ))
    }

    fn operation_cost(&self, inst: Inst, operation: Operation, lanes: u32) -> u32 {
        let function = self.function;
        let operands = function.operands(inst);
        let splat =
            operands.get(operation.second_operand()).and_then(|second| function.cx.splat_value(second.as_const()?));
        let second = splat.map_or(SecondOperand::Varying, |scalar| SecondOperand::splat_of(function.cx, scalar.into()));
        let [from, to] = [operands[usize::from(function[inst].opcode == Opcode::Select)], inst.into()]
            .map(|value| function.cx.scalar_type(function.type_of(value)));
        self.unit.cost(operation, from, to, second, lanes)
    }

    /// The cost of those passed that nothing else uses.
    fn saved(&self) -> u32 {
        let function = self.function;
        let mut passed = self.passed.clone();
        passed.sort_by(|&a, &b| function.comes_before(a, b).cmp(&function.comes_before(b, a)));
        let mut dead = Vec::new();
        let mut total = 0;
        for inst in passed {
            if inst != self.root && !function.users(inst).all(|user| dead.contains(&user)) {
                continue;
            }
            dead.push(inst);
            total += match Operation::of(function, inst) {
                Some(operation) => self.operation_cost(inst, operation, self.count(inst.into())),
                None => {
                    let count = self.count(function.operand(inst, 0));
                    self.unit.mask_cost(function.cx.scalar_type(function[inst].ty), function.indices(inst), count)
                }
            };
        }
        total
    }
}

fn build(editor: &mut Editor<'_>, tree: &Tree) -> Value {
    match tree {
        Tree::Constant(constant) => (*constant).into(),
        Tree::Shuffle(sources, mask) => match sources[..] {
            [first, second] => editor.shuffle(first, second, mask).into(),
            _ => {
                let all = build_concatenation(editor, sources);
                build_permute(editor, all, mask.iter().copied())
            }
        },
        Tree::Operation { operation, flags, ty, operands } => {
            let operands: Vec<Value> = operands.iter().map(|operand| build(editor, operand)).collect();
            build_operation(editor, *operation, *flags, *ty, &operands)
        }
    }
}
