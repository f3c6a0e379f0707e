//! Builds one vector loop from the plan's nodes, in the order of the schedule.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Block, Const, Flags, Inst, Intrinsic, MdKind, Opcode, Position, Predicate, Type, Value};
use sloyd_target::Operation;
use sloyd_transform::{
    build_extract, build_insert, build_operation, build_pack, build_splat, end_debug_values, vector_of,
};

use super::plan::{Form, Induction, NodeId, Op, Operand, Plan, Step, Widening};
use super::skeleton::{Skeleton, State};

pub(super) struct Built {
    pub back_edge: Inst,
    pub after: State,
    /// The state at the start of an iteration whose exit test fires, and the block that leads to the scalar loop.
    pub early_exit: Option<(State, Block)>,
}

pub(super) struct Widener<'w, 'a, 'e> {
    pub out: &'w mut Skeleton<'a, 'e>,
    pub plan: &'a Plan,
    pub width: u32,
    preheader: Block,
    /// The number of the iteration in the first lane.
    pub index: Value,
    /// By the type of the lanes too, since a narrowed node is also needed at its own width.
    vectors: FxHashMap<(Operand, Type), Value>,
    scalars: FxHashMap<(NodeId, u32), Value>,
    /// The phi of each node that has one, and the scalar that the loop starts from.
    pub phis: FxHashMap<NodeId, (Inst, Value)>,
    /// The address of each stream in the first lane.
    pub stream_addresses: Vec<Option<Value>>,
}

impl<'w, 'a, 'e> Widener<'w, 'a, 'e> {
    /// Starts in the loop's preheader, and ends in the block after it. The loop runs up to the iteration `end`.
    pub fn build(out: &'w mut Skeleton<'a, 'e>, width: u32, before: &State, end: Value, scalar: Block) -> Built {
        let plan = out.plan;
        let preheader = out.block;
        let header = out.new_block("vector.body");
        out.editor.branch(header);
        out.resume_in(header);
        let index = out.editor.phi(plan.index_type, &[(before.index, preheader)]);
        out.name(index.into(), "index");
        let (vectors, scalars, phis) = Default::default();
        let stream_addresses = vec![None; plan.memory.streams.len()];
        let mut this =
            Self { out, plan, width, preheader, index: index.into(), vectors, scalars, phis, stream_addresses };
        this.start_phis(before);
        let mut leaving = None;
        for &id in &plan.schedule {
            this.out.editor.build_at(Position::End(this.out.block), plan[id].location);
            if plan[id].op == Op::ExitTest {
                leaving = Some(this.exit_test(id));
            } else {
                this.node(id);
            }
        }
        this.out.resume_in(this.out.block);
        this.close_phis();
        let next = this.out.editor.binary(Opcode::Add, Flags::NUW, index, this.number(width.into()));
        this.out.name(next.into(), "index.next");
        this.out.editor.add_incoming(index, next, this.out.block);
        let is_done = this.out.editor.compare(Predicate::Eq, next, end);
        let middle = this.out.new_block("middle.block");
        let back_edge = this.out.branch(is_done.into(), middle, header);

        end_debug_values(this.out.editor, &plan.blocks, header);
        let mut early_exit = None;
        if let Some(block) = leaving {
            this.out.editor.move_block_after(block, this.out.block);
            this.out.resume_in(block);
            early_exit = Some((this.state_before_iteration(), block));
            this.out.editor.branch(scalar);
        }
        this.out.resume_in(middle);
        Built { back_edge, after: this.state_after_loop(end), early_exit }
    }

    pub fn number(&self, value: i64) -> Value {
        self.out.editor.cx.int_of(self.plan.index_type, value).into()
    }

    pub fn vector_type(&self, element: Type) -> Type {
        vector_of(self.out.editor.cx, element, self.width)
    }

