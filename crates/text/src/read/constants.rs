//! Constants and constant expressions.

use sloyd_ir::{Const, Flags, GlobalId, Int, Opcode, Type, TypeKind};

use super::floats::{float, newer_float};
use super::{Deferred, Parser, Result};

impl Parser<'_> {
    pub(super) fn typed_constant(&mut self) -> Result<Const> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    #[inline]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Const> {
        let start = self.at;
        let constant = match self.peek() {
            b'0'..=b'9' | b'-' | b'+' => return self.numeric(ty),
            b'@' => {
                let Some(space) = ty.address_space() else {
                    return self.fail_at(start, "a global's address is a pointer");
                };
                let id = self.global_name()?;
                if !self.headers_known || self.cx.global(id).address_space != space {
                    self.deferred.push((start, Deferred::AddressSpace(id, space)));
                }
                return Ok(self.cx.address_in(id, space));
            }
            b'n' if ty.is_ptr() && self.eat_word("null") => return Ok(self.cx.zero(ty)),
            b'[' | b'{' | b'<' => return self.nested(|parser| parser.aggregate(ty)),
            _ => self.nested(|parser| parser.named_constant(ty))?,
        };
        self.of_type(constant, ty, start)
    }

    fn of_type(&self, constant: Const, ty: Type, start: usize) -> Result<Const> {
        match self.cx.const_type(constant) {
            actual if actual == ty => Ok(constant),
            actual => {
                self.fail_at(start, format!("this constant has type '{}', not '{}'", self.show(actual), self.show(ty)))
            }
        }
    }

    pub(super) fn global_name(&mut self) -> Result<GlobalId> {
        let (start, name) = (self.at, self.name(b'@')?);
        self.tables.globals.get(&name).map_or_else(|| self.fail_at(start, format!("'@{name}' is not defined")), Ok)
    }

    pub(super) fn named_constant(&mut self, ty: Type) -> Result<Const> {
        let (start, cx) = (self.at, self.cx);
        let has_constants = cx.has_constants(ty);
        if matches!(self.peek_word(), [b'u' | b's' | b'f', b'0', b'x', ..]) {
            return self.numeric(ty);
        }
        Ok(match self.word() {
            b"true" => Const::TRUE,
            b"false" => Const::FALSE,
            b"null" => cx.zero(Type::PTR),
            b"none" => cx.zero(Type::TOKEN),
            b"undef" if has_constants => cx.undef(ty),
            b"poison" if has_constants => cx.poison(ty),
            b"zeroinitializer" if has_constants && cx.has_zero(ty) => cx.zero(ty),
            b"c" => cx.string_of_type(ty, &self.string()?),
            b"splat" if ty.is_vector() => {
                let element = self.parenthesized(Self::typed_constant)?;
                cx.splat(ty, self.of_type(element, cx.scalar_type(ty), start)?)
            }
            b"blockaddress" if ty.is_ptr() => self.parenthesized(|parser| {
                let function = parser.global_name()?;
                parser.expect(b',')?;
                let block = parser.name(b'%')?.detached();
                let token = super::module::block_token(cx, &block);
                parser.deferred.push((start, Deferred::AddressSpace(function, ty.address_space().unwrap_or(0))));
                parser.deferred.push((start, Deferred::BlockAddress(function, block)));
                Ok(cx.block_address(ty, function, token))
            })?,
            word @ (b"dso_local_equivalent" | b"no_cfi") if ty.is_ptr() => {
                let global = self.global_name()?;
                self.deferred.push((start, Deferred::AddressSpace(global, ty.address_space().unwrap_or(0))));
                if word == b"no_cfi" {
                    return Ok(cx.no_cfi(ty, global));
                }
                self.deferred.push((start, Deferred::Function(global)));
                cx.dso_local_equivalent(ty, global)
            }
            b"ptrauth" => self.ptr_auth(start)?,
            word => match Opcode::from_name(word) {
                Some(opcode) if opcode.has_const_expr() => self.expression(opcode, start)?,
                Some(opcode) => {
                    self.met_retired = super::retired::is_retired(opcode);
                    return self.fail_at(start, format!("'{opcode}' is no longer a constant expression"));
                }
                None => return self.fail_at(start, format!("expected a value of type '{}'", self.show(ty))),
            },
        })
    }

    fn numeric(&mut self, ty: Type) -> Result<Const> {
        let start = self.at;
        if let (true, &[digit @ b'0'..=b'9', b',' | b'\n' | b')', ..]) = (ty.is_int(), &self.source[start..]) {
            self.advance(1);
            return Ok(self.cx.int_of(ty, (digit - b'0').into()));
        }
        let mut end = start + 1;
        while self.byte(end).is_ascii_alphanumeric()
            || self.byte(end) == b'.'
            || matches!(self.byte(end), b'+' | b'-') && matches!(self.byte(end - 1), b'e' | b'E' | b'p' | b'P')
        {
            end += 1;
        }
        if self.byte(end) == b'(' && self.source[start..end].ends_with(b"nan") {
            end = super::cursor::name_end(self.source, end + 1);
            end += usize::from(self.byte(end) == b')');
        }
        let text = &self.source[start..end];
        let constant = match self.cx.type_kind(ty) {
            TypeKind::Int(width) => integer(width, text).map(|value| self.cx.int(value)),
            TypeKind::Byte(width) => integer(width, text).map(|value| self.cx.byte(value)),
            TypeKind::Float(format) => {
                let newer = || newer_float(format, text).inspect(|_| self.cx.note_llvm_23());
                float(format, text).or_else(newer).map(|value| self.cx.float(value))
            }
            _ => None,
        };
        self.move_to(end);
        constant.map_or_else(|| self.fail_at(start, format!("this is no value of type '{}'", self.show(ty))), Ok)
    }

    fn aggregate(&mut self, ty: Type) -> Result<Const> {
        let (start, is_struct) = (self.at, self.at_struct());
        let packed = is_struct && self.eat(b'<');
        let (close, fits) = match self.peek() {
            b'{' => (b'}', self.cx.as_struct(ty).is_some_and(|structure| structure.packed == packed)),
            b'[' => (b']', ty.is_array()),
            _ => (b'>', ty.is_fixed_vector()),
        };
        self.advance(1);
        let mut elements = Vec::new();
        self.list(close, |parser| {
            let (start, element) = (parser.at, parser.typed_constant()?);
            let wanted = parser.cx.element_type(ty, elements.len() as u64);
            elements.push(wanted.map_or(Ok(element), |wanted| parser.of_type(element, wanted, start))?);
            Ok(())
        })?;
        if packed {
            self.expect(b'>')?;
        }
        if !fits || self.cx.element_count(ty) != Some(elements.len() as u64) {
            return self.fail_at(start, format!("this constant does not have the shape of '{}'", self.show(ty)));
        }
        Ok(if ty.is_array() && elements.is_empty() { self.cx.poison(ty) } else { self.cx.aggregate(ty, &elements) })
    }

    /// The rest of a parenthesized list.
    fn constant_list(&mut self) -> Result<Vec<Const>> {
        let mut constants = Vec::new();
        self.list(b')', |parser| parser.typed_constant().map(|constant| constants.push(constant)))?;
        Ok(constants)
    }

    fn ptr_auth(&mut self, start: usize) -> Result<Const> {
        const PARTS: &str = "'ptrauth' takes a pointer and an i32, then at most an i64 and two pointers";
        self.expect(b'(')?;
        self.cx.checked_ptr_auth(&self.constant_list()?).map_or_else(|| self.fail_at(start, PARTS), Ok)
    }

    /// Those of the flags that `opcode` permits which stand here.
    #[inline]
    pub(super) fn flags(&mut self, opcode: Opcode) -> Flags {
        let (permitted, mut flags) = (opcode.stated_flags(), Flags::empty());
        while matches!(
            self.source.get(self.at..self.at + 2),
            Some(b"ns" | b"nu" | b"nn" | b"ni" | b"in" | b"ex" | b"di" | b"sa" | b"fa" | b"re" | b"ar" | b"co" | b"af")
        ) && let Some(flag) =
            self.keyword(|word| Flags::from_keyword(word).filter(|&flag| permitted.contains(flag)))
        {
            flags |= flag;
            if !opcode.permitted_flags().contains(flag) {
                self.cx.note_llvm_23();
            }
        }
        flags
    }

    fn expression(&mut self, opcode: Opcode, start: usize) -> Result<Const> {
        let cx = self.cx;
        if opcode.is_cast() {
            return self.parenthesized(|parser| {
                let value = parser.typed_constant()?;
                let to = parser.cast_target(opcode, cx.const_type(value), start)?;
                Ok(cx.const_cast(opcode, value, to))
            });
        }
        let flags = self.flags(opcode);
        if opcode == Opcode::GetElementPtr {
            return self.gep_expression(flags, start);
        }
        self.expect(b'(')?;
        let built = cx.checked_const_expr(opcode, flags, &self.constant_list()?);
        built.map_or_else(|| self.fail_at(start, format!("these operands do not fit '{opcode}'")), Ok)
    }

    /// `to <type>`, for a valid cast.
    #[inline]
    pub(super) fn cast_target(&mut self, opcode: Opcode, from: Type, start: usize) -> Result<Type> {
        self.expect_word("to")?;
        let to = self.ty()?;
        if !self.cx.is_valid_cast(opcode, from, to) {
            return self
                .fail_at(start, format!("'{opcode}' cannot turn '{}' into '{}'", self.show(from), self.show(to)));
        }
        Ok(to)
    }

    fn gep_expression(&mut self, flags: Flags, start: usize) -> Result<Const> {
        let cx = self.cx;
        let bounds = |parser: &mut Self| {
            Ok((parser.signed_number()?, parser.expect(b',').and_then(|()| parser.signed_number())?))
        };
        let in_range = if self.eat_word("inrange") { Some(self.parenthesized(bounds)?) } else { None };
        self.expect(b'(')?;
        let source = self.ty()?;
        self.expect(b',')?;
        let mut operands = Vec::new();
        self.list(b')', |parser| {
            // Before LLVM 19, `inrange` marked an index. It is only a promise, and is dropped.
            _ = !operands.is_empty() && parser.eat_word("inrange");
            parser.typed_constant().map(|operand| operands.push(operand))
        })?;
        let values: Vec<_> = operands.iter().map(|&operand| operand.into()).collect();
        cx.check_gep(source, &values, |value| value.as_const().map_or(Type::VOID, |operand| cx.const_type(operand)))
            .or_else(|cause| self.fail_at(start, cause))?;
        if !cx.has_const_gep(source) {
            return self.fail_at(start, "a constant 'getelementptr' cannot step over scalable vectors");
        }
        let width = cx.index_type(cx.const_type(operands[0])).and_then(|ty| cx.scalar_width(ty)).unwrap_or(64);
        let in_range = in_range.map(|(low, high)| (Int::from_i64(width, low), Int::from_i64(width, high)));
        if in_range.as_ref().is_some_and(|(low, high)| high.sle(low)) {
            return self.fail_at(start, "'inrange' must end after it starts");
        }
        Ok(cx.const_gep(source, flags, &operands, in_range))
    }

    /// The type of a shuffle of two `operand`s, and the lanes that the constant `mask` picks.
    pub(super) fn shuffle_mask(&self, operand: Type, mask: Const, start: usize) -> Result<(Type, Vec<u32>)> {
        self.cx
            .shuffle_mask(operand, mask)
            .map_or_else(|| self.fail_at(start, "this mask does not fit the vectors, or has over 2^20 lanes"), Ok)
    }
}

/// Little-endian words.
fn hex_words(digits: &[u8]) -> Option<Vec<u64>> {
    let word = |chunk: &[u8]| u64::from_str_radix(str::from_utf8(chunk).ok()?, 16).ok();
    if digits.is_empty() { None } else { digits.rchunks(16).map(word).collect() }
}

/// An integer literal, wrapped to `width`.
#[inline]
pub(super) fn integer(width: u32, text: &[u8]) -> Option<Int> {
    let [sign @ (b'u' | b's'), b'0', b'x', digits @ ..] = text else { return Int::parse_decimal(width, text) };
    let value = Int::from_words(4 * digits.len() as u32, &hex_words(digits)?);
    // The highest set bit of a signed literal is its sign.
    let own = if value.is_zero() { value } else { value.trunc(value.active_bits()) };
    Some(match (own.width() < width, sign) {
        (true, b's') => own.sext(width),
        (true, _) => own.zext(width),
        (false, _) => own.trunc(width),
    })
}
