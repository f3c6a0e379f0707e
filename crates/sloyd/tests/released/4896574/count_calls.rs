//! An instrumentation pass: the program counts the calls of each of its functions, and prints them when `main` returns.
//!
//!     clang-22 -c -emit-llvm program.c
//!     cargo run --example count_calls -- program.bc counting.bc
//!     clang-22 counting.bc -o counting && ./counting

use std::collections::HashMap;

use sloyd::{Error, Global, Linkage, Module, Opcode, Ordering, Pipeline, Result, RmwOp, Type};

/// Adds a function that prints the counters.
fn add_report(module: &mut Module, counters: &[(Global, Global)]) -> Result<Global> {
    let cx = module.context();
    let (report, printf) = (cx.function_type(Type::VOID, &[])?, cx.variadic_type(Type::I32, &[Type::PTR])?);
    let format = module.add_constant("format", cx.bytes("%lld %s\n\0"))?;
    let mut lines = Vec::new();
    for &(function, counter) in counters {
        let name = module.context().bytes([module.value(function).name_bytes(), b"\0"].concat());
        lines.push((counter, module.add_constant("name", name)?));
    }
    let report = module.add_function("report_calls", report)?;
    module.set_linkage(report, Linkage::Internal)?;
    module.edit(report, |f| {
        let (entry, printf) = (f.add_block("")?, f.declare("printf", printf)?);
        let mut b = f.builder(entry);
        for (counter, name) in lines {
            let count = b.load(Type::I64, counter)?;
            b.call(printf, &[format.into(), count, name.into()])?;
        }
        b.ret_void().map(|_| report)
    })
}

pub fn instrument(module: &mut Module) -> Result<()> {
    // What belongs to the whole module is made first. The pass then changes all functions at once.
    let mut counters = Vec::new();
    for function in module.functions().map(|function| function.id()).collect::<Vec<_>>() {
        let counter = module.add_variable("calls", Type::I64, Some(module.context().i64(0)))?;
        module.set_linkage(counter, Linkage::Internal)?;
        counters.push((function, counter));
    }
    let report = add_report(module, &counters)?;
    let counters: HashMap<_, _> = counters.into_iter().collect();
    let pass = Pipeline::new().then_run(|f| {
        let view = f.view();
        let Some(&counter) = counters.get(&view.id()) else { return Ok(()) };
        let start = view.blocks().next().and_then(|entry| entry.first_insertion_point());
        let (start, one) = (start.ok_or_else(|| Error::custom("no place to count"))?.id(), f.context().i64(1));
        let returns = view.instructions().filter(|inst| view.name() == "main" && inst.opcode() == Some(Opcode::Ret));
        let returns: Vec<_> = returns.map(|inst| inst.id()).collect();
        f.builder_before(start)?.atomic_rmw(RmwOp::Add, counter, one, Ordering::Monotonic)?;
        returns.into_iter().try_for_each(|ret| f.builder_before(ret)?.call(report, &[]).map(drop))
    });
    pass.run(module)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, output] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: count_calls INPUT OUTPUT.bc".into());
    };
    let mut module = Module::read(input)?;
    instrument(&mut module)?;
    Ok(std::fs::write(output, module.to_bitcode()?)?)
}
