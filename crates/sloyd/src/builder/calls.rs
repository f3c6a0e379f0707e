//! Calls of every kind.

use sloyd_ir::{self as ir, Detail};

use super::Builder;
use crate::convention::check_tail_kind;
use crate::{AttrPlace, Attribute, Block, CallingConv, Context, Error, Global, Opcode, Result, TailKind, Type, Value};

/// All that a call says, for [`Builder::call_with`], [`Builder::invoke`] and [`Builder::callbr`], which check it.
///
/// ```
/// use sloyd::{AttrKind, AttrPlace, Call, TailKind};
/// let mut module = sloyd::Module::parse("declare void @f(i32)")?;
/// let f = module.find("f").unwrap().as_global().unwrap();
/// module.edit(f, |body| {
///     let (entry, arguments) = (body.add_block("")?, body.arguments());
///     let call = Call::new(f, &arguments).attribute(AttrPlace::Parameter(0), AttrKind::SExt).bundle("deopt", &arguments);
///     let mut b = body.builder(entry);
///     b.call_with(&call.tail_kind(TailKind::Tail))?;
///     b.ret_void()
/// })?;
/// assert!(module.to_string().contains(r#"tail call void @f(i32 signext %0) [ "deopt"(i32 %0) ]"#));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Call {
    callee: Callee,
    arguments: Vec<Value>,
    bundles: Vec<(String, Vec<Value>)>,
    attributes: Vec<(AttrPlace, Attribute)>,
    convention: Option<CallingConv>,
    tail_kind: TailKind,
}

#[derive(Clone, Debug)]
enum Callee {
    Function(Global),
    Pointer(Type, Value),
    Assembly(Type, Assembly),
}

impl Call {
    fn of(callee: Callee, arguments: &[Value]) -> Self {
        let (bundles, attributes) = Default::default();
        Self { callee, arguments: arguments.into(), bundles, attributes, convention: None, tail_kind: TailKind::None }
    }

    /// Of a function, with its calling convention.
    pub fn new(callee: Global, arguments: &[Value]) -> Self {
        Self::of(Callee::Function(callee), arguments)
    }

    /// Through a pointer to a function of this type.
    pub fn indirect(ty: Type, callee: impl Into<Value>, arguments: &[Value]) -> Self {
        Self::of(Callee::Pointer(ty, callee.into()), arguments)
    }

    /// Of inline assembly, as if it were a function of this type.
    pub fn assembly(ty: Type, assembly: Assembly, arguments: &[Value]) -> Self {
        Self::of(Callee::Assembly(ty, assembly), arguments)
    }

    /// Appends an operand bundle. A call inside a funclet needs `"funclet"`, with the pad.
    pub fn bundle(mut self, tag: &str, inputs: &[Value]) -> Self {
        self.bundles.push((tag.into(), inputs.into()));
        self
    }

    /// Adds an attribute.
    pub fn attribute(mut self, place: AttrPlace, attribute: impl Into<Attribute>) -> Self {
        self.attributes.push((place, attribute.into()));
        self
    }

    /// Sets the calling convention, which is otherwise the function's, or C's for a pointer.
    pub fn convention(self, convention: CallingConv) -> Self {
        Self { convention: Some(convention), ..self }
    }

    /// Marks a `call`. It is [`verify`](crate::Module::verify) that checks a `musttail`, whose `ret` is yet to come.
    pub fn tail_kind(self, tail_kind: TailKind) -> Self {
        Self { tail_kind, ..self }
    }
}

/// Inline assembly, for [`Call::assembly`].
///
/// ```
/// use sloyd::{Assembly, Call, Type};
/// let mut module = sloyd::Module::new("example");
/// let ty = module.context().function_type(Type::VOID, &[])?;
/// let barrier = module.add_function("barrier", ty)?;
/// module.edit(barrier, |f| {
///     let entry = f.add_block("")?;
///     f.builder(entry).call_with(&Call::assembly(ty, Assembly::new("", "~{memory}").side_effects(), &[]))
/// })?;
/// assert!(module.to_string().contains(r#"call void asm sideeffect "", "~{memory}"()"#));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Assembly {
    text: String,
    constraints: String,
    side_effects: bool,
    align_stack: bool,
    intel_dialect: bool,
    can_unwind: bool,
}

impl Assembly {
    /// A template and its constraints, both as the language reference has them.
    pub fn new(text: &str, constraints: &str) -> Self {
        let (side_effects, align_stack, intel_dialect, can_unwind) = Default::default();
        Self {
            text: text.into(),
            constraints: constraints.into(),
            side_effects,
            align_stack,
            intel_dialect,
            can_unwind,
        }
    }

    /// `sideeffect`: it does more than its constraints show.
    pub fn side_effects(self) -> Self {
        Self { side_effects: true, ..self }
    }

    /// `alignstack`
    pub fn align_stack(self) -> Self {
        Self { align_stack: true, ..self }
    }

    /// `inteldialect`
    pub fn intel_dialect(self) -> Self {
        Self { intel_dialect: true, ..self }
    }

