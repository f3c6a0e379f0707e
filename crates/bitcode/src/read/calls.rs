//! `call`, `invoke` and `callbr`.

use sloyd_ir::{CallInfo, CallingConv, Detail, Opcode, TailKind};

use super::function::BodyReader;
use super::instructions::Head;
use super::record::Record;
use super::{Result, attributes};
use crate::codes::{call, decode_flags, inst};

impl BodyReader<'_> {
    #[inline]
    pub fn call(&mut self, record: &mut Record<'_>) -> Result<Head> {
        let cx = self.cx;
        let (attrs, mut markers, mut flags) = (record.next()?, record.next()?, 0);
        let (opcode, first_target, more_targets): (_, _, &[u64]) = match record.code {
            inst::CALL => {
                flags = if markers & call::HAS_FLAGS != 0 { record.next()? } else { 0 };
                (Opcode::Call, None, &[])
            }
            inst::INVOKE => {
                markers = (markers & u64::from(CallingConv::MAX)) << 1;
                (Opcode::Invoke, Some(record.next()?), record.take(1)?)
            }
            _ => (Opcode::CallBr, Some(record.next()?), record.next().and_then(|count| record.take(count))?),
        };
        let function_type = Some(record.ty(&self.tables.types)?).filter(|ty| ty.is_function());
        let function_type = function_type.ok_or("a call needs a function type")?;
        let (signature, callee) = (cx.signature(function_type), self.typed_value(record)?);
        signature.params.iter().try_for_each(|&ty| self.push(record, ty))?;
        while !record.is_empty() {
            signature.variadic.then_some(()).ok_or("a call has too many arguments")?;
            self.push_typed(record)?;
        }

        // Only where the record's numbers determine all of it can a call's description be remembered by them.
        let is_plain = self.scratch.bundles.is_empty() && opcode != Opcode::CallBr && !signature.variadic;
        let key = (attrs, markers << 1 | u64::from(opcode == Opcode::Invoke), function_type);
        let site = match self.scratch.call_sites.get(&key).filter(|_| is_plain) {
            Some(&site) => site,
            None => {
                let mut attrs = self.tables.attribute_list(attrs)?;
                attributes::fit(
                    cx,
                    &mut attrs,
                    signature.result,
                    self.scratch.operands.iter().map(|&arg| self.editor.type_of(arg)),
                );
                let site = cx.call_site(CallInfo {
                    function_type,
                    attrs,
                    convention: CallingConv((markers >> 1) as u16 & CallingConv::MAX),
                    tail: if opcode == Opcode::Call { tail_kind(markers) } else { TailKind::None },
                    bundles: self.scratch.bundles.drain(..).collect(),
                    targets: (first_target.iter().len() + more_targets.len()) as u32,
                });
                self.scratch.call_sites.extend(is_plain.then_some((key, site)));
                site
            }
        };
        self.scratch.operands.append(&mut self.scratch.bundle_inputs);
        first_target.iter().chain(more_targets).try_for_each(|&target| self.push_block(target))?;
        self.scratch.operands.push(callee);
        Ok((opcode, signature.result, decode_flags(opcode, flags), Detail::Call(site)))
    }
}

fn tail_kind(markers: u64) -> TailKind {
    let kinds =
        [(call::NO_TAIL, TailKind::NoTail), (call::MUST_TAIL, TailKind::MustTail), (call::TAIL, TailKind::Tail)];
    kinds.into_iter().find(|(bit, _)| markers & bit != 0).map_or(TailKind::None, |(_, kind)| kind)
}
