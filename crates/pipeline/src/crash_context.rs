//! What a thread is working on, for the message of an internal error.

use std::cell::{Cell, RefCell};

use sloyd_ir::Function;

thread_local! {
    static PASS: Cell<Option<&'static str>> = const { Cell::new(None) };
    /// The names of the functions at hand, and the position of the one being worked on.
    static FUNCTIONS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
    static CHOSEN: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn in_pass<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    // A thread that waits for others may take up another job meanwhile.
    let outer = PASS.replace(Some(name));
    let result = work();
    PASS.set(outer);
    result
}

pub(crate) fn set_functions<'a>(functions: impl Iterator<Item = Function<'a>>) {
    FUNCTIONS.set(functions.map(|function| function.cx.global_name(function.id).to_vec()).collect());
}

pub(crate) fn choose_function(position: usize) {
    CHOSEN.set(position);
}

/// The pass that this thread is in, and its function if it has one, as in `gvn on @main`.
pub fn crash_context() -> Option<String> {
    let function = FUNCTIONS
        .with_borrow(|names| names.get(CHOSEN.get()).map(|name| format!(" on @{}", String::from_utf8_lossy(name))));
    Some(format!("{}{}", PASS.get()?, function.unwrap_or_default()))
}

#[test]
fn names_the_pass_and_the_function_only_while_it_is_there() {
    let module = sloyd_text::parse("define void @f() { ret void } define void @main() { ret void }").unwrap();
    assert_eq!(in_pass("globalopt", crash_context).as_deref(), Some("globalopt"));
    set_functions(module.functions());
    choose_function(1);
    assert_eq!(in_pass("gvn", crash_context).as_deref(), Some("gvn on @main"));
    assert_eq!(crash_context(), None);
}
