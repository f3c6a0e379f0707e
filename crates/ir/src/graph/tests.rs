//! On random graphs, the trees agree with their definitions, and updated ones with fresh ones.

use fastrand::Rng;

use super::*;

fn random_graph(random: &mut Rng) -> AdjacencyLists {
    let size = random.u32(2..12);
    let mut graph = AdjacencyLists::new(size as usize);
    for from in 0..size {
        for _ in 0..[0, 1, 1, 2, 2, 2, 3][random.usize(usize::from(from == 0)..7)] {
            graph.add_edge(from, if random.bool() { (from + 1).min(size - 1) } else { random.u32(1..size) });
        }
    }
    graph
}

fn nodes(graph: &AdjacencyLists) -> std::ops::Range<u32> {
    0..graph.node_slots() as u32
}

fn reached(graph: &AdjacencyLists, start: u32, avoided: u32) -> Vec<u32> {
    let mut seen = Vec::new();
    let mut pending = vec![start];
    while let Some(node) = pending.pop() {
        if node != avoided && !seen.contains(&node) {
            seen.push(node);
            pending.extend(graph.succs(node));
        }
    }
    seen
}

impl AdjacencyLists {
    fn add_node(&mut self) -> u32 {
        self.succs.push(Default::default());
        self.preds.push(Default::default());
        self.succs.len() as u32 - 1
    }

    fn remove_edges(&mut self, from: u32, to: u32) {
        self.succs[from as usize].retain(|other| *other != to);
        self.preds[to as usize].retain(|other| *other != from);
    }

    fn move_successors(&mut self, old: u32, new: u32) {
        for to in self.succs[old as usize].clone() {
            self.remove_edges(old, to);
            self.add_edge(new, to);
        }
    }
}

#[test]
fn dominators_and_loops_meet_their_definitions() {
    for seed in 0..500 {
        let graph = random_graph(&mut Rng::with_seed(seed));
        let tree = DomTree::new(&graph);
        let loops = Loops::new(&graph, &tree);
        for above in nodes(&graph) {
            let without = reached(&graph, 0, above);
            for below in nodes(&graph) {
                assert_eq!(tree.dominates(above, below), !without.contains(&below), "{graph:?}");
                let is_below = tree.is_reachable(below) && tree.dominates(above, below);
                assert_eq!(tree.subtree(above).contains(&below), is_below, "{graph:?}");
                if let Some(of) = loops.headed_by(above) {
                    let is_latch =
                        |node: &u32| graph.succs(*node).any(|to| to == above) && tree.dominates(above, *node);
                    let leads_back = below == above || reached(&graph, below, above).iter().any(is_latch);
                    assert_eq!(loops.contains(of, below), is_below && leads_back, "{graph:?}");
                }
            }
        }
    }
}

#[test]
fn post_dominators_meet_their_definition() {
    for seed in 0..1000 {
        let graph = random_graph(&mut Rng::with_seed(seed));
        let tree = DomTree::new(&graph);
        let post = PostDomTree::new(&graph, &tree);
        let ends = |start, avoided| reached(&graph, start, avoided).iter().any(|&end| graph.succs(end).count() == 0);
        let all_end = tree.reverse_postorder().iter().all(|&node| ends(node, u32::MAX));
        for &later in tree.reverse_postorder() {
            for &earlier in tree.reverse_postorder() {
                // An endless cycle counts as one more way out.
                let found = post.post_dominates(later, earlier);
                assert!(found != ends(earlier, later) || !found && !all_end, "{graph:?}");
            }
        }
    }
}

/// Makes one random edit at `node`, if it fits there.
fn edit(random: &mut Rng, graph: &mut AdjacencyLists, tree: &mut DomTree<u32>, loops: &mut Loops<u32>, node: u32) {
    let preds = graph.preds[node as usize].clone();
    match random.u8(..4) {
        0 if node != 0 => {
            let is_back = |from: u32| tree.dominates(node, from);
            let model = preds[random.usize(..preds.len())];
            let new = graph.add_node();
            for &from in &preds {
                if from == model || is_back(from) == is_back(model) && random.bool() {
                    graph.remove_edges(from, node);
                    graph.add_edge(from, new);
                }
            }
            graph.add_edge(new, node);
            tree.split_predecessors(graph, new, node);
            loops.split_predecessors(graph, new, node);
        }
        1 => {
            let rest = graph.add_node();
            graph.move_successors(node, rest);
            graph.add_edge(node, rest);
            tree.split_node(graph, node, rest);
            loops.add_node(graph, rest, loops.innermost(node));
        }
        2 if preds.len() == 1 && graph.succs(preds[0]).count() == 1 => {
            graph.remove_edges(preds[0], node);
            graph.move_successors(node, preds[0]);
            tree.remove_node(graph, node);
            loops.remove_node(node);
        }
        3 => {
            let Some(of) = loops.headed_by(node) else { return };
            let (Some(entry), Some(latch)) = (loops.entering_node(graph, of), loops.latch(graph, of)) else { return };
            let [inside, outside] = graph.succs[node as usize][..] else { return };
            if graph.succs(entry).count() == 1 && graph.preds(inside).count() == 1 && !loops.contains(of, outside) {
                graph.remove_edges(entry, node);
                graph.add_edge(entry, inside);
                graph.add_edge(entry, outside);
                tree.rotate_loop(graph, node, latch);
                loops.set_header(of, inside);
            }
        }
        _ => {}
    }
}

#[test]
fn updates_agree_with_fresh_trees() {
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let mut graph = random_graph(&mut random);
        let mut tree = DomTree::new(&graph);
        let mut loops = Loops::new(&graph, &tree);
        for _ in 0..25 {
            let node = random.u32(nodes(&graph));
            if tree.is_reachable(node) {
                edit(&mut random, &mut graph, &mut tree, &mut loops, node);
            }
            let fresh = DomTree::new(&graph);
            assert_eq!(tree.first_difference(&fresh), None, "{seed}: {graph:?}");
            assert!(nodes(&graph).all(|other| tree.dominates(node, other) == fresh.dominates(node, other)), "{seed}");
        }
        tree.renumber(&graph);
        loops.renumber(&tree);
        assert_eq!(loops.first_difference(&Loops::new(&graph, &DomTree::new(&graph))), None, "{seed}: {graph:?}");
    }
}

#[test]
fn many_splits_at_one_spot_spread_the_tour() {
    let mut graph = AdjacencyLists::new(2);
    graph.add_edge(0, 1);
    let mut tree = DomTree::new(&graph);
    for _ in 0..100 {
        let rest = graph.add_node();
        graph.move_successors(0, rest);
        graph.add_edge(0, rest);
        tree.split_node(&graph, 0, rest);
    }
    let fresh = DomTree::new(&graph);
    assert!(nodes(&graph).all(|a| nodes(&graph).all(|b| tree.dominates(a, b) == fresh.dominates(a, b))));
}
