//! The types at which a case is proved, and those at which it is only tested.

use sloyd_ir::FloatFormat;
use sloyd_rules::{Case, Literal, NodeId, NodeKind, Relation, TypeClass, TypeId};
use sloyd_semantics::Sort;

/// A sort for each of a case's type variables.
pub type Typing = Vec<Sort>;

/// Widths to try, from the fullest set to the sparsest. A case gets the first that gives few enough typings.
const LADDERS: [&[u32]; 5] = [
    &[1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64],
    &[1, 2, 3, 4, 8, 16, 32, 64],
    &[1, 2, 4, 8, 32, 64],
    &[1, 3, 8, 32],
    &[1, 4, 8],
];
const MOST_TYPINGS: usize = 64;
const MOST_NAMED_WIDTH: i64 = 4096;

const PROVED_FORMATS: [FloatFormat; 4] =
    [FloatFormat::Half, FloatFormat::BFloat, FloatFormat::Single, FloatFormat::Double];

/// The typings to prove, the smallest first.
pub fn to_prove(case: &Case) -> Vec<Typing> {
    let on = |widths: &[u32]| all(case, widths, &PROVED_FORMATS, 50 * MOST_TYPINGS);
    let mut sets = LADDERS.into_iter().map(on).filter(|typings| !typings.is_empty()).peekable();
    while let Some(typings) = sets.next() {
        if typings.len() <= MOST_TYPINGS || sets.peek().is_none() {
            return thin(typings, MOST_TYPINGS);
        }
    }
    Vec::new()
}

/// A few typings with something too wide or too odd to prove.
pub fn to_test(case: &Case) -> Vec<Typing> {
    let formats = [FloatFormat::Single, FloatFormat::X87, FloatFormat::Quad];
    let mut typings = all(case, &[7, 33, 65, 128], &formats, 1000);
    typings.retain(|typing| free(case).any(|index| typing[index].width() > 64));
    thin(typings, 6)
}

/// Widths at which nothing is claimed, but at which a rule that leans on round numbers would go wrong.
pub fn odd(case: &Case) -> Vec<Typing> {
    thin(all(case, &[3, 9, 12, 17, 24, 31, 48, 63], &[FloatFormat::Single], 1000), 8)
}

/// The widths above 8 that a case computes with a type's width, and their neighbours.
fn named_widths(case: &Case) -> impl Iterator<Item = u32> {
    let has_width = |id: &NodeId| matches!(case.node(*id).kind, NodeKind::Width(_));
    let beside_width = case.nodes.iter().flat_map(move |node| match node.kind {
        NodeKind::Compute(_, operands) if operands.iter().any(has_width) => operands.to_vec(),
        _ => Vec::new(),
    });
    beside_width.flat_map(|id| match case.node(id).kind {
        NodeKind::Literal(Literal::Int(width @ 9..=MOST_NAMED_WIDTH)) => width as u32 - 1..width as u32 + 2,
        _ => 0..0,
    })
}

/// The indices of the type variables whose size the rule leaves open.
pub fn free(case: &Case) -> impl Iterator<Item = usize> {
    (0..case.types.len())
        .filter(|&index| case.types[index].width.is_none() && case.types[index].class != TypeClass::Pointer)
}

/// At most `most` typings, evenly spread, with the first and the last among them.
fn thin(typings: Vec<Typing>, most: usize) -> Vec<Typing> {
    if typings.len() <= most {
        return typings;
    }
    (0..most).map(|step| typings[step * (typings.len() - 1) / (most - 1)].clone()).collect()
}

/// Every valid typing over these sizes; or a spread of `most`, where there are more.
fn all(case: &Case, widths: &[u32], formats: &[FloatFormat], most: usize) -> Vec<Typing> {
    let mut typings = vec![Typing::new()];
    for index in 0..case.types.len() {
        let sorts = candidates(case, index, widths, formats);
        let extended = typings.iter().flat_map(|known| sorts.iter().map(move |&sort| [&known[..], &[sort]].concat()));
        typings = thin(extended.filter(|typing| is_valid_so_far(case, typing)).collect(), most);
    }
    typings.sort_by_key(|typing| {
        let widths = || free(case).map(|index| typing[index].width());
        (widths().max(), widths().sum::<u32>())
    });
    typings
}

fn candidates(case: &Case, index: usize, widths: &[u32], formats: &[FloatFormat]) -> Vec<Sort> {
    let variable = case.types[index];
    let is_cast_from_float = |relation: &Relation| matches!(*relation, Relation::SameWidth(a, b) if [a, b].iter().any(|side| side.index() == index));
    let sorts: Vec<_> = match (variable.class, variable.width) {
        (TypeClass::Float, Some(_)) => FloatFormat::ALL[..6].iter().copied().map(Sort::Float).collect(),
        (TypeClass::Float, None) => formats.iter().copied().map(Sort::Float).collect(),
        // Its width follows from that of the indices.
        (TypeClass::Pointer, _) => vec![Sort::Int(1)],
        (_, Some(width)) => vec![Sort::Int(width)],
        (_, None) => {
            let mut widths = widths.to_vec();
            // The least width that a rule admits is an edge of its own.
            widths.extend((variable.min_width > 1).then_some(variable.min_width));
            widths.extend(named_widths(case));
            if case.relations.iter().any(is_cast_from_float) {
                widths.extend(formats.iter().map(|format| format.bits()));
            }
            widths.sort_unstable();
            widths.dedup();
            widths.into_iter().map(Sort::Int).collect()
        }
    };
    sorts.into_iter().filter(|sort| variable.admits_width(sort.width())).collect()
}

/// Whether the relations among the first few type variables hold.
fn is_valid_so_far(case: &Case, typing: &[Sort]) -> bool {
    let is_chosen = |id: TypeId| id.index() < typing.len();
    case.relations.iter().all(|&relation| {
        let (a, b) = match relation {
            Relation::Narrower(a, b) | Relation::SameWidth(a, b) | Relation::HoldsWidthOf(a, b) => (a, b),
            Relation::EvenBytes(a) => (a, a),
        };
        !is_chosen(a) || !is_chosen(b) || relation.holds(|id| typing[id.index()].width())
    })
}

/// The width of the addresses and indices of a case that has a `getelementptr`.
pub fn address_width(case: &Case, typing: &[Sort]) -> Option<u32> {
    case.index_type().map(|ty| typing[ty.index()].width())
}
