//! The last word on `llvm.objectsize`. `_FORTIFY_SOURCE` checks only what is answered here.

use rustc_hash::FxHashMap;
use sloyd_analysis::{Extents, Inspect, Pointers, Step};
use sloyd_ir::{Attr, AttrKind, Detail, Editor, Inst, Int, Intrinsic, Opcode, Type, Value};
use sloyd_transform::{binary, cast, erase_with_poison};

/// How many addresses one question may look at.
const MAX_ADDRESSES: u32 = 256;

/// The size if it is a constant, else code that computes it if that is allowed, else the bound that was asked for.
pub fn answer(editor: &mut Editor<'_>, call: Inst) -> Value {
    let function = editor.function();
    let ty = editor[call].ty;
    let pointer = function.operand(call, 0);
    let width = ty.int_width().expect("an integer");
    let [wants_least, may_compute] = [1, 3].map(|index| !function.is_zero(function.operand(call, index)));
    let merge = if wants_least { |a: u64, b| Some(a.min(b)) } else { |a: u64, b| Some(a.max(b)) };
    let bound = function.bytes_left_by(pointer, merge).filter(|bytes| width >= 64 || bytes >> width == 0);
    let unknown = if wants_least { Int::zero(width) } else { Int::all_ones(width) };
    let bound = editor.cx.int(bound.map_or(unknown, |bytes| Int::new(width, bytes))).into();
    if may_compute && function.bytes_left(pointer).is_none() { compute(editor, call).unwrap_or(bound) } else { bound }
}

fn compute(editor: &mut Editor<'_>, call: Inst) -> Option<Value> {
    let pointer = editor.operand(call, 0);
    let result = editor[call].ty;
    let ty = editor.cx.index_type(editor.type_of(pointer)).filter(|ty| ty.int_width() <= result.int_width())?;
    let mut tracer = Tracer { editor, ty, known: FxHashMap::default(), fuel: MAX_ADDRESSES, built: Vec::new() };
    let Some(position) = tracer.position(pointer) else {
        for &inst in tracer.built.iter().rev() {
            erase_with_poison(tracer.editor, inst);
        }
        return None;
    };
    editor.build_before(call);
    let left = editor.call_intrinsic(Intrinsic::UsubSat, ty, &position);
    Some(cast(editor, Opcode::ZExt, left.into(), result))
}

/// The size of an object, and how far into it an address lies.
type Position = [Value; 2];

/// Follows an address back to its objects, and builds beside each step what that does to its position.
struct Tracer<'a, 'e> {
    editor: &'a mut Editor<'e>,
    /// The type of offsets.
    ty: Type,
    known: FxHashMap<Value, Position>,
    fuel: u32,
    built: Vec<Inst>,
}

impl Tracer<'_, '_> {
    fn position(&mut self, pointer: Value) -> Option<Position> {
        if let Some(&position) = self.known.get(&pointer) {
            return Some(position);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let position = match pointer.as_inst().map(|inst| (inst, self.editor[inst].opcode)) {
            Some((phi, Opcode::Phi)) => self.of_phi(phi)?,
            Some((select, Opcode::Select)) => self.of_select(select)?,
            _ if self.editor.function().as_gep(pointer).is_some() => self.of_step(pointer)?,
            _ => [self.size(pointer)?, self.number(0)],
        };
        self.known.insert(pointer, position);
        Some(position)
    }

    fn of_phi(&mut self, phi: Inst) -> Option<Position> {
        self.editor.build_before(phi);
        let twins = [(); 2].map(|()| self.editor.phi(self.ty, &[]));
        self.built.extend(twins);
        self.known.insert(phi.into(), twins.map(Value::from));
        for (pointer, from) in self.editor.incoming(phi).collect::<Vec<_>>() {
            for (twin, value) in twins.into_iter().zip(self.position(pointer)?) {
                self.editor.add_incoming(twin, value, from);
            }
        }
        Some(twins.map(Value::from))
    }

    fn of_select(&mut self, select: Inst) -> Option<Position> {
        let [condition, if_true, if_false] = [0, 1, 2].map(|index| self.editor.operand(select, index));
        let (if_true, if_false) = (self.position(if_true)?, self.position(if_false)?);
        self.editor.build_before(select);
        let twins = [0, 1].map(|part| self.editor.select(condition, if_true[part], if_false[part]));
        self.built.extend(twins);
        Some(twins.map(Value::from))
    }

    fn of_step(&mut self, address: Value) -> Option<Position> {
        let gep = self.editor.function().as_gep(address)?;
        let [size, mut offset] = self.position(gep.base)?;
        match address.as_inst() {
            Some(inst) => self.editor.build_before(inst),
            // There is no place to build anything, so all has to fold.
            None => _ = self.editor.function().constant_offset(&gep)?,
        }
        for (index, step) in self.editor.function().steps(&gep) {
            let bytes = match step {
                Step::Field(bytes) => self.number(bytes),
                Step::Stride(bytes) => {
                    let count = self.resize(Opcode::SExt, index);
                    self.apply(Opcode::Mul, count, self.number(bytes))
                }
                Step::Scalable(_) => return None,
            };
            offset = self.apply(Opcode::Add, offset, bytes);
        }
        Some([size, offset])
    }

    fn size(&mut self, object: Value) -> Option<Value> {
        let cx = self.editor.cx;
        let function = self.editor.function();
        if function.without_cast(object).is_some() {
            return None;
        }
        if let Some(bytes) = function.bytes_left(object) {
            return Some(self.number(bytes));
        }
        let inst = object.as_inst()?;
        let factors = if let Detail::Alloca(element, _) = function[inst].detail {
            [function.operand(inst, 0), self.number(cx.alloc_size(element)?.fixed()?)]
        } else {
            let call = function.call(inst)?;
            let stated = call.function_attrs().iter().find_map(|&set| cx.int_attr(set, AttrKind::AllocSize));
            let (size, count) = Attr::unpair(stated?);
            [*call.args.get(size as usize)?, call.args.get(count as usize).copied().unwrap_or(self.number(1))]
        };
        self.editor.build_before(inst);
        let [first, second] = factors.map(|factor| self.resize(Opcode::ZExt, factor));
        Some(self.apply(Opcode::Mul, first, second))
    }

    fn number(&self, bytes: u64) -> Value {
        self.editor.cx.int_of(self.ty, bytes as i64).into()
    }

    fn resize(&mut self, extension: Opcode, value: Value) -> Value {
        let is_wider = self.editor.type_of(value).int_width() > self.ty.int_width();
        let resized = cast(self.editor, if is_wider { Opcode::Trunc } else { extension }, value, self.ty);
        if resized != value {
            self.built.extend(resized.as_inst());
        }
        resized
    }

    fn apply(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        let result = binary(self.editor, opcode, left, right);
        self.built.extend(result.as_inst());
        result
    }
}
