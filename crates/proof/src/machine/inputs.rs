//! The values that come from outside: a function's arguments, and what else nothing is known of.

use sloyd_ir::{AttrKind, Const, SubnormalModes, Type};
use sloyd_semantics::Bits;

use super::chooser::ARGUMENT;
use super::lane::{BLOCK_BITS, Lane, block, block_number};
use super::memory::Memory;
use super::{Forbids, Machine, Modelled, shape, unmodelled};
use crate::term::{Term, any_number};

impl Machine<'_, '_> {
    pub(super) fn receive_arguments(&mut self, given: Option<&[Const]>) -> Modelled<()> {
        let function = self.function;
        if !self.has_origins_for(&function.signature().params) {
            return unmodelled("a function with so many arguments");
        }
        for (index, arg) in function.args().enumerate() {
            let (ty, attrs) = (function.type_of(arg), self.world.subjects[self.side as usize].attrs.param(index));
            let mut lanes = match (given, function.cx.type_attr(attrs, AttrKind::ByVal)) {
                (Some(given), _) => self.constant(given[index])?,
                (None, Some(pointee)) => vec![self.allocate_argument(index, ty, pointee)?],
                (None, None) => self.unknown_argument(index, ty)?,
            };
            self.out.inputs.push(lanes.clone());
            self.give_origin(index, ty, &mut lanes);
            let lanes = self.apply_attributes(lanes, ty, &[attrs])?;
            if function.cx.has_attr(attrs, AttrKind::Dereferenceable) {
                self.lasting.push((lanes[0].block.clone(), Term::truth(true)));
            }
            self.define(arg, lanes);
        }
        self.note_flushing();
        Ok(())
    }

    pub(super) fn note_flushing(&mut self) {
        let function = self.function;
        let flushes = function.cx.subnormal_modes(function.header().attrs.function) != SubnormalModes::IEEE;
        let has_floats = || {
            function
                .all_insts()
                .flat_map(|inst| function.body.operands(inst))
                .any(|&x| function.cx.takes_fast_math(function.type_of(x)))
        };
        if flushes && has_floats() {
            self.caveat(&Term::truth(true), Forbids::Both, "flushing subnormal numbers is not modelled");
        }
    }

    fn unknown_argument(&mut self, index: usize, ty: Type) -> Modelled<Vec<Lane>> {
        let may_be_undef = self.world.may_be_undef(index);
        let lanes = shape::lane_types(self.function.cx, ty)?.into_iter().enumerate().map(|(lane, ty)| {
            let name = format!("{ARGUMENT} {index}.{lane}");
            self.unknown_lane(&name, &[], ty, may_be_undef, |number| Memory::block_from_outside(number, None))
        });
        Ok(lanes.collect())
    }

    /// Any value of a scalar type, as a function of `key`. `block` makes a block out of any number.
    pub(super) fn unknown_lane(
        &mut self,
        name: &str,
        key: &[&Term],
        ty: Type,
        may_be_undef: bool,
        block: impl Fn(&Term) -> Term,
    ) -> Lane {
        let sort = shape::sort(self.function.cx, ty);
        let unknown = |what: &str, width: u32| Term::function(&format!("{name} {what}"), width, key);
        let mut lane =
            Lane::number(any_number(unknown("bits", sort.width()), sort)).poison_if(&unknown("is poison", 1));
        if ty.is_ptr() {
            lane.block = lane.bits.is_zero().select(&block_number(block::NULL), &block(&unknown("block", BLOCK_BITS)));
        }
        if may_be_undef {
            let undef = any_number(self.out.chooser.undef(name, sort.width()), sort);
            lane = Lane::select(
                &unknown("is undef", 1),
                &Lane { poison: lane.poison.clone(), ..Lane::number(undef) },
                &lane,
            );
        }
        lane
    }
}
