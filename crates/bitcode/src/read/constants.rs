//! Blocks of constants. One may refer to a later one, so those made of others are noted first and built afterwards.

use rustc_hash::FxHashMap;
use sloyd_ir::{
    BlockToken, Const, Context, Detail, Flags, Float, FloatFormat, GlobalId, InlineAsm, Int, MAX_NESTING, Opcode,
    Predicate, Type, TypeKind, Value,
};
use smallvec::SmallVec;

use super::record::{Record, decode_width, decode_words, lookup, unknown};
use super::stream::{Span, Stream};
use super::{Fault, Result};
use crate::codes::{CASTS, binary_operation, constant, decode_flags, decode_signed};

/// How a constant is made of others.
#[derive(Clone)]
pub(super) struct Recipe {
    pub ty: Type,
    pub shape: Shape,
    pub operands: SmallVec<[u64; 4]>,
    offset: usize,
}

#[derive(Clone)]
pub(super) enum Shape {
    Aggregate,
    PtrAuth,
    /// With a `getelementptr`'s `inrange`.
    Operation(Opcode, Flags, Detail, Option<Box<(Int, Int)>>),
}

/// A block of a function, by its position.
pub(super) type BlockAddress = (GlobalId, u64, usize);

pub(super) fn block_token(cx: &Context, position: u64) -> BlockToken {
    // No name holds a NUL, so this cannot clash with the token of a named block.
    BlockToken(cx.symbol(format!("\0{position}")))
}

/// The values of the module, or those of one function, whose ids follow the module's.
#[derive(Default)]
pub(super) struct Values {
    /// `None` for an expression that older releases had as a constant, and that instructions must now compute.
    pub known: Vec<Option<Value>>,
    /// By id, the recipe of each of those.
    pub recipes: FxHashMap<u64, Recipe>,
    /// By id, how deep each constant is that is made of others.
    depths: FxHashMap<u64, u32>,
    /// Each with its offset.
    pub block_addresses: Vec<BlockAddress>,
}

impl Values {
    pub fn clear(&mut self) {
        self.known.clear();
        self.recipes.clear();
        self.depths.clear();
    }

    /// A constant of the module.
    pub fn constant(&self, id: u64) -> Result<Const> {
        let known = lookup(&self.known, id, "constant")?.and_then(Value::as_const);
        Ok(known.ok_or("outside a function, this constant expression is one that LLVM 22 no longer has")?)
    }
}

pub(super) struct Constants<'a> {
    pub cx: &'a Context,
    pub types: &'a [Type],
    /// Whether the global at each position is a function, and its address space.
    pub globals: &'a [(bool, u32)],
    /// The module's, while a function's are read; otherwise empty.
    pub outer: &'a Values,
    pub values: &'a mut Values,
}

const MISFIT: &str = "a constant does not fit its type";

