//! A table holds the cases that it was given, and its tree holds each distinct form of them once.

use sloyd_ir::{Opcode, Predicate};
use sloyd_rules::{Goal, Op, Table, TreeNode, parse};

fn table(text: &str) -> Table {
    Table::new(&parse("t.rules", text).unwrap())
}

/// The candidates at the ends of all paths, which must have this length.
fn forms(node: TreeNode<'_>, length: usize) -> usize {
    if length == 0 {
        node.candidates().count()
    } else {
        node.edges().map(|(_, child)| forms(child(), length - 1)).sum()
    }
}

#[test]
fn packing_keeps_every_node() {
    let text = "a: zext[nneg](x) *[nsw] C if pow2(C), x >=s 0, sign_bits(x) >u 1 => zext(x) <<[it] (SMAX & width(x))\n\
                b: fmul(sitofp(x), -0.5) if precision(it) >u 3 => x == SMIN ? poison : undef";
    let rules = parse("t.rules", text).unwrap();
    let table = Table::new(&rules);
    assert_eq!(rules.len(), 2);
    for (number, rule) in rules.iter().enumerate() {
        let (case, packed) = (&rule.cases[0], table.case(number));
        assert_eq!(packed.name(), rule.name);
        assert_eq!(packed.ids().map(|id| packed.node(id)).collect::<Vec<_>>(), case.nodes);
        assert_eq!(packed.types().collect::<Vec<_>>(), case.types);
        assert_eq!(packed.relations().collect::<Vec<_>>(), case.relations);
        assert_eq!(
            (packed.root, packed.result, packed.conditions().count()),
            (case.root, case.result, case.guards.len())
        );
    }
}

#[test]
fn commuted_forms_are_derived_and_symmetric_ones_dropped() {
    let count = |text, goal, length| {
        let table = table(text);
        let roots = Opcode::ALL.iter().copied().map(Op::Inst).chain(Predicate::INT.map(Op::Compare));
        roots.filter_map(|root| table.tree(goal, false, root)).map(|tree| forms(tree, length)).sum::<usize>()
    };
    assert_eq!(count("r: x & (x | y) => x", Goal::Simplify, 4), 4);
    assert_eq!(count("r: x + y if disjoint(x, y) => x | y", Goal::Combine, 2), 1);
    assert_eq!(count("r: x | y if subset(y, x) => x", Goal::Simplify, 2), 2);
    assert_eq!(count("r: {p: ICMP}(~x, ~y) => p(y, x)", Goal::Combine, 6), 10);
}
