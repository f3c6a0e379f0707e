//! Instructions as nodes.

use sloyd_ir::{Context, Detail, Flags, Inst, MdKind, Opcode, Predicate, Type, Value};
use sloyd_semantics::{Operation, Sort};

use super::constants::ty_of;
use super::events::Action;
use super::facts::Fact;
use super::graph::{ADDRESS, FALSE, Id, Kind, Lineage, Ty};
use super::promise::Promises;
use super::walk::Frame;
use super::{Proof, Simulation, Stuck, fail};
use crate::machine::{Side, UNMODELLED_METADATA, lane_types, member, size};
use crate::term::Digest;

impl<'a> Simulation<'a, '_> {
    pub(super) fn instruction(&mut self, frame: &mut Frame<'a>, inst: Inst) -> Proof<Id> {
        let (function, cx) = (frame.function, frame.function.cx);
        let sloyd_ir::InstData { opcode, flags, ty, detail, .. } = function[inst];
        self.check_metadata(frame, inst)?;
        match opcode {
            Opcode::Alloca => return self.alloca(frame, inst),
            Opcode::Call => return Ok(self.call(frame, inst)?.0),
            Opcode::Load if function.is_simple_access(inst) => return self.load_instruction(frame, inst),
            Opcode::Store if function.is_simple_access(inst) => return self.store_instruction(frame, inst),
            Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw => {
                return self.opaque(frame, inst);
            }
            Opcode::VaArg | Opcode::LandingPad => return self.opaque(frame, inst),
            Opcode::CatchPad | Opcode::CleanupPad => return fail("a funclet"),
            _ => {}
        }
        let operands = self.values(frame, function.body.operands(inst))?;
        if let Detail::Gep(source) = detail {
            return self.address(cx, source, flags, &operands);
        }
        let result = ty_of(cx, ty)?;
        let node = match opcode {
            Opcode::ExtractValue | Opcode::InsertValue | Opcode::ShuffleVector => {
                let (whole, indices) = (function.type_of(function.operand(inst, 0)), function.indices(inst));
                let lanes = member(cx, whole, if opcode == Opcode::ShuffleVector { &[] } else { indices });
                let digest = Digest::of((opcode, indices, lanes.map_err(|what| Stuck(what.0))?));
                self.graph.node(Kind::Other(digest, flags), result, &operands)
            }
            _ => self.operation(opcode, function.predicate(inst), flags, result, &operands),
        };
        if opcode.is_int_division() {
            self.divide(opcode, node)?;
        }
        let is_exact = matches!(opcode, Opcode::FNeg | Opcode::Select | Opcode::BitCast)
            || matches!(detail, Detail::Indices(_))
            || matches!(opcode, Opcode::ExtractElement | Opcode::InsertElement);
        let has_choice = opcode == Opcode::Freeze || flags.contains(Flags::NSZ) || !is_exact && has_floats(cx, ty);
        Ok(if has_choice { self.chosen(node) } else { node })
    }

    pub(super) fn values(&mut self, frame: &Frame<'_>, values: &[Value]) -> Proof<Vec<Id>> {
        values.iter().map(|&value| self.value(frame, value)).collect()
    }

    /// The source's may be ignored, since it only makes more behaviour undefined.
    pub(super) fn check_metadata(&self, frame: &Frame<'_>, inst: Inst) -> Proof {
        for (kind, _) in frame.function.attachments(inst) {
            let is_unmodelled = UNMODELLED_METADATA.contains(&kind)
                || matches!(kind, MdKind::ALIAS_SCOPE | MdKind::NOALIAS | MdKind::CALLEES);
            if self.side == Side::Target && is_unmodelled {
                return fail(format!("`!{}`", String::from_utf8_lossy(frame.function.cx.md_kind_name(kind))));
            }
        }
        Ok(())
    }

    pub(super) fn operation(
        &mut self,
        opcode: Opcode,
        predicate: Option<Predicate>,
        flags: Flags,
        ty: Ty,
        operands: &[Id],
    ) -> Id {
        let is_scalar = ty.sort().is_some() && operands.iter().all(|&operand| self.graph[operand].ty.sort().is_some());
        let keeps_provenance = ty != Ty::Pointer || opcode == Opcode::Select;
        if is_scalar && keeps_provenance && !matches!(opcode, Opcode::Freeze | Opcode::PtrToAddr) {
            return self.graph.apply(
                predicate.map_or(Operation::Opcode(opcode), Operation::Compare),
                flags,
                ty,
                operands,
            );
        }
        self.graph.node(Kind::Other(Self::digest_of(opcode, predicate), flags), ty, operands)
    }

    pub(super) fn digest_of(opcode: Opcode, predicate: Option<Predicate>) -> u128 {
        Digest::of((opcode, predicate))
    }

    /// One run of an operation that may give several results, such as any NaN.
    pub(super) fn chosen(&mut self, operation: Id) -> Id {
        let age = self.home.map_or(0, |home| self.loops[home].entry);
        self.choices.push((self.here.guard, self.home));
        let kind = Kind::Chosen(self.choices.len() - 1);
        self.graph.node_with(kind, self.graph[operation].ty, &[operation], Lineage { age, ..Lineage::default() })
    }

    /// A `getelementptr`, as a step for each index.
    pub(super) fn address(&mut self, cx: &Context, mut ty: Type, flags: Flags, operands: &[Id]) -> Proof<Id> {
        let mut pointer = operands[0];
        let mut steps = 0;
        for (position, &index) in operands[1..].iter().enumerate() {
            let (Ty::Pointer, Ty::Number(Sort::Int(width @ ..=64))) = (self.graph[pointer].ty, self.graph[index].ty)
            else {
                return fail("such a `getelementptr`");
            };
            let number = self.graph.as_number(index).map(|number| number.sext(64).low_u64());
            let before = pointer;
            if let (Some(layout), Some(field), 1..) = (cx.struct_layout(ty), number, position) {
                size(cx, ty).map_err(|what| Stuck(what.0))?;
                ty = cx.element_type(ty, field).expect("the verifier checked the field");
                pointer = self.graph.offset(pointer, layout.offsets[field as usize], flags);
            } else {
                if position > 0 && ty.is_vector() {
                    return fail("indexing into a vector");
                }
                if position > 0 {
                    cx.for_each_subtype(ty, |element| ty = element);
                }
                let scale = size(cx, ty).map_err(|what| Stuck(what.0))?;
                let is_small = |number: u64| number.cast_signed().unsigned_abs() < 1 << 31;
                // With `nuw`, a negative index overflows when it is scaled.
                let can_fold = |&number: &u64| number.cast_signed() >= 0 || scale == 1 || !flags.contains(Flags::NUW);
                pointer = match number.filter(can_fold) {
                    Some(number) if is_small(number) && is_small(scale) => {
                        self.graph.offset(pointer, number.wrapping_mul(scale), flags)
                    }
                    Some(number) if scale == 1 => self.graph.offset(pointer, number, flags),
                    _ if number.is_some() => return fail("so large an index"),
                    _ if width == 64 => self.graph.node(Kind::Step(scale, flags), Ty::Pointer, &[pointer, index]),
                    _ => {
                        let wide = self.operation(Opcode::SExt, None, Flags::empty(), Ty::Number(ADDRESS), &[index]);
                        self.graph.node(Kind::Step(scale, flags), Ty::Pointer, &[pointer, wide])
                    }
                };
            }
            steps += usize::from(pointer != before);
        }
        // The sum of the steps must not overflow either, which follows only if they stay within an object.
        if self.side == Side::Target && steps > 1 && flags.contains(Flags::NUSW) && !flags.contains(Flags::INBOUNDS) {
            return fail("`nusw` on several indices");
        }
        Ok(pointer)
    }

    /// A division by zero, or one that overflows, is undefined behaviour.
    fn divide(&mut self, opcode: Opcode, node: Id) -> Proof {
        let is_signed = |opcode: Opcode| matches!(opcode, Opcode::SDiv | Opcode::SRem);
        let [dividend, divisor] = self.graph[node].operands[..] else { return Ok(()) };
        if self.side == Side::Source {
            self.note(Fact::Divided(node), self.here.guard);
            return Ok(());
        }
        if self.graph.as_number(divisor).is_some_and(|number| !number.is_zero() && !number.is_all_ones()) {
            return Ok(());
        }
        let mut rest = self.here.guard;
        for (other, guard) in self.divisions.clone() {
            let (region, old) = (self.graph.and(rest, guard), self.graph[other].clone());
            let was_signed = match old.kind {
                Kind::Apply(Operation::Opcode(opcode), _) => is_signed(opcode),
                ref kind => *kind == self.graph[node].kind,
            };
            if region != FALSE
                && self.refines(old.operands[1], divisor, region)
                && (!is_signed(opcode) || was_signed && self.refines(old.operands[0], dividend, region))
            {
                rest = self.graph.minus(rest, region);
            }
        }
        if self.is_impossible(rest) { Ok(()) } else { fail("a division that the source does not make") }
    }

    /// An instruction that must stay as and where it is.
    pub(super) fn opaque(&mut self, frame: &Frame<'_>, inst: Inst) -> Proof<Id> {
        let (function, cx) = (frame.function, frame.function.cx);
        let data = &function.body[inst];
        let (access, rest) = match data.detail {
            Detail::Access(access) => (Some(access), ""),
            Detail::CmpXchg(access, failure) => (Some(access), failure.name()),
            Detail::Rmw(access, operation) => (Some(access), operation.name()),
            _ => (None, ""),
        };
        let access = access.map(|access| (access.align, access.ordering, cx.sync_scope_name(access.scope)));
        let (ty, mut operands) = (ty_of(cx, data.ty)?, self.values(frame, function.body.operands(inst))?);
        if let (Opcode::LandingPad, Some(personality)) = (data.opcode, function.header().personality) {
            operands.push(self.constant(function, personality)?);
        }
        let digest = Digest::of((data.opcode, data.flags, access, rest, ty, self.tags_digest(frame, inst)?));
        let matches = self.event(Action::Opaque(digest), &operands)?;
        let result = self.of_event(&matches, Kind::Result, ty);
        self.keep_promises(result, &Promises::default().with_metadata(function, inst))
    }
}

pub fn has_floats(cx: &Context, ty: Type) -> bool {
    lane_types(cx, ty).is_ok_and(|types| types.iter().any(|ty| ty.float_format().is_some()))
}
