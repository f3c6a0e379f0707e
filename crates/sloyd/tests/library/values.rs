//! What values offer, one topic a test.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sloyd::{Error, Flags, Form, Module, Opcode, Pipeline, Policy, Strip, Type, ValueRef};

pub fn local<'m>(module: &'m Module, name: &str) -> ValueRef<'m> {
    module.find_function("f").unwrap().find(name).unwrap()
}

pub fn edit<T>(
    module: &mut Module,
    change: impl FnOnce(&mut sloyd::FunctionMut<'_>) -> sloyd::Result<T>,
) -> sloyd::Result<T> {
    module.edit(module.find_function("f").unwrap().id(), change)
}

const POINTERS: &str = r#"
@g = global [4 x i32] zeroinitializer, align 4294967296
@near = alias i8, getelementptr inbounds (i8, ptr @g, i64 4)
@replaceable = weak alias i8, ptr @g
@absent = extern_weak global i16
declare ptr @same(ptr returned)
define void @f(ptr dereferenceable_or_null(12) align 8 %p, i64 %i, ptr byval(i32) %copy, ptr swifterror %error) {
entry:
  %far = addrspacecast ptr %p to ptr addrspace(1)
  %still = getelementptr [2 x i8], ptr addrspace(1) %far, i64 0, i64 0
  %back = call ptr @same(ptr %p)
  %washed = call ptr @llvm.launder.invariant.group.p0(ptr %back)
  %any = getelementptr inbounds i8, ptr %p, i64 %i
  %four = getelementptr inbounds i32, ptr %any, i64 1
  %wild = getelementptr i8, ptr %four, i64 -6
  %x = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 0
  %y = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 1
  %six = getelementptr i8, ptr @near, i64 2
  br label %next
next:
  %only = phi ptr [ %washed, %entry ]
  ret void
dead:
  %cycle = getelementptr i8, ptr %cycle, i64 0
  ret void
}"#;

#[test]
fn pointers_are_stripped_as_far_as_asked() {
    let module = Module::parse(POINTERS).unwrap();
    let at = |name| module.find(name).unwrap_or_else(|| local(&module, name));
    for (start, strip, end) in [
        ("still", Strip::SameRepresentation, "far"),
        ("still", Strip::Casts, "p"),
        ("back", Strip::Casts, "p"),
        ("only", Strip::Casts, "only"),
        ("only", Strip::ForAliasAnalysis, "p"),
        ("four", Strip::InBoundsConstantOffsets, "any"),
        ("four", Strip::InBoundsOffsets, "p"),
        ("wild", Strip::InBoundsOffsets, "wild"),
        ("replaceable", Strip::CastsAndAliases, "replaceable"),
        ("cycle", Strip::Casts, "cycle"),
    ] {
        assert_eq!(at(start).strip(strip), at(end), "{start} by {strip:?}");
    }
    assert_eq!(at("wild").strip_constant_offsets(Flags::empty()), (at("any"), -2));
    assert_eq!(at("wild").strip_constant_offsets(Flags::INBOUNDS), (at("wild"), 0));
    let offsets = [("six", "g"), ("g", "six"), ("x", "y"), ("x", "any")].map(|(a, b)| at(a).offset_from(at(b)));
    assert_eq!(offsets, [Some(6), Some(-6), Some(-4), None]);
    let promises = ["p", "copy", "g", "absent"].map(|name| at(name).dereferenceable());
    let promises = promises.map(|promise| (promise.bytes, promise.can_be_null, promise.can_be_freed));
    assert_eq!(promises, [(12, true, true), (4, false, false), (16, false, false), (2, true, false)]);
    assert_eq!(["g", "p", "any"].map(|name| at(name).known_alignment()), [1 << 32, 8, 1]);
    let [entry, next] = ["entry", "next"].map(|name| at(name).as_block().unwrap().id());
    assert_eq!(["only", "p"].map(|name| at(name).translate_phi(next, entry)), [Some(at("washed")), Some(at("p"))]);
    assert!(at("error").is_swift_error() && !at("p").is_swift_error());
}

#[test]
fn assumptions_can_be_dropped() {
    let text = r#"define i8 @f(ptr %p) {
      call void @llvm.assume(i1 true) [ "nonnull"(ptr %p), "align"(ptr %p, i64 8) ]
      %v = load i8, ptr %p
      ret i8 %v
    }"#;
    let mut module = Module::parse(text).unwrap();
    let (p, v) = (local(&module, "p"), local(&module, "v"));
    assert_eq!((p.use_count(), p.undroppable_uses().count(), p.single_user()), (3, 1, None));
    assert_eq!((p.single_undroppable_use().map(|one| one.user()), p.unique_undroppable_user()), (Some(v), Some(v)));
    let p = p.id();
    edit(&mut module, |f| f.drop_droppable_uses(p, |one| one.index() == 1)).unwrap();
    assert!(module.to_string().contains(r#"[ "ignore"(ptr poison), "align"(ptr %p, i64 8) ]"#), "{module}");
    module.verify().unwrap();
}

#[test]
fn metadata_follows_only_a_whole_replacement() {
    let mut module = Module::parse(
        "define i8 @f(i8 %x, i8 %y, i8 %z) {\nentry:\n  %a = add i8 %x, 1\n  br label %out\nout:\n  ret i8 %x\n}",
    )
    .unwrap();
    let [x, y, z, a] = ["x", "y", "z", "a"].map(|name| local(&module, name).id());
    let entry = local(&module, "entry").as_block().unwrap().id();
    let held = |f: &sloyd::FunctionMut<'_>, operand| match f.value(operand).form() {
        Form::ValuesAsMetadata(values) => values[0].as_operand(),
        _ => panic!("it holds a value"),
    };
    let checked = edit(&mut module, |f| {
        let (of_x, of_a) = (f.value_as_operand(x)?, f.value_as_operand(a)?);
        f.replace_uses_outside(x, y, entry)?;
        assert!(f.value(x).has_one_use() && f.value(y).has_one_use());
        f.replace_non_metadata_uses(x, y)?;
        assert!(f.value(x).is_unused() && f.value(x).is_used_by_metadata());
        f.replace_all_uses(x, z)?;
        f.erase(a)?;
        Ok([held(f, of_x), held(f, of_a)])
    });
    assert_eq!(checked.unwrap(), ["i8 %z", "i8 poison"]);
}

#[test]
fn a_global_is_replaced_inside_constants_and_metadata() {
    let text = "@old = global i8 0\n@new = global i8 0\n@table = global { ptr, i64 } { ptr @old, i64 ptrtoint (ptr getelementptr (i8, ptr @old, i64 1) to i64) }
                !named = !{!0}\n!0 = !{ptr @old}";
    let mut module = Module::parse(text).unwrap();
    let [old, new] = ["old", "new"].map(|name| module.find(name).unwrap().as_global().unwrap());
    let initializer = module.find("table").unwrap().operand(0).unwrap().id();
    assert!(matches!(module.remove_global(old), Err(Error::InUse)));
    module.replace_all_uses(old, new).unwrap();
    module.remove_global(old).unwrap();
    assert_eq!(
        module.to_string(),
        Module::parse(text.replace("@old = global i8 0", "").replace("@old", "@new")).unwrap().to_string()
    );
    assert!(matches!((module.try_value(old), module.try_value(initializer)), (Err(Error::Stale), Err(Error::Stale))));
    let node = module.named_metadata("named").next().unwrap();
    let cx = module.context();
    assert_eq!(
        (node.to_string(), cx.metadata_tuple(&[cx.metadata_constant(new).unwrap()]).unwrap()),
        ("!0 = !{ptr @new}".into(), node.id())
    );
}

#[test]
fn flags_types_and_attachments_change() {
    let mut module = Module::parse(
        "define i1 @f(ptr %p) {\n  %v = load volatile i8, ptr %p\n  %c = icmp samesign eq i8 %v, 0\n  ret i1 %c\n}",
    )
    .unwrap();
    let [v, c] = ["v", "c"].map(|name| local(&module, name).id());
    assert_eq!([v, c].map(|inst| module.value(inst).optional_flags()), [Flags::empty(), Flags::SAMESIGN]);
    let changed = edit(&mut module, |f| {
        let cx = f.context();
        assert!(f.set_flags(c, Flags::NSW).is_err() && f.set_operand(c, 1, cx.i32(0)).is_err());
        f.set_type(v, Type::I32)?;
        assert!(f.view().verify().is_err());
        f.set_operand(c, 1, cx.i32(7))?;
        f.set_alignment(v, 4)?;
        f.set_attachment(v, "mine", Some(cx.metadata_tuple(&[cx.metadata_string("note")])?))?;
        [v, c].into_iter().try_for_each(|inst| f.clear_optional_flags(inst))
    });
    changed.and_then(|()| module.verify()).unwrap();
    let lines = [v, c].map(|inst| module.value(inst).to_string());
    assert_eq!(lines, ["%v = load volatile i32, ptr %p, align 4, !mine !0", "%c = icmp eq i32 %v, 7"]);
}

#[test]
fn a_block_is_erased_with_its_entries_in_phis() {
    let text = "define i8 @f(i8 %x) {\nentry:\n  br label %out\ndead:\n  %a = add i8 %x, 1\n  %b = add i8 %a, 1\n  br label %out
                out:\n  %r = phi i8 [ %b, %dead ], [ %x, %entry ]\n  ret i8 %r\n}";
    let mut module = Module::parse(text).unwrap();
    let [dead, out] = ["dead", "out"].map(|name| local(&module, name).as_block().unwrap().id());
    let watch = module.watch(local(&module, "a").id(), Policy::Tracking).unwrap();
    assert!(matches!(edit(&mut module, |f| f.erase_block(out)), Err(Error::InUse)));
    edit(&mut module, |f| f.erase_block(dead)).and_then(|()| module.verify()).unwrap();
    assert_eq!((local(&module, "r").to_string(), watch.get()), ("%r = phi i8 [ %x, %entry ]".into(), None));
    assert!(matches!(edit(&mut module, |f| f.builder(dead).unreachable()), Err(Error::Stale)));
}

