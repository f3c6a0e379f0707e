//! How a function's arithmetic treats subnormal numbers.

pub use sloyd_ir::Subnormals;
use sloyd_ir::{FloatFormat, SubnormalModes};

use super::Facts;

impl Facts<'_> {
    fn subnormal_modes(self) -> SubnormalModes {
        self.function.cx.subnormal_modes(self.function.header().attrs.function)
    }

    /// The treatment of results, and that of operands.
    pub fn subnormals(self, format: FloatFormat) -> (Subnormals, Subnormals) {
        self.subnormal_modes().of_format(format)
    }

    /// Whether all arithmetic treats them as IEEE 754 does, and none flushes them to zero.
    pub fn keeps_subnormals(self) -> bool {
        self.function.header().attrs.function.is_empty() || self.subnormal_modes() == SubnormalModes::IEEE
    }
}
