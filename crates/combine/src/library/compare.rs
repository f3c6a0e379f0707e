//! Folds of `strcmp`, `strncmp`, `memcmp` and `bcmp`, where a string or the length is a constant.

use sloyd_analysis::{Dereferenceability, Inspect, Pointers};
use sloyd_ir::{Align, AttrKind, Flags, Opcode, Predicate, Type, Value};
use sloyd_semantics::fold;
use sloyd_target::LibFunc;

use super::Site;

/// Two constants differ at a known place, so the result depends only on whether the comparison gets that far.
fn of_constants(site: &mut Site<'_, '_, '_>, stops_at_zero: bool) -> Option<Value> {
    let left = site.bytes(0)?;
    let right = site.bytes(1)?;
    let zero = site.zero();
    let stop = left.iter().zip(&right).position(|(a, b)| a != b || stops_at_zero && *a == 0);
    // To go on past the end of either would be undefined.
    let Some(position) = stop.filter(|&position| left[position] != right[position]) else { return Some(zero) };
    let order = site.number(left[position].cmp(&right[position]) as i64);
    let Some(&size) = site.args.get(2) else { return Some(order) };
    let is_short = site.build_is(size, Predicate::Ule, position as u64);
    Some(site.choose(is_short, zero, order))
}

fn first_character(site: &mut Site<'_, '_, '_>, index: usize) -> Value {
    let pointer = site.args[index];
    let ty = site.ty;
    let byte = site.load_byte(pointer);
    site.build_resize(byte, ty, false)
}

fn first_difference(site: &mut Site<'_, '_, '_>) -> Value {
    let [left, right] = [0, 1].map(|index| first_character(site, index));
    site.build_binary(Opcode::Sub, Flags::empty(), left, right)
}

/// `strcmp` and `strncmp`.
pub fn strings(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let left = site.args[0];
    let right = site.args[1];
    let is_bounded = site.args.len() == 3;
    if left == right || site.count(2) == Some(0) {
        return Some(site.zero());
    }
    if let Some(order) = of_constants(site, true) {
        return Some(order);
    }
    let bound = if is_bounded {
        site.accesses_unless_empty(&[0, 1], 2);
        site.count(2)?
    } else {
        site.accesses(&[0, 1]);
        u64::MAX
    };
    let size = match [0, 1].map(|index| site.measure(index)) {
        [_, Some(0)] => return Some(first_character(site, 0)),
        [Some(0), _] => {
            let zero = site.zero();
            let first = first_character(site, 1);
            return Some(site.build_binary(Opcode::Sub, Flags::empty(), zero, first));
        }
        _ if bound == 1 => return Some(first_difference(site)),
        [Some(a), Some(b)] => bound.min(a.min(b) + 1),
        [Some(length), None] => Some(bound.min(length + 1)).filter(|&size| may_read_ahead(site, right, size))?,
        [None, Some(length)] => Some(bound.min(length + 1)).filter(|&size| may_read_ahead(site, left, size))?,
        [None, None] => return None,
    };
    let size = site.size(size);
    site.call_library(LibFunc::Memcmp, &[left, right, size])
}

/// Whether so many bytes may be read where the string may be shorter.
fn may_read_ahead(site: &Site<'_, '_, '_>, pointer: Value, bytes: u64) -> bool {
    let function = site.function();
    let is_sign_test = |user| function.as_icmp(Value::from(user)).is_some_and(|(_, _, bound)| function.is_zero(bound));
    function.users(site.inst).all(is_sign_test)
        && function.is_dereferenceable(pointer, bytes, Align::ONE)
        && !function.has_attr(AttrKind::SanitizeMemory)
}

/// `memcmp` and `bcmp`.
pub fn bytes(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let args = site.args.clone();
    if args[0] == args[1] || site.count(2) == Some(0) {
        return Some(site.zero());
    }
    site.accesses_all(&[0, 1], 2);
    let is_equality = site.is_only_compared_with(site.zero());
    of_constants(site, false)
        .or_else(|| (site.count(2) == Some(1)).then(|| first_difference(site)))
        .or_else(|| is_equality.then(|| as_integers(site))?)
        .or_else(|| (is_equality && site.callee == LibFunc::Memcmp).then(|| site.call_library(LibFunc::Bcmp, &args))?)
}

/// As many bytes as a register holds are equal if they are as integers.
fn as_integers(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let cx = site.cx;
    let function = site.function();
    let result = site.ty;
    let width =
        u32::try_from(site.count(2)?.checked_mul(8)?).ok().filter(|&width| cx.layout().is_native_width(width))?;
    let ty = Type::int(width);
    let pointers = [site.args[0], site.args[1]];
    let align = cx.preferred_align(ty)?;
    let known = pointers.map(|pointer| fold::load(cx, pointer.as_const()?, ty));
    if (0..2).any(|index| known[index].is_none() && function.known_align(pointers[index]) < align) {
        return None;
    }
    let align = cx.abi_align(ty)?;
    let [a, b] =
        [0, 1].map(|index| known[index].map_or_else(|| site.load(ty, pointers[index], align).into(), Value::from));
    let differ = site.build_compare(Predicate::Ne, a, b);
    Some(site.build_resize(differ, result, false))
}
