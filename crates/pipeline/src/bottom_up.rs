//! Runs a stage over the call graph, callees first, by list scheduling: a function starts as soon as those that it
//! depends on are finished, and of those that are ready the ones on the critical path go first.
//!
//! The result is the same at any number of threads, since a function sees only what it has waited for:
//!
//! - A function waits for the other SCCs that it names, and sees their bodies and their new attributes, and those of
//!   all that they lead to.
//! - Within an SCC, it waits for the earlier members that it names, unless they are huge, and sees their bodies. The
//!   SCC's attributes are worked out and published when its last member is finished.

use std::collections::BinaryHeap;
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use sloyd_analysis::CallGraph;
use sloyd_ir::{AttrKind, AttrList, Context, Editor, Function, GlobalId, Inst, Module, Sccs, trace};
use sloyd_passes::Finished;

use crate::Outcome;
use crate::worker::{BATCH_INSTS, Worker, work_of};

/// To wait for a callee with more instructions than this would lengthen the critical path, and seldom lead to inlining.
const HUGE: usize = 400;

/// A function, or the start or the end of an SCC.
#[derive(Default)]
struct Node {
    /// How many nodes it waits for.
    prerequisites: u32,
    dependents: Vec<u32>,
    /// The most work on any path from it to the end of the stage.
    priority: usize,
}

/// The order in which things must happen. Nodes are numbered so that each comes after those that it waits for.
struct Plan {
    sccs: Sccs,
    nodes: Vec<Node>,
    jobs: Vec<Job>,
    /// By global id: a function's node.
    node_of: Vec<Option<u32>>,
}

enum Job {
    /// It only gathers all that is below an SCC.
    Join,
    /// The flag says whether it is the only function of its SCC.
    Function(GlobalId, bool),
    EndOfScc(Vec<GlobalId>),
}

impl Plan {
    fn new(module: &Module, graph: &CallGraph) -> Self {
        let sccs = graph.sccs(module);
        let mut plan = Self {
            sccs: Sccs::default(),
            nodes: Vec::new(),
            jobs: Vec::new(),
            node_of: vec![None; module.cx.global_slots()],
        };
        // For each SCC, the node that ends it; none if nothing in it or below it is work.
        let mut ends: Vec<Option<u32>> = Vec::with_capacity(sccs.count());
        for component in 0..sccs.count() {
            let members = sccs.members(component).map(GlobalId::from_index);
            let end_of = |id: &GlobalId| *ends.get(sccs.component_of(id.index())?)?;
            let below: Vec<u32> = members.flat_map(|id| graph.successors(&module.cx, id)).filter_map(end_of).collect();
            let functions = graph.order_within(module, &sccs, component);
            let end = match functions[..] {
                [] if below.is_empty() => None,
                [] => Some(plan.add(Job::Join, below)),
                [only] => Some(plan.add(Job::Function(only, true), below)),
                _ => {
                    let start = plan.add(Job::Join, below);
                    let mut nodes = vec![start];
                    let huge: FxHashSet<GlobalId> =
                        functions.iter().copied().filter(|&id| is_too_large_to_inline(module, graph, id)).collect();
                    for &id in &functions {
                        let is_flattened = module.function(id).is_some_and(|own| own.has_attr(AttrKind::Flatten));
                        let mut prerequisites = Vec::new();
                        for named in graph.successors(&module.cx, id) {
                            if sccs.component_of(named.index()) != Some(component) {
                                prerequisites.extend(end_of(named));
                            } else if module.body(*named).is_none() {
                                // A table in the cycle may lead to anything below it.
                                prerequisites.push(start);
                            } else if is_flattened || !huge.contains(named) {
                                prerequisites.extend(plan.node_of[named.index()]);
                            }
                        }
                        nodes.push(plan.add(Job::Function(id, false), prerequisites));
                    }
                    Some(plan.add(Job::EndOfScc(functions), nodes))
                }
            };
            ends.push(end);
        }
        for index in (0..plan.nodes.len()).rev() {
            let own = if let Job::Function(id, _) = plan.jobs[index] { module.body(id).map_or(0, work_of) } else { 0 };
            let after = plan.nodes[index].dependents.iter().map(|&later| plan.nodes[later as usize].priority).max();
            plan.nodes[index].priority = own + after.unwrap_or(0);
        }
        Self { sccs, ..plan }
    }

    fn add(&mut self, job: Job, mut prerequisites: Vec<u32>) -> u32 {
        let node = self.nodes.len() as u32;
        prerequisites.sort_unstable();
        prerequisites.dedup();
        for &earlier in &prerequisites {
            self.nodes[earlier as usize].dependents.push(node);
        }
        if let Job::Function(id, _) = job {
            self.node_of[id.index()] = Some(node);
        }
        self.nodes.push(Node { prerequisites: prerequisites.len() as u32, ..Node::default() });
        self.jobs.push(job);
        node
    }

