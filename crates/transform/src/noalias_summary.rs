//! Which of a function's accesses are based on which of its `noalias` parameters, for the inliner to make scopes of.

use rustc_hash::FxHashMap;
use sloyd_analysis::{AliasAnalysis, Analyses, Effects, visit_pointer_uses};
use sloyd_ir::{Arg, AttrKind, Capture, Function, Inst, MdKind, MemoryKind, ModRef, Opcode, Value, ValueKind};
use smallvec::SmallVec;

const MAX_USES: usize = 256;
/// Lists of scopes grow with each inlining, and every query reads them.
const MAX_SCOPES: usize = 16;

/// Sets of parameters are bit masks over `parameters`.
#[derive(Default)]
pub struct NoaliasSummary {
    pub parameters: SmallVec<[Arg; 4]>,
    /// Those that keep a write apart from some other access.
    pub useful: u32,
    pub accesses: Vec<NoaliasAccess>,
}

pub struct NoaliasAccess {
    pub inst: Inst,
    /// Empty unless it is based on nothing else.
    pub based_on: u32,
    pub apart_from: u32,
}

impl NoaliasSummary {
    pub fn of(function: Function<'_>) -> Self {
        let has_attr = |arg: Arg, kind| function.cx.has_attr(function.header().attrs.param(arg.index()), kind);
        let is_noalias = |&arg: &Arg| {
            has_attr(arg, AttrKind::NoAlias) && !has_attr(arg, AttrKind::ByVal) && !function.is_unused(arg)
        };
        let parameters: SmallVec<[Arg; 4]> = function.args().filter(is_noalias).take(u32::BITS as usize).collect();
        if parameters.is_empty() || function.has_second_returns() {
            return Self::default();
        }
        // For each instruction, the parameters from which it has an operand.
        let mut derived: FxHashMap<Inst, u32> = FxHashMap::default();
        let mut captured = 0;
        for (position, &parameter) in parameters.iter().enumerate() {
            let stays_local = visit_pointer_uses(function, parameter.into(), MAX_USES, |found| {
                *derived.entry(found.user).or_default() |= 1 << position;
                !found.captures.intersects(Capture::PROVENANCE)
            });
            captured |= u32::from(!stays_local) << position;
        }

        let analyses = Analyses::without_flow();
        let aliases = AliasAnalysis::new(function, &analyses);
        let all = u32::MAX >> (u32::BITS - parameters.len() as u32);
        // The parameters that some access, and some write, is based on or apart from.
        let mut based = 0;
        let mut apart = 0;
        let mut written_based = 0;
        let mut written_apart = 0;
        let mut accesses = Vec::new();
        for inst in function.all_insts().filter(|&inst| takes_scopes(function, inst)) {
            let mut access =
                NoaliasAccess { inst, based_on: 0, apart_from: all & !captured & !derived.get(&inst).unwrap_or(&0) };
            if let Some(objects) = accessed_objects(function, aliases, inst) {
                let bit_of = |&object: &Value| {
                    parameters
                        .iter()
                        .position(|&parameter| object == Value::from(parameter))
                        .map(|position| 1 << position)
                };
                let among_objects = objects.iter().filter_map(bit_of).fold(0, |all, bit: u32| all | bit);
                if objects.iter().all(|object| bit_of(object).is_some()) {
                    access.based_on = among_objects;
                }
                let is_root = |&object: &Value| {
                    matches!(object.kind(), ValueKind::Arg(_) | ValueKind::Const(_))
                        || function.as_op(object, Opcode::Alloca).is_some()
                };
                if objects.iter().all(is_root) {
                    access.apart_from = all & !among_objects;
                }
            }
            based |= access.based_on;
            apart |= access.apart_from;
            if function.may_write_memory(inst) {
                written_based |= access.based_on;
                written_apart |= access.apart_from;
            }
            accesses.push(access);
        }
        Self { parameters, useful: written_based & apart | written_apart & based, accesses }
    }
}

fn takes_scopes(function: Function<'_>, inst: Inst) -> bool {
    (function.may_read_memory(inst) || function.may_write_memory(inst))
        && !function.intrinsic(inst).is_some_and(sloyd_target::is_marker)
        && (function.accessed_pointer(inst).is_some() || function[inst].opcode.is_call())
        && function.attachment(inst, MdKind::NOALIAS).is_none_or(|list| function.cx.md_fields(list).len() < MAX_SCOPES)
}

/// All that an access may be based on, if that is known.
fn accessed_objects(function: Function<'_>, aliases: AliasAnalysis<'_>, inst: Inst) -> Option<SmallVec<[Value; 4]>> {
    let Some(call) = function.call(inst) else { return aliases.underlying_objects(function.accessed_pointer(inst)?) };
    if call.memory_effects().with(MemoryKind::Arguments, ModRef::None).anywhere() != ModRef::None {
        return None;
    }
    let mut objects = SmallVec::new();
    for &arg in call.args {
        if function.type_of(arg).is_ptr() {
            objects.extend(aliases.underlying_objects(arg)?);
        } else if function.cx.scalar_type(function.type_of(arg)).is_ptr() {
            return None;
        }
    }
    Some(objects)
}
