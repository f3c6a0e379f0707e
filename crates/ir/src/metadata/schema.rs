//! The fields of each specialized node. One table drives reading, printing, numbering and verifying.

use std::sync::LazyLock;

use super::dwarf::{self, Names};
use crate::keyword::keywords;

/// What a field holds, when it is not null.
#[derive(Clone, Copy, Debug)]
pub enum FieldType {
    /// Any metadata.
    Ref,
    /// A string. An empty one is null, unless the field has no default.
    Text,
    /// A number, up to this limit.
    Unsigned(u64),
    Signed,
    Bool,
    /// A number, written by name where it has one.
    Named(Names),
    /// A union of named bits.
    Flags(Names),
    /// A signed number, or metadata that computes one.
    Bound,
    /// An unsigned number, or metadata that computes one.
    Size,
    /// An integer constant of any width.
    WideInt,
    /// A tuple, written in place.
    Operands,
}

impl FieldType {
    /// Whether the field can have this number. All readers ask, so that each reads what is written of another's input.
    #[inline]
    pub fn holds(self, number: u64) -> bool {
        match self {
            Self::Unsigned(limit) => number <= limit,
            // The field is as wide as the highest named number needs; one of a few kinds allows only those.
            Self::Named(names) => match number {
                0 => true,
                ..=0xff if names.len() > 4 => true,
                _ => names.iter().any(|&(_, known)| number == known.into() || known > 0xff && number <= 0xffff),
            },
            _ => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Printed unless it has its default.
    Optional,
    /// May be left out, but is always printed.
    Printed,
    /// Must be given, and is printed unless it has its default.
    Given,
    /// Must be given, and is always printed.
    Required,
    /// As `Required`, and never null.
    NonNull,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub ty: FieldType,
    pub presence: Presence,
    /// The number that null stands for. Without one, null means absent and differs from every number.
    pub default: Option<u64>,
    /// Nodes are numbered by a walk that takes fields in order of rank, then of position.
    rank: u8,
}

impl Field {
    const fn new(name: &'static str, ty: FieldType) -> Self {
        Self { name, ty, presence: Presence::Optional, default: Some(0), rank: 1 }
    }

    const fn printed(self) -> Self {
        Self { presence: Presence::Printed, ..self }
    }

    const fn given(self) -> Self {
        Self { presence: Presence::Given, ..self }
    }

    const fn required(self) -> Self {
        Self { presence: Presence::Required, ..self }
    }

    const fn non_null(self) -> Self {
        Self { presence: Presence::NonNull, ..self }
    }

    const fn default(self, number: u64) -> Self {
        Self { default: Some(number), ..self }
    }

    const fn no_default(self) -> Self {
        Self { default: None, ..self }
    }

    const fn rank(self, rank: u8) -> Self {
        Self { rank, ..self }
    }
}

const fn node(name: &'static str) -> Field {
    Field::new(name, FieldType::Ref)
}

const fn text(name: &'static str) -> Field {
    Field::new(name, FieldType::Text)
}

const fn unsigned(name: &'static str, bits: u32) -> Field {
    Field::new(name, FieldType::Unsigned(u64::MAX >> (64 - bits)))
}

const fn boolean(name: &'static str) -> Field {
    Field::new(name, FieldType::Bool)
}

const fn named(name: &'static str, names: Names) -> Field {
    Field::new(name, FieldType::Named(names))
}

const fn bound(name: &'static str) -> Field {
    Field::new(name, FieldType::Bound).no_default().rank(3)
}

const TAG: Field = named("tag", dwarf::TAGS);
const NAME: Field = text("name");
const SCOPE: Field = node("scope");
const FILE: Field = node("file").rank(0);
/// The file of a variable, which comes after its scope.
const LATE_FILE: Field = node("file");
const LINE: Field = unsigned("line", 32);
const COLUMN: Field = unsigned("column", 16);
const TYPE: Field = node("type");
const SIZE: Field = Field::new("size", FieldType::Size);
const OFFSET: Field = Field::new("offset", FieldType::Size);
const ALIGN: Field = unsigned("align", 32);
const ENCODING: Field = named("encoding", dwarf::ENCODINGS);
const FLAGS: Field = Field::new("flags", FieldType::Flags(dwarf::FLAGS));
const BASE_TYPE: Field = node("baseType").rank(2);
const ANNOTATIONS: Field = node("annotations").rank(5);
const EXTRA_INHABITANTS: Field = unsigned("num_extra_inhabitants", 32);
const RANGE: [Field; 4] = [bound("count"), bound("lowerBound"), bound("upperBound"), bound("stride")];

const EMISSION_KINDS: Names = &[("NoDebug", 0), ("FullDebug", 1), ("LineTablesOnly", 2), ("DebugDirectivesOnly", 3)];
const NAME_TABLE_KINDS: Names = &[("Default", 0), ("GNU", 1), ("None", 2), ("Apple", 3)];
const DIALECTS: Names = &[("DW_LLVM_LANG_DIALECT_simt", 1), ("DW_LLVM_LANG_DIALECT_tile", 2)];
const CHECKSUM_KINDS: Names = &[("CSK_MD5", 1), ("CSK_SHA1", 2), ("CSK_SHA256", 3)];
const FIXED_POINT_KINDS: Names = &[("Binary", 0), ("Decimal", 1), ("Rational", 2)];
const MACRO_KINDS: Names = &[
    ("DW_MACINFO_define", 1),
    ("DW_MACINFO_undef", 2),
    ("DW_MACINFO_start_file", 3),
    ("DW_MACINFO_end_file", 4),
    ("DW_MACINFO_vendor_ext", 255),
];

macro_rules! node_kinds {
    ($($variant:ident = $text:literal $fields:expr;)*) => {
        keywords! {
            pub enum NodeKind { $($variant = $text,)* }
        }

        impl NodeKind {
            /// The fields in the order in which they are stored and printed; none for a [list](Self::is_list).
            pub const fn fields(self) -> &'static [Field] {
                match self { $(Self::$variant => const { &$fields },)* }
            }
        }
    };
}

node_kinds! {
    Tuple = "" [];
    Expression = "DIExpression" [];
    AssignId = "DIAssignID" [];
    Location = "DILocation" [
        LINE.printed(), COLUMN, SCOPE.non_null(), node("inlinedAt"), boolean("isImplicitCode"),
        unsigned("atomGroup", 64), unsigned("atomRank", 8),
    ];
    Generic = "GenericDINode" [TAG.required(), text("header"), Field::new("operands", FieldType::Operands)];
    Subrange = "DISubrange" RANGE;
    GenericSubrange = "DIGenericSubrange" RANGE;
    SubrangeType = "DISubrangeType" [
        NAME, SCOPE, FILE, LINE, SIZE, ALIGN, FLAGS, BASE_TYPE, bound("lowerBound"), bound("upperBound"),
        bound("stride"), bound("bias"),
    ];
    Enumerator = "DIEnumerator" [NAME.required(), Field::new("value", FieldType::WideInt).required(), boolean("isUnsigned")];
    BasicType = "DIBasicType" [
        TAG.default(0x24), NAME, SCOPE, FILE, LINE, SIZE, ALIGN, unsigned("dataSize", 32), ENCODING, EXTRA_INHABITANTS, FLAGS,
    ];
    FixedPointType = "DIFixedPointType" [
        TAG.default(0x24), NAME, SCOPE, FILE, LINE, SIZE, ALIGN, ENCODING, FLAGS,
        named("kind", FIXED_POINT_KINDS).printed(), Field::new("factor", FieldType::Signed), Field::new("numerator", FieldType::WideInt),
        Field::new("denominator", FieldType::WideInt),
    ];
    StringType = "DIStringType" [
        TAG.default(0x12), NAME, node("stringLength"), node("stringLengthExpression"),
        node("stringLocationExpression"), SIZE.rank(0), ALIGN, ENCODING,
    ];
    DerivedType = "DIDerivedType" [
        TAG.required(), NAME, SCOPE, FILE, LINE, BASE_TYPE.required(), SIZE, ALIGN, OFFSET, FLAGS,
        node("extraData").rank(3), unsigned("dwarfAddressSpace", 32).no_default(), ANNOTATIONS,
        unsigned("ptrAuthKey", 3), boolean("ptrAuthIsAddressDiscriminated").no_default(),
        unsigned("ptrAuthExtraDiscriminator", 16), boolean("ptrAuthIsaPointer").no_default(),
        boolean("ptrAuthAuthenticatesNullValues").no_default(),
    ];
    CompositeType = "DICompositeType" [
        TAG.required(), NAME, SCOPE, FILE, LINE, BASE_TYPE, SIZE, ALIGN, OFFSET, EXTRA_INHABITANTS, FLAGS,
        node("elements").rank(3), named("runtimeLang", dwarf::LANGUAGES), node("vtableHolder").rank(3),
        node("templateParams").rank(3), text("identifier"), node("discriminator").rank(3),
        node("dataLocation").rank(3), node("associated").rank(3), node("allocated").rank(3), bound("rank"),
        ANNOTATIONS, node("specification").rank(6), named("enumKind", dwarf::ENUM_KINDS).no_default(),
        node("bitStride").rank(6),
    ];
    SubroutineType = "DISubroutineType" [FLAGS, named("cc", dwarf::CONVENTIONS), node("types").required()];
    File = "DIFile" [
        text("filename").required(), text("directory").required(), named("checksumkind", CHECKSUM_KINDS),
        text("checksum").no_default(), text("source").no_default(),
    ];
    CompileUnit = "DICompileUnit" [
        named("language", dwarf::LANGUAGES), named("sourceLanguageName", dwarf::LANGUAGE_NAMES),
        unsigned("sourceLanguageVersion", 32), FILE.non_null(), text("producer"), boolean("isOptimized").printed(),
        text("flags"), unsigned("runtimeVersion", 32).printed(), text("splitDebugFilename"),
        named("emissionKind", EMISSION_KINDS).printed(), node("enums"), node("retainedTypes"), node("globals"),
        node("imports"), node("macros"), unsigned("dwoId", 64), boolean("splitDebugInlining").default(1),
        boolean("debugInfoForProfiling"), named("nameTableKind", NAME_TABLE_KINDS), boolean("rangesBaseAddress"),
        text("sysroot"), text("sdk"), named("dialect", DIALECTS),
    ];
    Subprogram = "DISubprogram" [
        NAME, text("linkageName"), SCOPE.printed(), FILE, LINE, TYPE, unsigned("scopeLine", 32),
        node("containingType").rank(3), unsigned("virtualIndex", 32).no_default(),
        Field::new("thisAdjustment", FieldType::Signed), FLAGS,
        Field::new("spFlags", FieldType::Flags(dwarf::SUBPROGRAM_FLAGS)).printed(), node("unit"),
        node("templateParams").rank(4), node("declaration"), node("retainedNodes"), node("thrownTypes").rank(4),
        ANNOTATIONS, text("targetFuncName"), boolean("keyInstructions"),
    ];
    LexicalBlock = "DILexicalBlock" [SCOPE.non_null(), FILE, LINE, COLUMN];
    LexicalBlockFile = "DILexicalBlockFile" [SCOPE.non_null(), FILE, unsigned("discriminator", 32).required()];
    Namespace = "DINamespace" [NAME, SCOPE.required(), boolean("exportSymbols")];
    CommonBlock = "DICommonBlock" [SCOPE.required(), node("declaration").printed(), NAME, LATE_FILE, LINE];
    Module = "DIModule" [
        SCOPE.required(), NAME.given(), text("configMacros"), text("includePath"), text("apinotes"), FILE, LINE,
        boolean("isDecl"),
    ];
    TemplateType = "DITemplateTypeParameter" [NAME, TYPE.required(), boolean("defaulted")];
    TemplateValue = "DITemplateValueParameter" [TAG.default(0x30), NAME, TYPE, boolean("defaulted"), node("value").required()];
    GlobalVariable = "DIGlobalVariable" [
        NAME, text("linkageName"), SCOPE.printed(), LATE_FILE, LINE, TYPE, boolean("isLocal").printed(),
        boolean("isDefinition").default(1).printed(), node("declaration"), node("templateParams"), ALIGN, ANNOTATIONS,
    ];
    LocalVariable = "DILocalVariable" [
        NAME, unsigned("arg", 16), SCOPE.non_null(), LATE_FILE, LINE, TYPE, FLAGS, ALIGN, ANNOTATIONS,
    ];
    Label = "DILabel" [
        SCOPE.non_null(), NAME.given(), LATE_FILE.given(), LINE.given(), COLUMN, boolean("isArtificial"),
        unsigned("coroSuspendIdx", 32).no_default(),
    ];
    GlobalVariableExpression = "DIGlobalVariableExpression" [node("var").given(), node("expr").given()];
    ObjCProperty = "DIObjCProperty" [NAME, FILE, LINE, text("setter"), text("getter"), unsigned("attributes", 32), TYPE];
    ImportedEntity = "DIImportedEntity" [
        TAG.required(), NAME, SCOPE.required(), node("entity"), LATE_FILE, LINE, node("elements"),
    ];
    Macro = "DIMacro" [named("type", MACRO_KINDS).required(), LINE, NAME.given(), text("value")];
    MacroFile = "DIMacroFile" [named("type", MACRO_KINDS).default(3), LINE, FILE.required(), node("nodes")];
}

impl NodeKind {
    /// Whether its fields are a list of any length, and not named.
    #[inline]
    pub const fn is_list(self) -> bool {
        matches!(self, Self::Tuple | Self::Expression)
    }

