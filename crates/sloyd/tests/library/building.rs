//! The rarer things that the builder makes, and what LLVM makes of them.

use sloyd::{
    Assembly, AttrKind, AttrPlace, Attribute, Call, CallingConv, Error, Flags, Form, Global, Module, Opcode, Ordering,
    TailKind, Type,
};

use crate::common::{assert_same_text, output_of, run};

fn global(module: &Module, name: &str) -> Global {
    module.find(name).unwrap().as_global().unwrap()
}

/// `@f` must read as expected, here and in the bitcode as LLVM verifies and prints it.
#[track_caller]
fn assert_built(module: &Module, expected: &str) {
    assert_same_text(&module.find("f").unwrap().to_string(), expected, "ours");
    let theirs = run("opt-22", &["-S"], module.to_bitcode().unwrap()).ok();
    assert!(theirs.contains(expected), "{theirs}");
}

#[test]
fn a_built_program_catches_an_exception_and_runs_assembly() -> sloyd::Result<()> {
    let mut module = Module::parse(
        r#"@_ZTIi = external constant ptr
        @format = constant [4 x i8] c"%d\0A\00"
        declare i32 @__gxx_personality_v0(...)
        declare ptr @__cxa_allocate_exception(i64)
        declare void @__cxa_throw(ptr, ptr, ptr)
        declare ptr @__cxa_begin_catch(ptr)
        declare i32 @printf(ptr, ...)
        declare void @throws()
        declare i32 @main()"#,
    )?;
    let [int, format, personality, allocate, throw, begin_catch, printf, throws, main] = [
        "_ZTIi",
        "format",
        "__gxx_personality_v0",
        "__cxa_allocate_exception",
        "__cxa_throw",
        "__cxa_begin_catch",
        "printf",
        "throws",
        "main",
    ]
    .map(|name| global(&module, name));
    let exception = module.context().struct_type(&[Type::PTR, Type::I32])?;
    module.edit(throws, |f| {
        let (cx, [entry, never, cleanup]) = (f.context(), ["", "", ""].map(|name| f.add_block(name).unwrap()));
        let mut b = f.builder(entry);
        let thrown = b.call(allocate, &[cx.i64(4)])?;
        b.store(cx.i32(41), thrown)?;
        b.invoke(&Call::new(throw, &[thrown, int.into(), cx.zero(Type::PTR)?]), never, cleanup)?;
        b.switch_to(never);
        b.unreachable()?;
        b.switch_to(cleanup);
        assert!(b.landing_pad(exception, false, &[]).is_err() && b.landing_pad(exception, true, &[thrown]).is_err());
        let pad = b.landing_pad(exception, true, &[])?;
        b.cmpxchg(thrown, cx.i32(41), cx.i32(42), Ordering::SeqCst, Ordering::Monotonic)?;
        assert!(b.resume(entry).is_err());
        b.resume(pad)
    })?;
    module.edit(main, |f| {
        let (cx, [entry, normal, caught]) = (f.context(), ["", "", ""].map(|name| f.add_block(name).unwrap()));
        let mut b = f.builder(entry);
        b.invoke(&Call::new(throws, &[]), normal, caught)?;
        b.switch_to(normal);
        b.ret(cx.i32(1))?;
        b.switch_to(caught);
        let pad = b.landing_pad(exception, false, &[int.into()])?;
        let object = b.extract_value(pad, &[0])?;
        let address = b.call(begin_catch, &[object])?;
        let number = b.load(Type::I32, address)?;
        let ty = cx.function_type(Type::I32, &[Type::I32])?;
        assert!(b.call_with(&Call::assembly(ty, Assembly::new("", "=r"), &[number])).is_err());
        let same = b.call_with(&Call::assembly(ty, Assembly::new("", "=r,0"), &[number]))?;
        b.call(printf, &[format.into(), same])?;
        b.ret(cx.i32(0))
    })?;
    assert!(module.verify().unwrap_err().to_string().contains("needs a personality"));
    [throws, main].into_iter().try_for_each(|function| module.set_personality(function, Some(personality)))?;
    assert_eq!(output_of("clang++-22", &[], &module.to_bitcode()?), "42\n");
    Ok(())
}

