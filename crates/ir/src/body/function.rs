//! Questions about a function that need the module as well as the body.

use super::Body;
use crate::{
    AttrKind, AttrList, AttrSet, CallInfo, Const, Context, Detail, FunctionHeader, FunctionType, Global, GlobalId,
    GlobalKind, Inst, Int, Intrinsic, MemoryEffects, ModRef, Symbol, Type, Value, ValueKind,
};

/// A function with a body, for reading. It dereferences to the [`Body`].
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub cx: &'a Context,
    pub id: GlobalId,
    pub body: &'a Body,
}

impl std::ops::Deref for Function<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body
    }
}

impl<'a> Function<'a> {
    pub fn global(self) -> &'a Global {
        self.cx.global(self.id)
    }

    /// With the changes that passes have made to it, which [`Self::global`] shows only after the next barrier.
    #[inline]
    pub fn header(self) -> &'a FunctionHeader {
        self.body.header.as_deref().unwrap_or_else(|| self.global().as_function().expect("only functions have bodies"))
    }

    pub fn signature(self) -> &'a FunctionType {
        self.cx.signature(self.global().value_type)
    }

    /// Whether a linker may put a definition that does something else in this one's place.
    pub fn is_interposable(self) -> bool {
        self.cx.is_interposable(self.global())
    }

    /// Whether a linker may choose another definition at all, or `noipa` asks to suppose so.
    pub fn is_replaceable(self) -> bool {
        self.global().linkage.is_replaceable() || self.is_interposable() || self.has_attr(AttrKind::NoIpa)
    }

    /// Whether it makes a call like `setjmp`, to which control can come back along no edge.
    pub fn has_second_returns(self) -> bool {
        self.all_insts().any(|inst| self.call(inst).is_some_and(|call| call.returns_twice()))
    }

    /// Whether the function itself has the attribute.
    pub fn has_attr(self, kind: AttrKind) -> bool {
        self.cx.has_attr(self.header().attrs.function, kind)
    }

    #[inline(always)]
    pub fn type_of(self, value: impl Into<Value>) -> Type {
        match value.into().kind() {
            ValueKind::Inst(inst) => self.body[inst].ty,
            ValueKind::Const(constant) => self.cx.const_type(constant),
            ValueKind::Arg(arg) => self.body.args[arg.index()].ty,
            ValueKind::Block(_) => Type::LABEL,
            ValueKind::Meta(_) => Type::METADATA,
        }
    }

    /// The value of a scalar integer constant.
    #[inline]
    pub fn as_int(self, value: Value) -> Option<Int> {
        self.cx.as_int(value.as_const()?)
    }

    /// The zero-extended value of a scalar integer constant that fits 64 bits.
    #[inline]
    pub fn as_u64(self, value: Value) -> Option<u64> {
        self.cx.as_u64(value.as_const()?)
    }

    /// The indices of an `extractvalue` or `insertvalue`, or the mask of a `shufflevector`; otherwise none.
    pub fn indices(self, inst: Inst) -> &'a [u32] {
        if let Detail::Indices(list) = self.body[inst].detail { self.cx.indices(list) } else { &[] }
    }

    /// A `call`, `invoke` or `callbr`, taken apart.
    #[inline(always)]
    pub fn call(self, inst: Inst) -> Option<Call<'a>> {
        let Detail::Call(site) = self.body[inst].detail else { return None };
        self.call_at(inst, site)
    }

    #[inline]
    fn call_at(self, inst: Inst, site: crate::CallSite) -> Option<Call<'a>> {
        let info = self.cx.call_info(site);
        let (&callee, rest) = self.body.operands(inst).split_last()?;
        let (inputs, targets) = rest.split_at(rest.len() - info.targets as usize);
        let (args, bundle_inputs) = inputs.split_at(inputs.len() - info.bundle_inputs());
        Some(Call { cx: self.cx, info, callee, args, bundle_inputs, targets })
    }

    /// The intrinsic that an instruction calls. Its arguments are its first operands.
    #[inline(always)]
    pub fn intrinsic(self, inst: Inst) -> Option<Intrinsic> {
        if matches!(self.body[inst].detail, Detail::Call(_)) { self.called_intrinsic(inst) } else { None }
    }

    #[inline]
    fn called_intrinsic(self, inst: Inst) -> Option<Intrinsic> {
        let callee = self.cx.as_global(self.body.operands(inst).last()?.as_const()?)?;
        self.cx.global(callee).as_function()?.intrinsic
    }

    /// Whether a use only states a fact, so that [`Editor::drop_assumed_use`](super::Editor::drop_assumed_use) can end it.
    pub fn is_droppable(self, slot: crate::Use) -> bool {
        let user = self.user(slot);
        self.intrinsic(user) == Some(Intrinsic::Assume) && self.operand_index(slot) + 1 < self.operands(user).len()
    }

    /// Whether the program may access address 0 of this address space.
    pub fn null_is_valid(self, address_space: u32) -> bool {
        address_space != 0 || self.has_attr(AttrKind::NullPointerIsValid)
    }
}

