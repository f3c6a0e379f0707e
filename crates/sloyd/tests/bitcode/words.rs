use std::collections::BTreeMap;

fn main() {
    let mut counts = BTreeMap::new();
    for word in "the quick fox and the lazy dog and the end".split(' ') {
        *counts.entry(word).or_insert(0_u128) += 1;
    }
    println!("{counts:?}");
}
