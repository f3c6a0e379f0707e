//! Says how a rule is wrong.

use sloyd_ir::Flags;
use sloyd_rules::{Case, NodeId, NodeKind};
use sloyd_semantics::{Scalar, Sort};

use super::claim::Claim;
use crate::term::{Model, Term};
use crate::verdict::{Failure, show_number};

pub fn describe(case: &Case, typing: &[Sort], claim: &Claim, model: &Model) -> String {
    let failure = claim.failures.iter().find(|(_, condition)| model.holds(condition)).map(|&(failure, _)| failure);
    let sort = |id: NodeId| typing[case.node(id).ty.index()];
    let show = |value: &Scalar<Term>, sort: Sort| match model.holds(&value.poison) {
        true => "poison".to_owned(),
        false => show_number(&model.value(&value.bits), sort),
    };
    let mut lines = vec![failure.unwrap_or(Failure::Value).to_string()];
    for (id, copies) in claim.shown.iter().filter(|(_, copies)| !copies.is_empty()) {
        let mut values: Vec<_> = copies.iter().map(|copy| show(copy, sort(*id))).collect();
        values.dedup();
        let note = if values.len() > 1 { ", being undef and used more than once" } else { "" };
        lines.push(format!("{} = {} {}{note}", case.names[id.index()], sort(*id), values.join(" or ")));
    }
    for (id, flags) in &claim.flags {
        let NodeKind::Match { op, .. } = case.node(*id).kind else { continue };
        let flags = Flags::from_bits_retain(model.value(flags).low_u64() as u32);
        let names: Vec<_> = Flags::SPELLINGS.iter().filter(|(flag, _)| flags.contains(*flag)).map(|x| x.1).collect();
        if !names.is_empty() {
            lines.push(format!("the matched `{op}` has {}", names.join(" ")));
        }
    }
    let root = sort(case.root);
    lines.push(format!("source: {root} {}", show(&claim.before, root)));
    lines.push(match failure {
        Some(Failure::UndefinedBehaviour) => "target: undefined behaviour".to_owned(),
        _ => format!("target: {root} {}", show(&claim.after, root)),
    });
    lines.join("\n    ")
}