    /// `unwind`: it may throw.
    pub fn can_unwind(self) -> Self {
        Self { can_unwind: true, ..self }
    }

    fn raw(&self, cx: Context<'_>, function_type: ir::Type) -> ir::Const {
        let Self { ref text, ref constraints, side_effects, align_stack, intel_dialect, can_unwind } = *self;
        let (text, constraints) = (cx.raw.symbol(text), cx.raw.symbol(constraints));
        cx.raw.inline_asm(ir::InlineAsm {
            function_type,
            text,
            constraints,
            side_effects,
            align_stack,
            intel_dialect,
            can_unwind,
        })
    }
}

impl Builder<'_, '_> {
    /// A call of a function, with its calling convention.
    pub fn call(&mut self, callee: Global, arguments: &[Value]) -> Result<Value> {
        self.call_with(&Call::new(callee, arguments))
    }

    /// A call through a pointer to a function of this type.
    pub fn call_indirect(&mut self, ty: Type, callee: impl Into<Value>, arguments: &[Value]) -> Result<Value> {
        self.call_with(&Call::indirect(ty, callee, arguments))
    }

    /// A call of an intrinsic such as `llvm.ctpop`, which is declared for the types of the result and the arguments.
    pub fn call_intrinsic(&mut self, name: &str, result: Type, arguments: &[Value]) -> Result<Value> {
        ir::IntrinsicInfo::lookup(name.as_bytes()).ok_or(Error::WrongKind("the name of an intrinsic"))?;
        let params = arguments.iter().map(|&argument| Ok(self.view().try_value(argument)?.ty().id()));
        let ty = self.context().function_type(result, &params.collect::<Result<Vec<_>>>()?)?;
        let callee = self.declare(name, ty)?;
        self.call(callee, arguments)
    }

    /// Any `call`.
    pub fn call_with(&mut self, call: &Call) -> Result<Value> {
        self.emit_call(Opcode::Call, call, &[])
    }

    /// `invoke`: a call that goes on in `normal`, or in the pad `unwind` if it throws.
    pub fn invoke(&mut self, call: &Call, normal: Block, unwind: Block) -> Result<Value> {
        self.emit_call(Opcode::Invoke, call, &[normal, unwind])
    }

    /// `callbr`: assembly that may jump to any of `targets`.
    pub fn callbr(&mut self, call: &Call, fallthrough: Block, targets: &[Block]) -> Result<Value> {
        self.emit_call(Opcode::CallBr, call, &[&[fallthrough], targets].concat())
    }

    fn callee(&self, callee: &Callee) -> Result<(Value, ir::CallInfo)> {
        let cx = self.context();
        let plain = |ty| {
            let ty = Some(cx.raw_type(ty)?).filter(|ty| ty.is_function());
            ty.map(ir::CallInfo::new).ok_or(Error::WrongKind("a function type"))
        };
        match *callee {
            Callee::Function(function) => {
                let global = cx.raw.global(cx.raw_global(function)?);
                let convention = global.as_function().ok_or(Error::WrongKind("a function"))?.convention;
                Ok((function.into(), ir::CallInfo { convention, ..ir::CallInfo::new(global.value_type) }))
            }
            Callee::Pointer(ty, pointer) => Ok((pointer, plain(ty)?)),
            Callee::Assembly(ty, ref assembly) => {
                plain(ty).map(|info| (cx.constant(assembly.raw(cx, info.function_type)).id(), info))
            }
        }
    }

    fn emit_call(&mut self, opcode: Opcode, call: &Call, targets: &[Block]) -> Result<Value> {
        check_tail_kind(opcode.raw(), call.tail_kind)?;
        let (cx, (callee, mut info)) = (self.context(), self.callee(&call.callee)?);
        let result = cx.raw.signature(info.function_type).result;
        let params: Vec<_> = self.list(&call.arguments)?.into_iter().map(|value| self.editor.type_of(value)).collect();
        for (place, attribute) in &call.attributes {
            attribute.add_to(cx, &mut info.attrs, *place, (result, &params))?;
        }
        let bundles = call.bundles.iter();
        info.bundles =
            bundles.map(|(tag, inputs)| ir::Bundle { tag: cx.raw.symbol(tag), inputs: inputs.len() as u32 }).collect();
        info.convention = call.convention.map_or(info.convention, |convention| convention.0);
        info.targets = targets.len() as u32;

        let mut operands = call.arguments.clone();
        operands.extend(call.bundles.iter().flat_map(|(_, inputs)| inputs));
        self.refuse_blocks(&operands)?;
        operands.extend(targets.iter().copied().map(Value::from).chain([callee]));
        let made = self.emit(opcode, result, &operands, Detail::Call(cx.raw.call_site(info.clone())))?;
        if call.tail_kind != TailKind::None {
            // Only now, since the check of a `musttail` would miss its `ret`.
            let (inst, marked) = (self.view().raw_inst(made)?, ir::CallInfo { tail: call.tail_kind.raw(), ..info });
            self.editor.set_detail(inst, Detail::Call(cx.raw.call_site(marked)));
        }
        Ok(made)
    }
}