impl Constants<'_> {
    pub fn read(&mut self, stream: &Stream<'_>, span: Span) -> Result<()> {
        let (mut ty, mut pending) = (Type::I32, Vec::new());
        stream.records(span, |mut record| {
            if record.code == constant::SET_TYPE {
                ty = record.ty(self.types)?;
                return Ok(self.cx.has_constants(ty).then_some(()).ok_or("there are no constants of this type")?);
            }
            let simple = self.simple(ty, &mut record)?;
            if simple.is_none() {
                let id = (self.outer.known.len() + self.values.known.len()) as u64;
                self.values.recipes.insert(id, self.recipe(ty, record)?);
                pending.push(id);
            }
            self.values.known.push(simple.map(Value::from));
            Ok(())
        })?;
        pending.into_iter().try_for_each(|id| self.resolve(id, 0).map(drop))
    }

    /// A constant that is made of no others.
    fn simple(&mut self, ty: Type, record: &mut Record<'_>) -> Result<Option<Const>> {
        let cx = self.cx;
        let value = match record.code {
            constant::INTEGER if cx.scalar_type(ty).is_int() => {
                return Ok(Some(cx.int_of(ty, decode_signed(record.next()?))));
            }
            constant::ZERO if cx.has_zero(ty) => return Ok(Some(cx.zero(ty))),
            constant::INTEGER | constant::ZERO => return Err(MISFIT.into()),
            constant::UNDEF => cx.undef(ty),
            constant::POISON => cx.poison(ty),
            constant::WIDE_INTEGER => {
                cx.splat(ty, cx.int(decode_words(cx.scalar_width(ty).ok_or(MISFIT)?, record.rest())))
            }
            constant::BYTE | constant::WIDE_BYTE => {
                let width = cx.scalar_type(ty).byte_width().ok_or(MISFIT)?;
                let bits = match record.code {
                    constant::BYTE => Int::from_i64(width, decode_signed(record.next()?)),
                    _ => decode_words(width, record.rest()),
                };
                cx.splat(ty, cx.byte(bits))
            }
            constant::FLOAT => {
                let format = cx.scalar_type(ty).float_format().ok_or(MISFIT)?;
                let (first, second) = (u128::from(record.next()?), u128::from(record.or_zero()));
                let bits =
                    if format == FloatFormat::X87 { first << 16 | second & 0xffff } else { second << 64 | first };
                cx.splat(ty, float(cx, format, bits))
            }
            constant::STRING | constant::C_STRING => {
                let terminator = (record.code == constant::C_STRING).then_some(0);
                cx.string_of_type(
                    ty,
                    &record.rest().iter().map(|&byte| byte as u8).chain(terminator).collect::<Vec<_>>(),
                )
            }
            constant::DATA => self.data(ty, record.rest()).ok_or(MISFIT)?,
            constant::BLOCK_ADDRESS => {
                let (function, position) = (self.global(ty, record, true)?, record.next()?);
                self.values.block_addresses.push((function, position, record.offset));
                cx.block_address(ty, function, block_token(cx, position))
            }
            constant::DSO_LOCAL_EQUIVALENT => cx.dso_local_equivalent(ty, self.global(ty, record, true)?),
            constant::NO_CFI => cx.no_cfi(ty, self.global(ty, record, false)?),
            constant::INLINE_ASM => {
                let function_type = Some(record.ty(self.types)?).filter(|ty| ty.is_function()).ok_or(MISFIT)?;
                let bits = record.next()?;
                let (text, constraints) = (cx.symbol(record.counted_text()?), cx.symbol(record.counted_text()?));
                let [side_effects, align_stack, intel_dialect, can_unwind] = [1, 2, 4, 8].map(|bit| bits & bit != 0);
                cx.inline_asm(InlineAsm {
                    function_type,
                    text,
                    constraints,
                    side_effects,
                    align_stack,
                    intel_dialect,
                    can_unwind,
                })
            }
            _ => return Ok(None),
        };
        Ok(Some((cx.const_type(value) == ty).then_some(value).ok_or(MISFIT)?))
    }

    /// An array or a vector of plain numbers.
    fn data(&self, ty: Type, numbers: &[u64]) -> Option<Const> {
        let cx = self.cx;
        let element =
            cx.element_type(ty, 0).filter(|_| !ty.is_struct() && cx.element_count(ty) == Some(numbers.len() as u64))?;
        let number = |&bits: &u64| match cx.type_kind(element) {
            TypeKind::Float(format) => Some(float(cx, format, bits.into())),
            TypeKind::Int(width @ ..=64) => Some(cx.int(Int::new(width, bits))),
            TypeKind::Byte(width @ ..=64) => Some(cx.byte(Int::new(width, bits))),
            _ => None,
        };
        Some(cx.aggregate(ty, &numbers.iter().map(number).collect::<Option<Vec<_>>>()?))
    }

    /// A type, then the id of a global whose address has type `ty`.
    fn global(&self, ty: Type, record: &mut Record<'_>, must_be_code: bool) -> Result<GlobalId> {
        let id = record.next().and_then(|_| record.next())?;
        let &(is_code, space) = lookup(self.globals, id, "global")?;
        let fits = ty == Type::ptr(space) && (is_code || !must_be_code);
        Ok(fits.then(|| GlobalId::from_index(id as usize)).ok_or("a constant names the wrong kind of global")?)
    }

    fn recipe(&self, ty: Type, mut record: Record<'_>) -> Result<Recipe> {
        let plain = |opcode| Shape::Operation(opcode, Flags::empty(), Detail::None, None);
        // The types that stand between the operands say nothing new.
        let (shape, operands): (_, &[u64]) = match (record.code, record.fields) {
            (constant::AGGREGATE, elements) => (Shape::Aggregate, elements),
            (constant::SHORT_PTR_AUTH | constant::PTR_AUTH, parts) => (Shape::PtrAuth, parts),
            (constant::BINARY, &[code, left, right, ref flags @ ..]) => {
                let opcode = binary_operation(code, self.cx.scalar_type(ty).is_float())
                    .ok_or_else(|| unknown("operation", code))?;
                let flags = decode_flags(opcode, flags.first().copied().unwrap_or(0));
                (Shape::Operation(opcode, flags, Detail::None, None), &[left, right])
            }
            (constant::CAST, &[code, _, operand]) => (plain(*lookup(&CASTS, code, "cast")?), &[operand]),
            (constant::UNARY, &[0, operand, ..]) => (plain(Opcode::FNeg), &[operand]),
            (constant::SELECT, &[condition, yes, no]) => (plain(Opcode::Select), &[condition, yes, no]),
            (constant::EXTRACT_ELEMENT, &[_, vector, _, index]) => (plain(Opcode::ExtractElement), &[vector, index]),
            (constant::INSERT_ELEMENT, &[vector, lane, _, index]) => {
                (plain(Opcode::InsertElement), &[vector, lane, index])
            }
            (constant::SHUFFLE, &[left, right, mask]) | (constant::RESIZING_SHUFFLE, &[_, left, right, mask]) => {
                (plain(Opcode::ShuffleVector), &[left, right, mask])
            }
            (constant::COMPARE, &[_, left, right, code]) => {
                let predicate: Predicate = super::record::decode(code)?;
                (Shape::Operation(predicate.opcode(), Flags::empty(), Detail::Compare(predicate), None), &[left, right])
            }
            (
                constant::PLAIN_GEP
                | constant::INBOUNDS_GEP
                | constant::GEP_WITH_RANGE_INDEX
                | constant::GEP_WITH_RANGE
                | constant::GEP,
                _,
            ) => {
                let shape = self.gep(&mut record)?;
                let operands = record.fields.iter().copied().skip(1).step_by(2).collect();
                return Ok(Recipe { ty, shape, operands, offset: record.offset });
            }
            (code, fields) => return Err(unknown(&format!("constant of {} fields", fields.len()), code)),
        };
        Ok(Recipe { ty, shape, operands: operands.into(), offset: record.offset })
    }

    /// What stands before a `getelementptr`'s operands.
    fn gep(&self, record: &mut Record<'_>) -> Result<Shape> {
        let source = record.ty(self.types)?;
        let flags = match record.code {
            constant::PLAIN_GEP => 0,
            constant::INBOUNDS_GEP => 1,
            // The older `inrange` marked an index. It is only a promise, and is dropped.
            constant::GEP_WITH_RANGE_INDEX => record.next()? & 1,
            _ => record.next()?,
        };
        let mut in_range = None;
        if record.code == constant::GEP_WITH_RANGE {
            let width = decode_width(record.next()?)?;
            in_range = Some(Box::new(record.range(width)?));
        }
        let opcode = Opcode::GetElementPtr;
        Ok(Shape::Operation(opcode, decode_flags(opcode, flags), Detail::Gep(source), in_range))
    }

    /// The constant with this id, unless instructions must compute it, and its depth.
    fn resolve(&mut self, id: u64, above: u32) -> Result<(Option<Const>, u32)> {
        let local = id.checked_sub(self.outer.known.len() as u64);
        let table = if local.is_some() { &*self.values } else { self.outer };
        let (known, depth) = (*lookup(&table.known, local.unwrap_or(id), "constant")?, table.depths.get(&id).copied());
        if known.is_some() || depth.is_some() {
            let constant = known.map(|value| value.as_const().ok_or("a constant holds a value of a function"));
            return Ok((constant.transpose()?, depth.unwrap_or(0)));
        }
        // A recipe is out of the table while it is being followed.
        let recipe = self.values.recipes.remove(&id).ok_or("a constant contains itself")?;
        let (constant, depth) = self.follow(&recipe, above).map_err(|fault| fault.at(recipe.offset))?;
        self.values.known[local.unwrap_or(id) as usize] = constant.map(Value::from);
        self.values.depths.insert(id, depth);
        self.values.recipes.extend(constant.is_none().then_some((id, recipe)));
        Ok((constant, depth))
    }

    fn follow(&mut self, recipe: &Recipe, above: u32) -> Result<(Option<Const>, u32)> {
        let too_deep = || Fault::from("a constant is nested too deeply");
        let (mut operands, mut deepest) = (SmallVec::<[Const; 8]>::new(), 0);
        if above >= MAX_NESTING {
            return Err(too_deep());
        }
        for &id in &recipe.operands {
            let (operand, depth) = self.resolve(id, above + 1)?;
            operands.extend(operand);
            deepest = deepest.max(depth);
        }
        let constant = if operands.len() == recipe.operands.len() { build(self.cx, recipe, &operands)? } else { None };
        match constant {
            _ if deepest >= MAX_NESTING => Err(too_deep()),
            Some(constant) if self.cx.const_type(constant) != recipe.ty => Err(MISFIT.into()),
            _ => Ok((constant, deepest + 1)),
        }
    }
}

