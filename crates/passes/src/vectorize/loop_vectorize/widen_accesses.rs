//! Builds the loads and stores of a vector loop.

use sloyd_analysis::Pointers;
use sloyd_ir::{Align, Attr, Const, Flags, Inst, Intrinsic, MdKind, Opcode, Type, Value};
use sloyd_transform::{build_concatenation, build_permute, shared_attachments, stride_type, vector_of};

use super::plan::{Form, Group, Operand, Widening};
use super::widen::Widener;

impl Widener<'_, '_, '_> {
    pub fn access(&mut self, access: usize) {
        let plan = self.plan;
        let id = plan.accesses[access].node;
        match plan.accesses[access].widening {
            Widening::Invariant => self.scalar_access(access, 0, None),
            Widening::Consecutive => self.consecutive(access),
            Widening::Interleaved(group) if plan.groups[group].leader() == access => {
                self.interleaved(&plan.groups[group])
            }
            Widening::Interleaved(_) => {}
            Widening::Gathered => self.gathered(access),
            Widening::Scalarized => {
                let is_store = plan.memory.accesses[access].is_store;
                for lane in 0..self.width {
                    let value = if is_store { Some(self.lane(plan[id].operands[0], lane)) } else { None };
                    self.scalar_access(access, lane, value);
                }
                if !is_store && plan[id].form == Form::Vector {
                    self.pack(id);
                }
            }
        }
    }

    /// A store of `value`, or else a load, in one lane.
    pub fn scalar_access(&mut self, access: usize, lane: u32, value: Option<Value>) {
        let id = self.plan.accesses[access].node;
        let address = self.address(access, lane);
        let align = self.lane_align(access);
        let inst = match value {
            Some(value) => self.out.editor.store(value, address, align),
            None => self.load(&[access], self.plan[id].ty, address, align),
        };
        self.define_lane(id, lane, inst.into());
        self.keep_metadata(&[access], inst);
    }

    /// A load for these accesses.
    fn load(&mut self, accesses: &[usize], ty: Type, address: Value, align: Align) -> Inst {
        let editor = &mut *self.out.editor;
        let size = editor.cx.store_size(ty).and_then(|size| size.fixed()).expect("a fixed type");
        if !accesses.iter().any(|&access| self.plan.accesses[access].is_bytewise) {
            return editor.load(ty, address, align);
        }
        let bytes = editor.load(vector_of(editor.cx, Type::I8, size as u32), address, align);
        let frozen = editor.unary(Opcode::Freeze, Flags::empty(), bytes);
        editor.cast(Opcode::BitCast, frozen, ty)
    }

    /// What the original promises holds only in the lanes where it runs.
    fn lane_align(&self, access: usize) -> Align {
        let stated = self.out.editor.access(self.plan.memory.accesses[access].inst).expect("an access").align;
        if self.plan.accesses[access].is_speculated { Align::ONE } else { stated }
    }

    /// That of a wide access that starts at this lane.
    fn wide_align(&self, access: usize, lane: u32) -> Align {
        let own = self.plan.memory.accesses[access];
        let stream = own.stream.expect("a wide access has a stream");
        let step = self.plan.memory.streams[stream].step;
        let by_start = self
            .out
            .editor
            .function()
            .known_align(self.stream_start(stream))
            .at_offset((own.offset + i64::from(lane) * step) as u64);
        self.lane_align(access).at_offset(step as u64).max(by_start.at_offset((step * i64::from(self.width)) as u64))
    }

    fn stream_start(&self, stream: usize) -> Value {
        self.out.setup.values[&self.plan.memory.streams[stream].start]
    }

    fn address(&mut self, access: usize, lane: u32) -> Value {
        let own = self.plan.memory.accesses[access];
        let Some(stream) = own.stream else {
            let operands = &self.plan[self.plan.accesses[access].node].operands;
            return self.lane(operands[operands.len() - 1], lane);
        };
        let step = self.plan.memory.streams[stream].step;
        let start = self.stream_start(stream);
        let first = match self.stream_addresses[stream] {
            _ if step == 0 => start,
            Some(known) => known,
            None => {
                let (source, index) = match step {
                    1 | 2 | 4 | 8 => (stride_type(self.out.editor.cx, step as u64), self.index),
                    _ => (Type::I8, self.out.product(self.index, self.number(step))),
                };
                *self.stream_addresses[stream]
                    .insert(self.out.editor.gep(source, Flags::empty(), &[start, index]).into())
            }
        };
        self.offset_by(first, own.offset + i64::from(lane) * step)
    }

    /// Type tags stay true where no byte is touched that the originals would not touch.
    fn keep_metadata(&mut self, accesses: &[usize], wide: Inst) {
        if accesses.is_empty() || accesses.iter().any(|&access| self.plan.accesses[access].is_speculated) {
            return;
        }
        let originals: Vec<Inst> = accesses.iter().map(|&access| self.plan.memory.accesses[access].inst).collect();
        for (kind, node) in shared_attachments(self.out.editor.function(), &originals) {
            if kind == MdKind::TBAA {
                self.out.editor.set_attachment(wide, kind, node);
            }
        }
    }

    fn is_reversed(&self, access: usize) -> bool {
        self.plan.memory.step_of(access) < Some(0)
    }

    /// The lane with the lowest address.
    fn lowest_lane(&self, access: usize) -> u32 {
        if self.is_reversed(access) { self.width - 1 } else { 0 }
    }

    /// Between the order of the lanes and that of memory.
    fn turned(&mut self, access: usize, vector: Value) -> Value {
        if self.is_reversed(access) { build_permute(self.out.editor, vector, (0..self.width).rev()) } else { vector }
    }

    fn in_memory_order(&mut self, access: usize, operand: Operand) -> Value {
        let vector = self.vector(operand);
        self.turned(access, vector)
    }

    fn masked_call(&mut self, intrinsic: Intrinsic, result: Type, arguments: &[Value], align: Align) -> Inst {
        let cx = self.out.editor.cx;
        let call = self.out.editor.call_intrinsic(intrinsic, result, arguments);
        let pointer = usize::from(result == Type::VOID);
        self.out.editor.update_call(call, |info| info.attrs.set_param(pointer, cx.attr_set([Attr::align(align)])));
        call
    }

    fn consecutive(&mut self, access: usize) {
        let own = self.plan.accesses[access];
        let node = &self.plan[own.node];
        let ty = self.vector_type(self.plan.accessed_type(self.out.editor.function(), access));
        let address = self.address(access, self.lowest_lane(access));
        let align = self.wide_align(access, self.lowest_lane(access));
        let mask = node.mask.map(|mask| self.in_memory_order(access, mask));
        let value = node.operands.first().map(|&value| self.in_memory_order(access, value));
        match (value, mask) {
            (None, _) => {
                let poison = self.out.editor.cx.poison(ty).into();
                let load = match mask {
                    Some(mask) => self.masked_call(Intrinsic::MaskedLoad, ty, &[address, mask, poison], align),
                    None => self.load(&[access], ty, address, align),
                };
                self.keep_metadata(&[access], load);
                let loaded = self.turned(access, load.into());
                self.define(own.node, loaded);
            }
            (Some(value), Some(mask)) if own.may_blend => {
                let old = self.out.editor.load(ty, address, Align::ONE);
                let blended = self.out.editor.select(mask, value, old);
                self.store_in_parts(blended.into(), address, Align::ONE, &[]);
            }
            (Some(value), Some(mask)) => {
                let store = self.masked_call(Intrinsic::MaskedStore, Type::VOID, &[value, address, mask], align);
                self.keep_metadata(&[access], store);
            }
            (Some(value), None) => self.store_in_parts(value, address, align, &[access]),
        }
    }

    /// LLVM's code generator writes the parts of a wide store in any order, which can halve the rate at which they reach
    /// the cache. `tagged` are the accesses whose metadata it gets.
    fn store_in_parts(&mut self, vector: Value, address: Value, align: Align, tagged: &[usize]) {
        let element = self.out.editor.cx.scalar_type(self.out.editor.type_of(vector));
        let lanes = self.out.unit.lanes_per_register(element).min(self.width);
        for first in (0..self.width).step_by(lanes as usize) {
            let offset = first * self.out.unit.lane_bits(element) / 8;
            let part =
                if lanes == self.width { vector } else { build_permute(self.out.editor, vector, first..first + lanes) };
            let at = self.offset_by(address, offset.into());
            let store = self.out.editor.store(part, at, align.at_offset(offset.into()));
            self.keep_metadata(tagged, store);
        }
    }

    fn offset_by(&mut self, address: Value, offset: i64) -> Value {
        if offset == 0 {
            address
        } else {
            self.out.editor.gep(Type::I8, Flags::empty(), &[address, self.number(offset)]).into()
        }
    }

    fn interleaved(&mut self, group: &Group) {
        let (plan, width, factor) = (self.plan, self.width, group.factor());
        let leader = group.leader();
        let members: Vec<usize> = group.accesses().collect();
        let last = width * factor - 1;
        let is_reversed = self.is_reversed(leader);
        // Between a position in memory and one in the order of the iterations.
        let turn = |at: u32| if is_reversed { last - at } else { at };
        let back = if is_reversed { i64::from(factor - 1) * plan.memory.accesses[leader].size } else { 0 };
        let address = self.address(leader, self.lowest_lane(leader));
        let address = self.offset_by(address, -back);
        let align = self.wide_align(leader, self.lowest_lane(leader)).at_offset(back as u64);
        let wide = if plan.memory.accesses[leader].is_store {
            let stored = |&member: &usize| self.vector(plan[plan.accesses[member].node].operands[0]);
            let fields: Vec<Value> = members.iter().map(stored).collect();
            let all = build_concatenation(self.out.editor, &fields);
            let lanes = (0..=last).map(turn).map(|at| at % factor * width + at / factor);
            let records = build_permute(self.out.editor, all, lanes);
            self.out.editor.store(records, address, align)
        } else {
            let ty = vector_of(self.out.editor.cx, plan[plan.accesses[leader].node].ty, width * factor);
            let records = self.load(&members, ty, address, align);
            for (field, member) in (0..).zip(&group.members) {
                let Some(member) = *member else { continue };
                let lanes = (0..width).map(|lane| turn(lane * factor + field));
                let vector = build_permute(self.out.editor, records.into(), lanes);
                self.define(plan.accesses[member].node, vector);
            }
            records
        };
        if members.len() == group.members.len() {
            self.keep_metadata(&members, wide);
        }
    }

    fn gathered(&mut self, access: usize) {
        let id = self.plan.accesses[access].node;
        let node = &self.plan[id];
        let cx = self.out.editor.cx;
        let addresses = match self.plan.memory.step_of(access) {
            Some(step) => {
                let operands = [self.address(access, 0), self.lane_numbers(self.plan.index_type, step)];
                self.out.editor.gep(Type::I8, Flags::empty(), &operands).into()
            }
            None => self.vector(node.operands[node.operands.len() - 1]),
        };
        let mask = self.vector(node.mask.unwrap_or(Operand::Outer(Const::TRUE.into())));
        let align = self.lane_align(access);
        if self.plan.memory.accesses[access].is_store {
            let value = self.vector(node.operands[0]);
            self.masked_call(Intrinsic::MaskedScatter, Type::VOID, &[value, addresses, mask], align);
        } else {
            let ty = self.vector_type(node.ty);
            let loaded = self.masked_call(Intrinsic::MaskedGather, ty, &[addresses, mask, cx.poison(ty).into()], align);
            self.define(id, loaded.into());
        }
    }
}
