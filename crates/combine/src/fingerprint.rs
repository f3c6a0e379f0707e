//! Fingerprints, by which a later run of the combiner knows the instructions that it has already found nothing for.
//!
//! The journal names far more than has changed. Merging blocks moves every instruction, and loop passes lead values
//! through phis that the next `simplifycfg` takes out again. A fingerprint is a hash of what the rules see first: the
//! instruction, its operands' instructions, and which of them have one use. It has 64 bits because handles of constants
//! depend on scheduling, so that a collision could show in the output.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use sloyd_ir::{Body, Inst, Opcode};

pub fn of(body: &Body, inst: Inst) -> u64 {
    let mut hasher = FxHasher::default();
    add_shape(body, inst, &mut hasher);
    body.single_use(inst).map(|slot| body.user(slot)).hash(&mut hasher);
    for operand in body.operands(inst).iter().filter_map(|operand| operand.as_inst()) {
        add_shape(body, operand, &mut hasher);
        body.has_one_use(operand).hash(&mut hasher);
    }
    hasher.finish()
}

#[inline]
fn add_shape(body: &Body, inst: Inst, hasher: &mut FxHasher) {
    /// A wide phi with many users would otherwise take quadratic time.
    const MAX_OPERANDS: usize = 8;
    let data = &body[inst];
    (data.opcode, data.flags, data.ty, body.predicate(inst)).hash(hasher);
    let operands = body.operands(inst);
    operands.len().hash(hasher);
    let operands = operands.iter().take(MAX_OPERANDS);
    if data.opcode == Opcode::Phi {
        // Splitting an edge and joining it again reorders the entries.
        operands.map(|operand| scattered(operand.raw())).fold(0, u64::wrapping_add).hash(hasher);
    } else {
        operands.for_each(|operand| operand.hash(hasher));
    }
}

/// Far from linear, so that different handles do not add up to the same.
#[inline]
fn scattered(handle: u32) -> u64 {
    let product = u64::from(handle).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product ^ product >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}
