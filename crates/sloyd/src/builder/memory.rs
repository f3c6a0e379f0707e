//! Slots, addresses and accesses.

use sloyd_ir::{self as ir, Detail};

use super::Builder;
use crate::{Error, Flags, Opcode, Ordering, Result, RmwOp, Type, Value};

impl Builder<'_, '_> {
    /// A plain access with the alignment that the ABI gives the type.
    fn access(&self, ty: ir::Type) -> Result<ir::Access> {
        self.editor.cx.abi_align(ty).map(ir::Access::plain).ok_or(Error::WrongKind("a type of known size"))
    }

    /// A stack slot for one value. It goes to the start of the entry block, where `mem2reg` can promote it.
    pub fn alloca(&mut self, ty: Type) -> Result<Value> {
        let (cx, ty) = (self.context().raw, self.context().raw_type(ty)?);
        let detail = Detail::Alloca(ty, cx.preferred_align(ty).ok_or(Error::WrongKind("a type of known size"))?);
        self.current_block()?;
        let entry = self.editor.entry();
        let place = self.editor.insts(entry).find(|&inst| self.editor[inst].opcode != ir::Opcode::Alloca);
        let place = self.view().view(place.map_or(entry.into(), ir::Value::from)).id();
        let one = self.context().i32(1);
        let mut at_entry = Builder { function: self.function, place, location: ir::Md::NULL };
        at_entry.emit(Opcode::Alloca, ir::Type::ptr(cx.layout().alloca_address_space), &[one], detail)
    }

    /// `load`, with the alignment that the ABI gives the type. [`set_flags`](crate::FunctionMut::set_flags) makes it
    /// volatile, and [`set_ordering`](crate::FunctionMut::set_ordering) atomic.
    pub fn load(&mut self, ty: Type, pointer: impl Into<Value>) -> Result<Value> {
        let ty = self.context().raw_type(ty)?;
        self.emit(Opcode::Load, ty, &[pointer.into()], Detail::Access(self.access(ty)?))
    }

    /// `store`, likewise.
    pub fn store(&mut self, value: impl Into<Value>, pointer: impl Into<Value>) -> Result<Value> {
        let value = self.view().try_value(value)?;
        let (value, access) = (value.id(), self.access(value.ty().raw)?);
        self.emit(Opcode::Store, ir::Type::VOID, &[value, pointer.into()], Detail::Access(access))
    }

    /// `atomicrmw`, aligned to the value's size.
    pub fn atomic_rmw(
        &mut self,
        operation: RmwOp,
        pointer: impl Into<Value>,
        value: impl Into<Value>,
        ordering: Ordering,
    ) -> Result<Value> {
        let value = value.into();
        let (ty, access) = self.atomic_access(value, ordering)?;
        self.emit(Opcode::AtomicRmw, ty, &[pointer.into(), value], Detail::Rmw(access, operation.raw()))
    }

    /// `cmpxchg`, likewise. It gives a struct of the old value and whether that was the expected one.
    pub fn cmpxchg(
        &mut self,
        pointer: impl Into<Value>,
        expected: impl Into<Value>,
        new: impl Into<Value>,
        success: Ordering,
        failure: Ordering,
    ) -> Result<Value> {
        let new = new.into();
        let (ty, access) = self.atomic_access(new, success)?;
        let result = self.editor.cx.struct_type(&[ty, ir::Type::I1], false);
        self.emit(
            Opcode::CmpXchg,
            result,
            &[pointer.into(), expected.into(), new],
            Detail::CmpXchg(access, failure.raw()),
        )
    }

    fn atomic_access(&self, value: Value, ordering: Ordering) -> Result<(ir::Type, ir::Access)> {
        let ty = self.view().try_value(value)?.ty();
        let align = ty.size().and_then(ir::Align::new).ok_or(Error::WrongKind("a type that can be atomic"))?;
        Ok((ty.raw, ir::Access { ordering: ordering.raw(), ..ir::Access::plain(align) }))
    }

    /// `fence`
    pub fn fence(&mut self, ordering: Ordering) -> Result<Value> {
        let access = ir::Access { ordering: ordering.raw(), ..self.access(ir::Type::I8)? };
        self.emit(Opcode::Fence, ir::Type::VOID, &[], Detail::Access(access))
    }

    /// `va_arg`
    pub fn va_arg(&mut self, ty: Type, list: impl Into<Value>) -> Result<Value> {
        self.emit(Opcode::VaArg, self.context().constant_type(ty)?, &[list.into()], Detail::None)
    }

    /// `getelementptr`, without flags.
    pub fn gep(&mut self, source: Type, base: impl Into<Value>, indices: &[Value]) -> Result<Value> {
        let (source, operands) =
            (self.context().constant_type(source)?, self.list(&[&[base.into()], indices].concat())?);
        self.editor.cx.check_gep(source, &operands, |value| self.editor.type_of(value)).map_err(Error::invalid)?;
        self.build(|editor| editor.gep(source, ir::Flags::empty(), &operands))
    }

    /// The address of a struct's field.
    pub fn field_address(&mut self, structure: Type, base: impl Into<Value>, field: u32) -> Result<Value> {
        let cx = self.context();
        let address = self.gep(structure, base, &[cx.i32(0), cx.int(Type::I32, field.into())?])?;
        self.set_flags(address, Flags::INBOUNDS | Flags::NUW).map(|()| address)
    }
}
