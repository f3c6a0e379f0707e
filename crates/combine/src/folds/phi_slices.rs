//! A phi of an integer that the target has no register for, of which only parts are wanted, becomes a phi for each part.

use sloyd_analysis::Inspect;
use sloyd_ir::{Function, Inst, Int, Opcode, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::combiner::{Combiner, Rewrite};

/// Webs of phis are followed up to this size.
const MAX_WEB: usize = 16;

/// Bits `low..` of a value, as many as `ty` has.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Slice {
    low: u32,
    ty: Type,
}

/// The phis that a phi feeds, itself first, and the `trunc`s that take a slice of one of them.
struct Web {
    phis: SmallVec<[Inst; 4]>,
    readers: SmallVec<[(Inst, usize, Slice); 4]>,
}

impl Web {
    fn of(function: Function<'_>, phi: Inst) -> Option<Self> {
        let mut web = Self { phis: smallvec![phi], readers: SmallVec::new() };
        let width = function[phi].ty.int_width()?;
        let mut next = 0;
        while let Some(&member) = web.phis.get(next) {
            for user in function.users(member) {
                let (trunc, low) = match function[user].opcode {
                    Opcode::Phi if web.phis.contains(&user) => continue,
                    Opcode::Phi if web.phis.len() < MAX_WEB => {
                        web.phis.push(user);
                        continue;
                    }
                    Opcode::LShr => (
                        function.user(function.single_use(user)?),
                        function.int(function.operand(user, 1))?.clamp_to(width),
                    ),
                    _ => (user, 0),
                };
                let ty = function[trunc].ty;
                if function[trunc].opcode != Opcode::Trunc || low + ty.int_width()? > width {
                    return None;
                }
                web.readers.push((trunc, next, Slice { low, ty }));
            }
            // A slice is taken before the terminator of the block that a value comes from.
            let has_room = |(value, from)| {
                function.terminator(from).is_some_and(|end| value != end && function[end].opcode != Opcode::CatchSwitch)
            };
            if !function.incoming(member).all(has_room) {
                return None;
            }
            next += 1;
        }
        Some(web)
    }
}

pub fn slice(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let layout = combiner.cx.layout();
    let has_registers = || [8, 16, 32, 64].into_iter().any(|width| layout.is_native_width(width));
    combiner[phi].ty.int_width().filter(|&width| width > 1 && !layout.is_native_width(width) && has_registers())?;
    let mut web = Web::of(combiner.function(), phi).filter(|web| !web.readers.is_empty())?;
    web.readers.sort_by_key(|&(_, member, slice)| (member, slice.low, slice.ty.int_width()));
    let mut built: Vec<(Slice, SmallVec<[Inst; 4]>)> = Vec::new();
    for &(trunc, member, slice) in &web.readers {
        let index = built.iter().position(|(known, _)| *known == slice).unwrap_or_else(|| {
            built.push((slice, build_web(combiner, &web.phis, slice)));
            built.len() - 1
        });
        combiner.replace_uses(trunc, built[index].1[member]);
    }
    let poison = combiner.cx.poison(combiner[phi].ty);
    for &member in web.phis.iter() {
        combiner.replace_uses(member, poison);
    }
    Some(Rewrite::Changed)
}

/// A phi of this slice for each of `phis`.
fn build_web(combiner: &mut Combiner<'_, '_>, phis: &[Inst], slice: Slice) -> SmallVec<[Inst; 4]> {
    let poison = Value::from(combiner.cx.poison(slice.ty));
    let mut blank = |&phi: &Inst| {
        let incoming: Vec<_> = combiner.incoming(phi).map(|(_, from)| (poison, from)).collect();
        combiner.build_before(phi);
        combiner.phi(slice.ty, &incoming)
    };
    let narrow: SmallVec<[Inst; 4]> = phis.iter().map(&mut blank).collect();
    for (&wide, &phi) in phis.iter().zip(&narrow) {
        let incoming: Vec<_> = combiner.incoming(wide).collect();
        for (index, &(value, from)) in incoming.iter().enumerate() {
            let repeated = incoming[..index].iter().position(|&(_, earlier)| earlier == from);
            let part = match (repeated, phis.iter().position(|&member| value == member)) {
                (Some(earlier), _) => combiner.operand(phi, earlier),
                (_, Some(member)) => narrow[member].into(),
                _ => {
                    let end = combiner.terminator(from).expect("the web was checked");
                    let width = combiner.facts().width(value);
                    combiner.build_before(end);
                    let shifted = if slice.low == 0 {
                        value
                    } else {
                        combiner.build_with_int(Opcode::LShr, value, Int::new(width, slice.low.into()))
                    };
                    combiner.build_cast(Opcode::Trunc, shifted, slice.ty)
                }
            };
            combiner.set_operand(phi, index, part);
        }
    }
    narrow
}