    /// Whether `caller` is sure to start only when `callee` is finished.
    fn waits_for(&self, cx: &Context, caller: GlobalId, callee: GlobalId) -> bool {
        let node = |id: GlobalId| *self.node_of.get(id.index())?;
        let (Some(later), Some(earlier)) = (node(caller), node(callee)) else { return false };
        let is_in_earlier_scc = self.sccs.component_of(callee.index()) < self.sccs.component_of(caller.index());
        is_in_earlier_scc && !CallGraph::may_gain_callers(cx, callee)
            || self.nodes[earlier as usize].dependents.binary_search(&later).is_ok()
    }
}

fn is_too_large_to_inline(module: &Module, graph: &CallGraph, id: GlobalId) -> bool {
    let Some(function) = module.function(id) else { return false };
    let is_forced = |&(caller, call): &(GlobalId, Inst)| {
        let call = module.function(caller).and_then(|caller| caller.call(call));
        call.is_some_and(|call| call.has_attr(AttrKind::AlwaysInline))
    };
    let calls = graph.calls_of(id);
    function.inst_slots() > HUGE
        && calls.len() != 1
        && !function.has_attr(AttrKind::AlwaysInline)
        && !calls.iter().any(is_forced)
        && function.all_insts().nth(HUGE).is_some()
}

/// What the threads share and change.
struct Queue<'a> {
    /// By node: how many prerequisites are not finished yet.
    waiting: Vec<u32>,
    ready: BinaryHeap<(usize, std::cmp::Reverse<u32>)>,
    /// By node: the editor of a function that has not started.
    editors: Vec<Option<Editor<'a>>>,
    running_threads: usize,
    /// What each function has to tell, and the sum of what has no order.
    outcomes: Vec<(GlobalId, Outcome)>,
    totals: Outcome,
    /// The attributes of functions whose callers may not wait for them.
    unpublished: Vec<(GlobalId, AttrList)>,
}

struct Scheduler<'s, 'a, 'w> {
    cx: &'a Context,
    graph: &'s CallGraph,
    plan: &'s Plan,
    new_worker: &'s (dyn Fn() -> Worker<'w> + Sync),
    queue: Mutex<Queue<'a>>,
    /// By node. A function that failed to verify is never finished.
    finished: Vec<OnceLock<Finished<'a>>>,
}

/// Takes every function through a worker's passes.
pub(crate) fn run<'w>(module: &mut Module, graph: &CallGraph, new_worker: &(dyn Fn() -> Worker<'w> + Sync)) -> Outcome {
    let plan = Plan::new(module, graph);
    let mut positions = vec![0; module.cx.global_slots()];
    for (position, id) in module.cx.globals().iter().enumerate() {
        positions[id.index()] = position;
    }
    module.cx.allow_publishing();

    let all = module.edit_all();
    let Some(cx) = all.first().map(|editor| editor.cx) else { return Outcome::default() };
    let is_small = all.iter().map(|editor| work_of(editor)).sum::<usize>() < BATCH_INSTS / 16;
    let mut editors: Vec<_> = plan.nodes.iter().map(|_| None).collect();
    for editor in all {
        let node = plan.node_of[editor.id.index()].expect("every function is a root");
        editors[node as usize] = Some(editor);
    }
    let waiting: Vec<u32> = plan.nodes.iter().map(|node| node.prerequisites).collect();
    let first = (0..).zip(&plan.nodes).filter(|(_, node)| node.prerequisites == 0);
    let ready = first.map(|(index, node)| (node.priority, std::cmp::Reverse(index))).collect();
    let queue = Queue {
        waiting,
        ready,
        editors,
        running_threads: 1,
        outcomes: Vec::new(),
        totals: Outcome::default(),
        unpublished: Vec::new(),
    };
    let finished = plan.nodes.iter().map(|_| OnceLock::new()).collect();
    let scheduler = Scheduler { cx, graph, plan: &plan, new_worker, queue: Mutex::new(queue), finished };
    if is_small {
        scheduler.work(None);
    } else {
        let _fork = trace::fork();
        rayon::scope(|scope| scheduler.work(Some(scope)));
    }

    let Queue { mut outcomes, mut totals, unpublished, .. } = scheduler.queue.into_inner();
    for (id, attrs) in unpublished {
        cx.publish_attrs(id, attrs);
    }
    outcomes.sort_by_key(|(id, _)| positions[id.index()]);
    for (_, outcome) in outcomes {
        totals.append(outcome);
    }
    totals
}

