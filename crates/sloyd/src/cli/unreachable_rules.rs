//! Finds rules whose patterns the combiner rewrites before they can match, by running it on instances of each.

use std::collections::BTreeMap;

use sloyd_combine::{Options, Step};
use sloyd_rules::Rule;

/// How many sets of instances a rule gets.
const SEEDS: u64 = 8;

/// A complaint, if the rule fires on none of its instances, and something else changes an operand in each.
pub fn complaint(rule: &Rule) -> Option<String> {
    let mut options = Options::default();
    options.set_user_rules(std::slice::from_ref(rule));
    options.trace = true;
    // Each cause, with how often it came first, and the opcode that it rewrote.
    let mut causes = BTreeMap::<String, (usize, String)>::new();
    for text in (0..SEEDS).flat_map(|seed| sloyd_proof::rules::instances(rule, seed)) {
        let mut module = sloyd_text::parse(&text).ok()?;
        let function = module.functions().next()?;
        let returned = function.operand(function.terminator(function.entry())?, 0).as_inst()?;
        let (id, root) = (function.id, String::from_utf8_lossy(function.name(returned)).into_owned());
        let mut analyses = sloyd_pipeline::Analyses::default();
        analyses.start_pass(function.body);
        let trace = sloyd_combine::combine(&mut module.edit(id)?, &mut analyses, &options).trace;
        if trace.iter().any(|step| step.name == rule.name) {
            return None;
        }
        let first: &Step = trace.iter().find(|step| !step.is_about(&root))?;
        causes.entry(first.cause().into()).or_insert((0, first.opcode().into())).0 += 1;
    }
    let (cause, (_, opcode)) = causes.into_iter().max_by_key(|(_, (count, _))| *count)?;
    Some(format!("{}: `{}` never fires: {cause} first rewrites the `{opcode}` in its pattern\n", rule.place, rule.name))
}