    #[inline(always)]
    pub fn field_index(self, name: &str) -> Option<usize> {
        self.fields().iter().position(|field| field.name == name)
    }

    /// The positions of the fields that can hold nodes, in the order in which LLVM numbers those nodes.
    pub fn numbering_order(self) -> &'static [u8] {
        static ORDERS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
            let order = |fields: &[Field]| {
                use FieldType::{Bound, Operands, Ref, Size};
                let holds_nodes = |&index: &u8| matches!(fields[index as usize].ty, Ref | Bound | Size | Operands);
                let mut order: Vec<u8> = (0..fields.len() as u8).filter(holds_nodes).collect();
                order.sort_by_key(|&index| fields[index as usize].rank);
                order
            };
            NodeKind::ALL.iter().map(|kind| order(kind.fields())).collect()
        });
        &ORDERS[self as usize]
    }

    /// Whether no release before LLVM 23 has this field.
    #[inline]
    pub fn has_only_in_llvm_23(self, field: &str) -> bool {
        match self {
            Self::BasicType | Self::FixedPointType => matches!(field, "scope" | "file" | "line"),
            Self::CompileUnit => field == "dialect",
            _ => false,
        }
    }

    pub const fn is_type(self) -> bool {
        use NodeKind::*;
        matches!(
            self,
            BasicType | FixedPointType | StringType | SubrangeType | DerivedType | CompositeType | SubroutineType
        )
    }

    pub const fn is_local_scope(self) -> bool {
        matches!(self, Self::Subprogram | Self::LexicalBlock | Self::LexicalBlockFile)
    }

    pub const fn is_scope(self) -> bool {
        use NodeKind::*;
        self.is_type() || self.is_local_scope() || matches!(self, File | CompileUnit | Namespace | CommonBlock | Module)
    }
}
