//! Making instructions.

use sloyd_ir::{self as ir, Detail, Position};

use crate::{
    Block, Error, Flags, FunctionMut, Global, Metadata, Opcode, Ordering, Predicate, Result, RmwOp, Type, Value,
};

/// Makes instructions at one place, in order. Each is checked as it is made, and none is folded. It dereferences to the
/// [`FunctionMut`], for names, flags and new blocks.
///
/// ```
/// use sloyd::{Module, Predicate, Type};
/// let mut module = Module::new("example");
/// let max = module.add_function("max", module.context().function_type(Type::I32, &[Type::I32; 2])?)?;
/// module.edit(max, |f| {
///     let (entry, [x, y]) = (f.add_block("entry")?, f.arguments().try_into().unwrap());
///     let mut b = f.builder(entry);
///     assert!(b.add(x, b.context().i64(1)).is_err());
///     let is_less = b.compare(Predicate::Slt, x, y)?;
///     let larger = b.select(is_less, y, x)?;
///     b.ret(larger)
/// })?;
/// assert!(module.to_string().contains("%3 = select i1 %2, i32 %1, i32 %0"));
/// # Ok::<(), sloyd::Error>(())
/// ```
pub struct Builder<'f, 'm> {
    function: &'f mut FunctionMut<'m>,
    /// The block to append to, or the instruction to go before.
    place: Value,
    location: ir::Md,
}

impl<'m> FunctionMut<'m> {
    /// A builder at the end of a block.
    pub fn builder(&mut self, block: Block) -> Builder<'_, 'm> {
        Builder { function: self, place: block.into(), location: ir::Md::NULL }
    }

    /// A builder before an instruction, with its debug location.
    pub fn builder_before(&mut self, inst: impl Into<Value>) -> Result<Builder<'_, 'm>> {
        let place = inst.into();
        let location = self.editor.location(self.view().raw_inst(place)?);
        Ok(Builder { function: self, place, location })
    }
}

impl<'m> std::ops::Deref for Builder<'_, 'm> {
    type Target = FunctionMut<'m>;

    fn deref(&self) -> &Self::Target {
        self.function
    }
}

impl std::ops::DerefMut for Builder<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.function
    }
}

macro_rules! binary_operations {
    ($($name:ident = $opcode:ident,)*) => {$(
        #[doc = concat!("`", stringify!($name), "`")]
        pub fn $name(&mut self, left: impl Into<Value>, right: impl Into<Value>) -> Result<Value> {
            self.binary(Opcode::$opcode, Flags::empty(), left, right)
        }
    )*};
}

impl Builder<'_, '_> {
    /// Goes on at the end of another block.
    pub fn switch_to(&mut self, block: Block) {
        self.place = block.into();
    }

    /// The block that instructions go to.
    pub fn current_block(&self) -> Result<Block> {
        let place = self.view().try_value(self.place)?;
        Ok(place.block().map_or(Block(self.place), crate::BlockRef::id))
    }

    /// The `DILocation` of the instructions to come.
    pub fn set_location(&mut self, location: Option<Metadata>) -> Result<()> {
        self.location = location.map_or(Ok(ir::Md::NULL), |location| self.context().raw_node(location))?;
        Ok(())
    }

    fn operands<const N: usize>(&self, values: [Value; N]) -> Result<[ir::Value; N]> {
        Ok(self.list(&values)?.try_into().expect("as many as were given"))
    }

    fn list(&self, values: &[Value]) -> Result<Vec<ir::Value>> {
        values.iter().map(|&value| self.view().raw_value(value)).collect()
    }

