//! Pattern matching: values taken apart for `match`, `if let` and `let ... else`.

use sloyd_ir::{self as ir, ConstKind, Detail, GlobalKind, ValueKind};

use crate::{BlockRef, Flags, MetadataRef, Opcode, Ordering, Predicate, TypeRef, ValueRef};

/// What kind of value something is, with its parts. A constant expression has the form of its instruction.
///
/// A later release may add variants and fields, and give a form of its own to what is now `Constant` or `Instruction`.
///
/// ```
/// use sloyd::{Form, Opcode, ValueRef};
///
/// /// The `x` of `(x + y) - y`, with the sum in either order.
/// fn cancelled(value: ValueRef<'_>) -> Option<ValueRef<'_>> {
///     let Form::Binary(Opcode::Sub, sum, y) = value.form() else { return None };
///     sum.commuted(Opcode::Add).find(|&(_, right)| right == y).map(|(x, _)| x)
/// }
///
/// let module = sloyd::Module::parse("
///     define i8 @f(i8 %a, i8 %b) {
///       %sum = add i8 %a, %b
///       %back = sub i8 %sum, %a
///       ret i8 %back
///     }")?;
/// let f = module.find_function("f").unwrap();
/// assert_eq!(cancelled(f.find("back").unwrap()), f.find("b"));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants and fields are those of the language reference")]
pub enum Form<'m> {
    /// With its position.
    Argument(usize),
    Block(BlockRef<'m>),
    /// An operand of type `metadata` that is the module's.
    Metadata(MetadataRef<'m>),
    /// An operand of type `metadata` that refers to values.
    ValuesAsMetadata(Vec<ValueRef<'m>>),

    Function,
    #[non_exhaustive]
    Variable {
        initializer: Option<ValueRef<'m>>,
        constant: bool,
    },
    Alias(ValueRef<'m>),
    IFunc(ValueRef<'m>),
    /// See [`ValueRef::as_int`].
    Int(i128),
    /// See [`ValueRef::as_float`].
    Float(f64),
    /// `null`, `none`, or a `zeroinitializer` that is none of the above.
    Zero,
    Undef,
    Poison,
    /// An array of `i8`.
    Bytes(&'m [u8]),
    /// A struct, an array or a vector, whose elements are its operands.
    Aggregate,
    /// Any other constant.
    Constant,

    Binary(Opcode, ValueRef<'m>, ValueRef<'m>),
    Cast(Opcode, ValueRef<'m>),
    Compare(Predicate, ValueRef<'m>, ValueRef<'m>),
    #[non_exhaustive]
    Select {
        condition: ValueRef<'m>,
        if_true: ValueRef<'m>,
        if_false: ValueRef<'m>,
    },
    Phi(Vec<(ValueRef<'m>, BlockRef<'m>)>),
    #[non_exhaustive]
    Alloca {
        ty: TypeRef<'m>,
        count: ValueRef<'m>,
        alignment: u64,
    },
    #[non_exhaustive]
    Load {
        pointer: ValueRef<'m>,
        alignment: u64,
        ordering: Ordering,
        volatile: bool,
    },
    #[non_exhaustive]
    Store {
        value: ValueRef<'m>,
        pointer: ValueRef<'m>,
        alignment: u64,
        ordering: Ordering,
        volatile: bool,
    },
    #[non_exhaustive]
    GetElementPtr {
        source: TypeRef<'m>,
        base: ValueRef<'m>,
        indices: Vec<ValueRef<'m>>,
    },
    #[non_exhaustive]
    ExtractValue {
        aggregate: ValueRef<'m>,
        indices: &'m [u32],
    },
    #[non_exhaustive]
    InsertValue {
        aggregate: ValueRef<'m>,
        element: ValueRef<'m>,
        indices: &'m [u32],
    },
    /// In the mask, `u32::MAX` is poison.
    #[non_exhaustive]
    Shuffle {
        left: ValueRef<'m>,
        right: ValueRef<'m>,
        mask: &'m [u32],
    },
    /// A `call`, an `invoke` or a `callbr`.
    #[non_exhaustive]
    Call {
        callee: ValueRef<'m>,
        arguments: Vec<ValueRef<'m>>,
    },
    Return(Option<ValueRef<'m>>),
    Jump(BlockRef<'m>),
    #[non_exhaustive]
    Branch {
        condition: ValueRef<'m>,
        if_true: BlockRef<'m>,
        if_false: BlockRef<'m>,
    },
    /// Any other instruction. [`Opcode`] says what its operands are.
    Instruction(Opcode),
}

impl<'m> ValueRef<'m> {
    /// What kind of value it is, with its parts.
    pub fn form(self) -> Form<'m> {
        match self.raw.kind() {
            ValueKind::Arg(arg) => Form::Argument(arg.index()),
            ValueKind::Block(block) => Form::Block(self.block_beside(block)),
            ValueKind::Meta(operand) => match self.function.meta_operand(operand) {
                ir::Tracked::Md(raw) => Form::Metadata(MetadataRef { cx: self.cx, raw }),
                tracked => Form::ValuesAsMetadata(self.all_beside(self.function.tracked_values(tracked))),
            },
            ValueKind::Const(constant) => self.constant_form(constant),
            ValueKind::Inst(inst) => self.instruction_form(inst),
        }
    }

    /// The operands of a binary operation with this opcode: as they are, and if it is commutative, exchanged.
    pub fn commuted(self, opcode: Opcode) -> impl Iterator<Item = (Self, Self)> {
        let operands =
            self.operand(0).zip(self.operand(1)).filter(|_| opcode.is_binary() && self.opcode() == Some(opcode));
        operands.into_iter().chain(operands.filter(|_| opcode.is_commutative()).map(|(left, right)| (right, left)))
    }

    /// The intrinsic that it calls, without the suffixes for its types: `llvm.memcpy`.
    pub fn intrinsic(self) -> Option<String> {
        let callee = self.function.call(self.raw.as_inst()?)?.direct_callee()?;
        ir::IntrinsicInfo::lookup(self.cx.raw.global_name(callee)).map(|info| format!("llvm.{}", info.stem))
    }

    fn block_beside(self, block: ir::Block) -> BlockRef<'m> {
        self.beside(block).as_block().expect("a block")
    }

    pub(crate) fn all_beside(self, values: &[ir::Value]) -> Vec<Self> {
        values.iter().map(|&value| self.beside(value)).collect()
    }

    fn constant_form(self, constant: ir::Const) -> Form<'m> {
        if let Some(number) = self.as_int().map(Form::Int).or_else(|| self.as_float().map(Form::Float)) {
            return number;
        }
        match self.cx.raw.const_kind(constant) {
            ConstKind::Global(id) => match &self.cx.raw.global(id).kind {
                GlobalKind::Function(_) => Form::Function,
                GlobalKind::Variable(variable) => {
                    Form::Variable { initializer: self.operand(0), constant: variable.constant }
                }
                &GlobalKind::Alias(target) => Form::Alias(self.beside(target)),
                &GlobalKind::IFunc(resolver) => Form::IFunc(self.beside(resolver)),
            },
            ConstKind::Zero => Form::Zero,
            ConstKind::Undef => Form::Undef,
            ConstKind::Poison => Form::Poison,
            ConstKind::Bytes(bytes) => Form::Bytes(bytes),
            ConstKind::Aggregate(_) => Form::Aggregate,
            ConstKind::Expr(expr) => {
                let operands: Vec<ir::Value> = expr.operands.iter().map(|&operand| operand.into()).collect();
                self.operation(Opcode::of(expr.opcode), expr.source.map_or(Detail::None, Detail::Gep), &operands)
                    .unwrap_or(Form::Constant)
            }
            _ => Form::Constant,
        }
    }

    /// The forms that constant expressions have too.
    fn operation(self, opcode: Opcode, detail: Detail, operands: &[ir::Value]) -> Option<Form<'m>> {
        Some(match (detail, operands) {
            (Detail::Gep(raw), &[base, ref indices @ ..]) => Form::GetElementPtr {
                source: TypeRef { cx: self.cx, raw },
                base: self.beside(base),
                indices: self.all_beside(indices),
            },
            (_, &[left, right]) if opcode.is_binary() => Form::Binary(opcode, self.beside(left), self.beside(right)),
            (_, &[operand]) if opcode.is_cast() => Form::Cast(opcode, self.beside(operand)),
            _ => return None,
        })
    }

    fn instruction_form(self, inst: ir::Inst) -> Form<'m> {
        let (function, at) = (self.function, |value: ir::Value| self.beside(value));
        let target = |value: ir::Value| self.block_beside(value.as_block().expect("a branch goes to blocks"));
        let (opcode, detail, operands) =
            (Opcode::of(function[inst].opcode), function[inst].detail, function.body.operands(inst));
        let volatile = self.flags().contains(Flags::VOLATILE);
        if let Some(call) = function.call(inst) {
            return Form::Call { callee: at(call.callee), arguments: self.all_beside(call.args) };
        }
        match (opcode, detail, operands) {
            (_, Detail::Compare(predicate), &[left, right]) => {
                Form::Compare(Predicate::of(predicate), at(left), at(right))
            }
            (Opcode::Select, _, &[condition, yes, no]) => {
                Form::Select { condition: at(condition), if_true: at(yes), if_false: at(no) }
            }
            (Opcode::Phi, ..) => {
                Form::Phi(function.incoming(inst).map(|(value, from)| (at(value), self.block_beside(from))).collect())
            }
            (_, Detail::Alloca(raw, align), &[count]) => {
                Form::Alloca { ty: TypeRef { cx: self.cx, raw }, count: at(count), alignment: align.bytes() }
            }
            (Opcode::Load, Detail::Access(access), &[pointer]) => Form::Load {
                pointer: at(pointer),
                alignment: access.align.bytes(),
                ordering: Ordering::of(access.ordering),
                volatile,
            },
            (Opcode::Store, Detail::Access(access), &[value, pointer]) => Form::Store {
                value: at(value),
                pointer: at(pointer),
                alignment: access.align.bytes(),
                ordering: Ordering::of(access.ordering),
                volatile,
            },
            (Opcode::ExtractValue, _, &[aggregate]) => {
                Form::ExtractValue { aggregate: at(aggregate), indices: function.indices(inst) }
            }
            (Opcode::InsertValue, _, &[aggregate, element]) => {
                Form::InsertValue { aggregate: at(aggregate), element: at(element), indices: function.indices(inst) }
            }
            (Opcode::ShuffleVector, _, &[left, right]) => {
                Form::Shuffle { left: at(left), right: at(right), mask: function.indices(inst) }
            }
            (Opcode::Ret, ..) => Form::Return(self.operand(0)),
            (Opcode::Br, _, &[only]) => Form::Jump(target(only)),
            (Opcode::Br, _, &[condition, yes, no]) => {
                Form::Branch { condition: at(condition), if_true: target(yes), if_false: target(no) }
            }
            _ => self.operation(opcode, detail, operands).unwrap_or(Form::Instruction(opcode)),
        }
    }
}
