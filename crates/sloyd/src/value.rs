//! Looking at a value.

use std::borrow::Cow;

use sloyd_analysis::Effects;
use sloyd_ir::{self as ir, ValueKind};
use sloyd_text::Part;

use crate::{AttrKind, BlockRef, Context, Flags, FunctionRef, Global, Linkage, MetadataRef, Opcode, TypeRef, Value};

/// A view of any value. It prints as in a module's text: an instruction or a global with its definition.
///
/// Seen from a [`FunctionMut`](crate::FunctionMut) or a [`LazyModule`](crate::LazyModule), the rest of the module is out
/// of sight: what only the whole module numbers prints as `?`, and asking for the uses of a constant panics.
///
/// ```
/// let module = sloyd::Module::parse("define i8 @f(i8 %x) {\n  %1 = add nsw i8 %x, %x\n  ret i8 %1\n}")?;
/// let sum = module.find_function("f").unwrap().instructions().next().unwrap();
/// assert_eq!((sum.to_string(), sum.as_operand()), ("%1 = add nsw i8 %x, %x".into(), "i8 %1".into()));
/// let x = sum.operand(0).unwrap();
/// assert!(x.has_uses(2) && x.single_user() == Some(sum));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct ValueRef<'m> {
    pub(crate) cx: Context<'m>,
    /// For a constant, any function or none.
    pub(crate) function: ir::Function<'m>,
    pub(crate) raw: ir::Value,
}

impl<'m> ValueRef<'m> {
    /// The handle.
    pub fn id(self) -> Value {
        let (registry, function) = (self.cx.registry, (!self.is_constant()).then_some(self.function.id));
        let generation = function.map_or(0, |function| registry.generation(function));
        Value { owner: registry.owner, function, generation, raw: self.raw }
    }

    pub(crate) fn beside(self, raw: impl Into<ir::Value>) -> Self {
        Self { raw: raw.into(), ..self }
    }

    fn global_id(self) -> Option<ir::GlobalId> {
        self.cx.raw.as_global(self.raw.as_const()?)
    }

