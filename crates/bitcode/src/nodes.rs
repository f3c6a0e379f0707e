//! How the fields of each specialized metadata node lie in its record.
//!
//! Releases add fields at the end, so an older record is a shorter one.

use std::sync::LazyLock;

use sloyd_ir::{FieldType, NodeKind};

/// One number of a record, or a few that belong together.
#[derive(Clone, Copy)]
pub enum Slot {
    /// Always zero.
    Unused,
    /// A number, with the one that a null field stands for.
    Number(u64),
    /// A number that may be absent, with the one that says so.
    Optional(u64),
    /// One more than a number, or zero.
    Successor,
    /// One more than the id of some metadata, or zero.
    Ref,
    /// The id of metadata that is never null.
    Id,
    /// As `Ref`, where the empty string is null.
    Text,
    /// As `Ref`, but left out when null.
    TrailingText,
    /// As `Ref`, where an integer constant stands for its number.
    Bound,
    /// As `Bound`; before LLVM 21, the number itself.
    Size,
    /// The five fields of pointer authentication, packed.
    PtrAuth,
    /// A `language`, or with [`LANGUAGE_NAME`] the `sourceLanguageName` after it.
    Language,
    /// The width of an enumerator's value, whose words end the record.
    Width,
    Words,
    /// An integer's width and number of words, then those.
    WideInt,
    /// The rest of the record.
    Operands,
}

pub const LANGUAGE_NAME: u64 = 1 << 63;
/// The widths of the fields of [`Slot::PtrAuth`], from the lowest.
pub const PTR_AUTH_WIDTHS: [u32; 5] = [4, 1, 16, 1, 1];
/// In an expression's first number, beside the bit for `distinct`.
pub const EXPRESSION_VERSION: u64 = 3 << 1;
/// The operation with which a `DIGenericSubrange` spells a constant bound.
pub const SIGNED_CONSTANT: u64 = 0x11;

/// A record's first number holds `distinct` in its lowest bit. The others tell the version, or hold a field.
pub struct Layout {
    pub kind: NodeKind,
    pub code: u32,
    /// The bits of the first number that LLVM 22 sets.
    pub version: u64,
    /// The boolean field that is the second bit of the first number.
    pub flag: Option<usize>,
    /// The remaining numbers, each with the position of its field.
    pub slots: Box<[(Slot, usize)]>,
    /// How many of them LLVM 22 has. It refuses a longer record.
    pub older_slots: usize,
}

impl Layout {
    /// The bit of the first number that says that sizes are metadata.
    pub fn size_version(&self) -> u64 {
        if self.kind == NodeKind::CompositeType { 4 } else { 2 }
    }
}

/// Kind, code, version bits and fields. `-` is unused, and `^` marks the field that is a bit of the first number.
#[rustfmt::skip]
const RECORDS: [(NodeKind, u32, u64, &str); 31] = {
    use NodeKind::*;
    [
        (Location, 7, 0, "line column scope inlinedAt isImplicitCode atomGroup atomRank"),
        (Generic, 12, 0, "tag - header operands"),
        (Subrange, 13, 4, "count lowerBound upperBound stride"),
        (Enumerator, 14, 4, "^isUnsigned value name value"),
        (BasicType, 15, 2, "tag name size align encoding flags num_extra_inhabitants dataSize file line scope"),
        (File, 16, 0, "filename directory checksumkind checksum source"),
        (DerivedType, 17, 2, "tag name file line scope baseType size align offset flags extraData dwarfAddressSpace \
            annotations ptrAuthKey"),
        (CompositeType, 18, 6, "tag name file line scope baseType size align offset flags elements runtimeLang \
            vtableHolder templateParams identifier discriminator dataLocation associated allocated rank annotations \
            num_extra_inhabitants specification enumKind bitStride"),
        (SubroutineType, 19, 2, "flags types cc"),
        (CompileUnit, 20, 0, "language file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind \
            enums retainedTypes - globals imports dwoId macros splitDebugInlining debugInfoForProfiling nameTableKind \
            rangesBaseAddress sysroot sdk sourceLanguageVersion dialect"),
        (Subprogram, 21, 6, "scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags \
            unit templateParams declaration retainedNodes thisAdjustment thrownTypes annotations targetFuncName \
            keyInstructions"),
        (LexicalBlock, 22, 0, "scope file line column"),
        (LexicalBlockFile, 23, 0, "scope file discriminator"),
        (Namespace, 24, 0, "^exportSymbols scope name"),
        (TemplateType, 25, 0, "name type defaulted"),
        (TemplateValue, 26, 0, "tag name type defaulted value"),
        (GlobalVariable, 27, 4, "scope name linkageName file line type isLocal isDefinition declaration templateParams \
            align annotations"),
        (LocalVariable, 28, 2, "scope name file line type arg flags align annotations"),
        (ObjCProperty, 30, 0, "name file line setter getter attributes type"),
        (ImportedEntity, 31, 0, "tag scope entity line name file elements"),
        (Module, 32, 0, "file scope name configMacros includePath apinotes line isDecl"),
        (Macro, 33, 0, "type line name value"),
        (MacroFile, 34, 0, "type line file nodes"),
        (GlobalVariableExpression, 37, 0, "var expr"),
        (Label, 40, 0, "^isArtificial scope name file line column coroSuspendIdx"),
        (StringType, 41, 2, "tag name stringLength stringLengthExpression stringLocationExpression size align encoding"),
        (CommonBlock, 44, 0, "scope declaration name file line"),
        (GenericSubrange, 45, 0, "count lowerBound upperBound stride"),
        (AssignId, 47, 0, ""),
        (SubrangeType, 48, 2, "name file line scope size align flags baseType lowerBound upperBound stride bias"),
        (FixedPointType, 49, 2, "tag name size align encoding flags kind factor numerator denominator file line scope"),
    ]
};