#[test]
fn the_builder_refuses_what_is_ill_typed_and_leaves_nothing() {
    let mut module = Module::parse("define void @f(i8 %x, ptr %p) {\n  ret void\n}").unwrap();
    let (before, other) = (module.to_string(), Module::new("other"));
    let foreign = other.context().array_type(Type::I8, 2).unwrap();
    let refusals = edit(&mut module, |f| {
        let ([x, p], ret) = (f.arguments().try_into().unwrap(), f.view().instructions().next().unwrap().id());
        let mut b = f.builder_before(ret)?;
        let block = b.current_block()?;
        Ok([
            b.fadd(x, x),
            b.load(Type::I8, x),
            b.load(foreign, p),
            b.cast(Opcode::Trunc, x, Type::I32),
            b.extract_value(x, &[0]),
            b.gep(Type::I8, p, &[x, x]),
            b.branch(x, block, block),
            b.call_intrinsic("llvm.ctpop", Type::PTR, &[p]),
            b.ret(x),
            b.builder(block).ret_void(),
        ])
    });
    assert!(refusals.unwrap().iter().all(Result::is_err));
    assert_eq!(module.to_string(), before);
}

#[test]
fn own_passes_give_the_same_at_any_thread_count() {
    let text: String =
        (0..900).map(|n| format!("define i{0} @f{n}(i{0} %x) {{\n  ret i{0} %x\n}}\n", 1 + n % 70)).collect();
    let counted = |threads| {
        let mut module = Module::parse(&text).unwrap();
        let pipeline = Pipeline::new().then_run(|f| {
            let (x, ret) = (f.arguments()[0], f.view().instructions().next().unwrap().id());
            let ty = f.value(x).ty().id();
            let count = f.builder_before(ret)?.call_intrinsic("llvm.ctpop", ty, &[x])?;
            f.set_operand(ret, 0, count)
        });
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| pipeline.run(&mut module).and_then(|()| module.to_bitcode())).unwrap()
    };
    let module = Module::parse(counted(1)).unwrap();
    assert_eq!((module.globals().count(), module.find("llvm.ctpop.i7").unwrap().calls().count()), (970, 13));
    assert!(counted(1) == counted(7));
    let breaking = Pipeline::new().then_run(|f| f.add_block("").map(drop));
    assert!(
        breaking.run(&mut Module::parse(&text).unwrap()).unwrap_err().to_string().starts_with("in '@f0': every block")
    );
}