    pub(crate) fn header(self) -> Option<&'m ir::Global> {
        self.global_id().map(|id| self.cx.raw.global(id))
    }

    /// Its type; for a global, a pointer.
    pub fn ty(self) -> TypeRef<'m> {
        TypeRef { cx: self.cx, raw: self.function.type_of(self.raw) }
    }

    /// The type of what lies at a global's address, or of what an `alloca` allocates.
    pub fn value_type(self) -> Option<TypeRef<'m>> {
        let raw = match self.raw.as_inst().map(|inst| self.function[inst].detail) {
            Some(ir::Detail::Alloca(ty, _)) => ty,
            _ => self.header()?.value_type,
        };
        Some(TypeRef { cx: self.cx, raw })
    }

    /// Whether it is a constant, as the address of a global is.
    pub fn is_constant(self) -> bool {
        self.raw.is_const()
    }

    /// The global that it is the address of.
    pub fn as_global(self) -> Option<Global> {
        self.global_id().map(|_| Global(self.id()))
    }

    /// The block that it is.
    pub fn as_block(self) -> Option<BlockRef<'m>> {
        Some(BlockRef { raw: self.raw.as_block()?, function: self.function()? })
    }

    /// The value of an integer constant, or of every lane of a vector, read as signed, if it fits.
    pub fn as_int(self) -> Option<i128> {
        let value = self.cx.raw.as_splat_int(self.raw.as_const()?)?;
        let wide = if value.width() < 128 { value.sext(128) } else { value.trunc(128) };
        (value.width() <= 128 || wide.sext(value.width()) == value).then(|| wide.low_u128() as i128)
    }

    /// The value of a floating-point constant, or of every lane of a vector, if a double holds it exactly.
    pub fn as_float(self) -> Option<f64> {
        let value = self.cx.raw.as_float(self.cx.raw.splat_value(self.raw.as_const()?)?)?;
        let (double, is_exact) = value.convert(ir::FloatFormat::Double);
        is_exact.then(|| f64::from_bits(double.bits() as u64))
    }

    /// Without the `%` or `@`; empty if it has none. Bytes that are not UTF-8 are replaced.
    pub fn name(self) -> Cow<'m, str> {
        String::from_utf8_lossy(self.name_bytes())
    }

    /// The name as it is.
    pub fn name_bytes(self) -> &'m [u8] {
        self.global_id().map_or_else(|| self.function.body.name(self.raw), |id| self.cx.raw.global_name(id))
    }

    /// How an operand spells it: `%x`, `%3`, `@main` or `42`.
    pub fn name_or_number(self) -> String {
        self.cx.print(Part::Operand(self.function, self.raw))
    }

    /// The same after its type: `i32 %x`.
    pub fn as_operand(self) -> String {
        format!("{} {}", self.ty(), self.name_or_number())
    }

    /// The function that it is a value of. A constant has none.
    pub fn function(self) -> Option<FunctionRef<'m>> {
        (!self.is_constant()).then_some(FunctionRef { cx: self.cx, raw: self.function })
    }

    /// The block that an instruction is in.
    pub fn block(self) -> Option<BlockRef<'m>> {
        self.beside(self.function.block_of(self.raw.as_inst()?)).as_block()
    }

    /// The instruction after this one in its block.
    pub fn next(self) -> Option<Self> {
        self.function.next(self.raw.as_inst()?).map(|inst| self.beside(inst))
    }

    /// The instruction before this one in its block.
    pub fn previous(self) -> Option<Self> {
        self.function.previous(self.raw.as_inst()?).map(|inst| self.beside(inst))
    }

    /// That of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.raw.kind() {
            ValueKind::Inst(inst) => Some(Opcode::of(self.function[inst].opcode)),
            _ => self.cx.raw.as_expr(self.raw.as_const()?).map(|expr| Opcode::of(expr.opcode)),
        }
    }

    /// The flags of an instruction or a constant expression.
    pub fn flags(self) -> Flags {
        match self.raw.kind() {
            ValueKind::Inst(inst) => Flags::of(self.function[inst].flags),
            ValueKind::Const(constant) => {
                self.cx.raw.as_expr(constant).map_or(Flags::empty(), |expr| Flags::of(expr.flags))
            }
            _ => Flags::empty(),
        }
    }

    /// Those of them that only promise something, and so may be dropped: `nsw`, `exact`, fast-math flags and the like.
    pub fn optional_flags(self) -> Flags {
        self.flags() & Flags::of(ir::Flags::POISON | ir::Flags::FAST)
    }

    /// An instruction's, in the order that [`Opcode`] documents; a constant's parts; a global's initializer or target.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        let own = self.raw.as_inst().map_or(&[][..], |inst| self.function.body.operands(inst));
        let parts = self.raw.as_const().into_iter().flat_map(move |constant| self.cx.raw.const_parts(constant));
        let held = self.header().into_iter().flat_map(ir::Global::operands);
        own.iter().copied().chain(parts.chain(held).map(ir::Value::from)).map(move |raw| self.beside(raw))
    }

    /// One of them.
    pub fn operand(self, index: usize) -> Option<Self> {
        match self.raw.as_inst() {
            Some(inst) => self.function.operands(inst).get(index).map(|&raw| self.beside(raw)),
            None => self.operands().nth(index),
        }
    }

    /// The operand bundles of a call, each with its tag.
    pub fn bundles(self) -> impl Iterator<Item = (Cow<'m, str>, Vec<Self>)> {
        let call = self.raw.as_inst().and_then(|inst| self.function.call(inst));
        let bundles = call.into_iter().flat_map(|call| call.bundles());
        bundles.map(move |(tag, inputs)| (self.cx.raw.text(tag), self.all_beside(inputs)))
    }

    /// A global's linkage.
    pub fn linkage(self) -> Option<Linkage> {
        self.header().map(|global| Linkage::of(global.linkage))
    }

    /// Whether it is a global that is defined elsewhere.
    pub fn is_declaration(self) -> bool {
        self.header().is_some_and(ir::Global::is_declaration)
    }

    /// The attributes of a function, of an argument, or of a call and then its callee.
    fn attribute_sets(self) -> [ir::AttrSet; 2] {
        let own = match self.raw.kind() {
            ValueKind::Inst(inst) => {
                return self.function.call(inst).map(|call| call.function_attrs()).unwrap_or_default();
            }
            ValueKind::Arg(arg) => Some(self.function.header().attrs.param(arg.index())),
            _ => self.header().and_then(ir::Global::as_function).map(|header| header.attrs.function),
        };
        [own.unwrap_or_default(), ir::AttrSet::EMPTY]
    }

    /// Whether a function, an argument, or a call or its callee has the attribute.
    pub fn has_attribute(self, kind: AttrKind) -> bool {
        self.attribute_sets().into_iter().any(|set| self.cx.raw.has_attr(set, kind.raw()))
    }

    /// The value of its attribute `"key"="value"`.
    pub fn string_attribute(self, key: &str) -> Option<Cow<'m, str>> {
        self.attribute_sets().into_iter().find_map(|set| self.cx.raw.string_attr(set, key)).map(String::from_utf8_lossy)
    }

    /// Whether it is a `swifterror` argument or `alloca`.
    pub fn is_swift_error(self) -> bool {
        self.flags().contains(Flags::SWIFTERROR) || self.has_attribute(AttrKind::SwiftError)
    }

    /// The attachments of an instruction or a global, each with its kind, in the order in which they print.
    pub fn attachments(self) -> impl Iterator<Item = (Cow<'m, str>, MetadataRef<'m>)> {
        let cx = self.cx;
        let mut all = self.header().map(|global| global.attachments.clone()).unwrap_or_default();
        if let Some(inst) = self.raw.as_inst() {
            all.extend(self.function.location(inst).non_null().map(|location| (ir::MdKind::DBG, location)));
            all.extend(self.function.attachments(inst));
        }
        all.sort_by_key(|&(kind, _)| cx.raw.md_kind_order(kind));
        all.into_iter()
            .map(move |(kind, raw)| (String::from_utf8_lossy(cx.raw.md_kind_name(kind)), MetadataRef { cx, raw }))
    }

    /// The first of one kind, such as `"dbg"` or `"tbaa"`.
    pub fn attachment(self, kind: &str) -> Option<MetadataRef<'m>> {
        self.attachments().find(|(known, _)| known == kind).map(|(_, node)| node)
    }

    /// Whether a debug record or an operand of type `metadata` refers to this value of a function.
    pub fn is_used_by_metadata(self) -> bool {
        self.function.is_tracked(self.raw)
    }

    /// Whether it is an instruction that may read memory.
    pub fn may_read_memory(self) -> bool {
        self.raw.as_inst().is_some_and(|inst| self.function.may_read_memory(inst))
    }

    /// Whether it is an instruction that may write memory. Volatile and ordered accesses count.
    pub fn may_write_memory(self) -> bool {
        self.raw.as_inst().is_some_and(|inst| self.function.may_write_memory(inst))
    }

    /// Whether it is an instruction that may write memory, unwind, or not finish.
    pub fn has_side_effects(self) -> bool {
        self.raw.as_inst().is_some_and(|inst| self.function.has_side_effects(inst))
    }

    /// Whether it is an instruction that may touch memory without being given its address: a fence, a call of any kind,
    /// `catchpad` or `catchret`.
    pub fn is_fence_like(self) -> bool {
        self.raw.as_inst().is_some_and(|inst| self.function.is_fence_like(inst))
    }

    /// Whether it is an instruction that may unwind.
    pub fn may_throw(self) -> bool {
        self.raw.as_inst().is_some_and(|inst| self.function.may_throw(inst))
    }

    /// Whether it is an instruction that is bound to finish, if only by unwinding.
    pub fn will_return(self) -> bool {
        self.raw.as_inst().is_some_and(|inst| self.function.will_return(inst))
    }

    /// Whether it is an instruction that may be erased once it is unused.
    pub fn is_removable(self) -> bool {
        self.raw.as_inst().is_some_and(|inst| self.function.is_removable(inst))
    }

    /// Whether it is an instruction that may run where it otherwise would not: it has no effect, reads no memory, and is
    /// never undefined.
    pub fn is_speculatable(self) -> bool {
        self.raw.as_inst().is_some_and(|inst| self.function.is_speculatable(inst))
    }
}

impl std::fmt::Display for ValueRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let global = |id| Part::Global(id, self.cx.module.and_then(|module| module.raw.function(id)));
        f.write_str(&self.cx.print(self.global_id().map_or(Part::Value(self.function, self.raw), global)))
    }
}

impl std::fmt::Debug for ValueRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.as_operand())
    }
}
