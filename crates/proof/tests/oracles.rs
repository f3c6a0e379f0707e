//! Random functions of constants, judged by programs that share no code with ours: `lli-22` and `opt-22`.

use std::io::Write;
use std::process::{Command, Stdio};

use sloyd_ir::{Const, Float, Function, Int, Module, Opcode, Value};
use sloyd_proof::check::{Options, Verdict, check};
use sloyd_proof::generate::{self, Recipe};
use sloyd_proof::solve::{Solver, SolverOptions};
use sloyd_proof::{Outcome, interpret};
use sloyd_semantics::fold;

fn run(program: &str, arguments: &[&str], input: &str) -> String {
    let mut command = Command::new(program);
    let child = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|cause| panic!("{program} is needed: {cause}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{program} failed");
    String::from_utf8(output.stdout).unwrap()
}

fn functions(count: u64, recipe: Recipe) -> String {
    (0..count).map(|seed| generate::function(&format!("f{seed}"), seed, recipe)).collect()
}

fn parse(text: &str) -> Module {
    let module = sloyd_text::parse(text).unwrap();
    sloyd_ir::verify(&module).unwrap();
    module
}

/// The lanes that a function returns, where the semantics leaves no choice.
fn known_result(function: Function<'_>) -> Option<Vec<Int>> {
    match interpret(function, &[]) {
        Outcome::Returned(lanes) => lanes.into_iter().collect(),
        _ => None,
    }
}