    fn in_preheader<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (position, location) = self.out.editor.build_position();
        self.out.editor.build_at(Position::Before(terminator_of(self.out.editor, self.preheader)), self.out.location);
        let result = build(self);
        self.out.editor.build_at(position, location);
        result
    }

    fn start_phis(&mut self, before: &State) {
        let plan = self.plan;
        let carried = plan.phis.iter().map(|&(_, id)| id).filter(|&id| plan[id].is_carried());
        let starts: FxHashMap<NodeId, Value> = carried.zip(before.carried.iter().copied()).collect();
        for &id in &plan.schedule {
            let node = &plan[id];
            let (first, start) = match (node.op, node.operands.first()) {
                (Op::Induction(induction), _) if node.form == Form::Vector => (
                    self.in_preheader(|this| this.first_lanes(induction, node.element(), before.index)),
                    induction.start,
                ),
                (Op::Chosen(_), _) => {
                    self.define_lane(id, 0, starts[&id]);
                    continue;
                }
                // A stamp starts afresh in each loop.
                (_, Some(&Operand::Outer(own))) if node.is_carried() => {
                    let start = starts.get(&id).copied().unwrap_or(own);
                    self.in_preheader(|this| this.first_carried(id, start))
                }
                _ => continue,
            };
            let phi = self.out.editor.phi(self.out.editor.type_of(first), &[(first, self.preheader)]);
            self.phis.insert(id, (phi, start));
            if matches!(node.op, Op::Induction(_) | Op::Accumulator) {
                self.define(id, phi.into());
            }
        }
    }

    /// `<0, 1, 2, ...>`, times a number.
    pub fn lane_numbers(&self, element: Type, factor: i64) -> Value {
        let cx = self.out.editor.cx;
        let lanes: Vec<Const> = (0..self.width).map(|lane| cx.int_of(element, i64::from(lane) * factor)).collect();
        cx.aggregate(self.vector_type(element), &lanes).into()
    }

    fn first_lanes(&mut self, induction: Induction, element: Type, index: Value) -> Value {
        let first = self.out.induction_at(induction, element, index);
        let firsts = build_splat(self.out.editor, first, self.width);
        let step = self.out.travel(induction, element, self.number(1));
        let ty = self.out.editor.type_of(step);
        let steps = build_splat(self.out.editor, step, self.width);
        let distances = match induction.step {
            Step::Integer(_) => self.out.editor.binary(Opcode::Mul, Flags::empty(), self.lane_numbers(ty, 1), steps),
            Step::Float(..) => {
                let lanes = self.out.editor.cast(Opcode::UiToFp, self.lane_numbers(Type::I32, 1), self.vector_type(ty));
                self.out.editor.binary(Opcode::FMul, Flags::REASSOC, lanes, steps)
            }
        };
        let lanes = self.out.advance(induction, firsts, distances.into());
        if self.out.has_plain_step(induction) { lanes } else { build_insert(self.out.editor, lanes, first, 0) }
    }

    /// What a phi starts with, and the scalar that it stands for.
    fn first_carried(&mut self, id: NodeId, start: Value) -> (Value, Value) {
        let node = &self.plan[id];
        match node.op {
            Op::OrderedSum | Op::Count => (start, start),
            Op::Recurrence => {
                let poison = self.out.editor.cx.poison(self.vector_type(node.ty)).into();
                (build_insert(self.out.editor, poison, start, self.width - 1), start)
            }
            _ => self.first_accumulator(id, start),
        }
    }

    fn close_phis(&mut self) {
        for &id in &self.plan.schedule {
            let Some(&(phi, _)) = self.phis.get(&id) else { continue };
            let node = &self.plan[id];
            let next = match node.op {
                Op::Induction(induction) => {
                    let distance = self.in_preheader(|this| {
                        let distance = this.out.travel(induction, node.element(), this.number(this.width.into()));
                        build_splat(this.out.editor, distance, this.width)
                    });
                    self.out.advance(induction, phi.into(), distance)
                }
                Op::OrderedSum | Op::Count => self.scalars[&(id, self.width - 1)],
                _ => self.vector(node.operands[1]),
            };
            self.out.editor.add_incoming(phi, next, self.out.block);
        }
    }

    pub fn define(&mut self, id: NodeId, vector: Value) {
        self.vectors.insert((Operand::Node(id), self.plan[id].element()), vector);
    }

    pub fn define_lane(&mut self, id: NodeId, lane: u32, scalar: Value) {
        self.scalars.insert((id, lane), scalar);
    }

    /// An operand as a vector of its own type.
    pub fn vector(&mut self, operand: Operand) -> Value {
        self.vector_as(operand, self.plan.type_of(self.out.editor.function(), operand))
    }

    fn vector_as(&mut self, operand: Operand, element: Type) -> Value {
        if let Some(&known) = self.vectors.get(&(operand, element)) {
            return known;
        }
        let vector = match self.plan.varying(operand).map(|id| &self.plan[id]) {
            Some(node) => self.out.resize(self.vectors[&(operand, node.element())], element, node.is_signed),
            None => self.in_preheader(|this| {
                let scalar = this.lane(operand, 0);
                let scalar = this.out.resize(scalar, element, false);
                build_splat(this.out.editor, scalar, this.width)
            }),
        };
        self.vectors.insert((operand, element), vector);
        vector
    }

    /// An operand in one lane. What is not a vector is computed here, as it is first needed.
    pub fn lane(&mut self, operand: Operand, mut lane: u32) -> Value {
        let id = match operand {
            Operand::Outer(value) => return value,
            Operand::Node(id) => id,
        };
        let node = &self.plan[id];
        if node.form == Form::Uniform {
            lane = 0;
        }
        if let Some(&known) = self.scalars.get(&(id, lane)) {
            return known;
        }
        let scalar = match (node.op, node.form) {
            (Op::Induction(induction), _) => {
                let index = self.out.editor.binary(Opcode::Add, Flags::NUW, self.index, self.number(lane.into()));
                self.out.induction_at(induction, node.ty, index.into())
            }
            (_, Form::Vector) => {
                let narrow = build_extract(self.out.editor, self.vectors[&(operand, node.element())], lane);
                self.out.resize(narrow, node.ty, node.is_signed)
            }
            _ => {
                let operands: Vec<Value> = node.operands.iter().map(|&operand| self.lane(operand, lane)).collect();
                self.compute(id, node.ty, &operands)
            }
        };
        self.define_lane(id, lane, scalar);
        scalar
    }

    fn compute(&mut self, id: NodeId, ty: Type, operands: &[Value]) -> Value {
        let node = &self.plan[id];
        let editor = &mut *self.out.editor;
        let value = match node.op {
            Op::Address(source) => editor.gep(source, node.flags, operands).into(),
            // Narrowing may have left a cast nothing to do, or turned it round.
            Op::Compute(Operation::Plain(opcode @ (Opcode::Trunc | Opcode::ZExt | Opcode::SExt))) => {
                let element = editor.cx.scalar_type(ty);
                return self.out.resize(operands[0], element, opcode == Opcode::SExt);
            }
            Op::Compute(operation) => build_operation(editor, operation, node.flags, ty, operands),
            _ => unreachable!("any other node is built at its place in the schedule"),
        };
        if let (Some(original), Some(inst)) = (node.original, value.as_inst()) {
            editor.copy_attachments(original, inst, |kind| kind == MdKind::FPMATH);
        }
        value
    }

    fn node(&mut self, id: NodeId) {
        let node = &self.plan[id];
        match (node.op, node.form) {
            (Op::Load(access), Form::Uniform) => self.in_preheader(|this| this.access(access)),
            (_, Form::Uniform) => _ = self.in_preheader(|this| this.lane(Operand::Node(id), 0)),
            (Op::Store(_), _) if self.plan.widening(id) == Some(Widening::Invariant) => {}
            (Op::Load(access) | Op::Store(access), _) => self.access(access),
            (Op::Recurrence, _) => {
                let mask: Vec<u32> = (self.width - 1..2 * self.width - 1).collect();
                let current = self.vector(node.operands[1]);
                let spliced = self.out.editor.shuffle(self.phis[&id].0, current, &mask);
                self.define(id, spliced.into());
            }
            (Op::OrderedSum, _) => {
                let operands = [self.phis[&id].0.into(), self.vector(node.operands[1])];
                let sum = self.out.editor.call_intrinsic(Intrinsic::VectorReduceFadd, node.ty, &operands);
                self.define_lane(id, self.width - 1, sum.into());
            }
            (Op::Count, _) => {
                let (mask, word) = (self.vector(node.operands[1]), Type::int(self.width));
                let bits = self.out.editor.cast(Opcode::BitCast, mask, word);
                let count = self.out.editor.call_intrinsic(Intrinsic::Ctpop, word, &[bits.into()]);
                let count = self.out.resize(count.into(), node.ty, false);
                let sum = self.out.editor.binary(Opcode::Add, Flags::empty(), self.phis[&id].0, count);
                self.define_lane(id, self.width - 1, sum.into());
            }
            (Op::Compute(_) | Op::Address(_), Form::Vector) => {
                let operands: Vec<Value> =
                    (0..node.operands.len()).map(|index| self.operand_for_vector(id, index)).collect();
                let vector = self.compute(id, self.vector_type(node.element()), &operands);
                self.define(id, vector);
            }
            _ => {}
        }
    }

    fn operand_for_vector(&mut self, id: NodeId, index: usize) -> Value {
        let operand = self.plan[id].operands[index];
        let stays_scalar = match self.plan[id].op {
            Op::Compute(operation) => operation.keeps_scalar(index),
            _ => self.plan.varying(operand).is_none(),
        };
        if stays_scalar {
            return self.lane(operand, 0);
        }
        self.vector_as(operand, self.plan.wanted_type(self.out.editor.function(), id, index))
    }

    pub fn pack(&mut self, id: NodeId) {
        let lanes: Vec<Value> = (0..self.width).map(|lane| self.scalars[&(id, lane)]).collect();
        let vector = build_pack(self.out.editor, &lanes);
        self.define(id, vector);
    }

    /// Ends the block, and gives the new one to which it leaves.
    fn exit_test(&mut self, id: NodeId) -> Block {
        let mut any: Option<Value> = None;
        // Lanes past the first exit may be poison.
        for &operand in &self.plan[id].operands {
            let leaves = self.vector(operand);
            let leaves = self.out.editor.unary(Opcode::Freeze, Flags::empty(), leaves).into();
            any =
                Some(any.map_or(leaves, |any| self.out.editor.binary(Opcode::Or, Flags::empty(), any, leaves).into()));
        }
        let any = self.out.editor.call_intrinsic(Intrinsic::VectorReduceOr, Type::I1, &[any.expect("it has operands")]);
        let leaving = self.out.new_block("vector.early.exit");
        let staying = self.out.new_block("vector.body.rest");
        self.out.branch(any.into(), leaving, staying);
        self.out.resume_in(staying);
        leaving
    }
}
