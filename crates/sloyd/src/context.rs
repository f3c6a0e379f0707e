//! Making types and metadata, and checking handles.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir as ir;
use sloyd_text::{Numbers, Part};

use crate::error::or_panic;
use crate::handle::Owner;
use crate::{Error, Metadata, MetadataRef, Module, Result, Type, TypeRef, Value, ValueRef};

/// What it takes to tell whether a handle is good.
pub(crate) struct Registry {
    pub owner: Owner,
    pub removed: FxHashSet<ir::GlobalId>,
    /// How many bodies passes have taken from a function that stays. A new body uses the same slots again.
    pub bodies_lost: FxHashMap<ir::GlobalId, u32>,
}

impl Registry {
    pub fn generation(&self, function: ir::GlobalId) -> u32 {
        self.bodies_lost.get(&function).copied().unwrap_or(0)
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self { owner: Owner::new(), removed: FxHashSet::default(), bodies_lost: FxHashMap::default() }
    }
}

/// Makes a module's types, constants and metadata. Equal ones have equal handles. Any number of threads may use it.
///
/// ```
/// use sloyd::Type;
/// let module = sloyd::Module::new("example");
/// let cx = module.context();
/// let pair = cx.aggregate(cx.array_type(Type::I32, 2)?, &[cx.i32(1), cx.int(Type::I32, -2)?])?;
/// assert_eq!(module.value(pair).to_string(), "[2 x i32] [i32 1, i32 -2]");
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Context<'m> {
    pub(crate) raw: &'m ir::Context,
    pub(crate) registry: &'m Registry,
    /// `None` while bodies are being changed, or are not all read.
    pub(crate) module: Option<&'m Module>,
}