#[test]
fn funclets() -> sloyd::Result<()> {
    let mut module = Module::parse("declare void @f()\ndeclare i32 @__CxxFrameHandler3(...)")?;
    let f = global(&module, "f");
    module.set_personality(f, Some(global(&module, "__CxxFrameHandler3")))?;
    module.edit(f, |body| {
        let [entry, switch, handler, cleanup, done] =
            ["entry", "switch", "handler", "cleanup", "done"].map(|name| body.add_block(name).unwrap());
        let (cx, mut b) = (body.context(), body.builder(entry));
        assert!(b.invoke(&Call::new(f, &[]).tail_kind(TailKind::Tail), done, switch).is_err());
        assert!(b.invoke(&Call::new(f, &[]).bundle("deopt", &[done.into()]), done, switch).is_err());
        b.invoke(&Call::new(f, &[]), done, switch)?;
        b.switch_to(switch);
        assert!(b.catch_switch(None, &[], None).is_err());
        let switch = b.catch_switch(None, &[handler], Some(cleanup))?;
        b.switch_to(handler);
        let pad = b.catch_pad(switch, &[cx.i32(64)])?;
        assert!(b.cleanup_ret(pad, None).is_err() && b.cleanup_pad(Some(switch), &[]).is_err());
        let call = b.call_with(&Call::new(f, &[]).bundle("funclet", &[pad]))?;
        assert_eq!(b.value(call).bundles().collect::<Vec<_>>(), [("funclet".into(), vec![b.value(pad)])]);
        b.catch_ret(pad, done)?;
        b.switch_to(cleanup);
        let pad = b.cleanup_pad(None, &[])?;
        b.cleanup_ret(pad, None)?;
        b.switch_to(done);
        b.ret_void()
    })?;
    assert_built(
        &module,
        r#"define void @f() personality ptr @__CxxFrameHandler3 {
entry:
  invoke void @f()
          to label %done unwind label %switch

switch:                                           ; preds = %entry
  %0 = catchswitch within none [label %handler] unwind label %cleanup

handler:                                          ; preds = %switch
  %1 = catchpad within %0 [i32 64]
  call void @f() [ "funclet"(token %1) ]
  catchret from %1 to label %done

cleanup:                                          ; preds = %switch
  %2 = cleanuppad within none []
  cleanupret from %2 unwind to caller

done:                                             ; preds = %handler, %entry
  ret void
}"#,
    );
    Ok(())
}