#[test]
#[should_panic(expected = "another module or function")]
fn reading_through_a_foreign_handle_panics() {
    let [one, other] = [(); 2].map(|()| Module::parse("define void @f(i8 %x) {\n  ret void\n}").unwrap());
    other.value(local(&one, "x"));
}

#[test]
fn threads_share_a_module() {
    let module = Module::parse(POINTERS).unwrap();
    let ask = || (module.find("g").unwrap().use_count(), module.context().array_type(Type::I8, 77).unwrap());
    let answers = std::thread::scope(|scope| [scope.spawn(ask), scope.spawn(ask)].map(|thread| thread.join().unwrap()));
    assert_eq!(answers, [(2, ask().1); 2]);
}

#[test]
fn a_whole_optimizer_refuses_a_coroutine_that_it_cannot_lower() {
    let text = "define void @task() presplitcoroutine {\n  call ptr @llvm.coro.async.resume()\n  ret void\n}";
    let mut module = Module::parse(text).unwrap();
    let error = Pipeline::parse("default<O2>").unwrap().run(&mut module).unwrap_err();
    assert!(error.to_string().contains("'@task' makes or uses a coroutine"), "{error}");
}

#[test]
fn a_panic_in_a_pass_or_an_edit_leaves_the_module_whole() {
    let mut module = Module::parse(
        "define i8 @f(i8 %x) {\n  %y = or i8 %x, 0\n  ret i8 %y\n}\ndefine void @g() {\n  ret void\n}\ndeclare void @h()",
    )
    .unwrap();
    let [x, y] = ["x", "y"].map(|name| local(&module, name).id());
    let watch = module.watch(y, Policy::Tracking).unwrap();
    let give_up = |f: &mut sloyd::FunctionMut<'_>| -> sloyd::Result<()> {
        f.declare(&format!("for_{}", f.view().name()), f.context().function_type(Type::VOID, &[])?)?;
        std::panic::resume_unwind(Box::new(f.view().name().into_owned()))
    };
    let h = module.find("h").unwrap().as_global().unwrap();
    let panics = [
        catch_unwind(AssertUnwindSafe(|| Pipeline::new().then_run(give_up).run(&mut module))),
        catch_unwind(AssertUnwindSafe(|| module.edit(h, give_up))),
    ];
    assert_eq!(panics.map(|panic| *panic.unwrap_err().downcast::<String>().unwrap()), ["f", "h"]);
    assert!(["h", "for_f", "for_g", "for_h"].iter().all(|name| module.find(name).unwrap().is_declaration()));
    Pipeline::parse("instcombine").unwrap().run(&mut module).unwrap();
    assert_eq!(watch.get(), Some(x));
}

