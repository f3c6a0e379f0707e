//! The builder of debug information.

use sloyd::{CodeGenerator, DebugScope, DebugVariable, Encoding, Error, Module, Pipeline, Type};

use crate::common::{Folder, run, seeds};

#[test]
fn gdb_shows_every_kind_of_type() {
    let text = "@shape = global { ptr, [2 x i16], i8, i32, ptr } { ptr null, [2 x i16] [i16 3, i16 4], i8 1, i32 65, ptr null }";
    let mut module = Module::parse(text).unwrap();
    let unit = module.add_debug_unit("/src/a.toy", "C", "test").unwrap();
    let place = (module.context().debug_file("/src/a.toy"), 1);
    let node = module.add_debug_struct("node", place, 24).unwrap();
    let either = module.add_debug_union("either", place, 4).unwrap();
    let cx = module.context();
    let [short, byte, int] =
        [("short", 2), ("byte", 1), ("int", 4)].map(|(name, size)| cx.debug_basic_type(name, size, Encoding::Signed));
    let members = [
        ("next", cx.debug_pointer_type(Some(node)).unwrap(), 0),
        ("sides", cx.debug_array_type(cx.debug_typedef("length", short).unwrap(), 2).unwrap(), 8),
        ("colour", cx.debug_enum_type("colour", byte, &[("red", -1), ("green", 1)]).unwrap(), 12),
        ("tag", either, 16),
    ];
    let callback = cx.debug_function_pointer_type(None, &[int]).unwrap();
    let letter = cx.debug_basic_type("char", 1, Encoding::SignedChar);
    module.set_debug_members(either, &[("number", int, 0), ("letter", letter, 0)]).unwrap();
    module.set_debug_members(node, &members).unwrap();
    assert!(module.set_debug_members(node, &[("itself", node, 0)]).is_err());
    assert!(module.set_debug_members(node, &[("beyond", int, 22)]).is_err());
    assert!(module.set_debug_members(int, &[]).is_err());
    let shape = module.find("shape").unwrap().as_global().unwrap();
    module.describe_variable(shape, unit, "shape", place, node).unwrap();
    for name in ["before", "after"] {
        let hook = module.add_variable(name, Type::PTR, module.context().zero(Type::PTR).ok()).unwrap();
        module.describe_variable(hook, unit, name, place, callback).unwrap();
    }

    let folder = Folder::new();
    folder.write("a.o", CodeGenerator::default().object(&module).unwrap());
    run("opt-22", &["-disable-output"], module.to_string()).ok();
    assert_eq!(
        folder.quietly("cc -shared a.o -o a.so && gdb -q -nx -batch -ex 'p shape' -ex 'p after' a.so"),
        "$1 = {next = 0x0, sides = {3, 4}, colour = green, tag = {number = 65, letter = 65 'A'}}\n$2 = (void (*)(int)) 0x0\n"
    );
}

#[test]
fn the_retired_intrinsics_are_refused_with_advice() {
    let mut module = Module::new("");
    let ty = module.context().function_type(Type::VOID, &[Type::METADATA; 3]).unwrap();
    let error = module.add_function("llvm.dbg.declare", ty).unwrap_err();
    assert!(matches!(error, Error::Invalid { .. }) && error.to_string().contains("describe_address"), "{error}");
}

/// Scopes and variables are picked from all functions, so many calls are wrong.
#[test]
fn whatever_the_builder_accepts_verifies() {
    let mut refusals = 0;
    for seed in seeds(0..60) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut module = Module::new("random");
        let units = ["a", "b"].map(|name| module.add_debug_unit(name, "Rust", "").unwrap());
        let cx = module.context();
        let (file, int) = (cx.debug_file("a"), cx.debug_basic_type("", 8, Encoding::Unsigned));
        let ty = cx.function_type(Type::I64, &[Type::I64]).unwrap();
        let functions = ["f", "g", "h"].map(|name| module.add_function(name, ty).unwrap());
        let (mut scopes, mut variables): (Vec<DebugScope>, Vec<DebugVariable>) = Default::default();
        for function in functions {
            let edited = module.edit(function, |f| {
                let (entry, mut value) = (f.add_block("")?, f.arguments()[0]);
                let mut b = f.builder(entry);
                let slot = b.alloca(Type::I64)?;
                for _ in 0..40 {
                    let (line, column) = (random.u32(..3) * random.u32(..1 << 30), random.u32(..70_000));
                    let (scope, variable) = (random.choice(&scopes).copied(), random.choice(&variables).copied());
                    let outcome = match (random.u32(..9), scope, variable) {
                        (0, ..) => {
                            let parameters = vec![("x", int); random.usize(..3)];
                            let described = b.describe(units[random.usize(..2)], "", (file, line), None, &parameters);
                            described.map(|(scope, own)| (scopes.push(scope), variables.extend(own)).0)
                        }
                        (1, Some(scope), _) => b.add_debug_block(scope, line, column).map(|block| scopes.push(block)),
                        (2, Some(scope), _) => {
                            b.add_debug_variable(scope, "", line, int).map(|new| variables.push(new))
                        }
                        (3, Some(scope), _) => b.set_position(scope, line, column),
                        (4, _, Some(variable)) => {
                            b.describe_address(variable, if random.bool() { slot } else { value })
                        }
                        (5, _, Some(variable)) => {
                            b.describe_value(variable, if random.bool() { entry.into() } else { value })
                        }
                        (6, ..) => b.set_location(None),
                        (7, ..) => b.store(value, slot).map(drop),
                        _ => b.call(functions[random.usize(..3)], &[value]).map(|result| value = result),
                    };
                    refusals += usize::from(outcome.is_err());
                }
                b.ret(value)
            });
            edited.unwrap();
        }
        let checked = run("opt-22", &["-disable-output"], module.to_bitcode().unwrap());
        assert_eq!((checked.status, &*checked.err), (Some(0), ""), "seed {seed}");
        Pipeline::parse("default<O1>").unwrap().run(&mut module).unwrap();
        CodeGenerator::default().object(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
    assert!(refusals > 100);
}

#[test]
fn a_unit_has_a_file_and_a_record_follows_the_phis() {
    let mut module = Module::new("example");
    assert!(module.add_debug_unit("", "C", "test").is_err());
    let unit = module.add_debug_unit("a.toy", "C", "test").unwrap();
    let cx = module.context();
    let (file, int) = (cx.debug_file("a.toy"), cx.debug_basic_type("int", 8, Encoding::Signed));
    let function = module.add_function("f", cx.function_type(Type::I64, &[Type::I64]).unwrap()).unwrap();
    let edited = module.edit(function, |f| {
        let (_, parameters) = f.describe(unit, "f", (file, 1), Some(int), &[("x", int)])?;
        let (entry, next, x) = (f.add_block("entry")?, f.add_block("next")?, f.arguments()[0]);
        let mut b = f.builder(entry);
        b.jump(next)?;
        b.switch_to(next);
        let phi = b.phi(Type::I64, &[(x, entry)])?;
        b.ret(phi)?;
        f.builder_before(phi)?.describe_value(parameters[0], phi)
    });
    edited.unwrap();
    let text = module.to_string();
    assert!(text.find(" = phi ").unwrap() < text.find("#dbg_value").unwrap(), "{text}");
    let checked = run("opt-22", &["-disable-output"], module.to_bitcode().unwrap());
    assert_eq!((checked.status, &*checked.err), (Some(0), ""));
}
