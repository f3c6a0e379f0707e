//! Inputs, and the results that they must give.

use std::hash::BuildHasher;

use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sloyd_ir::{Const, Context, Float, Function, Int, Lanes, Opcode, Type, Value};
use sloyd_proof::{Outcome, interpret};
use sloyd_semantics::fold;

use crate::case::Case;
use crate::program::{Compiler, LEVELS, parse, run};
use crate::types::Ty;

pub struct Trial {
    pub arguments: Vec<Vec<Int>>,
    /// The lanes of the results. One that is poison may be anything.
    pub expected: Vec<Option<Int>>,
    /// Whether a NaN came from arithmetic, which may give any.
    pub allows_any_nan: bool,
}

/// For each case, those of so many inputs for which it has a defined result.
pub fn trials(cases: &[Case], inputs: usize) -> Vec<Vec<Trial>> {
    let mut trials: Vec<Vec<Trial>> = cases.par_chunks(64).flat_map(|cases| interpreted(cases, inputs)).collect();
    let positions: Vec<usize> = (0..cases.len()).filter(|&index| cases[index].is_judged_by_llc).collect();
    let references: Vec<Case> = positions.iter().map(|&index| cases[index].as_reference()).collect();
    let asked: Vec<Vec<Trial>> = positions.iter().map(|&index| std::mem::take(&mut trials[index])).collect();
    let answers = run(&references, &asked, &LEVELS[0], [Compiler::Llc; 2]);
    for ((index, asked), answers) in positions.into_iter().zip(asked).zip(answers) {
        for (trial, answer) in asked.into_iter().zip(answers) {
            let bytes = answer.unwrap_or_else(|signal| panic!("signal {signal} from llc's\n{}", cases[index].body));
            let expected = cases[index].decode(&bytes).into_iter().map(|(_, bits)| Some(bits)).collect();
            trials[index].push(Trial { expected, ..trial });
        }
    }
    trials
}

fn arguments(params: &[Ty], random: &mut Rng) -> Vec<Vec<Int>> {
    let mut arguments: Vec<Vec<Int>> = Vec::new();
    for (index, ty) in params.iter().enumerate() {
        let is_uniform = random.u32(..6) == 0;
        let mut lanes = vec![ty.sample(random); ty.count() as usize];
        for (lane, bits) in lanes.iter_mut().enumerate() {
            // Equal operands, and floats that differ only in their signs, would otherwise be rare.
            if index > 0 && params[0] == *ty && random.u32(..6) == 0 {
                *bits = arguments[0][lane].with_bit(ty.bits() - 1, random.bool());
            } else if !is_uniform {
                *bits = ty.sample(random);
            }
        }
        arguments.push(lanes);
    }
    arguments
}

fn constant(cx: &Context, ty: Ty, lanes: &[Int]) -> Const {
    let scalar = |bits: &Int| match ty.format() {
        Some(format) => cx.float(Float::from_bits(format, bits.low_u128())),
        None => cx.int(bits.clone()),
    };
    let lanes: Vec<Const> = lanes.iter().map(scalar).collect();
    match ty.lanes {
        Some(count) => cx.aggregate(cx.vector_type(cx.const_type(lanes[0]), Lanes::fixed(count)), &lanes),
        None => lanes[0],
    }
}

/// The trials of cases that `llc` judges have no results yet.
fn interpreted(cases: &[Case], inputs: usize) -> Vec<Vec<Trial>> {
    let definition = |(index, case): (usize, &Case)| {
        let stub = format!("%r = freeze {} poison", case.result_type());
        let body = if case.is_judged_by_llc { &stub } else { case.reference.as_ref().unwrap_or(&case.body) };
        Case { attributes: "", ..case.clone() }.definition(&format!("f{index}"), body)
    };
    let module = parse(&cases.iter().enumerate().map(definition).collect::<String>());
    let trials_of = |(case, function): (&Case, Function<'_>)| {
        let mut random = Rng::with_seed(FxBuildHasher.hash_one(&case.body));
        let trial = |_| {
            let arguments = arguments(&case.params, &mut random);
            if case.is_judged_by_llc {
                return Some(Trial { arguments, expected: Vec::new(), allows_any_nan: true });
            }
            let constants: Vec<Const> =
                case.params.iter().zip(&arguments).map(|(&ty, lanes)| constant(&module.cx, ty, lanes)).collect();
            let (expected, allows_any_nan) = match interpret(function, &constants) {
                Outcome::Returned(lanes) => (lanes, false),
                Outcome::UndefinedBehaviour => return None,
                Outcome::Unknown(_) => (folded(function, &constants)?, true),
            };
            expected.iter().any(Option::is_some).then_some(Trial { arguments, expected, allows_any_nan })
        };
        (0..inputs).filter_map(trial).collect()
    };
    cases.iter().zip(module.functions()).map(trials_of).collect()
}

/// The result of straight-line code by constant folding, which chooses a NaN and knows some more intrinsics.
fn folded(function: Function<'_>, arguments: &[Const]) -> Option<Vec<Option<Int>>> {
    let cx = function.cx;
    let mut known: FxHashMap<Value, Const> = function.args().map(Value::from).zip(arguments.iter().copied()).collect();
    for inst in function.insts(function.entry()) {
        let value = |operand: &Value| operand.as_const().or_else(|| known.get(operand).copied());
        let operands: Vec<Const> = function.operands(inst).iter().map(value).collect::<Option<_>>()?;
        let data = &function[inst];
        let result = match function.intrinsic(inst) {
            _ if data.opcode == Opcode::Ret => {
                let mut lanes = Vec::new();
                push_lanes(cx, operands[0], &mut lanes)?;
                return Some(lanes);
            }
            Some(intrinsic) => {
                fold::intrinsic(cx, intrinsic.name().strip_prefix("llvm.")?, data.ty, &operands[..operands.len() - 1])?
            }
            None => fold::instruction(cx, data.opcode, data.flags, data.detail, data.ty, &operands)?,
        };
        known.insert(inst.into(), result);
    }
    None
}

fn push_lanes(cx: &Context, constant: Const, lanes: &mut Vec<Option<Int>>) -> Option<()> {
    let ty: Type = cx.const_type(constant);
    if !ty.is_primitive() {
        return cx.elements(constant)?.into_iter().try_for_each(|element| push_lanes(cx, element, lanes));
    }
    let bits = || cx.as_int(constant).or_else(|| Some(cx.as_float(constant)?.to_int_bits()));
    lanes.push(if cx.is_undef_or_poison(constant) { None } else { Some(bits()?) });
    Some(())
}