/// With no optimization, `lli` runs each instruction on the processor or folds it in its code generator.
#[test]
fn the_interpreter_agrees_with_lli() {
    let recipe = Recipe { most_instructions: 4, has_arguments: false, has_undefined: false, has_flags: true };
    let module = parse(&functions(1200, recipe));
    let (mut text, mut main, mut expected) = (String::new(), String::new(), Vec::new());
    for (index, function) in module.functions().enumerate() {
        let (source, ty) = (sloyd_text::print_function(function), function.signature().result);
        // These need a run-time library or a C library that may not be there.
        let needs_support = ["half", "i128", "i136", "mumnum", "roundeven"].iter().any(|word| source.contains(word));
        let Some(lanes) = known_result(function).filter(|_| !needs_support) else { continue };
        let whole = lanes.into_iter().reduce(|low, high| high.concat(&low)).unwrap();
        let (ty, width) = (sloyd_text::type_to_string(&module.cx, ty), whole.width());
        main += &format!("%r{index} = call {ty} @f{index}()\n%b{index} = bitcast {ty} %r{index} to i{width}\n");
        main += &format!(
            "%e{index} = icmp eq i{width} %b{index}, {whole}\n%c{index} = select i1 %e{index}, i32 61, i32 33\n"
        );
        main += &format!("call i32 @putchar(i32 %c{index})\n");
        text += &source;
        expected.push(source);
    }
    let program = format!("{text}declare i32 @putchar(i32)\ndefine i32 @main() {{\n{main}ret i32 0\n}}\n");
    let marks = run("lli-22", &["-O0", "-"], &program);
    assert!(marks.len() == expected.len() && marks.len() > 400, "{} of {} ran", marks.len(), expected.len());
    let wrong: String = expected.into_iter().zip(marks.chars()).filter(|&(_, mark)| mark != '=').map(|x| x.0).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// What a function of constants folds to.
fn folded(function: Function<'_>) -> Option<Const> {
    let mut values = vec![None; function.inst_slots()];
    for inst in function.all_insts() {
        let value = |&operand: &Value| operand.as_const().or_else(|| values[operand.as_inst()?.index()]);
        let operands = function.operands(inst).iter().map(value).collect::<Option<Vec<_>>>()?;
        let data = &function[inst];
        values[inst.index()] = match (data.opcode, function.intrinsic(inst)) {
            (Opcode::Ret, _) => return Some(operands[0]),
            (_, Some(intrinsic)) => {
                fold::intrinsic(function.cx, &intrinsic.name()[5..], data.ty, operands.split_last()?.1)
            }
            _ => fold::instruction(function.cx, data.opcode, data.flags, data.detail, data.ty, &operands),
        };
    }
    None
}

/// Each function's folded result as text, with the NaNs that the reference leaves open made alike.
fn spell(function: Function<'_>) -> Option<String> {
    let (cx, value) = (function.cx, folded(function)?);
    let lanes = cx.elements(value).unwrap_or_else(|| vec![value]).into_iter();
    let lane = |lane: Const| match cx.as_float(lane).is_some_and(Float::is_nan) {
        true => "nan".to_owned(),
        false => sloyd_text::value_to_string(function, lane.into()),
    };
    Some(lanes.map(lane).collect::<Vec<_>>().join(", "))
}

#[test]
fn folding_agrees_with_opt() {
    let recipe = Recipe { most_instructions: 1, has_arguments: false, has_undefined: true, has_flags: false };
    let text = functions(20_000, recipe);
    let (ours, theirs) = (parse(&text), parse(&run("opt-22", &["-S", "-passes=instsimplify"], &text)));
    let (mut compared, mut wrong) = (0, String::new());
    for (own, other) in ours.functions().zip(theirs.functions()).filter(|(_, other)| other.all_insts().count() == 1) {
        let source = sloyd_text::print_function(own);
        // Any refinement is right for poison and undef. Only the plain instructions are held to `opt`'s own choice.
        let is_open = ["call", "bitcast", "fpext"].iter().any(|word| source.contains(word))
            && ["undef", "poison"].iter().any(|word| source.contains(word));
        if is_open || source.contains("sdiv") && interpret(own, &[]) == Outcome::UndefinedBehaviour {
            continue;
        }
        compared += 1;
        if spell(own) != spell(other) {
            wrong += &format!(
                "{} ours {:?}, opt's {:?}\n",
                source.lines().find(|l| l.contains("%v0 =")).unwrap(),
                spell(own),
                spell(other)
            );
        }
    }
    assert!(compared > 18_000 && wrong.is_empty(), "{compared} compared\n{wrong}");
}

/// The answers for `undef` are a table, not a consequence of the semantics, so they are checked against it.
#[test]
fn folding_refines() {
    let recipe = Recipe { most_instructions: 1, has_arguments: false, has_undefined: true, has_flags: true };
    let module = parse(&functions(12_000, recipe));
    let mut solver = Solver::new(SolverOptions { effort: 300_000, ..SolverOptions::find(None) });
    let (mut proved, mut wrong) = (0, String::new());
    for function in module.functions() {
        let source = sloyd_text::print_function(function);
        // Solving for an undef operand is only quick at a few bits.
        let bits = |&operand: &Value| function.cx.bit_size(function.type_of(operand)).map_or(0, |size| size.min);
        let is_narrow = function
            .all_insts()
            .flat_map(|inst| function.operands(inst).split_last().map_or(&[][..], |x| x.1))
            .all(|x| bits(x) <= 16);
        let Some(value) = folded(function).filter(|_| is_narrow && source.contains("undef")) else { continue };
        let value = sloyd_text::value_to_string(function, value.into());
        let ty = sloyd_text::type_to_string(function.cx, function.signature().result);
        let target = parse(&format!("define {ty} @f() {{\n  ret {value}\n}}"));
        match check(function, target.functions().next().unwrap(), Options::default(), &mut solver) {
            Verdict::Proved => proved += 1,
            Verdict::Refuted(_) => wrong += &format!("{source}folds to {value}\n"),
            Verdict::Undecided(_) => {}
        }
    }
    assert!(proved > 300 && wrong.is_empty(), "{proved} proved\n{wrong}");
}

#[test]
fn addresses_and_loads_fold_as_in_opt() {
    const GLOBALS: &str = r#"
        @a = global [8 x i32] zeroinitializer, align 16
        @b = global i64 0
        @weak = extern_weak global i8
        @text = constant [6 x i8] c"abcde\00"
        @mixed = constant {i8, i32, ptr, <2 x i16>} {i8 1, i32 u0x3F800002, ptr @b, <2 x i16> <i16 3, i16 4>}
        @replaceable = weak constant i8 1
        @other_name = alias i8, getelementptr (i8, ptr @text, i64 2)
    "#;
    const CASES: [(&str, &str); 28] = [
        ("ptr", "getelementptr [8 x i32], ptr @a, i64 0, i64 3"),
        ("ptr", "getelementptr i32, ptr @a, i64 9"),
        ("ptr", "getelementptr inbounds i16, ptr getelementptr inbounds (i32, ptr @a, i64 4), i32 -1"),
        ("ptr", "getelementptr i8, ptr @weak, i64 1"),
        ("ptr", "getelementptr i32, ptr null, i64 2"),
        ("ptr", "getelementptr i32, ptr inttoptr (i64 100 to ptr), i64 2"),
        ("ptr", "inttoptr i64 ptrtoint (ptr @a to i64) to ptr"),
        ("i32", "ptrtoint ptr getelementptr (i32, ptr null, i64 5) to i32"),
        ("i64", "sub i64 ptrtoint (ptr getelementptr (i32, ptr @a, i64 5) to i64), ptrtoint (ptr @a to i64)"),
        ("i64", "and i64 ptrtoint (ptr @a to i64), 15"),
        ("i1", "icmp eq ptr @a, null"),
        ("i1", "icmp eq ptr @weak, null"),
        ("i1", "icmp ne ptr @a, @b"),
        ("i1", "icmp eq ptr getelementptr inbounds (i8, ptr @a, i64 32), @b"),
        ("i1", "icmp ult ptr @a, getelementptr inbounds (i8, ptr @a, i64 4)"),
        ("i1", "icmp ne i64 ptrtoint (ptr @b to i64), 0"),
        ("i16", "load i16, ptr getelementptr (i8, ptr @text, i64 1)"),
        ("i8", "load i8, ptr getelementptr (i8, ptr @text, i64 6)"),
        ("i8", "load i8, ptr @other_name"),
        ("i8", "load i8, ptr @replaceable"),
        ("i64", "load i64, ptr @b"),
        ("i64", "load i64, ptr @mixed"),
        ("float", "load float, ptr getelementptr (i8, ptr @mixed, i64 4)"),
        ("ptr", "load ptr, ptr getelementptr (i8, ptr @mixed, i64 8)"),
        ("i64", "load i64, ptr getelementptr (i8, ptr @mixed, i64 8)"),
        ("i32", "load i32, ptr getelementptr (i8, ptr @mixed, i64 8)"),
        ("<4 x i8>", "load <4 x i8>, ptr getelementptr (i8, ptr @mixed, i64 16)"),
        ("<4 x i3>", "bitcast <2 x i6> <i6 9, i6 50> to <4 x i3>"),
    ];
    let define = |(index, (ty, text))| format!("define {ty} @f{index}() {{\n  %r = {text}\n  ret {ty} %r\n}}\n");
    let mut wrong = String::new();
    for layout in ["e", "E"] {
        let definitions: String = CASES.into_iter().enumerate().map(define).collect();
        let text = format!("target datalayout = \"{layout}\"\n{GLOBALS}{definitions}");
        let (ours, theirs) = (parse(&text), parse(&run("opt-22", &["-S", "-passes=instsimplify"], &text)));
        for ((own, other), (_, case)) in ours.functions().zip(theirs.functions()).zip(CASES) {
            let (own, other) = (spell(own), spell(other).filter(|_| other.all_insts().count() == 1));
            wrong.extend((own != other).then(|| format!("{layout}: {case}: ours {own:?}, opt's {other:?}\n")));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}
