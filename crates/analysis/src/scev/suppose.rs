//! SCEVs under the supposition that some values are one, for a pass that versions a loop for unit strides.

use sloyd_ir::{Int, Loop, Value};

use super::{ScalarEvolution, Scev, ScevKind};

impl ScalarEvolution<'_> {
    /// The integer that the step of an AddRec of this loop is an extension or a constant multiple of.
    pub fn symbolic_stride(&mut self, expr: Scev, of: Loop) -> Option<Value> {
        let rec = self.as_affine_in(expr, of)?;
        let (_, mut stride) = self.scale_of(rec.step);
        if let ScevKind::Cast(_, narrow) = *self.kind(stride) {
            stride = narrow;
        }
        if let ScevKind::Unknown(value) = *self.kind(stride) { Some(value) } else { None }
    }

    /// Takes an integer for one from now on. The cache must be new, and must never be given to `Analyses`.
    pub fn suppose_one(&mut self, value: Value) {
        let width = self.facts.width(value);
        let one = self.constant(Int::one(width));
        self.cache.of_value.insert(value, one);
    }
}
