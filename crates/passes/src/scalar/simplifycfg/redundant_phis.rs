//! Removes phis that take only one value, or the same values as an earlier phi.
//!
//! ```text
//! %a = phi [%x, %p], [%x, %q]     =>  %x
//! %c = phi [1, %p], [2, %q]       =>  %b, if that is the same phi
//! ```

use sloyd_ir::{Block, Body, Inst};
use sloyd_transform::{each_phi, remove_trivial_phis};

use super::Cfg;

/// A phi is compared with this many others, since comparing all pairs is quadratic.
const MAX_PHIS: usize = 32;

pub fn remove_redundant_phis(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let mut changed = remove_trivial_phis(cfg, block);
    each_phi(cfg, block, |editor, phi| {
        let earlier = editor.phis(block).take_while(|&other| other != phi);
        let duplicate = earlier.take(MAX_PHIS).find(|&other| are_identical(editor, phi, other));
        if let Some(duplicate) = duplicate {
            editor.replace(phi, duplicate);
            changed = true;
        }
    });
    changed
}

fn are_identical(body: &Body, a: Inst, b: Inst) -> bool {
    body.operands(a) == body.operands(b) && body[a].flags == body[b].flags && body.incoming(a).eq(body.incoming(b))
}
