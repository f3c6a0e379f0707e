//! The types of the source language.

use sloyd_ir::{self as ir, Md, NodeKind, dwarf};

use super::{DebugFile, DebugType, Draft, index_of, number_of};
use crate::{Context, Error, Module, Result};

/// How a debugger is to show the bits of a basic type.
///
/// ```
/// use sloyd::Encoding;
/// let mut module = sloyd::Module::new("example");
/// let file = module.context().debug_file("list.toy");
/// let node = module.add_debug_struct("node", (file, 3), 16)?;
/// let cx = module.context();
/// let (number, link) = (cx.debug_basic_type("number", 8, Encoding::Float), cx.debug_pointer_type(Some(node))?);
/// module.set_debug_members(node, &[("value", number, 0), ("next", link, 8)])?;
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are those of DWARF")]
pub enum Encoding {
    Boolean,
    Signed,
    Unsigned,
    Float,
    SignedChar,
    UnsignedChar,
    /// A character of Unicode.
    Utf,
}

impl Encoding {
    fn number(self) -> u32 {
        let name = match self {
            Self::Boolean => "DW_ATE_boolean",
            Self::Signed => "DW_ATE_signed",
            Self::Unsigned => "DW_ATE_unsigned",
            Self::Float => "DW_ATE_float",
            Self::SignedChar => "DW_ATE_signed_char",
            Self::UnsignedChar => "DW_ATE_unsigned_char",
            Self::Utf => "DW_ATE_UTF",
        };
        number_of(dwarf::ENCODINGS, name).expect("an encoding of DWARF")
    }
}

fn bits(bytes: u64) -> Result<u64> {
    bytes.checked_mul(8).ok_or(Error::WrongKind("a size below 2^61 bytes"))
}

impl<'m> Context<'m> {
    /// A number, a character or a boolean of so many bytes. See [`Encoding`].
    pub fn debug_basic_type(self, name: &str, bytes: u8, encoding: Encoding) -> DebugType {
        let draft = self.draft(NodeKind::BasicType).text("name", name).number("size", 8 * u64::from(bytes));
        DebugType(draft.number("encoding", encoding.number()).finish())
    }

    /// A pointer to a type, or to anything.
    pub fn debug_pointer_type(self, to: Option<DebugType>) -> Result<DebugType> {
        let draft = self.draft(NodeKind::DerivedType).tag("DW_TAG_pointer_type");
        let draft = draft.number("size", self.raw.layout().pointer(0).bits);
        Ok(DebugType(draft.set("baseType", self.optional_type(to)?).finish()))
    }

    /// Another name for a type.
    pub fn debug_typedef(self, name: &str, ty: DebugType) -> Result<DebugType> {
        let draft = self.draft(NodeKind::DerivedType).tag("DW_TAG_typedef").text("name", name);
        Ok(DebugType(draft.refer("baseType", ty)?.finish()))
    }

    /// So many elements in a row.
    pub fn debug_array_type(self, element: DebugType, length: u64) -> Result<DebugType> {
        let size = self.bits_of(element)?.checked_mul(length).filter(|_| i64::try_from(length).is_ok());
        let range = self.draft(NodeKind::Subrange).number("count", length).finish();
        let draft = self.draft(NodeKind::CompositeType).tag("DW_TAG_array_type").refer("baseType", element)?;
        let draft = draft.number("size", size.ok_or(Error::WrongKind("a size below 2^61 bytes"))?);
        Ok(DebugType(draft.set("elements", self.raw.tuple(&[range.raw])).finish()))
    }

    /// An integer type, some of whose values have names.
    pub fn debug_enum_type(self, name: &str, base: DebugType, values: &[(&str, i64)]) -> Result<DebugType> {
        let enumerator = |&(name, value): &(&str, i64)| {
            let value = self.raw.int_of(ir::Type::I64, value);
            self.draft(NodeKind::Enumerator).text("name", name).set("value", value.into()).finish().raw
        };
        let elements = self.raw.tuple(&values.iter().map(enumerator).collect::<Vec<_>>());
        let draft = self.draft(NodeKind::CompositeType).tag("DW_TAG_enumeration_type").text("name", name);
        Ok(DebugType(
            draft.refer("baseType", base)?.number("size", self.bits_of(base)?).set("elements", elements).finish(),
        ))
    }

