//! Seeded property tests of the body's bookkeeping, the dominator tree and the intrinsic table.

use fastrand::Rng;
use sloyd_ir::{
    Block, Body, Context, Detail, DomTree, Editor, Flags, GlobalId, Inst, Intrinsic, IntrinsicInfo, Opcode, Position,
    Type, Value,
};

fn recount(body: &Body, values: &[Value]) {
    for &value in values {
        let mut listed: Vec<_> = body.uses(value).map(|slot| (body.user(slot), body.operand_index(slot))).collect();
        let slots = body.all_insts().flat_map(|inst| (0..body.operands(inst).len()).map(move |index| (inst, index)));
        let mut counted: Vec<_> = slots.filter(|&(inst, index)| body.operand(inst, index) == value).collect();
        listed.sort();
        counted.sort();
        assert_eq!(listed, counted);
    }
    let order: Vec<Inst> = body.all_insts().collect();
    assert!(order.windows(2).all(|pair| body.comes_before(pair[0], pair[1])));
    let mut names: Vec<_> = values.iter().map(|&value| body.name(value)).filter(|name| !name.is_empty()).collect();
    names.sort();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn random_edits_keep_uses_order_and_names() {
    for seed in 0..30 {
        let (cx, mut body, mut random) = (Context::default(), Body::new(&[Type::I8]), Rng::with_seed(seed));
        let mut editor = Editor::new(&cx, GlobalId::from_index(0), &mut body);
        let block = editor.add_block();
        let phi = editor.insert(Position::End(block), Opcode::Phi, Type::I8, &[], Flags::empty(), Detail::None);
        let end =
            editor.insert(Position::End(block), Opcode::Unreachable, Type::VOID, &[], Flags::empty(), Detail::None);
        let mut values: Vec<Value> = vec![editor.args().next().unwrap().into(), phi.into()];
        for step in 0..600 {
            let [a, b] = [(); 2].map(|()| values[random.usize(..values.len())]);
            let movable = a.as_inst().filter(|&inst| inst != phi);
            match (random.u8(..10), movable) {
                (0, Some(inst)) if a != b => {
                    editor.replace(inst, b);
                    values.retain(|&value| value != a);
                }
                (1, Some(inst)) => editor.set_operand(inst, random.usize(..2), b),
                (2, Some(inst)) => editor.move_inst(inst, Position::After(b.as_inst().unwrap_or(phi))),
                (3, _) => editor.add_incoming(phi, a, block),
                (4, _) if !editor.operands(phi).is_empty() && random.bool() => {
                    editor.remove_incoming(phi, random.usize(..editor.operands(phi).len()))
                }
                (5, _) => editor.set_name(a, ["x", "x1", "y"][random.usize(..3)]),
                _ => {
                    // Crowding two spots uses up the gaps between order numbers.
                    editor.build_at(
                        if random.bool() { Position::After(phi) } else { Position::Before(end) },
                        Default::default(),
                    );
                    values.push(editor.binary(Opcode::Add, Flags::empty(), a, b).into());
                }
            }
            if step % 50 == 49 {
                recount(&editor, &values);
            }
        }
    }
}

fn reaches(body: &Body, target: Block, avoiding: Option<Block>) -> bool {
    let (mut stack, mut seen) = (vec![body.entry()], Vec::new());
    while let Some(block) = stack.pop() {
        if Some(block) != avoiding && !seen.contains(&block) {
            seen.push(block);
            stack.extend(body.successors(block));
        }
    }
    seen.contains(&target)
}

#[test]
fn a_block_dominates_what_cannot_be_reached_without_it() {
    for seed in 0..500 {
        let (cx, mut body, mut random) = (Context::default(), Body::new(&[]), Rng::with_seed(seed));
        let mut editor = Editor::new(&cx, GlobalId::from_index(0), &mut body);
        let blocks: Vec<Block> = (0..random.usize(2..16)).map(|_| editor.add_block()).collect();
        for &block in &blocks {
            let targets = (0..random.usize(1..4)).map(|_| blocks[random.usize(1..blocks.len())].into());
            let operands: Vec<Value> = [cx.zero(Type::PTR).into()].into_iter().chain(targets).collect();
            editor.insert(
                Position::End(block),
                Opcode::IndirectBr,
                Type::VOID,
                &operands,
                Flags::empty(),
                Detail::None,
            );
        }
        let tree = DomTree::new(&body);
        for &below in &blocks {
            assert_eq!(tree.is_reachable(below), reaches(&body, below, None));
            assert!(tree.children(below).all(|child| tree.idom(child) == Some(below)));
            for &above in &blocks {
                assert_eq!(tree.dominates(above, below), !reaches(&body, below, Some(above)), "seed {seed}");
            }
        }
    }
}

#[test]
fn every_intrinsic_is_found_by_its_name() {
    let all: Vec<_> = IntrinsicInfo::all().collect();
    assert!(all.len() > 16_000);
    assert_eq!(all.iter().filter(|info| info.id() != Intrinsic::Target).count(), Intrinsic::ALL.len() - 1);
    assert_eq!(
        IntrinsicInfo::lookup(b"llvm.memcpy.inline.p0.p0.i64").map(IntrinsicInfo::id),
        Some(Intrinsic::MemcpyInline)
    );
    assert!(IntrinsicInfo::lookup(b"llvm.trap.i8").is_none());
}