    /// Keeps what `make` makes, if it is well typed.
    fn build(&mut self, make: impl FnOnce(&mut ir::Editor<'_>) -> ir::Inst) -> Result<Value> {
        let place = self.view().raw_value(self.place)?;
        let position = match place.as_block() {
            Some(block) if self.editor.terminator(block).is_some() => {
                return Err(Error::invalid("the block has its terminator already"));
            }
            Some(block) => Position::End(block),
            None => Position::Before(place.as_inst().expect("a block or an instruction")),
        };
        let editor = &mut self.function.editor;
        editor.build_at(position, self.location);
        let inst = make(editor);
        self.check(inst).inspect_err(|_| self.editor.erase(inst))?;
        Ok(self.view().view(inst).id())
    }

    fn emit(&mut self, opcode: Opcode, ty: ir::Type, operands: &[Value], detail: Detail) -> Result<Value> {
        let operands = self.list(operands)?;
        self.build(|editor| editor.emit(opcode, ty, &operands, Flags::empty(), detail))
    }

    /// Any operation on two numbers, with flags.
    pub fn binary(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Result<Value> {
        let [left, right] = self.operands([left.into(), right.into()])?;
        self.context().same_type(self.editor.type_of(left), self.editor.type_of(right))?;
        opcode.is_binary().then_some(()).ok_or(Error::WrongKind("a binary operation"))?;
        self.build(|editor| editor.binary(opcode, flags, left, right))
    }

    binary_operations! {
        add = Add, sub = Sub, mul = Mul, sdiv = SDiv, udiv = UDiv, srem = SRem, urem = URem,
        shl = Shl, lshr = LShr, ashr = AShr, and = And, or = Or, xor = Xor,
        fadd = FAdd, fsub = FSub, fmul = FMul, fdiv = FDiv, frem = FRem,
    }

    /// `fneg`
    pub fn fneg(&mut self, operand: impl Into<Value>) -> Result<Value> {
        let [operand] = self.operands([operand.into()])?;
        self.build(|editor| editor.unary(Opcode::FNeg, Flags::empty(), operand))
    }

    /// `freeze`
    pub fn freeze(&mut self, operand: impl Into<Value>) -> Result<Value> {
        let [operand] = self.operands([operand.into()])?;
        self.build(|editor| editor.unary(Opcode::Freeze, Flags::empty(), operand))
    }

    /// Any conversion.
    pub fn cast(&mut self, opcode: Opcode, operand: impl Into<Value>, to: Type) -> Result<Value> {
        opcode.is_cast().then_some(()).ok_or(Error::WrongKind("a cast"))?;
        self.emit(opcode, self.context().constant_type(to)?, &[operand.into()], Detail::None)
    }

    /// `icmp` or `fcmp`, as the predicate says.
    pub fn compare(&mut self, predicate: Predicate, left: impl Into<Value>, right: impl Into<Value>) -> Result<Value> {
        let [left, right] = self.operands([left.into(), right.into()])?;
        self.build(|editor| editor.compare(predicate, left, right))
    }

    /// `select`
    pub fn select(
        &mut self,
        condition: impl Into<Value>,
        if_true: impl Into<Value>,
        if_false: impl Into<Value>,
    ) -> Result<Value> {
        let [condition, if_true, if_false] = self.operands([condition.into(), if_true.into(), if_false.into()])?;
        self.build(|editor| editor.select(condition, if_true, if_false))
    }

    /// `phi`. [`FunctionMut::add_incoming`] adds the values that do not exist yet.
    pub fn phi(&mut self, ty: Type, incoming: &[(Value, Block)]) -> Result<Value> {
        let (ty, view) = (self.context().constant_type(ty)?, self.view());
        let incoming = incoming.iter().map(|&(value, from)| Ok((view.raw_value(value)?, view.raw_block(from)?)));
        let incoming = incoming.collect::<Result<Vec<_>>>()?;
        self.build(|editor| editor.phi(ty, &incoming))
    }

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
        let place = self.editor.insts(entry).find(|&inst| self.editor[inst].opcode != Opcode::Alloca);
        let place = self.view().view(place.map_or(entry.into(), ir::Value::from)).id();
        let one = self.context().i32(1);
        let mut at_entry = Builder { function: self.function, place, location: ir::Md::NULL };
        at_entry.emit(Opcode::Alloca, ir::Type::ptr(cx.layout().alloca_address_space), &[one], detail)
    }

    /// `load`, with the alignment that the ABI gives the type.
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
        let value = self.view().try_value(value)?;
        let (ty, align) = (value.ty().raw, value.ty().size().and_then(ir::Align::new));
        let access =
            ir::Access { ordering, ..ir::Access::plain(align.ok_or(Error::WrongKind("a type that can be atomic"))?) };
        self.emit(Opcode::AtomicRmw, ty, &[pointer.into(), value.id()], Detail::Rmw(access, operation))
    }

    /// `getelementptr`, without flags.
    pub fn gep(&mut self, source: Type, base: impl Into<Value>, indices: &[Value]) -> Result<Value> {
        let (source, operands) =
            (self.context().constant_type(source)?, self.list(&[&[base.into()], indices].concat())?);
        self.editor.cx.check_gep(source, &operands, |value| self.editor.type_of(value)).map_err(Error::invalid)?;
        self.build(|editor| editor.gep(source, Flags::empty(), &operands))
    }

    /// The address of a struct's field.
    pub fn field_address(&mut self, structure: Type, base: impl Into<Value>, field: u32) -> Result<Value> {
        let cx = self.context();
        let address = self.gep(structure, base, &[cx.i32(0), cx.int(Type::I32, field.into())?])?;
        self.set_flags(address, Flags::GEP).map(|()| address)
    }

    fn check_path(&self, aggregate: ir::Value, indices: &[u32]) -> Result<()> {
        let element =
            self.editor.cx.extracted_type(self.editor.type_of(aggregate), indices).filter(|_| !indices.is_empty());
        element.map(drop).ok_or(Error::WrongKind("indices within a struct or an array"))
    }