impl<'m> Context<'m> {
    /// A view of a type. Panics on another module's.
    #[track_caller]
    pub fn ty(self, ty: Type) -> TypeRef<'m> {
        TypeRef { cx: self, raw: or_panic(self.raw_type(ty)) }
    }

    /// A view of metadata. Panics on another module's.
    #[track_caller]
    pub fn metadata(self, metadata: Metadata) -> MetadataRef<'m> {
        MetadataRef { cx: self, raw: or_panic(self.raw_metadata(metadata)) }
    }

    /// `[length x element]`
    pub fn array_type(self, element: Type, length: u64) -> Result<Type> {
        self.checked_type(self.raw.array_type(self.raw_type(element)?, length))
    }

    /// `<lanes x element>`
    pub fn vector_type(self, element: Type, lanes: u32) -> Result<Type> {
        self.checked_type(self.raw.vector_type(self.raw_type(element)?, ir::Lanes::fixed(lanes)))
    }

    /// `<vscale x lanes x element>`
    pub fn scalable_vector_type(self, element: Type, lanes: u32) -> Result<Type> {
        self.checked_type(self.raw.vector_type(self.raw_type(element)?, ir::Lanes { count: lanes, scalable: true }))
    }

    /// `<{ fields... }>`, which has no padding.
    pub fn packed_struct_type(self, fields: &[Type]) -> Result<Type> {
        self.checked_type(self.raw.struct_type(&self.raw_types(fields)?, true))
    }

    /// `{ fields... }`. [`Module::add_struct`] makes one with a name.
    pub fn struct_type(self, fields: &[Type]) -> Result<Type> {
        self.checked_type(self.raw.struct_type(&self.raw_types(fields)?, false))
    }

    /// `result (params...)`
    pub fn function_type(self, result: Type, params: &[Type]) -> Result<Type> {
        self.checked_type(self.raw.function_type(self.raw_type(result)?, &self.raw_types(params)?, false))
    }

    /// The type of a function that takes any arguments after these.
    pub fn variadic_type(self, result: Type, params: &[Type]) -> Result<Type> {
        self.checked_type(self.raw.function_type(self.raw_type(result)?, &self.raw_types(params)?, true))
    }

    /// `!"text"`
    pub fn metadata_string(self, text: impl AsRef<[u8]>) -> Metadata {
        Metadata { owner: self.registry.owner, raw: ir::Md::string(self.raw.symbol(text)) }
    }

    /// `!{operands...}`
    pub fn metadata_tuple(self, operands: &[Metadata]) -> Result<Metadata> {
        let operands = operands.iter().map(|&operand| self.raw_metadata(operand)).collect::<Result<Vec<_>>>()?;
        Ok(Metadata { owner: self.registry.owner, raw: self.raw.tuple(&operands) })
    }

    /// A constant or a global as metadata. In a node, it follows [`Module::replace_all_uses`]. For a function's own
    /// values there is [`FunctionMut::value_as_operand`](crate::FunctionMut::value_as_operand).
    pub fn metadata_constant(self, constant: impl Into<Value>) -> Result<Metadata> {
        Ok(Metadata { owner: self.registry.owner, raw: self.raw_constant(constant.into())?.into() })
    }

    pub(crate) fn type_handle(self, raw: ir::Type) -> Type {
        Type { owner: if raw.is_primitive() { Owner::ANY } else { self.registry.owner }, raw }
    }

    pub(crate) fn checked_type(self, ty: ir::Type) -> Result<Type> {
        self.raw.check_type(ty).map_err(Error::invalid)?;
        let is_shallow = self.raw.is_shallow(ty, &mut FxHashMap::default());
        is_shallow.then(|| self.type_handle(ty)).ok_or_else(|| Error::invalid("this type is nested too deeply"))
    }

    pub(crate) fn check_owner(self, owner: Owner) -> Result<()> {
        if owner == self.registry.owner || owner == Owner::ANY { Ok(()) } else { Err(Error::Foreign) }
    }

    pub(crate) fn raw_type(self, ty: Type) -> Result<ir::Type> {
        self.check_owner(ty.owner).map(|()| ty.raw)
    }

    pub(crate) fn raw_types(self, types: &[Type]) -> Result<Vec<ir::Type>> {
        types.iter().map(|&ty| self.raw_type(ty)).collect()
    }

    /// A type that values can have.
    pub(crate) fn constant_type(self, ty: Type) -> Result<ir::Type> {
        Some(self.raw_type(ty)?)
            .filter(|&ty| self.raw.has_constants(ty))
            .ok_or(Error::WrongKind("a type that values can have"))
    }

    pub(crate) fn same_type(self, operation: &'static str, expected: ir::Type, found: ir::Type) -> Result<()> {
        let text = |ty| self.print(Part::Type(ty));
        if expected == found {
            Ok(())
        } else {
            Err(Error::WrongType { operation, expected: text(expected), found: text(found) })
        }
    }

    pub(crate) fn raw_metadata(self, metadata: Metadata) -> Result<ir::Md> {
        self.check_owner(metadata.owner)?;
        metadata.raw.as_const().map_or(Ok(()), |constant| self.check_live(constant)).map(|()| metadata.raw)
    }

    pub(crate) fn raw_node(self, metadata: Metadata) -> Result<ir::Md> {
        Some(self.raw_metadata(metadata)?)
            .filter(|md| md.node_index().is_some())
            .ok_or(Error::WrongKind("a metadata node"))
    }

    pub(crate) fn raw_constant(self, value: Value) -> Result<ir::Const> {
        self.check_owner(value.owner)?;
        let constant = value.raw.as_const().ok_or(Error::WrongKind("a constant"))?;
        self.check_live(constant).map(|()| constant)
    }

    pub(crate) fn raw_global(self, value: impl Into<Value>) -> Result<ir::GlobalId> {
        self.raw.as_global(self.raw_constant(value.into())?).ok_or(Error::WrongKind("a global"))
    }

    /// A constant is stale once a global inside it is removed.
    fn check_live(self, root: ir::Const) -> Result<()> {
        if self.registry.removed.is_empty() {
            return Ok(());
        }
        let (mut stack, mut seen) = (vec![root], FxHashSet::default());
        while let Some(constant) = stack.pop() {
            if self.raw.as_global(constant).is_some_and(|id| self.registry.removed.contains(&id)) {
                return Err(Error::Stale);
            }
            stack.extend(self.raw.const_parts(constant).filter(|&part| seen.insert(part)));
        }
        Ok(())
    }

    /// A view of a constant. No question about one looks at a body, so an empty one stands in.
    pub(crate) fn constant(self, constant: ir::Const) -> ValueRef<'m> {
        static NO_BODY: LazyLock<ir::Body> = LazyLock::new(|| ir::Body::new(&[]));
        let function = ir::Function { cx: self.raw, id: ir::GlobalId::from_index(0), body: &NO_BODY };
        ValueRef { cx: self, function, raw: constant.into() }
    }

    pub(crate) fn global(self, id: ir::GlobalId) -> ValueRef<'m> {
        self.constant(self.raw.address_of(id))
    }

    pub(crate) fn print(self, part: Part<'_>) -> String {
        match self.module {
            Some(module) => module.numbers().print(self.raw, Some(&module.raw), part),
            None => Numbers::default().print(self.raw, None, part),
        }
    }
}

impl std::fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