/// The parts of a call.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    cx: &'a Context,
    pub info: &'a CallInfo,
    pub callee: Value,
    pub args: &'a [Value],
    pub bundle_inputs: &'a [Value],
    /// The blocks of an `invoke` or `callbr`.
    pub targets: &'a [Value],
}

impl<'a> Call<'a> {
    /// The function that is called directly, with the type that it has.
    #[inline]
    pub fn direct_callee(&self) -> Option<GlobalId> {
        let id = self.cx.as_global(self.callee.as_const()?)?;
        let global = self.cx.global(id);
        (global.value_type == self.info.function_type && global.as_function().is_some()).then_some(id)
    }

    #[inline]
    pub fn callee_header(&self) -> Option<&'a FunctionHeader> {
        self.cx.global(self.direct_callee()?).as_function()
    }

    #[inline]
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        self.callee_header()?.intrinsic
    }

    #[inline]
    fn callee_attrs(&self) -> Option<&'a AttrList> {
        let id = self.cx.as_global(self.callee.as_const()?)?;
        let global = self.cx.global(id);
        let header = global.as_function()?;
        if global.value_type != self.info.function_type {
            return None;
        }
        Some(self.cx.published_attrs(id).unwrap_or(&header.attrs))
    }

    /// The function attributes of the call and of its callee.
    #[inline]
    pub fn function_attrs(&self) -> [AttrSet; 2] {
        [self.info.attrs.function, self.callee_attrs().map_or(AttrSet::EMPTY, |attrs| attrs.function)]
    }

    /// The result's attributes on the call and on its callee.
    pub fn result_attrs(&self) -> [AttrSet; 2] {
        [self.info.attrs.result, self.callee_attrs().map_or(AttrSet::EMPTY, |attrs| attrs.result)]
    }

    /// An argument's attributes on the call and on its callee.
    pub fn param_attrs(&self, index: usize) -> [AttrSet; 2] {
        [self.info.attrs.param(index), self.callee_attrs().map_or(AttrSet::EMPTY, |attrs| attrs.param(index))]
    }

    pub fn has_attr(&self, kind: AttrKind) -> bool {
        self.cx.has_attr(self.info.attrs.function, kind)
            || self.callee_attrs().is_some_and(|attrs| self.cx.has_attr(attrs.function, kind))
    }

    /// Whether control can come back from it a second time, along no edge of the CFG.
    pub fn returns_twice(&self) -> bool {
        const MAX_ALIASES: usize = 8;
        // A front end that is told to know no library leaves the attribute off these.
        const NAMES: [&[u8]; 7] =
            [b"setjmp", b"_setjmp", b"sigsetjmp", b"__sigsetjmp", b"savectx", b"getcontext", b"vfork"];
        if self.cx.has_attr(self.info.attrs.function, AttrKind::ReturnsTwice) {
            return true;
        }
        // The callee counts even if it is called as another type, or by an alias.
        let mut callee = self.callee.as_const();
        for _ in 0..MAX_ALIASES {
            let Some(id) = callee.and_then(|callee| self.cx.as_global(callee)) else { break };
            match self.cx.global(id).kind {
                GlobalKind::Alias(target) => callee = Some(target),
                GlobalKind::Function(FunctionHeader { intrinsic: Some(intrinsic), .. }) => {
                    return intrinsic == Intrinsic::EhSjljSetjmp;
                }
                GlobalKind::Function(ref header) => {
                    return self.cx.has_attr(header.attrs.function, AttrKind::ReturnsTwice)
                        || NAMES.contains(&self.cx.global_name(id));
                }
                _ => break,
            }
        }
        false
    }

    /// Whether the callee is named `llvm.*`. One that is not known may still need constant arguments, and has no address.
    pub fn is_reserved(&self) -> bool {
        let callee = self.callee.as_const().and_then(|callee| self.cx.as_global(callee));
        callee.is_some_and(|id| self.cx.global_name(id).starts_with(b"llvm."))
    }

    /// Whether it takes an argument that its caller has put on the stack, and frees that.
    #[inline]
    pub fn pops_arguments(&self) -> bool {
        let is_popped = |&set: &AttrSet| self.cx.has_any_attr(set, [AttrKind::InAlloca, AttrKind::Preallocated]);
        self.info.attrs.params().iter().any(is_popped)
    }

    /// Whether its attributes let it be taken for the library function of its callee's name.
    pub fn may_be_builtin(&self) -> bool {
        !self.has_attr(AttrKind::NoBuiltin) || self.has_attr(AttrKind::Builtin)
    }

    pub fn has_result_attr(&self, kind: AttrKind) -> bool {
        self.result_attrs().iter().any(|&set| self.cx.has_attr(set, kind))
    }

    pub fn has_param_attr(&self, index: usize, kind: AttrKind) -> bool {
        self.cx.has_attr(self.info.attrs.param(index), kind)
            || self.callee_attrs().is_some_and(|attrs| self.cx.has_attr(attrs.param(index), kind))
    }

    /// The alignment that the call itself promises of an argument.
    pub fn stated_align(&self, index: usize) -> crate::Align {
        self.cx.align_attr(self.info.attrs.param(index)).unwrap_or(crate::Align::ONE)
    }

    /// Each operand bundle's tag and inputs.
    pub fn bundles(&self) -> impl Iterator<Item = (Symbol, &'a [Value])> + use<'a> {
        let mut rest = self.bundle_inputs;
        self.info.bundles.iter().map(move |bundle| {
            let inputs;
            (inputs, rest) = rest.split_at(bundle.inputs as usize);
            (bundle.tag, inputs)
        })
    }

    /// What the call may do to memory, by its attributes, its callee's and its operand bundles.
    pub fn memory_effects(&self) -> MemoryEffects {
        let [site, mut callee] = self.function_attrs().map(|set| self.cx.memory_attr(set));
        for bundle in &self.info.bundles {
            let access = match self.cx.bytes(bundle.tag) {
                _ if self.intrinsic() == Some(Intrinsic::Assume) => ModRef::None,
                b"ptrauth" | b"kcfi" | b"convergencectrl" | b"deactivation-symbol" => ModRef::None,
                b"deopt" | b"funclet" => ModRef::Read,
                _ => ModRef::ReadWrite,
            };
            callee = callee | MemoryEffects::everywhere(access);
        }
        let stated = site & callee;
        let arguments = crate::MemoryKind::Arguments;
        if stated == MemoryEffects::UNKNOWN {
            return stated;
        }
        if self.pops_arguments() {
            // The stack pointer is state that no pointer leads to.
            let stack = MemoryEffects::only(crate::MemoryKind::Inaccessible, ModRef::ReadWrite);
            return stated | stack | MemoryEffects::only(arguments, ModRef::ReadWrite);
        }
        // The copy of a `byval` argument is made at the call, whatever the callee does.
        let copies = || (0..self.args.len()).any(|index| self.has_param_attr(index, AttrKind::ByVal));
        if !stated.at(arguments).reads() && copies() {
            return stated | MemoryEffects::only(arguments, ModRef::Read);
        }
        stated
    }

    /// Whether nothing of a pointer argument outlives the call.
    pub fn keeps_no_copy(&self, index: usize) -> bool {
        let is_uncaptured = |&set: &AttrSet| self.cx.captures_attr(set) == crate::Captures::NONE;
        index < self.args.len()
            && (self.param_attrs(index).iter().any(is_uncaptured) || self.has_param_attr(index, AttrKind::ByVal))
    }

    /// What the call may do to memory through a pointer argument.
    pub fn access_through(&self, index: usize) -> ModRef {
        use AttrKind::*;
        let sets = self.param_attrs(index);
        let has = |kind| self.cx.has_attr(sets[0], kind) || self.cx.has_attr(sets[1], kind);
        let mut access = ModRef::ReadWrite;
        if sets
            .iter()
            .any(|&set| self.cx.has_any_attr(set, [InAlloca, Preallocated, ByVal, ReadNone, ReadOnly, WriteOnly]))
        {
            if has(InAlloca) || has(Preallocated) {
                return ModRef::ReadWrite;
            }
            if has(ByVal) {
                return ModRef::Read;
            }
            access = match (has(ReadNone), has(ReadOnly), has(WriteOnly)) {
                (false, true, false) => ModRef::Read,
                (false, false, true) => ModRef::Write,
                _ => ModRef::None,
            };
        }
        access & self.memory_effects().at(crate::MemoryKind::Arguments)
    }

    /// The constant that an argument is, if it is one.
    pub fn const_arg(&self, index: usize) -> Option<Const> {
        self.args.get(index)?.as_const()
    }
}