#[test]
fn accesses_attributes_and_constants() -> sloyd::Result<()> {
    let mut module = Module::parse("@g = global [4 x i32] zeroinitializer\ndeclare i32 @f(ptr)")?;
    let [f, g] = ["f", "g"].map(|name| global(&module, name));
    let first = AttrPlace::Parameter(0);
    module.add_attribute(f, first, Attribute::Bytes(AttrKind::Dereferenceable, 4))?;
    let misfits = [
        (AttrPlace::Parameter(1), AttrKind::NonNull.into()),
        (AttrPlace::Result, AttrKind::NonNull.into()),
        (first, AttrKind::ByVal.into()),
        (first, Attribute::Bytes(AttrKind::Align, 3)),
        (AttrPlace::Function, Attribute::Bytes(AttrKind::Memory, 1)),
    ];
    assert!(misfits.into_iter().all(|(place, attribute)| module.add_attribute(f, place, attribute).is_err()));
    module.edit(f, |body| {
        let (cx, p) = (body.context(), body.arguments()[0]);
        let [entry, next] = ["entry", "next"].map(|name| body.add_block(name).unwrap());
        let mut b = body.builder(entry);
        let (load, store) = (b.load(Type::I32, p)?, b.store(cx.undef(Type::I32)?, p)?);
        b.set_flags(load, Flags::VOLATILE)?;
        b.set_ordering(store, Ordering::Release)?;
        assert!(b.set_ordering(load, Ordering::Release).is_err() && b.fence(Ordering::Monotonic).is_err());
        assert!(matches!(b.value(load).form(), Form::Load { volatile: true, ordering: Ordering::NotAtomic, .. }));
        assert!(matches!(b.value(store).form(), Form::Store { volatile: false, ordering: Ordering::Release, .. }));
        b.fence(Ordering::Acquire)?;
        let second = cx.const_gep(Type::I32, Flags::INBOUNDS, g, &[cx.i64(1)])?;
        assert!(b.cmpxchg(second, cx.i64(0), load, Ordering::AcqRel, Ordering::Acquire).is_err());
        let exchange = b.cmpxchg(second, cx.i32(0), load, Ordering::AcqRel, Ordering::Acquire)?;
        b.set_flags(exchange, Flags::WEAK)?;
        b.va_arg(Type::I64, p)?;
        let call = b.call(f, &[p])?;
        b.add_attribute(call, first, AttrKind::ReadOnly)?;
        assert!(b.add_attribute(call, first, AttrKind::WriteOnly).is_err());
        let goto = Call::assembly(
            cx.function_type(Type::VOID, &[Type::PTR])?,
            Assembly::new("nop", "*m").side_effects(),
            &[p],
        );
        b.callbr(&goto.attribute(first, Attribute::Type(AttrKind::ElementType, Type::I8)), next, &[])?;
        b.switch_to(next);
        let address = cx.const_cast(Opcode::PtrToInt, g, Type::I32)?;
        b.ret(cx.const_binary(Opcode::Sub, Flags::NSW, cx.i32(1), address)?)
    })?;
    assert_built(
        &module,
        r#"define i32 @f(ptr dereferenceable(4) %0) {
entry:
  %1 = load volatile i32, ptr %0, align 4
  store atomic i32 undef, ptr %0 release, align 4
  fence acquire
  %2 = cmpxchg weak ptr getelementptr inbounds (i32, ptr @g, i64 1), i32 0, i32 %1 acq_rel acquire, align 4
  %3 = va_arg ptr %0, i64
  %4 = call i32 @f(ptr readonly %0)
  callbr void asm sideeffect "nop", "*m"(ptr elementtype(i8) %0)
          to label %next []

next:                                             ; preds = %entry
  ret i32 sub nsw (i32 1, i32 ptrtoint (ptr @g to i32))
}"#,
    );
    Ok(())
}

#[test]
fn constant_expressions_that_the_language_lacks() -> sloyd::Result<()> {
    let module = Module::parse("@g = global i8 0")?;
    let (cx, g, none) = (module.context(), global(&module, "g"), Flags::empty());
    let address = cx.const_cast(Opcode::PtrToInt, g, Type::I64)?;
    let refused = [
        cx.const_binary(Opcode::Mul, none, address, address),
        cx.const_binary(Opcode::Xor, Flags::NSW, address, address),
        cx.const_binary(Opcode::Add, none, address, cx.i32(1)),
        cx.const_binary(Opcode::ExtractElement, none, address, address),
        cx.const_cast(Opcode::ZExt, address, Type::int(128)),
        cx.const_cast(Opcode::PtrToAddr, g, Type::I32),
        cx.const_cast(Opcode::Trunc, g, Type::I32),
        cx.const_gep(Type::I8, none, address, &[address]),
        cx.const_gep(Type::I8, Flags::EXACT, g, &[address]),
    ];
    assert!(refused.iter().all(Result::is_err), "{refused:?}");
    let deep = (0..300).try_fold(address, |inner, _| cx.const_binary(Opcode::Sub, none, address, inner));
    assert!(matches!(deep, Err(Error::Invalid { message, .. }) if message.contains("nested too deeply")));
    Ok(())
}