fn float(cx: &Context, format: FloatFormat, bits: u128) -> Const {
    cx.float(Float::from_bits(format, bits & u128::MAX >> (128 - format.bits())))
}

/// `None` where there is no such constant any more.
fn build(cx: &Context, recipe: &Recipe, operands: &[Const]) -> Result<Option<Const>> {
    let ty = recipe.ty;
    let built = match recipe.shape {
        Shape::Aggregate => {
            let fits =
                |(index, &element): (usize, &Const)| cx.element_type(ty, index as u64) == Some(cx.const_type(element));
            let is_whole = cx.element_count(ty) == Some(operands.len() as u64) && operands.iter().enumerate().all(fits);
            is_whole.then(|| cx.aggregate(ty, operands))
        }
        Shape::PtrAuth => cx.checked_ptr_auth(operands),
        Shape::Operation(opcode, ..) if !opcode.has_const_expr() => return Ok(None),
        Shape::Operation(_, flags, Detail::Gep(source), ref in_range) => {
            let values: SmallVec<[Value; 8]> = operands.iter().map(|&operand| operand.into()).collect();
            cx.check_gep(source, &values, |value| {
                value.as_const().map_or(Type::VOID, |operand| cx.const_type(operand))
            })?;
            if in_range.as_deref().is_some_and(|(low, high)| high.sle(low)) {
                return Err("'inrange' must end after it starts".into());
            }
            return Ok(cx
                .has_const_gep(source)
                .then(|| cx.const_gep(source, flags, operands, in_range.as_deref().cloned())));
        }
        Shape::Operation(opcode, ..) if opcode.is_cast() => {
            cx.is_valid_cast(opcode, cx.const_type(operands[0]), ty).then(|| cx.const_cast(opcode, operands[0], ty))
        }
        Shape::Operation(opcode, flags, ..) => cx.checked_const_expr(opcode, flags, operands),
    };
    Ok(Some(built.ok_or(MISFIT)?))
}