    /// A pointer to a function.
    pub fn debug_function_pointer_type(self, result: Option<DebugType>, parameters: &[DebugType]) -> Result<DebugType> {
        let signature = self.subroutine_type(result, parameters.iter().copied())?.finish();
        self.debug_pointer_type(Some(DebugType(signature)))
    }

    pub(super) fn subroutine_type(
        self,
        result: Option<DebugType>,
        parameters: impl Iterator<Item = DebugType>,
    ) -> Result<Draft<'m>> {
        let types = [result].into_iter().chain(parameters.map(Some)).map(|ty| self.optional_type(ty));
        Ok(self.draft(NodeKind::SubroutineType).set("types", self.raw.tuple(&types.collect::<Result<Vec<_>>>()?)))
    }

    fn optional_type(self, ty: Option<DebugType>) -> Result<Md> {
        ty.map_or(Ok(Md::NULL), |ty| self.raw_node(ty.0))
    }

    fn bits_of(self, ty: DebugType) -> Result<u64> {
        let mut chain =
            std::iter::successors(self.raw.node(self.raw_node(ty.0)?), |ty| self.raw.node(ty.get("baseType")));
        Ok(chain.find_map(|ty| self.raw.as_md_number(ty.get("size"))).unwrap_or(0))
    }
}

impl Module {
    /// A struct of so many bytes. It gets its [members](Module::set_debug_members) afterwards, so that they can point to it.
    pub fn add_debug_struct(&mut self, name: &str, place: (DebugFile, u32), bytes: u64) -> Result<DebugType> {
        self.add_composite("DW_TAG_structure_type", name, place, bytes)
    }

    /// The same for a union.
    pub fn add_debug_union(&mut self, name: &str, place: (DebugFile, u32), bytes: u64) -> Result<DebugType> {
        self.add_composite("DW_TAG_union_type", name, place, bytes)
    }

    fn add_composite(&mut self, tag: &str, name: &str, place: (DebugFile, u32), bytes: u64) -> Result<DebugType> {
        let draft = self.context().draft(NodeKind::CompositeType).tag(tag).text("name", name);
        Ok(DebugType(draft.number("size", bits(bytes)?).place(place)?.finish_distinct()))
    }

    /// Gives a struct or a union its members, each a name, a type and an offset in bytes.
    pub fn set_debug_members(&mut self, ty: DebugType, members: &[(&str, DebugType, u64)]) -> Result<()> {
        let cx = self.context();
        let owner = Some(cx.raw_node(ty.0)?).filter(|&owner| cx.raw.node(owner).is_some_and(|node| node.distinct));
        let (owner, mut elements) = (owner.ok_or(Error::WrongKind("a struct or a union"))?, Vec::new());
        for &(name, member, offset) in members {
            let (size, offset) = (cx.bits_of(member)?, bits(offset)?);
            if offset.saturating_add(size) > cx.bits_of(ty)? || holds(cx.raw, member.0.raw, owner) {
                return Err(Error::invalid(format!("the member '{name}' does not fit in its struct")));
            }
            let draft = cx.draft(NodeKind::DerivedType).tag("DW_TAG_member").text("name", name).set("scope", owner);
            elements.push(draft.refer("baseType", member)?.number("size", size).number("offset", offset).finish().raw);
        }
        let elements = cx.raw.tuple(&elements);
        self.raw_mut().cx.set_node_field(owner, index_of(NodeKind::CompositeType, "elements"), elements);
        Ok(())
    }
}

/// Whether a value of one type has a value of another inside it, or is one.
fn holds(cx: &ir::Context, outer: Md, inner: Md) -> bool {
    let pointer = number_of(dwarf::TAGS, "DW_TAG_pointer_type").map(u64::from);
    let (mut stack, mut seen) = (vec![outer], rustc_hash::FxHashSet::default());
    while let Some(ty) = stack.pop() {
        if let Some(node) = cx.node(ty).filter(|node| seen.insert(ty) && cx.as_md_number(node.get("tag")) != pointer) {
            stack.push(node.get("baseType"));
            stack.extend(cx.md_fields(node.get("elements")));
        }
    }
    seen.contains(&inner)
}