    /// `extractvalue`
    pub fn extract_value(&mut self, aggregate: impl Into<Value>, indices: &[u32]) -> Result<Value> {
        let [aggregate] = self.operands([aggregate.into()])?;
        self.check_path(aggregate, indices)?;
        self.build(|editor| editor.extract_value(aggregate, indices))
    }

    /// `insertvalue`
    pub fn insert_value(
        &mut self,
        aggregate: impl Into<Value>,
        element: impl Into<Value>,
        indices: &[u32],
    ) -> Result<Value> {
        let [aggregate, element] = self.operands([aggregate.into(), element.into()])?;
        self.check_path(aggregate, indices)?;
        self.build(|editor| editor.insert_value(aggregate, element, indices))
    }

    /// `extractelement`
    pub fn extract_element(&mut self, vector: impl Into<Value>, index: impl Into<Value>) -> Result<Value> {
        let [vector, index] = self.operands([vector.into(), index.into()])?;
        self.build(|editor| editor.extract_element(vector, index))
    }

    /// `insertelement`
    pub fn insert_element(
        &mut self,
        vector: impl Into<Value>,
        element: impl Into<Value>,
        index: impl Into<Value>,
    ) -> Result<Value> {
        let [vector, element, index] = self.operands([vector.into(), element.into(), index.into()])?;
        self.build(|editor| editor.insert_element(vector, element, index))
    }

    /// `shufflevector`. In the mask, `u32::MAX` is poison.
    pub fn shuffle(&mut self, left: impl Into<Value>, right: impl Into<Value>, mask: &[u32]) -> Result<Value> {
        let [left, right] = self.operands([left.into(), right.into()])?;
        let fits = self.editor.type_of(left).is_vector() && !mask.is_empty();
        fits.then_some(()).ok_or(Error::WrongKind("vectors, and a mask that is not empty"))?;
        self.build(|editor| editor.shuffle(left, right, mask))
    }

    /// A call of a function, with its calling convention.
    pub fn call(&mut self, callee: Global, arguments: &[Value]) -> Result<Value> {
        let (callee, arguments) = (self.context().raw_global(callee)?, self.list(arguments)?);
        self.editor.cx.global(callee).as_function().ok_or(Error::WrongKind("a function"))?;
        self.build(|editor| editor.call(callee, &arguments))
    }

    /// A call through a pointer to a function of this type.
    pub fn call_indirect(&mut self, ty: Type, callee: impl Into<Value>, arguments: &[Value]) -> Result<Value> {
        let ty = Some(self.context().raw_type(ty)?)
            .filter(|ty| ty.is_function())
            .ok_or(Error::WrongKind("a function type"))?;
        let ([callee], arguments) = (self.operands([callee.into()])?, self.list(arguments)?);
        self.build(|editor| editor.call_with(ir::CallInfo::new(ty), callee, &arguments))
    }

    /// A call of an intrinsic such as `llvm.ctpop`, which is declared for the types of the result and the arguments.
    pub fn call_intrinsic(&mut self, name: &str, result: Type, arguments: &[Value]) -> Result<Value> {
        ir::IntrinsicInfo::lookup(name.as_bytes()).ok_or(Error::WrongKind("the name of an intrinsic"))?;
        let params = arguments.iter().map(|&argument| Ok(self.view().try_value(argument)?.ty().id()));
        let ty = self.context().function_type(result, &params.collect::<Result<Vec<_>>>()?)?;
        let callee = self.declare(name, ty)?;
        self.call(callee, arguments)
    }

    fn terminate(&mut self, opcode: Opcode, operands: &[Value]) -> Result<Value> {
        self.emit(opcode, ir::Type::VOID, operands, Detail::None)
    }

    /// `ret`
    pub fn ret(&mut self, value: impl Into<Value>) -> Result<Value> {
        self.terminate(Opcode::Ret, &[value.into()])
    }

    /// `ret void`
    pub fn ret_void(&mut self) -> Result<Value> {
        self.terminate(Opcode::Ret, &[])
    }

    /// `br` to one block.
    pub fn jump(&mut self, target: Block) -> Result<Value> {
        self.terminate(Opcode::Br, &[target.into()])
    }

    /// `br` on a condition.
    pub fn branch(&mut self, condition: impl Into<Value>, if_true: Block, if_false: Block) -> Result<Value> {
        self.terminate(Opcode::Br, &[condition.into(), if_true.into(), if_false.into()])
    }

    /// `switch`
    pub fn switch(&mut self, value: impl Into<Value>, default: Block, cases: &[(Value, Block)]) -> Result<Value> {
        let pairs = [(value.into(), default)].into_iter().chain(cases.iter().copied());
        self.terminate(Opcode::Switch, &pairs.flat_map(|(value, block)| [value, block.into()]).collect::<Vec<_>>())
    }

    /// `unreachable`
    pub fn unreachable(&mut self) -> Result<Value> {
        self.terminate(Opcode::Unreachable, &[])
    }
}