#[test]
fn computed_jumps_conventions_and_tail_calls() -> sloyd::Result<()> {
    let mut module = Module::parse("declare i32 @f(ptr, i1)")?;
    let f = global(&module, "f");
    module.set_convention(f, CallingConv::TAIL)?;
    let ty = module.value(f).value_type().unwrap().id();
    module.edit(f, |body| {
        let [entry, near, far] = ["entry", "near", "far"].map(|name| body.add_block(name).unwrap());
        let (arguments, mut b) = (body.arguments(), body.builder(entry));
        let (first, second) = (b.block_address(near)?, b.block_address(far)?);
        assert!(b.block_address(entry).is_err() && b.block_address(near)? == first);
        let address = b.select(arguments[1], first, second)?;
        assert!(b.indirect_branch(arguments[1], &[near, far]).is_err());
        b.indirect_branch(address, &[near, far])?;
        b.switch_to(near);
        let again = b.call_with(&Call::new(f, &arguments).tail_kind(TailKind::MustTail))?;
        b.ret(again)?;
        assert_eq!(b.value(again).convention(), Some(CallingConv::TAIL));
        b.switch_to(far);
        let other = b.call_with(&Call::indirect(ty, arguments[0], &arguments).convention(CallingConv::COLD))?;
        let last = b.call_indirect(ty, arguments[0], &arguments)?;
        b.ret(last)?;
        assert!(b.set_tail_kind(last, TailKind::MustTail).is_err(), "its convention is not the caller's");
        b.set_convention(last, CallingConv::TAIL)?;
        b.set_tail_kind(last, TailKind::MustTail)?;
        b.set_tail_kind(other, TailKind::NoTail)
    })?;
    assert_built(
        &module,
        "define tailcc i32 @f(ptr %0, i1 %1) {
entry:
  %2 = select i1 %1, ptr blockaddress(@f, %near), ptr blockaddress(@f, %far)
  indirectbr ptr %2, [label %near, label %far]

near:                                             ; preds = %entry
  %3 = musttail call tailcc i32 @f(ptr %0, i1 %1)
  ret i32 %3

far:                                              ; preds = %entry
  %4 = notail call coldcc i32 %0(ptr %0, i1 %1)
  %5 = musttail call tailcc i32 %0(ptr %0, i1 %1)
  ret i32 %5
}",
    );
    let mut read = Module::parse(module.to_string())?;
    let near = read.find_function("f").unwrap().find("near").unwrap().as_block().unwrap().id();
    let address = read.edit(global(&read, "f"), |f| f.block_address(near))?;
    assert_eq!(read.find_function("f").unwrap().value(address).uses().count(), 1);
    assert_eq!([1023, 1024].map(|number| CallingConv::from_number(number).is_some()), [true, false]);
    Ok(())
}

#[test]
fn attributes_with_arguments_of_their_own() -> sloyd::Result<()> {
    let mut module = Module::parse("declare i128 @f(ptr, float, i32)")?;
    let f = global(&module, "f");
    let mut add = |place, kind, text: &str| module.add_attribute(f, place, Attribute::Spelled(kind, text.into()));
    add(AttrPlace::Function, AttrKind::Memory, "argmem: write")?;
    add(AttrPlace::Function, AttrKind::AllocSize, "2")?;
    add(AttrPlace::Result, AttrKind::Range, "i128 -1, 18446744073709551616")?;
    add(AttrPlace::Parameter(0), AttrKind::Captures, "address")?;
    add(AttrPlace::Parameter(0), AttrKind::Initializes, "(0, 4)")?;
    add(AttrPlace::Parameter(1), AttrKind::NoFPClass, "nan")?;
    for (place, kind, text) in [
        (AttrPlace::Function, AttrKind::Memory, "sometimes"),
        (AttrPlace::Function, AttrKind::Memory, "read) allocsize(2"),
        (AttrPlace::Function, AttrKind::NoUnwind, ""),
        (AttrPlace::Parameter(0), AttrKind::ByVal, "i8"),
        (AttrPlace::Parameter(2), AttrKind::Range, "i8 0, 1"),
    ] {
        assert!(add(place, kind, text).is_err(), "{kind}({text})");
    }
    let printed = run("opt-22", &["-S"], module.to_bitcode()?).ok();
    let header = "range(i128 -1, 18446744073709551616) i128 @f(ptr captures(address) initializes((0, 4)), \
        float nofpclass(nan), i32) #0";
    assert!(printed.contains(header) && printed.contains("#0 = { allocsize(2) memory(argmem: write) }"), "{printed}");
    Ok(())
}