#[test]
fn the_uses_of_a_global_keep_an_order_until_the_module_changes() {
    let mut module = Module::parse("@g = global i8 0\n@a = global ptr @g\n@b = global ptr @g").unwrap();
    let g = module.find("g").unwrap().id();
    let users = |module: &Module| module.value(g).users().map(ValueRef::name).collect::<String>();
    module.reverse_uses(g).unwrap();
    assert_eq!(users(&module), "ba");
    module.set_name(g, "h").unwrap();
    assert_eq!(users(&module), "ab");
}

/// A field could take any of these away unnoticed.
#[test]
fn types_keep_their_traits() {
    fn shared<T: Send + Sync + std::fmt::Debug>() {}
    fn sent<T: Send + std::fmt::Debug>() {}
    use sloyd::*;
    shared::<(Module, LazyModule, Context, Pipeline, Error, Watch, Event, Call, Attribute, CallingConv)>();
    shared::<(Value, Block, Global, Type, Metadata, Flags, Form, TypeForm, Use)>();
    shared::<(ValueRef, BlockRef, FunctionRef, TypeRef, MetadataRef)>();
    sent::<(Policy, Analyses, FunctionMut, Builder)>();

    let module = Module::parse("define i8 @f(i8 %x) {\ntop:\n  br label %out\nout:\n  ret i8 %x\n}").unwrap();
    let f = module.find_function("f").unwrap();
    let forms: Vec<_> = f.instructions().map(ValueRef::form).collect();
    assert_eq!(format!("{f:?} {forms:?}"), "@f [Jump(%out), Return(Some(i8 %x))]");
    assert_eq!(f.blocks().next().unwrap().successors().next(), f.blocks().nth(1));
}
