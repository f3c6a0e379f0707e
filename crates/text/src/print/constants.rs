//! Constants.

use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Double;
use sloyd_ir::{
    Const, ConstExpr, ConstKind, Flags, Float, FloatFormat, GlobalId, InlineAsm, Lanes, Opcode, POISON_LANE, Type,
};

use super::writer::Writer;

impl Writer<'_> {
    pub(super) fn typed_constant(&mut self, constant: Const) -> &mut Self {
        let ty = self.cx.const_type(constant);
        self.ty(ty).text(" ").constant(constant)
    }

    #[inline]
    pub(super) fn constant(&mut self, constant: Const) -> &mut Self {
        match constant.as_small_int() {
            Some((1, value)) => self.text(if value == 0 { "false" } else { "true" }),
            Some((_, value)) => self.signed(value),
            None => self.other_constant(constant),
        }
    }

    pub(super) fn global_name(&mut self, id: GlobalId) -> &mut Self {
        let (cx, numbering) = (self.cx, self.numbering);
        match cx.global(id).name {
            Some(name) => self.text("@").name(cx.bytes(name)),
            None => self.text("@").number_or_unknown(numbering.global_numbers.get(&id).copied()),
        }
    }

    fn other_constant(&mut self, constant: Const) -> &mut Self {
        let (cx, ty) = (self.cx, self.cx.const_type(constant));
        if let Some(bits) = cx.as_byte(constant) {
            return self.display(bits);
        }
        match cx.const_kind(constant) {
            ConstKind::Global(id) => self.global_name(id),
            ConstKind::Int(value) => self.display(value),
            ConstKind::Float(value) => self.float(value),
            ConstKind::Zero if ty.is_ptr() => self.text("null"),
            ConstKind::Zero if ty == Type::TOKEN => self.text("none"),
            ConstKind::Zero => self.text("zeroinitializer"),
            ConstKind::Undef => self.text("undef"),
            ConstKind::Poison => self.text("poison"),
            ConstKind::Bytes(bytes) => self.text("c").quoted(bytes),
            ConstKind::Aggregate(elements) => {
                let (open, close) = match cx.as_struct(ty) {
                    Some(structure) if structure.packed => ("<{ ", " }>"),
                    Some(_) => ("{ ", " }"),
                    None if ty.is_array() => ("[", "]"),
                    None => ("<", ">"),
                };
                self.text(open).list(elements.iter().copied(), Self::typed_constant).text(close)
            }
            ConstKind::Splat(element) => self.splat(ty, element),
            ConstKind::BlockAddress(function, token) => {
                self.text("blockaddress(").global_name(function).text(", ").foreign_block(function, token).text(")")
            }
            ConstKind::DsoLocalEquivalent(id) => self.text("dso_local_equivalent ").global_name(id),
            ConstKind::NoCfi(id) => self.text("no_cfi ").global_name(id),
            ConstKind::PtrAuth(parts) => {
                let given = parts.iter().rposition(|&part| !cx.is_zero(part)).unwrap_or(0).max(1);
                self.text("ptrauth (").list(parts[..=given].iter().copied(), Self::typed_constant).text(")")
            }
            ConstKind::Expr(expr) => self.expression(ty, expr),
            ConstKind::InlineAsm(asm) => self.inline_asm(asm),
        }
    }

    /// Only numbers have the short form.
    fn splat(&mut self, ty: Type, element: Const) -> &mut Self {
        match (self.cx.const_kind(element), self.cx.element_count(ty)) {
            (ConstKind::Int(_) | ConstKind::Float(_), _) => self.text("splat (").typed_constant(element).text(")"),
            (_, Some(count)) => self.text("<").list((0..count).map(|_| element), Self::typed_constant).text(">"),
            (_, None) => {
                let zeros = self.cx.zero(self.cx.with_scalar(ty, Type::I32));
                self.text("shufflevector (").ty(ty).text(" insertelement (").ty(ty).text(" poison, ");
                self.typed_constant(element).text(", i64 0), ").ty(ty).text(" poison, ").typed_constant(zeros).text(")")
            }
        }
    }

    fn inline_asm(&mut self, asm: &InlineAsm) -> &mut Self {
        let cx = self.cx;
        self.text("asm ").text_if(asm.side_effects, "sideeffect ").text_if(asm.align_stack, "alignstack ");
        self.text_if(asm.intel_dialect, "inteldialect ").text_if(asm.can_unwind, "unwind ");
        self.quoted(cx.bytes(asm.text)).text(", ").quoted(cx.bytes(asm.constraints))
    }

    /// Each flag after a space.
    #[inline]
    pub(super) fn flags(&mut self, mut flags: Flags) -> &mut Self {
        // Only `uitofp` has both kinds, and its own comes last.
        if flags.contains(Flags::NNEG) && flags.intersects(Flags::FAST) {
            return self.flags(flags - Flags::NNEG).text(" nneg");
        }
        if flags.contains(Flags::FAST) {
            return self.text(" fast");
        }
        if flags.contains(Flags::INBOUNDS) {
            flags -= Flags::NUSW;
        }
        for (flag, name) in &Flags::SPELLINGS {
            if flags.is_empty() {
                break;
            }
            if flags.contains(*flag) {
                flags -= *flag;
                self.text(" ").text(name);
            }
        }
        self
    }

    fn expression(&mut self, ty: Type, expr: &ConstExpr) -> &mut Self {
        self.text(expr.opcode.name()).flags(expr.flags);
        if let Some((low, high)) = &expr.in_range {
            self.text(format!(" inrange({low}, {high})"));
        }
        self.text(" (");
        expr.source.into_iter().for_each(|source| _ = self.ty(source).text(", "));
        self.list(expr.operands.iter().copied(), Self::typed_constant);
        if expr.opcode.is_cast() {
            self.text(" to ").ty(ty);
        } else if expr.opcode == Opcode::ShuffleVector {
            self.shuffle_mask(ty, &expr.mask);
        }
        self.text(")")
    }

    pub(super) fn shuffle_mask(&mut self, result: Type, mask: &[u32]) -> &mut Self {
        let ty =
            self.cx.vector_type(Type::I32, Lanes { count: mask.len() as u32, scalable: result.is_scalable_vector() });
        self.text(", ").ty(ty);
        match mask[0] {
            0 if mask.iter().all(|&lane| lane == 0) => self.text(" zeroinitializer"),
            _ if mask.iter().all(|&lane| lane == POISON_LANE) => self.text(" poison"),
            _ => {
                self.text(" <").list(mask, |writer, &lane| {
                    if lane == POISON_LANE { writer.text("i32 poison") } else { writer.text("i32 ").number(lane) }
                });
                self.text(">")
            }
        }
    }

    fn float(&mut self, value: Float) -> &mut Self {
        let bits = value.bits();
        let (high, low) = ((bits >> 64) as u64, bits as u64);
        let double = match value.format() {
            FloatFormat::Half => return self.text(format!("0xH{bits:04X}")),
            FloatFormat::BFloat => return self.text(format!("0xR{bits:04X}")),
            FloatFormat::X87 => return self.text(format!("0xK{bits:020X}")),
            FloatFormat::Quad => return self.text(format!("0xL{low:016X}{high:016X}")),
            FloatFormat::PpcDoubleDouble => return self.text(format!("0xM{low:016X}{high:016X}")),
            FloatFormat::Double => low,
            // A conversion would make a signalling NaN quiet.
            FloatFormat::Single if value.is_nan() => (low >> 31) << 63 | 0x7ff << 52 | (low & 0x7f_ffff) << 29,
            FloatFormat::Single => value.convert(FloatFormat::Double).0.bits() as u64,
        };
        // Six digits, cut as LLVM's floats cut them, if they give the value back.
        let decimal = format!("{:#1$.6}", Double::from_bits(double.into()), 0);
        let is_exact = !value.is_nan()
            && !value.is_infinite()
            && decimal.parse::<f64>().is_ok_and(|read| read.to_bits() == double);
        self.text(if is_exact { decimal } else { format!("0x{double:X}") })
    }
}
