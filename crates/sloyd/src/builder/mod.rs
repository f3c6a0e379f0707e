//! Making instructions.

mod calls;
mod exceptions;
mod memory;

use sloyd_ir::{self as ir, Detail, Position};

pub use self::calls::{Assembly, Call};
use crate::{Block, Error, Flags, FunctionMut, Metadata, Opcode, Predicate, Result, Type, Value};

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

impl std::fmt::Debug for Builder<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Builder").field(&self.view()).finish()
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

    /// The `DILocation` of the instructions to come. [`Builder::set_position`] makes one.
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

    /// For operands of any type. In a terminator, a block among them would count as a successor.
    fn refuse_blocks(&self, values: &[Value]) -> Result<()> {
        let has_block = self.list(values)?.iter().any(|value| value.as_block().is_some());
        if has_block { Err(Error::WrongKind("a value that is not a block")) } else { Ok(()) }
    }

    pub(crate) fn position(&self) -> Result<Position> {
        let place = self.view().raw_value(self.place)?;
        match place.as_block() {
            Some(block) if self.editor.terminator(block).is_some() => {
                Err(Error::invalid("the block has its terminator already"))
            }
            Some(block) => Ok(Position::End(block)),
            None => Ok(Position::Before(place.as_inst().expect("a block or an instruction"))),
        }
    }

    /// Keeps what `make` makes, if it is well typed.
    fn build(&mut self, make: impl FnOnce(&mut ir::Editor<'_>) -> ir::Inst) -> Result<Value> {
        let position = self.position()?;
        let editor = &mut self.function.editor;
        editor.build_at(position, self.location);
        let inst = make(editor);
        self.check(inst).inspect_err(|_| self.editor.erase(inst))?;
        if self.location.is_null() && self.editor[inst].opcode.is_call() && self.subprogram().is_some() {
            let nowhere = self.nowhere();
            self.editor.set_location(inst, nowhere);
        }
        Ok(self.view().view(inst).id())
    }

    fn emit(&mut self, opcode: Opcode, ty: ir::Type, operands: &[Value], detail: Detail) -> Result<Value> {
        let operands = self.list(operands)?;
        self.build(|editor| editor.emit(opcode.raw(), ty, &operands, ir::Flags::empty(), detail))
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
        self.context().same_type(opcode.name(), self.editor.type_of(left), self.editor.type_of(right))?;
        opcode.is_binary().then_some(()).ok_or(Error::WrongKind("a binary operation"))?;
        self.build(|editor| editor.binary(opcode.raw(), flags.raw(), left, right))
    }

    binary_operations! {
        add = Add, sub = Sub, mul = Mul, sdiv = SDiv, udiv = UDiv, srem = SRem, urem = URem,
        shl = Shl, lshr = LShr, ashr = AShr, and = And, or = Or, xor = Xor,
        fadd = FAdd, fsub = FSub, fmul = FMul, fdiv = FDiv, frem = FRem,
    }

    /// `fneg`
    pub fn fneg(&mut self, operand: impl Into<Value>) -> Result<Value> {
        let [operand] = self.operands([operand.into()])?;
        self.build(|editor| editor.unary(ir::Opcode::FNeg, ir::Flags::empty(), operand))
    }

    /// `freeze`
    pub fn freeze(&mut self, operand: impl Into<Value>) -> Result<Value> {
        let [operand] = self.operands([operand.into()])?;
        self.build(|editor| editor.unary(ir::Opcode::Freeze, ir::Flags::empty(), operand))
    }

    /// Any conversion.
    pub fn cast(&mut self, opcode: Opcode, operand: impl Into<Value>, to: Type) -> Result<Value> {
        opcode.is_cast().then_some(()).ok_or(Error::WrongKind("a cast"))?;
        self.emit(opcode, self.context().constant_type(to)?, &[operand.into()], Detail::None)
    }

    /// `icmp` or `fcmp`, as the predicate says.
    pub fn compare(&mut self, predicate: Predicate, left: impl Into<Value>, right: impl Into<Value>) -> Result<Value> {
        let [left, right] = self.operands([left.into(), right.into()])?;
        self.build(|editor| editor.compare(predicate.raw(), left, right))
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
        self.build(|editor| {
            let phi = editor.phi(ty, &[]);
            incoming.iter().for_each(|&(value, from)| editor.push_incoming(phi, value, from));
            phi
        })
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

    /// `indirectbr`, to an [address](FunctionMut::block_address) of one of the `targets`.
    pub fn indirect_branch(&mut self, address: impl Into<Value>, targets: &[Block]) -> Result<Value> {
        let operands: Vec<_> = [address.into()].into_iter().chain(targets.iter().copied().map(Value::from)).collect();
        self.terminate(Opcode::IndirectBr, &operands)
    }

    /// `unreachable`
    pub fn unreachable(&mut self) -> Result<Value> {
        self.terminate(Opcode::Unreachable, &[])
    }
}