impl<'a> Scheduler<'_, 'a, '_> {
    /// What one thread does, for as long as anything is ready. It starts others when there is enough for them.
    fn work<'s>(&'s self, scope: Option<&rayon::Scope<'s>>) {
        let threads = if scope.is_some() { rayon::current_num_threads() } else { 1 };
        let mut worker = (self.new_worker)();
        let mut done = Vec::new();
        let mut outcomes = Vec::new();
        loop {
            let mut queue = self.queue.lock();
            for node in done.drain(..) {
                self.release(&mut queue, node);
            }
            let editors = self.take_batch(&mut queue, threads, &mut done);
            if done.is_empty() {
                queue.running_threads -= 1;
                queue.outcomes.append(&mut outcomes);
                return queue.totals.append(std::mem::take(&mut worker.totals));
            }
            if let Some(scope) = scope
                && !queue.ready.is_empty()
                && queue.running_threads < threads
            {
                queue.running_threads += 1;
                scope.spawn(|scope| self.work(Some(scope)));
            }
            drop(queue);
            let _job = scope.map(|_| trace::job(done[0] as usize, &self.plan.nodes[done[0] as usize].dependents));

            let callee_of = |caller: GlobalId, callee: GlobalId| {
                if self.plan.waits_for(self.cx, caller, callee) { self.finished_function(callee) } else { None }
            };
            for (editor, outcome) in worker.run(editors, &callee_of) {
                let function = editor.into_function();
                if outcome.failure.is_none() {
                    self.finish(function);
                }
                if !outcome.is_empty() {
                    outcomes.push((function.id, outcome));
                }
            }
            for &node in &done {
                if let Job::EndOfScc(members) = &self.plan.jobs[node as usize] {
                    outcomes.push((members[0], self.finish_scc(&mut worker, members)));
                }
            }
        }
    }

    fn release(&self, queue: &mut Queue<'a>, node: u32) {
        for &later in &self.plan.nodes[node as usize].dependents {
            queue.waiting[later as usize] -= 1;
            if queue.waiting[later as usize] == 0 {
                queue.ready.push((self.plan.nodes[later as usize].priority, std::cmp::Reverse(later)));
            }
        }
    }

    /// Takes ready nodes into `taken`, no more than leave the other threads their share. Gives the functions among them,
    /// each with whether it is an SCC by itself.
    fn take_batch(&self, queue: &mut Queue<'a>, threads: usize, taken: &mut Vec<u32>) -> Vec<(Editor<'a>, bool)> {
        // A trace has a job for each node, as there would be with many threads.
        let share = if trace::is_on() { 1 } else { queue.ready.len().div_ceil(threads) };
        let mut editors = Vec::new();
        let mut work = 0;
        while taken.len() < share
            && work < BATCH_INSTS
            && let Some((_, std::cmp::Reverse(node))) = queue.ready.pop()
        {
            taken.push(node);
            if let Job::Function(_, is_alone) = self.plan.jobs[node as usize] {
                let editor = queue.editors[node as usize].take().expect("a function is taken once");
                work += work_of(&editor);
                editors.push((editor, is_alone));
            }
        }
        editors
    }

    fn finished_function(&self, id: GlobalId) -> Option<&Finished<'a>> {
        self.finished[self.plan.node_of[id.index()]? as usize].get()
    }

    fn finish(&self, function: Function<'a>) {
        let id = function.id;
        let node = self.plan.node_of[id.index()].expect("it was planned") as usize;
        let is_called_once = function.global().linkage.is_discardable()
            && self.graph.is_only_called(id)
            && self.graph.calls_of(id).len() == 1;
        self.finished[node].get_or_init(|| Finished { function, is_called_once, summary: OnceLock::new() });
        if matches!(self.plan.jobs[node], Job::Function(_, true)) {
            self.publish(id, function.header().attrs.clone());
        }
    }

    /// The graph's SCC may be held together by addresses, or by calls that are gone. Passes get the SCCs of the calls
    /// that are left.
    fn finish_scc(&self, worker: &mut Worker<'_>, members: &[GlobalId]) -> Outcome {
        let mut outcome = Outcome::default();
        let functions: Vec<Function<'_>> =
            members.iter().filter_map(|&id| Some(self.finished_function(id)?.function)).collect();
        if !worker.has_scc_passes() {
            for function in functions.iter() {
                self.publish(function.id, function.header().attrs.clone());
            }
            return outcome;
        }
        let positions: rustc_hash::FxHashMap<GlobalId, usize> =
            functions.iter().map(|function| function.id).zip(0..).collect();
        let callees = |position: usize| {
            let function = functions[position];
            let positions = &positions;
            function
                .body
                .all_insts()
                .filter_map(move |inst| positions.get(&function.call(inst)?.direct_callee()?).copied())
        };
        let sccs = Sccs::new(functions.len(), 0..functions.len(), callees);
        for component in 0..sccs.count() {
            let scc: Vec<Function<'_>> = sccs.members(component).map(|position| functions[position]).collect();
            let bodies = |id: GlobalId| positions.get(&id).map(|&position| functions[position]);
            let (attrs, notes) = worker.run_on_scc(&scc, &bodies);
            outcome.report.append(notes);
            for (function, attrs) in scc.iter().zip(attrs) {
                self.publish(function.id, attrs);
            }
        }
        outcome
    }

    fn publish(&self, id: GlobalId, attrs: AttrList) {
        if CallGraph::may_gain_callers(self.cx, id) {
            self.queue.lock().unpublished.push((id, attrs));
        } else {
            self.cx.publish_attrs(id, attrs);
        }
    }
}
