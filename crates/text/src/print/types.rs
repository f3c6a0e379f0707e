//! Types.

use sloyd_ir::{FloatFormat, StructType, Type, TypeKind};

use super::writer::Writer;

const SHORT_TYPE_BITS: u32 = 6;

/// The latest types of up to seven bytes, found with no search. The last byte of each text is its length.
pub(super) type ShortTypes = [(Option<Type>, [u8; 8]); 1 << SHORT_TYPE_BITS];

impl Writer<'_> {
    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> &mut Self {
        let (known, text) = self.short_types[ty.hash_bits(SHORT_TYPE_BITS)];
        if known == Some(ty) { self.start_of(text, text[7].into()) } else { self.long_type(ty) }
    }

    #[inline(never)]
    fn long_type(&mut self, ty: Type) -> &mut Self {
        let start = self.out.len();
        let length = self.remembered_type(ty).out.len() - start;
        if length < 8 {
            let mut text = [length as u8; 8];
            text[..length].copy_from_slice(&self.out[start..]);
            self.short_types[ty.hash_bits(SHORT_TYPE_BITS)] = (Some(ty), text);
        }
        self
    }

    fn remembered_type(&mut self, ty: Type) -> &mut Self {
        if ty.is_primitive() {
            return self.spell_type(ty);
        }
        if let Some(text) = self.type_texts.get(&ty) {
            self.out.extend_from_slice(text);
            return self;
        }
        let start = self.out.len();
        let text = self.spell_type(ty).out[start..].into();
        self.type_texts.insert(ty, text);
        self
    }

    fn spell_type(&mut self, ty: Type) -> &mut Self {
        let cx = self.cx;
        match cx.type_kind(ty) {
            TypeKind::Void => self.text("void"),
            TypeKind::Label => self.text("label"),
            TypeKind::Metadata => self.text("metadata"),
            TypeKind::Token => self.text("token"),
            TypeKind::X86Amx => self.text("x86_amx"),
            TypeKind::Int(width) => self.text("i").number(width),
            TypeKind::Byte(width) => self.text("b").number(width),
            TypeKind::Float(format) => self.text(match format {
                FloatFormat::Half => "half",
                FloatFormat::BFloat => "bfloat",
                FloatFormat::Single => "float",
                FloatFormat::Double => "double",
                FloatFormat::X87 => "x86_fp80",
                FloatFormat::Quad => "fp128",
                FloatFormat::PpcDoubleDouble => "ppc_fp128",
            }),
            TypeKind::Ptr(0) => self.text("ptr"),
            TypeKind::Ptr(space) => self.text("ptr").address_space(space),
            TypeKind::Vector(element, lanes) => self
                .text("<")
                .text_if(lanes.scalable, "vscale x ")
                .number(lanes.count)
                .text(" x ")
                .ty(element)
                .text(">"),
            TypeKind::Array(element, length) => self.text("[").number(length).text(" x ").ty(element).text("]"),
            TypeKind::Struct(structure) if !structure.identified => self.struct_fields(structure),
            TypeKind::Struct(&StructType { name: Some(name), .. }) => self.text("%").name(cx.bytes(name)),
            TypeKind::Struct(_) => {
                let number = self.numbering.struct_numbers.get(&ty).copied();
                self.text("%").number_or_unknown(number)
            }
            TypeKind::Function(function) => {
                self.ty(function.result).text(" (").list(function.params.iter().copied(), Self::ty);
                self.ellipsis(function.variadic, function.params.len()).text(")")
            }
            TypeKind::Target(target) => {
                self.text("target(").quoted(cx.bytes(target.name));
                target.types.iter().for_each(|&param| _ = self.text(", ").ty(param));
                target.ints.iter().for_each(|&param| _ = self.text(", ").number(param));
                self.text(")")
            }
        }
    }

    pub(super) fn ellipsis(&mut self, variadic: bool, params: usize) -> &mut Self {
        self.text_if(variadic && params > 0, ", ").text_if(variadic, "...")
    }

    pub(super) fn address_space(&mut self, space: u32) -> &mut Self {
        self.text(" addrspace(").number(space).text(")")
    }

    pub(super) fn struct_fields(&mut self, structure: &StructType) -> &mut Self {
        if structure.opaque {
            return self.text("opaque");
        }
        let spaced = !structure.fields.is_empty();
        self.text_if(structure.packed, "<")
            .text("{")
            .text_if(spaced, " ")
            .list(structure.fields.iter().copied(), Self::ty);
        self.text_if(spaced, " ").text("}").text_if(structure.packed, ">")
    }
}
