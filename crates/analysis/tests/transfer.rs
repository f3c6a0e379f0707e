//! Checks the transfer functions against the meaning of each operation, for every input of a few bits.

use sloyd_analysis::{KnownBits, Range};
use sloyd_ir::{Flags, Int, OpClass, Opcode, Predicate};
use sloyd_semantics::{Operation, Preferred, Scalar, Sort};

const WIDTHS: [u32; 3] = [1, 2, 3];

fn numbers(width: u32) -> impl Iterator<Item = Int> + Clone {
    (0..1 << width).map(move |value| Int::new(width, value))
}

fn pairs<T: Clone>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items.iter().flat_map(move |a| items.iter().map(move |b| (a, b)))
}

/// Each abstract value, with its members.
type Domain<T> = Vec<(T, Vec<Int>)>;

fn all_known_bits(width: u32) -> Domain<KnownBits> {
    let all = numbers(width).flat_map(|zeros| numbers(width).map(move |ones| KnownBits { zeros: zeros.clone(), ones }));
    let with_members = |known: KnownBits| (known.clone(), numbers(width).filter(|value| known.admits(value)).collect());
    all.filter(|known| !known.is_contradictory()).map(with_members).collect()
}

fn all_ranges(width: u32) -> Domain<Range> {
    let range = |first: Int, span: u64| {
        let members = (0..=span).map(|step| first.add_i64(step as i64)).collect();
        (Range::new(first.clone(), first.add_i64(span as i64)), members)
    };
    numbers(width).flat_map(|first| (0..1 << width).map(move |span| range(first.clone(), span))).collect()
}

fn operations() -> Vec<(Opcode, Flags)> {
    let flags = [Flags::empty(), Flags::NUW, Flags::NSW, Flags::NO_WRAP, Flags::EXACT, Flags::DISJOINT];
    let opcodes = Opcode::ALL.iter().filter(|opcode| opcode.class() == OpClass::IntBinary);
    let all = opcodes.flat_map(|&opcode| flags.map(|flags| (opcode, flags)));
    all.filter(|&(opcode, flags)| opcode.permitted_flags().contains(flags)).collect()
}

/// The results that are neither poison nor undefined.
fn results<'a>(opcode: Opcode, flags: Flags, a: &'a [Int], b: &'a [Int]) -> impl Iterator<Item = Int> + 'a {
    a.iter().flat_map(move |a| b.iter().map(move |b| (a, b))).filter_map(move |(a, b)| {
        let (sort, mut effects) = (Sort::Int(a.width()), Preferred::default());
        let operands = [Scalar::new(a.clone()), Scalar::new(b.clone())];
        let result = Operation::Opcode(opcode).apply(&flags, &operands, (sort, sort), &mut effects);
        (!effects.undefined && result.poison.is_zero()).then_some(result.bits)
    })
}

#[test]
fn known_bits_admit_every_result() {
    for domain in [1, 2, 3, 4].map(all_known_bits) {
        for ((a, xs), (b, ys)) in pairs(&domain) {
            for (opcode, flags) in operations() {
                let known = a.binary(opcode, flags, b);
                assert!(
                    results(opcode, flags, xs, ys).all(|result| known.admits(&result)),
                    "{opcode} {flags:?} {a:?} {b:?}"
                );
            }
            for (x, y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                assert!(
                    a.min_or_max(b, false, false).admits(&x.umin(y)) && a.min_or_max(b, false, true).admits(&x.umax(y))
                );
                assert!(
                    a.min_or_max(b, true, false).admits(&x.smin(y)) && a.min_or_max(b, true, true).admits(&x.smax(y))
                );
                assert!(a.abs(false).admits(&x.abs()) && (x.is_signed_min() || a.abs(true).admits(&x.abs())));
            }
        }
    }
}

#[test]
fn known_bits_of_sums_and_bitwise_operations_are_the_best_possible() {
    for ((a, xs), (b, ys)) in pairs(&all_known_bits(3)) {
        for opcode in [Opcode::Add, Opcode::Sub, Opcode::And, Opcode::Or, Opcode::Xor] {
            let best = results(opcode, Flags::empty(), xs, ys).map(KnownBits::constant).reduce(|a, b| a.either(&b));
            assert_eq!(Some(a.binary(opcode, Flags::empty(), b)), best);
        }
    }
}

#[test]
fn ranges_contain_every_result() {
    for domain in WIDTHS.map(all_ranges) {
        for ((a, xs), (b, ys)) in pairs(&domain) {
            for (opcode, flags) in operations() {
                let range = a.binary(opcode, flags, b);
                assert!(
                    results(opcode, flags, xs, ys).all(|result| range.contains(&result)),
                    "{opcode} {flags:?} {a:?} {b:?}"
                );
            }
            for (opcode, flag) in
                [Opcode::Add, Opcode::Sub, Opcode::Mul].into_iter().flat_map(|op| [(op, Flags::NUW), (op, Flags::NSW)])
            {
                if let Some(always) = a.overflows(opcode, flag == Flags::NSW, b) {
                    assert_eq!(results(opcode, flag, xs, ys).count(), if always { 0 } else { xs.len() * ys.len() });
                }
            }
        }
    }
}

#[test]
fn unary_operations_on_ranges_contain_every_result() {
    for (range, members) in WIDTHS.into_iter().flat_map(all_ranges) {
        for x in &members {
            assert!(range.abs(false).contains(&x.abs()) && (x.is_signed_min() || range.abs(true).contains(&x.abs())));
            assert!(range.known_bits().admits(x));
            for width in 1..5 {
                assert!(
                    range.resize(width, false).contains(&x.zext(width))
                        && range.resize(width, true).contains(&x.sext(width))
                );
            }
        }
        if !range.is_full() {
            let (predicate, constant, offset) = range.as_comparison();
            assert!(
                numbers(range.width()).all(|x| x.add(&offset).compare(predicate, &constant) == members.contains(&x))
            );
        }
    }
}

#[test]
fn set_operations_and_comparisons_of_ranges_are_right() {
    for width in WIDTHS {
        let domain = all_ranges(width);
        for ((a, xs), (b, ys)) in pairs(&domain) {
            let is_union =
                |range: &Range| numbers(width).all(|x| range.contains(&x) == (xs.contains(&x) || ys.contains(&x)));
            assert_eq!(a.exact_union(b), domain.iter().map(|(range, _)| range.clone()).find(is_union));
            assert!(xs.iter().chain(ys).all(|x| a.union(b).contains(x)));
            assert_eq!(a.includes(b), ys.iter().all(|y| xs.contains(y)));
            assert_eq!(a.intersection(b).is_some(), xs.iter().any(|x| ys.contains(x)));
            assert!(xs.iter().filter(|x| ys.contains(x)).all(|x| a.intersection(b).unwrap().contains(x)));
            for predicate in Predicate::INT {
                let occurs = |outcome| xs.iter().any(|x| ys.iter().any(|y| x.compare(predicate, y) == outcome));
                assert_eq!(a.compare(predicate, b), (occurs(true) != occurs(false)).then(|| occurs(true)));
            }
        }
    }
}
