//! Terminators but for calls and returns, and the tables of landing pads.

use iced_x86::Code;
use rustc_hash::FxHashMap;
use sloyd_codegen::compiled::{Actions, Clause, Referent};
use sloyd_codegen::mir::{BlockId, RegClass};
use sloyd_codegen::select::Selector;
use sloyd_ir::{Block, Const, Flags, Inst, Opcode, Value};

use super::X86Selector;
use super::emit::{Address, Arg};
use super::integer::Alu;
use crate::inst::{Base, Op, Reference, Size};

fn block(operand: Value) -> Block {
    operand.as_block().expect("the operand is a label")
}

impl X86Selector<'_> {
    pub(super) fn terminator(&mut self, inst: Inst) {
        let function = self.function;
        match (function[inst].opcode, function.operands(inst)) {
            (Opcode::Ret, _) => self.return_from(inst),
            (Opcode::Br, &[target]) => self.jump(block(target), &[]),
            (Opcode::Br, &[condition, then, otherwise]) => {
                let condition = self.condition(condition);
                self.emit_op(Op::Branch(condition), &[]);
                self.edge(block(then));
                self.edge(block(otherwise));
            }
            (Opcode::Switch, operands) => self.jump_table(operands),
            (Opcode::IndirectBr, &[address, ref targets @ ..]) => self.computed_jump(address, targets),
            (Opcode::Resume, &[exception]) => {
                let Some(&pointer) = self.regs(exception).first().filter(|pointer| pointer.class() == RegClass::Int)
                else {
                    return self.refuse_inst(inst);
                };
                self.call_runtime("_Unwind_Resume", pointer);
                self.emit_op(Op::Nothing, &[]);
            }
            (Opcode::Unreachable, _) => {
                let follows_call = function.previous(inst).and_then(|previous| function.call(previous));
                let has_stopped = follows_call.is_some_and(|call| call.has_attr(sloyd_ir::AttrKind::NoReturn));
                self.emit_op(if has_stopped { Op::Nothing } else { Op::Unreachable }, &[]);
            }
            (opcode, _) => self.refuse(format!("`{opcode}`")),
        }
    }

    /// The operands of a `switch` that [`sloyd_codegen::prepare`] has left.
    fn jump_table(&mut self, operands: &[Value]) {
        let mut targets = Vec::new();
        for case in operands[2..].chunks_exact(2) {
            targets.resize(self.number(case[0]).expect("a case is a number") as usize, block(operands[1]));
            targets.push(block(case[1]));
        }
        let (index, table) = (self.reg(operands[0]), Referent::JumpTable(self.jump_tables.len() as u32));
        let table = self.symbol(table, Reference::Relative);
        let start = self.lea(table);
        let entry = Address { index: Some(index), scale: 4, ..Address::at(Base::Register(start)) };
        let distance = self.compute(Code::Movsxd_r64_rm32, &[Arg::Mem(entry)]);
        let target = self.alu(Alu::ADD, Size::S64, distance, Arg::Use(start));
        self.emit_op(Op::JumpIndirect { is_tracked: false }, &[Arg::Use(target)]);
        let mut edges: FxHashMap<Block, BlockId> = FxHashMap::default();
        // The default is a successor even if no entry leads there.
        for target in operands.iter().filter_map(|operand| operand.as_block()) {
            edges.entry(target).or_insert_with(|| self.edge(target));
        }
        self.jump_tables.push(targets.iter().map(|target| edges[target]).collect());
    }

    fn computed_jump(&mut self, address: Value, targets: &[Value]) {
        let address = self.source(Code::Jmp_rm64, address);
        self.emit_op(Op::JumpIndirect { is_tracked: true }, &[address]);
        let mut edges: FxHashMap<Block, BlockId> = FxHashMap::default();
        for &target in targets {
            edges.entry(block(target)).or_insert_with(|| {
                let edge = self.edge(block(target));
                self.mark_indirect_target(edge);
                self.computed_edges.push((block(target), edge));
                edge
            });
        }
    }

    pub(super) fn type_id(&mut self, info: Const) -> u32 {
        let infos = &mut self.tables.exceptions.type_infos;
        *self.type_ids.entry(info).or_insert_with(|| {
            infos.push(info);
            infos.len() as u32
        })
    }

    /// The number of what the `landingpad` of a block says.
    pub(super) fn actions_of(&mut self, pad: Block) -> u32 {
        let function = self.function;
        let pad = function.first_non_phi(pad).expect("a block has a terminator");
        let mut clauses = Vec::new();
        for info in function.operands(pad).iter().filter_map(|clause| clause.as_const()) {
            clauses.push(match self.cx.const_type(info).is_array() {
                true => Clause::Filter(
                    self.cx.elements(info).into_iter().flatten().map(|info| self.type_id(info)).collect(),
                ),
                false => Clause::Catch(self.type_id(info)),
            });
        }
        let actions = Actions { clauses, is_cleanup: function[pad].flags.contains(Flags::CLEANUP) };
        let all = &mut self.tables.exceptions.actions;
        *self.actions.entry(actions).or_insert_with_key(|actions| {
            all.push(actions.clone());
            all.len() as u32 - 1
        })
    }
}
