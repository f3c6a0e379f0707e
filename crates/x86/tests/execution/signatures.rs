//! Parameters and results of every type pass between our code and `llc`'s, in both directions.

use fastrand::Rng;

use crate::case::{Case, chosen, compare, struct_of};
use crate::oracle::trials;
use crate::program::{Compiler, LEVELS};
use crate::types::{BFLOAT, DOUBLE, FLOAT, HALF, POINTER, QUAD, Ty, X87, int, scalar_ints};

fn types() -> Vec<Ty> {
    let mut types = [scalar_ints(), vec![HALF, FLOAT, DOUBLE, X87, QUAD, POINTER]].concat();
    for element in [1, 8, 16, 24, 32, 64, 128].map(int).into_iter().chain([HALF, FLOAT, DOUBLE, POINTER]) {
        types.extend([1, 2, 3, 4, 5, 8, 16].map(|count| element.times(count)));
    }
    types.extend([int(1).times(32), int(8).times(12), int(8).times(32), int(8).times(64), BFLOAT.times(8)]);
    types
}

/// A function that gives back some of its parameters.
fn echo(params: &[Ty], returned: &[usize]) -> Case {
    let results: Vec<Ty> = returned.iter().map(|&index| params[index]).collect();
    let name = |index: usize| ('a'..).nth(index).unwrap();
    let mut body = String::new();
    if let [only] = *returned {
        body = format!("%r = freeze {} %{}", params[only], name(only));
    } else {
        let mut previous = "poison".to_string();
        for (field, &index) in returned.iter().enumerate() {
            let next = if field + 1 == returned.len() { "%r".into() } else { format!("%step{field}") };
            body += &format!(
                "{next} = insertvalue {} {previous}, {} %{}, {field}\n",
                struct_of(&results),
                params[index],
                name(index)
            );
            previous = next;
        }
    }
    Case::with_results(params, &results, body).judged_by_llc()
}

#[test]
fn calls_with_llc() {
    let (types, mut random, mut cases) = (types(), Rng::with_seed(4), Vec::new());
    for &ty in &types {
        cases.push(echo(&[ty], &[0]));
        cases.push(echo(&[int(32), ty, int(64), DOUBLE], &[2, 3]));
    }
    let scalars: Vec<Ty> = types.iter().copied().filter(|ty| ty.lanes.is_none() && ty.bits() <= 128).collect();
    for round in 0..150 {
        let choices = if round % 3 == 0 { &types } else { &scalars };
        let params: Vec<Ty> = (0..random.usize(2..14)).map(|_| choices[random.usize(..choices.len())]).collect();
        let returned: Vec<usize> = (0..random.usize(1..5)).map(|_| random.usize(..params.len())).collect();
        cases.push(echo(&params, &returned));
    }
    let cases = chosen(cases);
    let trials = trials(&cases, 3);
    for level in [&LEVELS[0], &LEVELS[3]].into_iter().filter(|level| level.is_available()) {
        compare(&cases, &trials, level, [Compiler::Sloyd(2), Compiler::Llc]);
        compare(&cases, &trials, level, [Compiler::Llc, Compiler::Sloyd(2)]);
    }
}

#[test]
fn operands_of_assembly() {
    let mut cases = Vec::new();
    for (ty, class) in [(int(24), "r"), (int(48), "r"), (FLOAT.times(3), "x"), (HALF.times(8), "x")] {
        let one = format!("%r = call {ty} asm \"\", \"={class},0\"({ty} %a)");
        cases.push(Case::new(&[ty], ty, one).meaning(format!("%r = freeze {ty} %a")));
        let swap = format!("%r = call {} asm \"\", \"={class},={class},1,0\"({ty} %a, {ty} %b)", struct_of(&[ty, ty]));
        let swapped = Case { is_judged_by_llc: false, ..echo(&[ty, ty], &[1, 0]) };
        cases.push(Case { body: swap, reference: Some(swapped.body.clone()), ..swapped });
    }
    crate::case::check(cases, 4);
}

/// Results that are converted or go through memory come back through tail calls and `invoke`.
#[test]
fn forwarded_results() {
    let mut cases = Vec::new();
    for (number, ty) in
        [int(24), int(96), int(300), int(32).times(3), int(64).times(16), int(1).times(4)].iter().enumerate()
    {
        let support =
            format!("define {ty} @twice{number}({ty} %x) noinline {{\n%y = add {ty} %x, %x\nret {ty} %y\n}}\n");
        let call = format!("{ty} @twice{number}({ty} %a)");
        let invoke = format!(
            "%x = invoke {call} to label %end unwind label %pad\npad:\nlandingpad {{ ptr, i32 }} cleanup\nbr label %end\n\
             end:\n%r = phi {ty} [%x, %entry], [%a, %pad]"
        );
        for body in [format!("%r = tail call {call}"), format!("%r = musttail call {call}"), invoke] {
            let case = Case::new(&[*ty], *ty, body).meaning(format!("%r = add {ty} %a, %a"));
            let attributes = "personality ptr @__gcc_personality_v0";
            cases.push(Case {
                support: vec![support.clone(), "declare i32 @__gcc_personality_v0(...)\n".into()],
                attributes,
                ..case
            });
        }
    }
    crate::case::check(cases, 4);
}
