//! The distance of a pointer from a base, as integer arithmetic.

use sloyd_analysis::{Gep, Inspect, Pointers, Step};
use sloyd_ir::{Detail, Flags, Function, Int, Intrinsic, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::combiner::Combiner;

/// The `getelementptr`s that lead from a base to a pointer, the last first.
#[derive(Default)]
pub struct Path(SmallVec<[Value; 4]>);

impl Path {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Those that every step has. Without `inbounds`, the sum of several offsets may wrap.
    pub fn flags(&self, function: Function<'_>) -> Flags {
        let common =
            self.0.iter().filter_map(|&step| function.as_gep(step)).fold(Flags::GEP, |all, gep| all & gep.flags);
        if self.len() > 1 && !common.contains(Flags::INBOUNDS) { common - Flags::NUSW } else { common }
    }

    /// How many variable steps stay, for other users, when the pointer's one use goes.
    fn kept_steps(&self, function: Function<'_>) -> usize {
        let kept = self.0.iter().skip_while(|&&step| function.has_one_use(step));
        kept.filter(|&&step| function.as_gep(step).is_some_and(|gep| !gep.indices.iter().all(|index| index.is_const())))
            .count()
    }
}

/// The paths to two scalar pointers from the nearest base that they share, unless they are costly to compute again.
pub fn paths_from_common_base(function: Function<'_>, left: Value, right: Value) -> Option<(Path, Path)> {
    const MAX_STEPS: usize = 8;
    let ancestors = |pointer: Value| -> SmallVec<[Value; 4]> {
        std::iter::successors(Some(pointer), |&pointer| Some(function.as_gep(pointer)?.base)).take(MAX_STEPS).collect()
    };
    let (mut a, mut b) = (ancestors(left), ancestors(right));
    let (i, j) = b.iter().enumerate().find_map(|(j, base)| Some((a.iter().position(|other| other == base)?, j)))?;
    a.truncate(i);
    b.truncate(j);
    let paths = (Path(a), Path(b));
    if i + j > 0 && paths.0.kept_steps(function) + paths.1.kept_steps(function) <= 2 { Some(paths) } else { None }
}

/// What a `getelementptr`'s flags say of the arithmetic in it.
pub fn wrap_flags(flags: Flags) -> Flags {
    (flags & Flags::NUW) | if flags.contains(Flags::NUSW) { Flags::NSW } else { Flags::empty() }
}

impl Combiner<'_, '_> {
    /// An index at the width of `ty`. The flags of its `getelementptr` say that a narrower one loses nothing.
    pub(super) fn build_index(&mut self, index: Value, ty: Type, flags: Flags) -> Value {
        let narrows = self.function().int_width(index) > self.cx.scalar_width(ty);
        let resized = self.build_resize(index, ty, true);
        if let Some(cast) = resized.as_inst()
            && narrows
        {
            self.set_flags(cast, wrap_flags(flags));
        }
        resized
    }

    /// The bytes that a scalar `getelementptr` adds.
    pub(super) fn build_gep_offset(&mut self, gep: &Gep) -> Value {
        let cx = self.cx;
        let wrap = wrap_flags(gep.flags);
        let ty = cx.index_type(self.type_of(gep.base)).expect("a pointer");
        let bytes = |count: u64| Value::from(cx.int(Int::new(ty.int_width().expect("a scalar"), count)));
        let mut sum = bytes(0);
        for (index, step) in self.function().steps(gep) {
            let term = match step {
                _ if self.function().is_zero(index) => continue,
                Step::Field(offset) => bytes(offset),
                Step::Stride(1) => self.build_index(index, ty, gep.flags),
                Step::Stride(stride) => {
                    let index = self.build_index(index, ty, gep.flags);
                    self.build_binary(Opcode::Mul, wrap, index, bytes(stride))
                }
                Step::Scalable(least) => {
                    let index = self.build_index(index, ty, gep.flags);
                    let vscale = self.call_intrinsic(Intrinsic::Vscale, ty, &[]).into();
                    let stride = self.build_binary(Opcode::Mul, Flags::NUW, vscale, bytes(least));
                    self.build_binary(Opcode::Mul, wrap, index, stride)
                }
            };
            sum = if self.function().is_zero(sum) { term } else { self.build_binary(Opcode::Add, wrap, sum, term) };
        }
        sum
    }

    /// The bytes that a path adds. A step that has other users comes to use its offset too, so no work is done twice.
    pub(super) fn build_path_offset(&mut self, path: &Path, ty: Type) -> Value {
        let wrap = wrap_flags(path.flags(self.function()));
        let is_shared = |step: &Value| !self.has_one_use(*step);
        let shared_from = path.0.iter().position(is_shared).unwrap_or(path.len());
        let mut sum = self.cx.zero(ty).into();
        for (position, &step) in path.0.iter().enumerate().rev() {
            let gep = self.function().as_gep(step).expect("a path is of such steps");
            let is_scaled = gep.source != Type::I8 && !gep.indices.iter().all(|index| index.is_const());
            let home = self.build_position();
            if let Some(inst) = step.as_inst() {
                self.build_before(inst);
            }
            let offset = self.build_gep_offset(&gep);
            if let Some(inst) = step.as_inst()
                && is_scaled
                && position >= shared_from
            {
                self.set_operands(inst, &[gep.base, offset]);
                self.set_detail(inst, Detail::Gep(Type::I8));
            }
            sum = if self.function().is_zero(sum) { offset } else { self.build_binary(Opcode::Add, wrap, sum, offset) };
            self.build_at(home.0, home.1);
        }
        sum
    }
}
