//! The entries of types and of their parts.

use gimli::constants::*;
use gimli::leb128::write::Leb128;
use gimli::write::{AttributeValue, Expression, UnitEntryId};
use gimli::{DwAte, DwCc};
use sloyd_ir::{Md, NodeKind};

use super::expression::{bits_of, bytes_of};
use super::fields::{Fields, LONGEST_CHAIN, flag};
use super::unit::UnitBuilder;

impl UnitBuilder<'_> {
    fn set_size(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        match fields.optional_number("size") {
            Some(bits) => self.set_number(entry, DW_AT_byte_size, bits.div_ceil(8)),
            None => self.set_dynamic(entry, DW_AT_bit_size, fields, "size"),
        }
    }

    fn set_encoding(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        if let encoding @ 1.. = fields.number("encoding") {
            self.set(entry, DW_AT_encoding, AttributeValue::Encoding(DwAte(encoding as u8)));
        }
    }

    fn is_unsigned(&self, ty: Md) -> bool {
        let mut fields = self.fields(ty);
        for _ in 0..LONGEST_CHAIN {
            match fields.kind() {
                Some(NodeKind::BasicType | NodeKind::FixedPointType) => {
                    let encoding = DwAte(fields.number("encoding") as u8);
                    return !matches!(encoding, DW_ATE_signed | DW_ATE_signed_char | DW_ATE_signed_fixed);
                }
                Some(_) if fields.tag() == DW_TAG_pointer_type => return true,
                Some(_) => fields = fields.follow("baseType"),
                None => break,
            }
        }
        false
    }

    /// `value` is a constant of the type `ty`.
    pub fn set_constant(&mut self, entry: UnitEntryId, value: Md, ty: Md) {
        let Some(constant) = value.as_const() else { return };
        let Some(bits) = bits_of(self.cx, constant) else { return };
        if self.cx.const_type(constant).is_float() {
            let size = self.cx.alloc_size(self.cx.const_type(constant)).map_or(0, |size| size.min as usize);
            let mut bytes = bytes_of(&bits);
            bytes.resize(size, 0);
            self.set(entry, DW_AT_const_value, AttributeValue::Block(bytes));
        } else {
            self.set_int(entry, DW_AT_const_value, &bits, self.is_unsigned(ty));
        }
    }

    pub fn set_constant_number(&mut self, entry: UnitEntryId, number: u64, ty: Md) {
        self.set_int(entry, DW_AT_const_value, &sloyd_ir::Int::new(64, number), self.is_unsigned(ty));
    }

    pub fn fill_basic_type(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        if fields.tag() == DW_TAG_unspecified_type {
            return;
        }
        self.set_encoding(entry, fields);
        self.set_size(entry, fields);
        if fields.number("dataSize") != fields.number("size") {
            self.set_nonzero(entry, DW_AT_bit_size, fields.number("dataSize"));
        }
        for (bit, order) in [(flag::BIG_ENDIAN, DW_END_big), (flag::LITTLE_ENDIAN, DW_END_little)] {
            if fields.has_flag(bit) {
                self.set(entry, DW_AT_endianity, AttributeValue::Endianity(order));
            }
        }
        if fields.is(NodeKind::FixedPointType) {
            self.set_scale(entry, fields);
        }
    }

    fn set_scale(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        let factor = AttributeValue::Sdata(fields.number("factor") as i64);
        match fields.number("kind") {
            0 => self.set(entry, DW_AT_binary_scale, factor),
            1 => self.set(entry, DW_AT_decimal_scale, factor),
            _ => {
                let ratio = self.unit.add(self.unit.root(), DW_TAG_constant);
                for (name, field) in [(DW_AT_GNU_numerator, "numerator"), (DW_AT_GNU_denominator, "denominator")] {
                    if let Some(value) = fields.int(field) {
                        self.set_int(ratio, name, &value, false);
                    }
                }
                self.set(entry, DW_AT_small, AttributeValue::UnitRef(ratio));
            }
        }
    }

    pub fn fill_string_type(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        match ["stringLength", "stringLengthExpression"].into_iter().find(|&field| !fields.get(field).is_null()) {
            Some(field) => self.set_dynamic(entry, DW_AT_string_length, fields, field),
            None => self.set_size(entry, fields),
        }
        self.set_dynamic(entry, DW_AT_data_location, fields, "stringLocationExpression");
        self.set_encoding(entry, fields);
    }

    pub fn fill_derived_type(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        let tag = fields.tag();
        if tag == DW_TAG_friend {
            return self.set_reference(entry, DW_AT_friend, fields.get("baseType"));
        }
        self.set_name(entry, fields);
        self.set_reference(entry, DW_AT_type, fields.get("baseType"));
        self.set_source_line(entry, fields);
        self.set_access(entry, fields);
        match tag {
            _ if fields.has_flag(flag::STATIC_MEMBER) => {
                self.set_flag(entry, DW_AT_external, true);
                self.set_flag(entry, DW_AT_declaration, true);
                self.set_constant(entry, fields.get("extraData"), fields.get("baseType"));
                self.set_alignment(entry, fields);
            }
            DW_TAG_member | DW_TAG_inheritance => self.place_member(entry, fields),
            DW_TAG_ptr_to_member_type => self.set_reference(entry, DW_AT_containing_type, fields.get("extraData")),
            DW_TAG_pointer_type | DW_TAG_reference_type | DW_TAG_rvalue_reference_type => {
                if let Some(space) = fields.optional_number("dwarfAddressSpace") {
                    self.set_number(entry, DW_AT_address_class, space);
                }
            }
            DW_TAG_template_alias => self.add_children(entry, fields.list("extraData")),
            _ => {
                self.set_nonzero(entry, DW_AT_byte_size, fields.number("size") / 8);
                self.set_alignment(entry, fields);
            }
        }
    }

    fn place_member(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        let offset = fields.number("offset");
        self.set_flag(entry, DW_AT_artificial, fields.has_flag(flag::ARTIFICIAL));
        if fields.tag() == DW_TAG_inheritance && fields.has_flag(flag::VIRTUAL) {
            // The base's offset lies so many bytes before the address point of the vtable.
            let mut location = Expression::new();
            location.op(DW_OP_dup);
            location.op_deref();
            location.op_constu(offset);
            location.op(DW_OP_minus);
            location.op_deref();
            location.op(DW_OP_plus);
            self.set(entry, DW_AT_data_member_location, AttributeValue::Exprloc(location));
            self.set(entry, DW_AT_virtuality, AttributeValue::Virtuality(DW_VIRTUALITY_virtual));
        } else if fields.has_flag(flag::BIT_FIELD) || fields.optional_number("offset").is_none() {
            self.set_dynamic(entry, DW_AT_bit_size, fields, "size");
            self.set_number(entry, DW_AT_data_bit_offset, offset);
            self.set_dynamic(entry, DW_AT_data_bit_offset, fields, "offset");
        } else {
            self.set_alignment(entry, fields);
            self.set_number(entry, DW_AT_data_member_location, offset / 8);
        }
    }

    pub fn add_children(&mut self, parent: UnitEntryId, nodes: &[Md]) {
        for &node in nodes {
            // A pack could hold itself.
            let is_nested_pack = self.unit.get(parent).tag() == DW_TAG_GNU_template_parameter_pack
                && self.fields(node).tag() == DW_TAG_GNU_template_parameter_pack;
            if self.fields(node).kind().is_some_and(|kind| kind.is_scope()) {
                self.entry_under(parent, node);
            } else if !is_nested_pack {
                self.add_child(parent, node);
            }
        }
    }

    pub fn fill_composite_type(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        self.set_reference(entry, DW_AT_type, fields.get("baseType"));
        match fields.tag() {
            DW_TAG_array_type => return self.fill_array(entry, fields),
            DW_TAG_variant_part => return self.fill_variant_part(entry, fields),
            DW_TAG_namelist => {
                for &item in fields.list("elements") {
                    let child = self.unit.add(entry, DW_TAG_namelist_item);
                    self.set_reference(child, DW_AT_namelist_item, item);
                }
                return;
            }
            _ => {}
        }
        let is_declaration = fields.has_flag(flag::DECLARATION);
        if !is_declaration || fields.tag() == DW_TAG_enumeration_type && fields.number("size") != 0 {
            self.set_size(entry, fields);
        }
        self.set_flag(entry, DW_AT_declaration, is_declaration);
        if !is_declaration {
            self.set_source_line(entry, fields);
        }
        self.set_access(entry, fields);
        self.set_alignment(entry, fields);
        self.set_flag(entry, DW_AT_enum_class, fields.has_flag(flag::ENUM_CLASS));
        self.set_flag(entry, DW_AT_export_symbols, fields.has_flag(flag::EXPORTS_SYMBOLS));
        self.set_reference(entry, DW_AT_containing_type, fields.get("vtableHolder"));
        self.set_reference(entry, DW_AT_specification, fields.get("specification"));
        for (bit, passing) in
            [(flag::PASS_BY_VALUE, DW_CC_pass_by_value), (flag::PASS_BY_REFERENCE, DW_CC_pass_by_reference)]
        {
            if fields.has_flag(bit) {
                self.set(entry, DW_AT_calling_convention, AttributeValue::CallingConvention(passing));
            }
        }
        self.add_children(entry, fields.list("templateParams"));
        for &element in fields.list("elements") {
            let member = self.fields(element);
            // Types may share a member's node, and its place among the others matters.
            if member.is(NodeKind::DerivedType)
                && !member.has_flag(flag::STATIC_MEMBER)
                && member.tag() != DW_TAG_typedef
            {
                let child = self.add_child(entry, element);
                self.entries.extend(child.map(|child| (element, child)));
            } else {
                self.add_children(entry, &[element]);
            }
        }
    }

    fn fill_array(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        use NodeKind::{GenericSubrange, Subrange, SubrangeType};
        if fields.has_flag(flag::VECTOR) {
            self.set_flag(entry, DW_AT_GNU_vector, true);
            self.set_size(entry, fields);
        }
        let descriptor = [
            (DW_AT_data_location, "dataLocation"),
            (DW_AT_associated, "associated"),
            (DW_AT_allocated, "allocated"),
            (DW_AT_rank, "rank"),
            (DW_AT_bit_stride, "bitStride"),
        ];
        for (name, field) in descriptor {
            self.set_dynamic(entry, name, fields, field);
        }
        for &dimension in fields.list("elements") {
            if matches!(self.fields(dimension).kind(), Some(Subrange | SubrangeType | GenericSubrange)) {
                self.add_child(entry, dimension);
            }
        }
    }

    /// The cases of a Rust enum. Each member has its value of the discriminant in `extraData`, or else is the default.
    fn fill_variant_part(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        let discriminator = fields.get("discriminator");
        if self.fields(discriminator).is(NodeKind::DerivedType)
            && let Some(member) = self.add_child(entry, discriminator)
        {
            self.set(entry, DW_AT_discr, AttributeValue::UnitRef(member));
        }
        let is_unsigned = self.is_unsigned(discriminator);
        for &element in fields.list("elements") {
            let variant = self.unit.add(entry, DW_TAG_variant);
            let member = self.fields(element);
            // Newer IR wraps the value in a tuple.
            let values = if let [value] = member.list("extraData") { *value } else { member.get("extraData") };
            if let Some(value) = self.cx.md_int(values) {
                self.set_int(variant, DW_AT_discr_value, &value, is_unsigned);
            } else if let Some(bounds) = values.as_const().and_then(|list| self.cx.elements(list)) {
                let mut list = Vec::new();
                for (position, bound) in bounds.iter().filter_map(|&bound| self.cx.as_int(bound)).enumerate() {
                    if position % 2 == 0 {
                        list.push(DW_DSC_range.0);
                    }
                    let signed = Leb128::signed(bound.to_i64().unwrap_or(0));
                    list.extend(if is_unsigned { Leb128::unsigned(bound.low_u64()) } else { signed }.bytes());
                }
                self.set(variant, DW_AT_discr_list, AttributeValue::Block(list));
            }
            if member.is(NodeKind::DerivedType) {
                self.add_child(variant, element);
            }
        }
    }

    pub fn fill_subrange(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        if fields.is(NodeKind::SubrangeType) {
            self.set_name(entry, fields);
            self.set_reference(entry, DW_AT_type, fields.get("baseType"));
            self.set_source_line(entry, fields);
            self.set_nonzero(entry, DW_AT_byte_size, fields.number("size") / 8);
            self.set_dynamic(entry, DW_AT_bit_stride, fields, "stride");
            self.set_dynamic(entry, DW_AT_GNU_bias, fields, "bias");
        } else {
            let index_type = self.index_type();
            self.set(entry, DW_AT_type, AttributeValue::UnitRef(index_type));
            self.set_dynamic(entry, DW_AT_byte_stride, fields, "stride");
        }
        self.set_dynamic(entry, DW_AT_lower_bound, fields, "lowerBound");
        self.set_dynamic(entry, DW_AT_upper_bound, fields, "upperBound");
        // A count of -1 is unknown.
        if fields.optional_number("count") != Some(u64::MAX) {
            self.set_dynamic(entry, DW_AT_count, fields, "count");
        }
    }

    fn index_type(&mut self) -> UnitEntryId {
        if let Some(entry) = self.index_type {
            return entry;
        }
        let entry = self.unit.add(self.unit.root(), DW_TAG_base_type);
        self.set_text(entry, DW_AT_name, b"__ARRAY_SIZE_TYPE__");
        self.set_number(entry, DW_AT_byte_size, 8);
        self.set(entry, DW_AT_encoding, AttributeValue::Encoding(DW_ATE_signed));
        *self.index_type.insert(entry)
    }

    pub fn fill_enumerator(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        if let Some(value) = fields.int("value") {
            let is_unsigned = fields.number("isUnsigned") != 0;
            // The node's width may be more than the type's.
            let narrow = if is_unsigned { value.to_u64() } else { value.to_i64().map(|signed| signed as u64) };
            let value = narrow.map_or(value, |bits| sloyd_ir::Int::new(64, bits));
            self.set_int(entry, DW_AT_const_value, &value, is_unsigned);
        }
    }

    pub fn fill_subroutine_type(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        // In C, `int f()` has only a null after its result.
        let is_prototyped = !matches!(fields.list("types"), [_, Md::NULL]);
        self.set_flag(entry, DW_AT_prototyped, is_prototyped && self.is_c());
        self.set_signature(entry, fields);
        self.add_parameter_types(entry, fields);
        self.set_flag(entry, DW_AT_reference, fields.has_flag(flag::LVALUE_REFERENCE));
        self.set_flag(entry, DW_AT_rvalue_reference, fields.has_flag(flag::RVALUE_REFERENCE));
    }

    pub fn is_c(&self) -> bool {
        let language = gimli::DwLang(self.node.number("language") as u16);
        matches!(language, DW_LANG_C | DW_LANG_C89 | DW_LANG_C99 | DW_LANG_C11 | DW_LANG_C17 | DW_LANG_ObjC)
    }

    /// The result and the calling convention of a subroutine type.
    pub fn set_signature(&mut self, entry: UnitEntryId, signature: Fields<'_>) {
        if let Some(&result) = signature.list("types").first() {
            self.set_reference(entry, DW_AT_type, result);
        }
        if let convention @ 2.. = signature.number("cc") {
            self.set(entry, DW_AT_calling_convention, AttributeValue::CallingConvention(DwCc(convention as u8)));
        }
    }

    pub fn add_parameter_types(&mut self, entry: UnitEntryId, signature: Fields<'_>) {
        for &ty in signature.list("types").iter().skip(1) {
            if ty.is_null() {
                self.unit.add(entry, DW_TAG_unspecified_parameters);
                continue;
            }
            let parameter = self.unit.add(entry, DW_TAG_formal_parameter);
            self.set_reference(parameter, DW_AT_type, ty);
            self.set_flag(parameter, DW_AT_artificial, self.fields(ty).has_flag(flag::ARTIFICIAL));
            if self.fields(ty).has_flag(flag::OBJECT_POINTER) {
                self.set(entry, DW_AT_object_pointer, AttributeValue::UnitRef(parameter));
            }
        }
    }
}
