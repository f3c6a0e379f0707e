//! Panics through the standard library's frames and the program's own.

use std::collections::BTreeMap;
use std::panic;

struct Guard(String);

impl Drop for Guard {
    fn drop(&mut self) {
        println!("drop {}", self.0);
    }
}

#[inline(never)]
fn descend(depth: usize, table: &[usize]) -> usize {
    let guard = Guard(format!("{depth:>3}"));
    if depth == 0 { table[guard.0.len() + table[0]] } else { descend(depth - 1, table) + depth }
}

fn main() {
    panic::set_hook(Box::new(|info| println!("panic at line {:?}", info.location().map(|place| place.line()))));
    let results: BTreeMap<_, _> = (0..9).map(|n| (n, panic::catch_unwind(|| descend(n % 4, &[n, 1, 2, 3, 4, 5, 6])).ok())).collect();
    println!("{results:#?}");
}
