//! Says how a rule is wrong.

use sloyd_ir::Flags;
use sloyd_rules::{Case, NodeId, NodeKind};
use sloyd_semantics::{Bits, Scalar, Sort};

use super::claim::Claim;
use super::pointer;
use super::typing::address_width;
use crate::term::{Model, Term};
use crate::verdict::{Failure, show_number};

pub fn describe(case: &Case, typing: &[Sort], claim: &Claim, model: &Model) -> String {
    let failure = claim.failures.iter().find(|(_, condition)| model.holds(condition)).map(|&(failure, _)| failure);
    let sort = |id: NodeId| typing[case.node(id).ty.index()];
    let ty = |id: NodeId| if case.is_pointer(id) { "ptr".to_owned() } else { sort(id).to_string() };
    let show = |value: &Scalar<Term>, id: NodeId| {
        if model.holds(&value.poison) {
            return "poison".to_owned();
        }
        if !case.is_pointer(id) {
            return show_number(&model.value(&value.bits), sort(id));
        }
        let [address, start, end, upper] = pointer::parts(&value.bits).map(|part| model.value(&part).low_u128());
        let object = if model.holds(&value.bits.is_negative()) { 'B' } else { 'A' };
        let upper = if upper == 0 { String::new() } else { format!(" under the upper bits {upper}") };
        format!("{address}{upper} in object {object}, which reaches from {start} to {end}")
    };
    let mut lines = vec![failure.unwrap_or(Failure::Value).to_string()];
    for (id, copies) in claim.shown.iter().filter(|(_, copies)| !copies.is_empty()) {
        let mut values: Vec<_> = copies.iter().map(|copy| show(copy, *id)).collect();
        values.dedup();
        let note = if values.len() > 1 { ", being undef and used more than once" } else { "" };
        lines.push(format!("{} = {} {}{note}", case.names[id.index()], ty(*id), values.join(" or ")));
    }
    for (id, flags) in &claim.flags {
        let NodeKind::Match { op, .. } = case.node(*id).kind else { continue };
        let flags = Flags::from_bits_retain(model.value(flags).low_u64() as u32);
        let names: Vec<_> = Flags::SPELLINGS.iter().filter(|(flag, _)| flags.contains(*flag)).map(|x| x.1).collect();
        if !names.is_empty() {
            lines.push(format!("the matched `{op}` has {}", names.join(" ")));
        }
    }
    if let Some(width) = address_width(case, typing) {
        lines.push(format!("the stride is {}", model.value(&pointer::stride(width))));
    }
    let root = ty(case.root);
    lines.push(format!("source: {root} {}", show(&claim.before, case.root)));
    lines.push(match failure {
        Some(Failure::UndefinedBehaviour) => "target: undefined behaviour".to_owned(),
        _ => format!("target: {root} {}", show(&claim.after, case.root)),
    });
    lines.join("\n    ")
}
