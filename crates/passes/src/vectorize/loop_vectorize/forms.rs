//! Decides for each node whether it is a vector, a scalar for each lane, or one scalar.
//!
//! Uniformity flows forwards, and demand backwards: what only addresses use is computed in scalars from the start.

use sloyd_ir::Function;
use sloyd_target::VectorUnit;

use super::plan::{Form, NodeId, Op, Plan, Widening};

pub(super) fn choose_forms(function: Function<'_>, unit: &VectorUnit, plan: &mut Plan) {
    let schedule = plan.schedule.clone();
    for &id in &schedule {
        let node = &plan[id];
        let is_uniform = match node.op {
            Op::Load(_) => plan.widening(id) == Some(Widening::Invariant),
            Op::Compute(_) | Op::Address(_) => {
                node.inputs().all(|input| plan[input].form == Form::Uniform)
                    && (node.is_speculatable || plan.count.tested.is_empty())
            }
            _ => false,
        };
        if is_uniform {
            plan[id].form = Form::Uniform;
        }
    }
    for result in plan.live_outs.clone().into_iter().filter_map(|(_, operand)| operand.as_node()) {
        demand(plan, result, Form::LastLane);
    }
    // What an accumulator takes comes after it.
    for &id in &schedule {
        if plan[id].is_carried() || matches!(plan[id].op, Op::Store(_) | Op::ExitTest) {
            plan[id].form = Form::Vector;
        }
        if plan[id].op == Op::Accumulator {
            demand_inputs(plan, id, Form::Vector);
        }
    }
    for &id in schedule.iter().rev() {
        match (plan[id].op, plan[id].form) {
            (_, Form::Uniform) => {}
            (Op::Load(access) | Op::Store(access), _) => choose_for_access(function, unit, plan, access),
            (_, form) => demand_inputs(plan, id, form),
        }
    }
}

fn demand(plan: &mut Plan, id: NodeId, form: Form) {
    if plan[id].form != Form::Uniform {
        plan[id].form = plan[id].form.max(form);
    }
}

fn demand_inputs(plan: &mut Plan, id: NodeId, form: Form) {
    for input in plan[id].inputs().collect::<Vec<_>>() {
        demand(plan, input, form);
    }
}

fn choose_for_access(function: Function<'_>, unit: &VectorUnit, plan: &mut Plan, access: usize) {
    let id = plan.accesses[access].node;
    let is_store = plan.memory.accesses[access].is_store;
    let element = plan.accessed_type(function, access);
    let lanes = unit.lanes_per_register(element);
    let moves = if is_store { unit.unpack_cost(element, lanes) } else { unit.pack_cost(element, lanes) };
    let widening = match plan.accesses[access].widening {
        // An index is loaded where it is needed.
        Widening::Consecutive if plan[id].form == Form::Scalars && plan[id].mask.is_none() => Widening::Scalarized,
        Widening::Scalarized
            if plan[id].form == Form::Vector
                && unit.gather_cost(is_store, element, lanes) + lanes / 2 < lanes + moves =>
        {
            Widening::Gathered
        }
        widening => widening,
    };
    plan.accesses[access].widening = widening;
    match widening {
        Widening::Invariant => demand_inputs(plan, id, Form::LastLane),
        Widening::Scalarized => {
            plan[id].form = plan[id].form.max(Form::Scalars);
            demand_inputs(plan, id, Form::Scalars);
            if let Some(value) = plan[id].operands.first().and_then(|value| value.as_node())
                && is_store
            {
                demand(plan, value, Form::Vector);
            }
        }
        _ => {
            plan[id].form = Form::Vector;
            demand_inputs(plan, id, Form::Vector);
        }
    }
}
