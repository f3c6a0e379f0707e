//! What watches and handles learn of edits and passes.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use sloyd::{Error, Event, Module, Pipeline, Policy, Type};

use crate::values::{edit, local};

#[test]
fn watches_hear_of_what_passes_do() {
    let mut module = Module::parse("define i8 @f(i8 %x) {\n  %zero = sub i8 %x, %x\n  ret i8 %zero\n}").unwrap();
    let (zero, (sender, events)) = (local(&module, "zero").id(), std::sync::mpsc::channel());
    let _callback = module.watch(zero, Policy::Callback(Box::new(move |event| sender.send(event).unwrap()))).unwrap();
    let (tracking, _asserting) =
        (module.watch(zero, Policy::Tracking).unwrap(), module.watch(zero, Policy::Asserting).unwrap());
    assert!(matches!(Pipeline::parse("instsimplify").unwrap().run(&mut module), Err(Error::Watched)));
    let constant = module.context().int(Type::I8, 0).unwrap();
    assert_eq!(
        (events.try_iter().collect::<Vec<_>>(), tracking.get()),
        (vec![Event::Replaced(constant), Event::Erased], Some(constant))
    );
}

#[test]
fn the_handles_of_a_global_that_a_pass_removes_are_stale() {
    for asserts in [false, true] {
        let mut module = Module::parse("define internal void @unused() {\n  ret void\n}").unwrap();
        let unused = module.find("unused").unwrap().id();
        let watch = module.watch(unused, if asserts { Policy::Asserting } else { Policy::Weak }).unwrap();
        let outcome = Pipeline::parse("globaldce").unwrap().run(&mut module);
        assert_eq!((outcome.is_ok(), matches!(outcome, Err(Error::Watched))), (!asserts, asserts));
        assert!(matches!(module.try_value(unused), Err(Error::Stale)) && watch.get().is_none());
    }
}

#[test]
fn the_handles_into_a_body_that_a_pass_drops_stay_stale() {
    let mut module =
        Module::parse("define available_externally i8 @f() {\n  %a = add i8 1, 2\n  ret i8 %a\n}").unwrap();
    let (f, old) = (module.find_function("f").unwrap().id(), local(&module, "a").id());
    let watch = module.watch(old, Policy::Weak).unwrap();
    Pipeline::parse("elim-avail-extern").unwrap().run(&mut module).unwrap();
    assert_eq!(watch.get(), None);
    let new = module.edit(f, |f| {
        let entry = f.add_block("")?;
        f.builder(entry).unreachable()
    });
    assert_eq!(module.value(new.unwrap()).to_string(), "unreachable");
    assert!(matches!(module.try_value(old), Err(Error::Stale)));
}

#[test]
fn a_callback_that_panics_keeps_nothing_from_the_other_watches() {
    const TEXT: &str = "@g = internal global i8 0
        define internal void @f() {\n  %a = alloca i8\n  %b = alloca i8\n  ret void\n}";
    let by_passes: fn(&mut Module) -> _ = |module| Pipeline::parse("dce,globaldce")?.run(module);
    let by_removal: fn(&mut Module) -> _ = |module| module.remove_global(module.find_function("f").unwrap().id());
    let by_edit: fn(&mut Module) -> _ = |module| edit(module, |f| f.erase(f.view().find("a").unwrap().id()));
    for (change, erased) in [(by_passes, 4), (by_removal, 3), (by_edit, 1)] {
        let mut module = Module::parse(TEXT).unwrap();
        let values = ["a", "b", "f", "g"].map(|name| module.find(name).unwrap_or_else(|| local(&module, name)).id());
        let (sender, events) = std::sync::mpsc::channel();
        let mut watch = |value| {
            let sender = sender.clone();
            let callback = move |event| {
                sender.send(event).unwrap();
                resume_unwind(Box::new("from the callback"))
            };
            [Policy::Callback(Box::new(callback)), Policy::Weak].map(|policy| module.watch(value, policy).unwrap())
        };
        let watches = values.map(&mut watch);
        let panic = catch_unwind(AssertUnwindSafe(|| change(&mut module))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"from the callback"));
        assert_eq!(events.try_iter().collect::<Vec<_>>(), vec![Event::Erased; erased]);
        for (index, (value, [_, weak])) in values.into_iter().zip(&watches).enumerate() {
            assert_eq!([weak.get().is_none(), module.try_value(value).is_err()], [index < erased; 2], "{index}");
        }
        module.verify().unwrap();
    }
}