fn layout((kind, code, version, names): (NodeKind, u32, u64, &str)) -> Layout {
    let index = |name: &str| kind.field_index(name).expect("a field of the schema");
    let slot = |(position, name): (usize, &str)| {
        if name == "-" {
            return (Slot::Unused, 0);
        }
        let field = kind.fields()[index(name)];
        let slot = match (kind, name, field.ty) {
            (NodeKind::Location, "scope", _) => Slot::Id,
            (NodeKind::Enumerator, "value", _) if position == 1 => Slot::Width,
            (NodeKind::Enumerator, "value", _) => Slot::Words,
            (_, "dwarfAddressSpace", _) => Slot::Successor,
            (_, "ptrAuthKey", _) => Slot::PtrAuth,
            (_, "language", _) => Slot::Language,
            (_, "enumKind", _) => Slot::Optional(u32::MAX.into()),
            (_, "coroSuspendIdx", _) => Slot::Optional(u64::MAX),
            (_, "source", _) => Slot::TrailingText,
            (.., FieldType::Text) if field.default.is_some() => Slot::Text,
            (.., FieldType::Ref | FieldType::Text) => Slot::Ref,
            (.., FieldType::Bound) => Slot::Bound,
            (.., FieldType::Size) => Slot::Size,
            (.., FieldType::WideInt) => Slot::WideInt,
            (.., FieldType::Operands) => Slot::Operands,
            _ => Slot::Number(field.default.unwrap_or(0)),
        };
        (slot, index(name))
    };
    let flag = names.split_whitespace().find_map(|name| name.strip_prefix('^')).map(index);
    let slots: Box<[_]> = names.split_whitespace().enumerate().skip(flag.iter().len()).map(slot).collect();
    let older_slots = slots.len() - names.split_whitespace().filter(|name| kind.has_only_in_llvm_23(name)).count();
    Layout { kind, code, version, flag, slots, older_slots }
}

struct Layouts {
    all: Vec<Layout>,
    by_code: [u8; 64],
    by_kind: [u8; 64],
}

static LAYOUTS: LazyLock<Layouts> = LazyLock::new(|| {
    let all: Vec<_> = RECORDS.into_iter().map(layout).collect();
    let (mut by_code, mut by_kind) = ([u8::MAX; 64], [u8::MAX; 64]);
    for (index, layout) in all.iter().enumerate() {
        (by_code[layout.code as usize], by_kind[layout.kind as usize]) = (index as u8, index as u8);
    }
    Layouts { all, by_code, by_kind }
});

#[inline]
pub fn with_code(code: u32) -> Option<&'static Layout> {
    LAYOUTS.all.get(usize::from(*LAYOUTS.by_code.get(code as usize)?))
}

/// `None` for a tuple or an expression.
#[inline]
pub fn of_kind(kind: NodeKind) -> Option<&'static Layout> {
    LAYOUTS.all.get(usize::from(LAYOUTS.by_kind[kind as usize]))
}
