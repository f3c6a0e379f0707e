//! Constants as bytes and fixups. An expression must come to `a - b + number`, where `a` and `b` are addresses.

use sloyd_ir::{Const, ConstExpr, ConstKind, GlobalId, Int, Opcode, Type, TypeKind};
use sloyd_semantics::fold;

use super::{Data, Fixup, Label, Object, SymbolId};
use crate::DataRelocation;

/// The small code model has room for no more.
const LARGEST_INITIALIZER: u64 = 1 << 31;

#[derive(Clone, Copy)]
pub(super) struct Term {
    pub label: Label,
    pub global: GlobalId,
    /// Whether an entry in the PLT will do.
    through_plt: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub plus: Option<Term>,
    pub minus: Option<Term>,
    pub addend: i64,
}

impl Sum {
    fn is_number(&self) -> bool {
        self.plus.is_none() && self.minus.is_none()
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, addend: self.addend.wrapping_neg() }
    }

    fn add(self, other: Self) -> Result<Self, String> {
        let mut plus = [self.plus, other.plus];
        let mut minus = [self.minus, other.minus];
        for added in &mut plus {
            for taken in &mut minus {
                if added.zip(*taken).is_some_and(|(added, taken)| added.label == taken.label) {
                    *added = None;
                    *taken = None;
                }
            }
        }
        if matches!(plus, [Some(_), Some(_)]) || matches!(minus, [Some(_), Some(_)]) {
            return Err("a constant adds two addresses, which no relocation can do".into());
        }
        Ok(Self {
            plus: plus[0].or(plus[1]),
            minus: minus[0].or(minus[1]),
            addend: self.addend.wrapping_add(other.addend),
        })
    }
}

