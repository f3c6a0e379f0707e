//! Tells a counterexample: the inputs, and what each side then does.

use sloyd_ir::{Function, Int, Opcode, Type};
use sloyd_semantics::Bits;

use super::Counterexample;
use super::refinement::{Refinement, Types};
use crate::machine::{Execution, Lane, Subject, block, is_wholly_undef, lane_types, outer_base, outer_end, sort};
use crate::names::value_name;
use crate::term::{Model, Term};
use crate::verdict::{Failure, show_number};

/// Of a longer execution, only the start and the end are shown.
const MOST_STEPS: usize = 200;

pub fn counterexample(refinement: &Refinement<'_>, model: &Model) -> Counterexample {
    let Refinement { world, source, target, failures, .. } = refinement;
    let failure = failures.iter().find(|(_, mismatch)| model.holds(&mismatch.certain)).map_or(Failure::Value, |x| x.0);
    let [old, new] = [(&world.subjects[0], source), (&world.subjects[1], target)].map(|(subject, run)| Teller {
        function: subject.function,
        subject,
        run,
        model,
    });
    let mut lines = Vec::new();
    let mut section = |title: &str, body: Vec<String>| {
        lines.extend((!body.is_empty()).then(|| format!("  {title}:")));
        lines.extend(body.iter().map(|line| format!("    {line}")));
    };
    section("inputs", old.inputs());
    section("source", old.steps());
    section("target", new.steps());
    let differing = refinement.compared_bytes.iter().find(|(differs, _)| model.holds(differs));
    if let Some((_, [before, after])) = differing.filter(|_| matches!(failure, Failure::Memory | Failure::Calls)) {
        let title = format!("the byte at address 0x{:X}", model.value(&refinement.probe[1]));
        section(
            &title,
            vec![format!("source: {}", old.lane(before, Type::I8)), format!("target: {}", new.lane(after, Type::I8))],
        );
    }
    let retyped = refinement.compared_types.iter().find(|(differs, _)| model.holds(differs));
    if let Some((_, sides)) = retyped
        && matches!(failure, Failure::Memory | Failure::Calls)
    {
        let title = format!("the type of the byte at address 0x{:X}", model.value(&refinement.probe[1]));
        let line = |(side, types): (&str, &Types)| {
            let (_, ty) = types.iter().find(|(has_it, _)| model.holds(has_it)).expect("it has one");
            format!("{side}: {}", ty.describe())
        };
        section(&title, ["source", "target"].into_iter().zip(sides).map(line).collect());
    }
    Counterexample { failure, details: lines.join("\n") }
}

struct Teller<'a> {
    function: Function<'a>,
    subject: &'a Subject<'a>,
    run: &'a Execution,
    model: &'a Model,
}

impl Teller<'_> {
    fn inputs(&self) -> Vec<String> {
        let line = |(arg, lanes): (sloyd_ir::Arg, &Vec<Lane>)| {
            format!("{} = {}", value_name(self.function, arg.into()), self.value(lanes, self.function.type_of(arg)))
        };
        self.function.args().zip(&self.run.inputs).map(line).collect()
    }

    fn steps(&self) -> Vec<String> {
        let conditions: Vec<_> = self.run.trace.iter().flat_map(|step| [&step.reached, &step.fault]).collect();
        let truths = self.model.values(&conditions);
        let taken = self.run.trace.iter().zip(truths.chunks(2)).filter(|(_, truths)| truths[0].is_one());
        let mut taken: Vec<_> = taken.map(|(step, truths)| (step, truths[1].is_one())).collect();
        taken.truncate(taken.iter().position(|&(.., faults)| faults).map_or(taken.len(), |last| last + 1));
        let mut lines = Vec::new();
        for (position, &(step, faults)) in taken.iter().enumerate() {
            if position >= MOST_STEPS / 2 && position + MOST_STEPS / 2 < taken.len() {
                lines.extend((position == MOST_STEPS / 2).then(|| "...".to_owned()));
                continue;
            }
            let function = self.subject.callee(step.function).unwrap_or(self.function);
            let (inst, lanes) = (step.inst, &step.value);
            let (data, name) = (&function[inst], value_name(function, inst.into()));
            let what = function
                .call(inst)
                .map_or(data.opcode.to_string(), |call| format!("call {}", value_name(function, call.callee)));
            let result = if data.ty == Type::VOID { String::new() } else { format!("{name} = ") };
            let line = match data.opcode {
                _ if faults => Some(format!("{result}{what}: undefined behaviour")),
                Opcode::Ret if !lanes.is_empty() => {
                    Some(format!("ret {}", self.value(lanes, function.signature().result)))
                }
                _ if data.ty != Type::VOID => Some(format!("{result}{what}: {}", self.value(lanes, data.ty))),
                Opcode::Br | Opcode::Switch => None,
                _ => Some(what),
            };
            match line {
                Some(line) if function.id == self.function.id => lines.push(line),
                Some(line) => {
                    lines
                        .push(format!("in @{}: {line}", String::from_utf8_lossy(function.cx.global_name(function.id))));
                }
                None => {}
            }
        }
        let has_faulted = taken.last().is_some_and(|&(.., faults)| faults);
        let ending = match () {
            () if has_faulted || self.model.holds(&self.run.returns) && !self.model.holds(&self.run.undefined) => None,
            () if self.model.holds(&self.run.undefined) => Some("an attribute is violated: undefined behaviour"),
            () if self.model.holds(&self.run.unwinds) => Some("the last call unwinds"),
            () => Some("the last call never returns"),
        };
        lines.extend(ending.map(str::to_owned));
        lines
    }

    fn value(&self, lanes: &[Lane], ty: Type) -> String {
        let types = lane_types(self.function.cx, ty).unwrap_or_default();
        let shown: Vec<_> = lanes.iter().zip(types).map(|(lane, ty)| self.lane(lane, ty)).collect();
        match shown.join(", ") {
            list if ty.is_vector() => format!("<{list}>"),
            list if ty.is_aggregate() => format!("{{{list}}}"),
            scalar => scalar,
        }
    }

    fn lane(&self, lane: &Lane, ty: Type) -> String {
        let sort = sort(self.function.cx, ty);
        let name = if ty.is_ptr() { "ptr".into() } else { sort.to_string() };
        let values = self.model.values(&[&lane.bits, &lane.poison, &lane.block, &is_wholly_undef(&lane.bits)]);
        let shown = if ty.is_ptr() { self.pointer(&values[0], &values[2]) } else { show_number(&values[0], sort) };
        match () {
            () if values[1].is_one() => format!("{name} poison"),
            () if values[3].is_one() => format!("{name} undef"),
            () => format!("{name} {shown}"),
        }
    }

    fn pointer(&self, address: &Int, number: &Int) -> String {
        let block = Term::Known(number.clone());
        let offset = |base: &Term| address.sub(&self.model.value(base).zext(address.width()));
        match (self.run.memory.object(&block), number.low_u64() as u32) {
            (Some(object), _) => format!("0x{address:X} (offset {} in {})", offset(&object.base), object.name),
            _ if address.is_zero() => "null".into(),
            (_, block::NONE | block::NULL) => format!("0x{address:X}"),
            (_, number) => {
                let (base, end) = (outer_base(&block, address.width()), outer_end(&block, address.width()));
                match self.model.value(&end.sub(&base)).to_unsigned_string() {
                    size if size == "0" => format!("0x{address:X} (from object {number})"),
                    size => format!("0x{address:X} (offset {} in object {number}, of {size} bytes)", offset(&base)),
                }
            }
        }
    }
}
