//! Instructions other than calls. Only what is needed to give each its type is checked; the rest is the verifier's.

use sloyd_ir::{Access, Align, Block, Detail, Flags, Inst, Opcode, Ordering, Position, Predicate, Type, Value};

use super::Result;
use super::function::BodyReader;
use super::record::{Record, decode, decode_address_space, decode_align, lookup, unknown};
use crate::codes::{CASTS, ELEMENTWISE, alloca, binary_operation, decode_flags, decode_signed, inst};

/// An instruction, but for its operands.
pub(super) type Head = (Opcode, Type, Flags, Detail);

fn plain(opcode: Opcode, ty: Type) -> Head {
    (opcode, ty, Flags::empty(), Detail::None)
}

/// For an instruction whose record may end in flags.
#[inline]
fn flagged(opcode: Opcode, ty: Type, record: &mut Record<'_>) -> Head {
    (opcode, ty, decode_flags(opcode, record.or_zero()), Detail::None)
}

#[inline]
fn flag_if(is_set: bool, flag: Flags) -> Flags {
    if is_set { flag } else { Flags::empty() }
}

impl BodyReader<'_> {
    #[inline]
    pub fn instruction(&mut self, block: Block, record: &mut Record<'_>) -> Result<Inst> {
        self.scratch.operands.clear();
        let (opcode, ty, flags, detail) = match record.code {
            inst::CALL | inst::INVOKE | inst::CALL_BR => self.call(record)?,
            _ if !self.scratch.bundles.is_empty() => return Err("an operand bundle belongs to no call".into()),
            inst::PHI => return self.phi(block, record),
            inst::LOAD | inst::ATOMIC_LOAD => {
                self.push_typed(record)?;
                let ty = self.value_type(record)?;
                self.access(Opcode::Load, ty, ty, record)?
            }
            inst::STORE | inst::ATOMIC_STORE => {
                let ty = self.push_typed(record).and_then(|_| self.push_typed(record))?;
                self.scratch.operands.swap(0, 1);
                self.access(Opcode::Store, Type::VOID, ty, record)?
            }
            inst::ALLOCA => self.alloca(record)?,
            inst::GEP => self.gep(record)?,
            inst::RET | inst::BR | inst::SWITCH | inst::INDIRECT_BR | inst::UNREACHABLE => {
                plain(self.branch(record)?, Type::VOID)
            }
            inst::CMPXCHG | inst::ATOMIC_RMW | inst::FENCE => self.atomic(record)?,
            inst::RESUME | inst::LANDING_PAD..=inst::CATCH_SWITCH => self.exception_handling(record)?,
            _ => self.computation(record)?,
        };
        Ok(self.editor.insert(Position::End(block), opcode, ty, &self.scratch.operands, flags, detail))
    }

    /// Reads an operand that brings its type, and returns that.
    #[inline]
    pub fn push_typed(&mut self, record: &mut Record<'_>) -> Result<Type> {
        let value = self.typed_value(record)?;
        self.scratch.operands.push(value);
        Ok(self.editor.type_of(value))
    }

    #[inline]
    pub fn push(&mut self, record: &mut Record<'_>, ty: Type) -> Result<()> {
        self.value(record, ty).map(|value| self.scratch.operands.push(value))
    }

    #[inline]
    pub fn push_block(&mut self, position: u64) -> Result<()> {
        self.block(position).map(|block| self.scratch.operands.push(block.into()))
    }

    /// A type that a result can have.
    #[inline]
    fn value_type(&self, record: &mut Record<'_>) -> Result<Type> {
        let ty = record.ty(&self.tables.types)?;
        Ok(self.cx.has_constants(ty).then_some(ty).ok_or("a value cannot have this type")?)
    }

    #[inline]
    fn computation(&mut self, record: &mut Record<'_>) -> Result<Head> {
        const MISFIT: &str = "an instruction's operands do not fit it";
        let cx = self.cx;
        if record.code == inst::VA_ARG {
            let list = self.value_type(record)?;
            self.push(record, list)?;
            return Ok(plain(Opcode::VaArg, self.value_type(record)?));
        }
        let ty = self.push_typed(record)?;
        Ok(match record.code {
            inst::BINARY => {
                let code = self.push(record, ty).and_then(|()| record.next())?;
                flagged(binary_operation(code, cx.scalar_type(ty).is_float()).ok_or(MISFIT)?, ty, record)
            }
            inst::CAST => {
                let to = self.value_type(record)?;
                flagged(*lookup(&CASTS, record.next()?, "cast")?, to, record)
            }
            inst::COMPARE => {
                let predicate: Predicate = self.push(record, ty).and_then(|()| record.coded())?;
                let (opcode, ty, flags, _) = flagged(predicate.opcode(), cx.with_scalar(ty, Type::I1), record);
                (opcode, ty, flags, Detail::Compare(predicate))
            }
            inst::SELECT => {
                self.push(record, ty).and_then(|()| self.push_typed(record))?;
                self.scratch.operands.rotate_right(1);
                flagged(Opcode::Select, ty, record)
            }
            inst::UNARY => flagged(*lookup(&[Opcode::FNeg], record.next()?, "unary operation")?, ty, record),
            inst::FREEZE => plain(Opcode::Freeze, ty),
            inst::EXTRACT_ELEMENT => {
                self.push_typed(record).map(|_| plain(Opcode::ExtractElement, cx.scalar_type(ty)))?
            }
            inst::INSERT_ELEMENT => {
                self.push(record, cx.scalar_type(ty)).and_then(|()| self.push_typed(record))?;
                plain(Opcode::InsertElement, ty)
            }
            inst::SHUFFLE => {
                let mask = self.push(record, ty).and_then(|()| self.typed_value(record))?;
                let (ty, detail) = self.shuffle(self.scratch.operands[0], mask)?;
                (Opcode::ShuffleVector, ty, Flags::empty(), detail)
            }
            inst::EXTRACT_VALUE | inst::INSERT_VALUE => {
                let inserts = record.code == inst::INSERT_VALUE && self.push_typed(record).map(|_| true)?;
                let path = (0..record.fields.len().max(1))
                    .map(|_| record.small())
                    .collect::<Result<smallvec::SmallVec<[u32; 4]>>>()?;
                let (element, detail) =
                    (cx.extracted_type(ty, &path).ok_or(MISFIT)?, Detail::Indices(cx.index_list(&path)));
                let (opcode, ty) = if inserts { (Opcode::InsertValue, ty) } else { (Opcode::ExtractValue, element) };
                (opcode, ty, Flags::empty(), detail)
            }
            code => return Err(unknown("instruction", code)),
        })
    }

    #[inline]
    fn gep(&mut self, record: &mut Record<'_>) -> Result<Head> {
        let (flags, source) = (decode_flags(Opcode::GetElementPtr, record.next()?), record.ty(&self.tables.types)?);
        let mut ty = self.push_typed(record)?;
        if !self.cx.scalar_type(ty).is_ptr() {
            return Err("the base of a 'getelementptr' must be a pointer".into());
        }
        while !record.is_empty() {
            ty = self.cx.gep_result_type([ty, self.push_typed(record)?].into_iter());
        }
        Ok((Opcode::GetElementPtr, ty, flags, Detail::Gep(source)))
    }

    fn phi(&mut self, block: Block, record: &mut Record<'_>) -> Result<Inst> {
        let ty = self.value_type(record)?;
        let pairs = record.rest().chunks_exact(2);
        let flags = decode_flags(Opcode::Phi, pairs.remainder().first().copied().unwrap_or(0));
        let phi = self.editor.insert(Position::End(block), Opcode::Phi, ty, &[], flags, Detail::None);
        for pair in pairs {
            let value = self.value_with_id(self.id_at(decode_signed(pair[0]) as u64), ty)?;
            self.editor.push_incoming(phi, value, self.block(pair[1])?);
        }
        Ok(phi)
    }

    #[inline]
    fn branch(&mut self, record: &mut Record<'_>) -> Result<Opcode> {
        Ok(match (record.code, record.fields) {
            (inst::RET, []) => Opcode::Ret,
            (inst::RET, _) => self.push_typed(record).map(|_| Opcode::Ret)?,
            (inst::BR, &[target]) => self.push_block(target).map(|()| Opcode::Br)?,
            (inst::BR, _) => {
                let (yes, no) = (record.next()?, record.next()?);
                self.push(record, Type::I1)?;
                self.push_block(yes).and_then(|()| self.push_block(no)).map(|()| Opcode::Br)?
            }
            (inst::UNREACHABLE, _) => Opcode::Unreachable,
            (code, _) => {
                let ty = self.value_type(record)?;
                self.push(record, ty)?;
                if code == inst::INDIRECT_BR {
                    return record
                        .fields
                        .iter()
                        .try_for_each(|&target| self.push_block(target))
                        .map(|()| Opcode::IndirectBr);
                }
                self.push_block(record.next()?)?;
                while let Some(id) = record.optional() {
                    let case: Value = self.value_with_id(id, ty)?;
                    self.scratch.operands.push(case);
                    self.push_block(record.next()?)?;
                }
                Opcode::Switch
            }
        })
    }

    #[inline]
    fn alignment(&self, code: u64, ty: Type) -> Result<Align> {
        Ok(decode_align(code)?.or_else(|| self.cx.abi_align(ty)).ok_or("an access needs a type of known size")?)
    }

    fn alloca(&mut self, record: &mut Record<'_>) -> Result<Head> {
        let (allocated, count_type) = (self.value_type(record)?, self.value_type(record)?);
        let count = self.value_with_id(record.next()?, count_type)?;
        self.scratch.operands.push(count);
        let bits = record.next()?;
        let align = self.alignment(bits & 0x1f | (bits >> 8 & 7) << 5, allocated)?;
        let flags = flag_if(bits & alloca::INALLOCA != 0, Flags::INALLOCA)
            | flag_if(bits & alloca::SWIFTERROR != 0, Flags::SWIFTERROR);
        let space = record.optional().map_or(Ok(self.cx.layout().alloca_address_space), decode_address_space)?;
        Ok((Opcode::Alloca, Type::ptr(space), flags, Detail::Alloca(allocated, align)))
    }

    /// What ends a load or a store.
    #[inline]
    fn access(&self, opcode: Opcode, ty: Type, accessed: Type, record: &mut Record<'_>) -> Result<Head> {
        let (align, flags) = (self.alignment(record.next()?, accessed)?, flag_if(record.flag()?, Flags::VOLATILE));
        let is_atomic = matches!(record.code, inst::ATOMIC_LOAD | inst::ATOMIC_STORE);
        let access = if is_atomic { Access { align, ..self.ordering(record)? } } else { Access::plain(align) };
        Ok((opcode, ty, flags, Detail::Access(access)))
    }

    /// An ordering and a scope.
    fn ordering(&self, record: &mut Record<'_>) -> Result<Access> {
        let ordering: Ordering = record.coded()?;
        let scope = *lookup(&self.tables.sync_scopes, record.next()?, "synchronization scope")?;
        Ok(Access { align: Align::from_log2(0), ordering, scope })
    }

    fn atomic(&mut self, record: &mut Record<'_>) -> Result<Head> {
        if record.code == inst::FENCE {
            return Ok((Opcode::Fence, Type::VOID, Flags::empty(), Detail::Access(self.ordering(record)?)));
        }
        let ty = self.push_typed(record).and_then(|_| self.push_typed(record))?;
        let operation =
            if record.code == inst::CMPXCHG { self.push(record, ty).map(|()| None)? } else { Some(record.next()?) };
        let (flags, mut access) = (flag_if(record.flag()?, Flags::VOLATILE), self.ordering(record)?);
        if let Some(code) = operation {
            let (operation, flags) =
                (decode(code & !ELEMENTWISE)?, flags | flag_if(code & ELEMENTWISE != 0, Flags::ELEMENTWISE));
            access.align = self.alignment(record.next()?, ty)?;
            return Ok((Opcode::AtomicRmw, ty, flags, Detail::Rmw(access, operation)));
        }
        let (failure, weak) = (record.coded()?, flag_if(record.flag()?, Flags::WEAK));
        access.align = self.alignment(record.next()?, ty)?;
        Ok((
            Opcode::CmpXchg,
            self.cx.struct_type(&[ty, Type::I1], false),
            flags | weak,
            Detail::CmpXchg(access, failure),
        ))
    }

    fn exception_handling(&mut self, record: &mut Record<'_>) -> Result<Head> {
        match record.code {
            inst::RESUME => return self.push_typed(record).map(|_| plain(Opcode::Resume, Type::VOID)),
            inst::LANDING_PAD => {
                let (ty, flags) = (self.value_type(record)?, flag_if(record.flag()?, Flags::CLEANUP));
                // A clause's type already says whether it is a filter.
                (0..record.next()?).try_for_each(|_| record.next().and_then(|_| self.push_typed(record)).map(drop))?;
                return Ok((Opcode::LandingPad, ty, flags, Detail::None));
            }
            _ => self.push(record, Type::TOKEN)?,
        }
        Ok(match record.code {
            inst::CATCH_RET => self.push_block(record.next()?).map(|()| plain(Opcode::CatchRet, Type::VOID))?,
            inst::CLEANUP_RET => {
                record.optional().into_iter().try_for_each(|unwind| self.push_block(unwind))?;
                plain(Opcode::CleanupRet, Type::VOID)
            }
            inst::CATCH_SWITCH => {
                let handlers = record.next().and_then(|count| record.take(count))?;
                let unwind = record.optional();
                unwind.iter().chain(handlers).try_for_each(|&target| self.push_block(target))?;
                (Opcode::CatchSwitch, Type::TOKEN, Flags::empty(), Detail::CatchSwitch { has_unwind: unwind.is_some() })
            }
            code => {
                (0..record.next()?).try_for_each(|_| self.push_typed(record).map(drop))?;
                plain(if code == inst::CATCH_PAD { Opcode::CatchPad } else { Opcode::CleanupPad }, Type::TOKEN)
            }
        })
    }
}