impl Object<'_> {
    pub(super) fn size_of(&self, ty: Type) -> Result<u64, String> {
        self.cx.alloc_size(ty).and_then(|size| size.fixed()).ok_or_else(|| "its type has no fixed size".into())
    }

    /// The memory that holds a constant. `owner` is the symbol that will name it.
    pub(super) fn data_of(&mut self, constant: Const, owner: Option<SymbolId>) -> Result<Data, String> {
        let size = self.size_of(self.cx.const_type(constant))?;
        if size > LARGEST_INITIALIZER {
            return Err(format!("an initializer of {size} bytes is too large for the small code model"));
        }
        let mut data = Data::of(vec![0; size as usize]);
        self.store(&mut data, 0, constant, owner)?;
        Ok(data)
    }

    fn store(
        &mut self,
        data: &mut Data,
        offset: usize,
        constant: Const,
        owner: Option<SymbolId>,
    ) -> Result<(), String> {
        let cx = self.cx;
        let ty = cx.const_type(constant);
        match cx.const_kind(constant) {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {}
            ConstKind::Int(value) => store_int(&mut data.bytes[offset..], &value),
            ConstKind::Float(value) => store_int(&mut data.bytes[offset..], &value.to_int_bits()),
            ConstKind::Bytes(bytes) => data.bytes[offset..][..bytes.len()].copy_from_slice(bytes),
            ConstKind::Aggregate(_) | ConstKind::Splat(_) if ty.is_vector() => {
                self.store_vector(data, offset, constant, owner)?;
            }
            ConstKind::Aggregate(elements) => {
                if let TypeKind::Array(element, _) = cx.type_kind(ty) {
                    let stride = self.size_of(element)? as usize;
                    for (index, &element) in elements.iter().enumerate() {
                        self.store(data, offset + index * stride, element, owner)?;
                    }
                } else {
                    let layout = cx.struct_layout(ty).expect("the whole has a size");
                    for (&field, &start) in elements.iter().zip(&layout.offsets) {
                        self.store(data, offset + start as usize, field, owner)?;
                    }
                }
            }
            ConstKind::Expr(_) => {
                let folded = fold::constant(cx, constant);
                if cx.as_expr(folded).is_none() {
                    return self.store(data, offset, folded, owner);
                }
                self.store_sum(data, offset, folded, owner)?;
            }
            _ => self.store_sum(data, offset, constant, owner)?,
        }
        Ok(())
    }

    /// Lanes lie bit against bit, with no padding.
    fn store_vector(
        &mut self,
        data: &mut Data,
        offset: usize,
        vector: Const,
        owner: Option<SymbolId>,
    ) -> Result<(), String> {
        let cx = self.cx;
        let width = cx.bit_size(cx.scalar_type(cx.const_type(vector))).expect("a lane has a size").min as usize;
        for (index, lane) in cx.elements(vector).expect("the whole has a size").into_iter().enumerate() {
            if width.is_multiple_of(8) {
                self.store(data, offset + index * width / 8, lane, owner)?;
            } else if !cx.is_undef_or_poison(lane) {
                let value = cx.as_int(fold::constant(cx, lane)).ok_or("an address cannot be part of a byte")?;
                for bit in (0..width).filter(|&bit| value.bit(bit as u32)) {
                    let position = index * width + bit;
                    data.bytes[offset + position / 8] |= 1 << (position % 8);
                }
            }
        }
        Ok(())
    }

    fn store_sum(
        &mut self,
        data: &mut Data,
        offset: usize,
        constant: Const,
        owner: Option<SymbolId>,
    ) -> Result<(), String> {
        let cx = self.cx;
        // An address that is made wider than a pointer is followed by zeros.
        let constant = match cx.as_expr(constant) {
            Some(expr) if expr.opcode == Opcode::PtrToInt && self.width_of(constant) > 64 => expr.operands[0],
            _ => constant,
        };
        let width = self.width_of(constant);
        let sum = self.evaluate(constant)?;
        if sum.is_number() {
            store_int(&mut data.bytes[offset..], &Int::from_i64(width, sum.addend));
            return Ok(());
        }
        let Some(plus) = sum.plus else {
            return Err("a constant negates an address, which no relocation can do".into());
        };
        if !matches!(width, 8 | 16 | 32 | 64) {
            return Err(format!("no relocation puts an address in {width} bits"));
        }
        let mut fixup = Fixup {
            offset: offset as u32,
            size: (width / 8) as u8,
            kind: DataRelocation::Absolute,
            label: plus.label,
            minus: sum.minus.map(|term| term.label),
            addend: sum.addend,
        };
        if fixup.minus.is_some() && fixup.minus == owner.map(Label::Symbol) {
            fixup.kind =
                if plus.through_plt && width == 32 { DataRelocation::RelativeToPlt } else { DataRelocation::Relative };
            fixup.minus = None;
            fixup.addend = fixup.addend.wrapping_add(offset as i64);
            if matches!(plus.label, Label::Symbol(_)) {
                fixup.label = Label::Symbol(self.direct_symbol_of(plus.global));
            }
        }
        data.fixups.push(fixup);
        Ok(())
    }

    fn width_of(&self, constant: Const) -> u32 {
        self.cx.bit_size(self.cx.const_type(constant)).map_or(0, |size| size.min as u32)
    }

    /// A scalar of at most 64 bits. Only as many bits of the sum count as its type has.
    pub(super) fn evaluate(&mut self, constant: Const) -> Result<Sum, String> {
        let cx = self.cx;
        if cx.const_type(constant).is_vector() || self.width_of(constant) > 64 {
            return Err("a constant expression with an address in a vector or a wide integer is not supported".into());
        }
        let address =
            |label, global, through_plt| Sum { plus: Some(Term { label, global, through_plt }), ..Sum::default() };
        Ok(match cx.const_kind(constant) {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => Sum::default(),
            ConstKind::Int(value) => Sum { addend: value.sext(64).low_u64() as i64, ..Sum::default() },
            ConstKind::Global(id) | ConstKind::NoCfi(id) => address(Label::Symbol(self.symbol_of(id)), id, false),
            ConstKind::DsoLocalEquivalent(id) => {
                address(Label::Symbol(self.symbol_of(id)), id, !self.options.is_dso_local(cx.global(id)))
            }
            ConstKind::BlockAddress(function, token) => address(self.block_label(function, token)?, function, false),
            ConstKind::Expr(expr) => self.evaluate_expression(expr, self.width_of(constant))?,
            ConstKind::PtrAuth(_) => return Err("a ptrauth constant is not supported".into()),
            _ => return Err("a constant expression over floats or aggregates is not supported".into()),
        })
    }

    fn evaluate_expression(&mut self, expr: &ConstExpr, width: u32) -> Result<Sum, String> {
        let first = self.evaluate(expr.operands[0])?;
        match expr.opcode {
            Opcode::Add => first.add(self.evaluate(expr.operands[1])?),
            Opcode::Sub => first.add(self.evaluate(expr.operands[1])?.negated()),
            Opcode::GetElementPtr => self.evaluate_indices(first, expr),
            opcode if opcode.is_cast() => {
                let from = self.width_of(expr.operands[0]);
                if width <= from {
                    Ok(first)
                } else if first.is_number() {
                    Ok(Sum { addend: first.addend & ((1 << from) - 1), ..first })
                } else {
                    Err("a constant extends part of an address, which no relocation can do".into())
                }
            }
            opcode => Err(format!("no relocation can do '{}' on an address", opcode.name())),
        }
    }

    fn evaluate_indices(&mut self, mut sum: Sum, gep: &ConstExpr) -> Result<Sum, String> {
        let cx = self.cx;
        let mut ty = gep.source.expect("a getelementptr has a source type");
        for (position, &index) in gep.operands[1..].iter().enumerate() {
            let mut step = self.evaluate(index)?;
            if position > 0 && ty.is_struct() {
                let layout = cx.struct_layout(ty).ok_or("a struct has no size")?;
                ty = cx.element_type(ty, step.addend as u64).expect("the index is verified");
                step.addend = layout.offsets[step.addend as usize] as i64;
            } else {
                let outer = (position > 0).then_some(ty);
                if let (Some(_), TypeKind::Array(element, _) | TypeKind::Vector(element, _)) = (outer, cx.type_kind(ty))
                {
                    ty = element;
                }
                let stride =
                    cx.element_stride(outer, ty).and_then(|size| size.fixed()).ok_or("a stride is not fixed")?;
                if !step.is_number() && (stride != 1 || self.width_of(index) != 64) {
                    return Err("a constant scales or extends an address, which no relocation can do".into());
                }
                step.addend = step.addend.wrapping_mul(stride as i64);
            }
            sum = sum.add(step)?;
        }
        Ok(sum)
    }
}

fn store_int(bytes: &mut [u8], value: &Int) {
    let size = value.width().div_ceil(8) as usize;
    for (chunk, word) in bytes[..size].chunks_mut(8).zip(value.words()) {
        chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
    }
}
