//! Types.

use sloyd_ir::{FloatFormat, Lanes, TargetType, Type};
use smallvec::SmallVec;

use super::{Name, Parser, Result};

type Fields = SmallVec<[Type; 8]>;

impl<'a> Parser<'a> {
    /// Any type but `void`.
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.at;
        match self.result_type()? {
            Type::VOID => self.fail_at(start, "only a function's result can be void"),
            ty => Ok(ty),
        }
    }

    #[inline]
    pub(super) fn result_type(&mut self) -> Result<Type> {
        let start = self.at;
        let common = match self.source.get(start..start + 4) {
            // Before anything else, an address space may follow.
            Some([b'p', b't', b'r', b' ' | b','])
                if matches!(self.byte(start + 4), b'%' | b'@' | b'n') || self.byte(start + 3) == b',' =>
            {
                Some(Type::PTR)
            }
            Some([b'i', b'3', b'2', b' ' | b',']) => Some(Type::I32),
            Some([b'i', b'6', b'4', b' ' | b',']) => Some(Type::I64),
            _ => None,
        };
        let ty = match common {
            Some(ty) => {
                self.advance(3);
                ty
            }
            None => self.base_type()?,
        };
        if matches!(self.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty, start) } else { Ok(ty) }
    }

    fn base_type(&mut self) -> Result<Type> {
        let start = self.at;
        match self.peek() {
            b'%' => {
                let name = self.name(b'%')?;
                return self
                    .tables
                    .types
                    .get(&name)
                    .map_or_else(|| self.fail_at(start, format!("the type '%{name}' is not defined")), Ok);
            }
            b'[' | b'{' | b'<' => return self.nested(Self::composite_type),
            _ => {}
        }
        Ok(match self.word() {
            b"ptr" => Type::ptr(self.address_space()?.unwrap_or(0)),
            b"void" => Type::VOID,
            b"label" => Type::LABEL,
            b"metadata" => Type::METADATA,
            b"token" => Type::TOKEN,
            b"x86_amx" => Type::X86_AMX,
            b"x86_mmx" => self.cx.vector_type(Type::I64, Lanes::fixed(1)),
            b"half" => Type::float(FloatFormat::Half),
            b"bfloat" => Type::float(FloatFormat::BFloat),
            b"float" => Type::FLOAT,
            b"double" => Type::DOUBLE,
            b"x86_fp80" => Type::float(FloatFormat::X87),
            b"fp128" => Type::float(FloatFormat::Quad),
            b"ppc_fp128" => Type::float(FloatFormat::PpcDoubleDouble),
            b"target" => self.nested(Self::target_type)?,
            [letter @ (b'i' | b'b'), digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
                match digits
                    .iter()
                    .fold(0_u32, |width, digit| width.saturating_mul(10).saturating_add((digit - b'0').into()))
                {
                    width @ 1..=Type::MAX_INT_WIDTH if *letter == b'b' => self.cx.byte_type(width),
                    width @ 1..=Type::MAX_INT_WIDTH => Type::int(width),
                    _ => return self.fail_at(start, "an integer or byte type must be from 1 to 2^23 bits wide"),
                }
            }
            _ => return self.fail_at(start, "expected a type"),
        })
    }

    /// Parameter lists, and the `*` of the typed pointers that LLVM once had.
    fn type_suffixes(&mut self, mut ty: Type, start: usize) -> Result<Type> {
        let mut is_opaque_pointer = ty.is_ptr() && self.byte(start) == b'p';
        loop {
            if self.peek() == b'(' {
                ty = self.nested(|parser| parser.function_type(ty, start))?;
            } else {
                let before = self.at;
                let space = self.address_space()?;
                if !self.eat(b'*') {
                    return if space.is_some() {
                        self.fail_at(before, "expected '*' after this address space")
                    } else {
                        Ok(ty)
                    };
                }
                if is_opaque_pointer
                    || [Type::VOID, Type::LABEL, Type::METADATA, Type::TOKEN, Type::X86_AMX].contains(&ty)
                {
                    return self.fail_at(start, "there are no pointers to this type: write 'ptr'");
                }
                ty = Type::ptr(space.unwrap_or(0));
            }
            is_opaque_pointer = false;
        }
    }

    fn function_type(&mut self, result: Type, start: usize) -> Result<Type> {
        let (mut params, mut variadic) = (Fields::new(), false);
        self.expect(b'(')?;
        self.list(b')', |parser| {
            if variadic {
                return parser.expected("')'");
            }
            variadic = parser.eat_word("...");
            if !variadic {
                params.push(parser.ty()?);
            }
            Ok(())
        })?;
        self.checked_function_type(result, &params, variadic, start)
    }

    pub(super) fn checked_function_type(
        &self,
        result: Type,
        params: &[Type],
        variadic: bool,
        start: usize,
    ) -> Result<Type> {
        self.checked(self.cx.function_type(result, params, variadic), start)
    }

    #[inline]
    fn checked(&self, ty: Type, start: usize) -> Result<Type> {
        self.cx.check_type(ty).map_or_else(|cause| self.fail_at(start, cause), |()| Ok(ty))
    }

    fn element_type(&mut self) -> Result<Type> {
        let (start, ty) = (self.at, self.ty()?);
        let is_valid = self.cx.is_element(ty);
        if is_valid { Ok(ty) } else { self.fail_at(start, format!("'{}' cannot be an element", self.show(ty))) }
    }

    pub(super) fn at_struct(&self) -> bool {
        self.peek() == b'{'
            || self.peek() == b'<' && self.byte(super::cursor::skip_blanks(self.source, self.at + 1)) == b'{'
    }

    fn composite_type(&mut self) -> Result<Type> {
        if self.at_struct() {
            let (fields, packed) = self.struct_fields()?;
            return Ok(self.cx.struct_type(&fields, packed));
        }
        let (start, is_vector) = (self.at, self.peek() == b'<');
        self.advance(1);
        let scalable = is_vector && self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let length: u64 = self.number()?;
        self.expect_word("x")?;
        let element = self.element_type()?;
        self.expect(if is_vector { b'>' } else { b']' })?;
        // No vector has zero lanes, so that also stands for too many.
        let lanes = Lanes { count: u32::try_from(length).unwrap_or(0), scalable };
        self.checked(
            if is_vector { self.cx.vector_type(element, lanes) } else { self.cx.array_type(element, length) },
            start,
        )
    }

    fn struct_fields(&mut self) -> Result<(Fields, bool)> {
        let (mut fields, packed) = (Fields::new(), self.eat(b'<'));
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.element_type().map(|field| fields.push(field)))?;
        if packed {
            self.expect(b'>')?;
        }
        Ok((fields, packed))
    }

    fn target_type(&mut self) -> Result<Type> {
        let start = self.at;
        self.expect(b'(')?;
        let (name, mut types, mut ints) = (self.string()?, Vec::new(), Vec::new());
        while self.eat(b',') {
            if self.peek().is_ascii_digit() || !ints.is_empty() {
                ints.push(self.number()?)
            } else {
                types.push(self.result_type()?)
            }
        }
        self.expect(b')')?;
        self.checked(
            self.cx.target_type(TargetType { name: self.cx.symbol(name), types: types.into(), ints: ints.into() }),
            start,
        )
    }

    /// `addrspace(n)`, if it stands here.
    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.parenthesized(|parser| {
            let (start, layout) = (parser.at, parser.cx.layout());
            let space = match parser.peek() {
                b'"' => match &*parser.string()? {
                    b"A" => layout.alloca_address_space,
                    b"G" => layout.global_address_space,
                    b"P" => layout.program_address_space,
                    _ => return parser.fail_at(start, "a symbolic address space must be \"A\", \"G\" or \"P\""),
                },
                _ => parser.number()?,
            };
            if space > Type::MAX_ADDRESS_SPACE {
                parser.fail_at(start, "an address space must fit 24 bits")
            } else {
                Ok(Some(space))
            }
        })
    }

    /// `%name = type`. Returns the name, a new struct unless it defines an alias, and where the definition starts.
    pub(super) fn type_definition_head(&mut self) -> Result<(Name<'static>, Option<Type>, usize)> {
        let name = self.name(b'%')?;
        self.expect(b'=')?;
        self.expect_word("type")?;
        let is_struct = self.at_struct() || self.peek_word() == b"opaque";
        let identified = is_struct.then(|| self.cx.identified_struct(self.symbol_for(&name)));
        Ok((name.detached(), identified, self.at))
    }

    /// The fields and whether they are packed; none for `opaque`.
    pub(super) fn struct_definition(&mut self) -> Result<Option<(Fields, bool)>> {
        if self.eat_word("opaque") { Ok(None) } else { self.struct_fields().map(Some) }
    }

    pub(super) fn symbol_for(&self, name: &Name<'a>) -> Option<sloyd_ir::Symbol> {
        match name {
            Name::Text(text) if !text.is_empty() => Some(self.cx.symbol(text)),
            _ => None,
        }
    }
}
