//! From the builder to a call, in Sloyd's JIT and in LLVM's through inkwell; and Sloyd's memory over many modules.
//!
//!     LLVM_SYS_221_PREFIX=/usr/lib/llvm-22 cargo run --release --manifest-path tools/jit-benchmark/Cargo.toml
//!
//! Each round builds one function of ten instructions, runs `default<O2>`, compiles it for this processor, calls it and
//! frees it. What can be made once, such as the context, the target machine and the pipeline, is.

use std::error::Error;
use std::time::{Duration, Instant};

use inkwell::context::Context;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine};
use inkwell::{IntPredicate, OptimizationLevel};
use sloyd::{Jit, Module, Pipeline, Predicate, Type};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: i64 = 1000;
const MODULES: i64 = 100_000;
const ARGUMENTS: (i64, i64) = (1234, -56);

/// What the function of a round computes.
fn expected(round: i64) -> i64 {
    let (x, y) = ARGUMENTS;
    let (a, b) = ((x * y + round) ^ (x << 3), (x - y) & round);
    (if a < b { a } else { b }) + y
}

fn with_sloyd(jit: &mut Jit, passes: &Pipeline<'_>, round: i64) -> Result<i64> {
    let mut module = Module::new("round");
    let function = module.add_function("f", module.context().function_type(Type::I64, &[Type::I64; 2])?)?;
    module.edit(function, |f| {
        let (entry, arguments, cx) = (f.add_block("")?, f.arguments(), f.context());
        let (x, y, mut b) = (arguments[0], arguments[1], f.builder(entry));
        let product = b.mul(x, y)?;
        let (sum, shifted) = (b.add(product, cx.i64(round))?, b.shl(x, cx.i64(3))?);
        let (left, difference) = (b.xor(sum, shifted)?, b.sub(x, y)?);
        let right = b.and(difference, cx.i64(round))?;
        let is_less = b.compare(Predicate::Slt, left, right)?;
        let least = b.select(is_less, left, right)?;
        let result = b.add(least, y)?;
        b.ret(result)
    })?;
    jit.generator().set_target_of(&mut module)?;
    passes.run(&mut module)?;
    let handle = jit.add(module)?;
    // SAFETY: it only computes.
    let result = unsafe { jit.function::<fn(i64, i64) -> i64>("f")?.call(ARGUMENTS.0, ARGUMENTS.1) };
    jit.remove(handle)?;
    Ok(result)
}

fn with_llvm(context: &Context, machine: &TargetMachine, round: i64) -> Result<i64> {
    let (module, b, int) = (context.create_module("round"), context.create_builder(), context.i64_type());
    let function = module.add_function("f", int.fn_type(&[int.into(); 2], false), None);
    b.position_at_end(context.append_basic_block(function, ""));
    let [x, y] = [0, 1].map(|index| function.get_params()[index].into_int_value());
    let number = int.const_int(round as u64, true);
    let sum = b.build_int_add(b.build_int_mul(x, y, "")?, number, "")?;
    let left = b.build_xor(sum, b.build_left_shift(x, int.const_int(3, false), "")?, "")?;
    let right = b.build_and(b.build_int_sub(x, y, "")?, number, "")?;
    let least = b.build_select(b.build_int_compare(IntPredicate::SLT, left, right, "")?, left, right, "")?;
    b.build_return(Some(&b.build_int_add(least.into_int_value(), y, "")?))?;
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    module.run_passes("default<O2>", machine, PassBuilderOptions::create())?;
    let engine = module.create_jit_execution_engine(OptimizationLevel::Default)?;
    // SAFETY: it has this type, and only computes.
    Ok(unsafe { engine.get_function::<unsafe extern "C" fn(i64, i64) -> i64>("f")?.call(ARGUMENTS.0, ARGUMENTS.1) })
}

/// The time of each of some rounds.
fn time(times: &mut Vec<Duration>, mut run: impl FnMut(i64) -> Result<i64>) -> Result<()> {
    for round in 1..=ROUNDS / 10 {
        let start = Instant::now();
        let result = run(round)?;
        times.push(start.elapsed());
        assert_eq!(result, expected(round));
    }
    Ok(())
}

fn resident_kilobytes() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no resident size")?;
    Ok(line.trim().trim_end_matches(" kB").parse()?)
}

fn main() -> Result<()> {
    Target::initialize_native(&InitializationConfig::default())?;
    let (triple, context) = (TargetMachine::get_default_triple(), Context::create());
    let (cpu, features) = (TargetMachine::get_host_cpu_name(), TargetMachine::get_host_cpu_features());
    let (level, target) = (OptimizationLevel::Default, Target::from_triple(&triple)?);
    let machine = target
        .create_target_machine(&triple, cpu.to_str()?, features.to_str()?, level, RelocMode::PIC, CodeModel::Default)
        .ok_or("no target machine")?;
    let (mut jit, passes) = (Jit::new(), Pipeline::parse("default<O2>")?);

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..10 {
        time(&mut ours, |round| with_sloyd(&mut jit, &passes, round))?;
        time(&mut theirs, |round| with_llvm(&context, &machine, round))?;
    }
    let [ours, theirs] = [ours, theirs].map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e6
    });
    println!("median of {ROUNDS} rounds: Sloyd {ours:.0} µs, LLVM {theirs:.0} µs, {:.1} times as fast", theirs / ours);

    let before = resident_kilobytes()?;
    for round in 0..MODULES {
        assert_eq!(with_sloyd(&mut jit, &passes, round)?, expected(round));
    }
    println!("resident memory: {before} kB before {MODULES} more modules, {} kB after", resident_kilobytes()?);
    Ok(())
}
