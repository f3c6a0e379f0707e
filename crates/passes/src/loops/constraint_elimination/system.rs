//! Systems of linear inequalities over the integers, refuted by Fourier-Motzkin elimination.

use rustc_hash::FxHashMap;
use sloyd_ir::Value;
use smallvec::SmallVec;

/// How many known rows one question draws on, and how many it may grow to.
const MAX_RELEVANT_ROWS: usize = 16;
const MAX_ROWS: usize = 96;

/// A constant plus multiples of values. As a row of a system, it is at most zero.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Sum {
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub constant: i128,
}

impl Sum {
    pub fn of_constant(constant: i128) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn of_variable(value: Value) -> Self {
        Self { terms: smallvec::smallvec![(value, 1)], constant: 0 }
    }

    /// `self + factor * other`, unless a number overflows.
    pub fn plus(mut self, factor: i64, other: &Self) -> Option<Self> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor.into())?)?;
        for &(value, scale) in &other.terms {
            let scale = scale.checked_mul(factor)?;
            match self.terms.iter_mut().find(|(own, _)| *own == value) {
                Some((_, own)) => *own = own.checked_add(scale)?,
                None => self.terms.push((value, scale)),
            }
        }
        self.terms.retain(|&mut (_, scale)| scale != 0);
        Some(self)
    }

    pub fn times(&self, factor: i64) -> Option<Self> {
        Self::default().plus(factor, self)
    }

    /// The row that says `self + gap <= other`.
    pub fn at_most(mut self, other: &Self, gap: i128) -> Option<Self> {
        self.constant = self.constant.checked_add(gap)?;
        self.plus(-1, other)
    }

    fn scale_of(&self, variable: Value) -> i64 {
        self.terms.iter().find(|&&(value, _)| value == variable).map_or(0, |&(_, scale)| scale)
    }
}

/// The rows that hold at a place, as a stack.
#[derive(Default)]
pub(super) struct System {
    rows: Vec<Sum>,
    /// The rows in which each variable occurs.
    index: FxHashMap<Value, SmallVec<[u32; 4]>>,
}

impl System {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn push(&mut self, row: Sum) {
        for &(variable, _) in &row.terms {
            self.index.entry(variable).or_default().push(self.rows.len() as u32);
        }
        self.rows.push(row);
    }

    pub fn truncate(&mut self, len: usize) {
        for row in self.rows.drain(len..) {
            for (variable, _) in row.terms {
                self.index.get_mut(&variable).and_then(SmallVec::pop);
            }
        }
    }

    fn rows_of(&self, variable: Value) -> &[u32] {
        self.index.get(&variable).map_or(&[], |rows| rows)
    }

    /// Whether `goal` follows from the rows, and from the least and the greatest value that `limits` gives each variable.
    pub fn implies(&self, goal: &Sum, limits: impl Fn(Value) -> [i128; 2]) -> bool {
        if goal.terms.is_empty() {
            return goal.constant <= 0;
        }
        // Most questions are about values of which nothing is known.
        if goal.terms.iter().all(|&(variable, _)| self.rows_of(variable).is_empty()) {
            return false;
        }
        let Some(opposite) = Sum::default().at_most(goal, 1) else { return false };
        let mut variables: SmallVec<[Value; 8]> = goal.terms.iter().map(|&(variable, _)| variable).collect();
        let mut chosen: SmallVec<[u32; MAX_RELEVANT_ROWS]> = SmallVec::new();
        let mut next = 0;
        while let Some(&variable) = variables.get(next) {
            next += 1;
            for &row in self.rows_of(variable).iter().rev().take(MAX_RELEVANT_ROWS / 2) {
                if chosen.len() < MAX_RELEVANT_ROWS && !chosen.contains(&row) {
                    chosen.push(row);
                    for &(other, _) in &self.rows[row as usize].terms {
                        if !variables.contains(&other) {
                            variables.push(other);
                        }
                    }
                }
            }
        }
        let rows = chosen.iter().map(|&row| self.rows[row as usize].clone()).chain([opposite]).collect();
        is_contradictory(rows, &variables, limits).unwrap_or(false)
    }
}

/// Eliminates the variables, the last first, by adding each upper bound on one to each lower bound. None if it gives up.
fn is_contradictory(mut rows: Vec<Sum>, variables: &[Value], limits: impl Fn(Value) -> [i128; 2]) -> Option<bool> {
    let mut uppers = Vec::new();
    let mut lowers = Vec::new();
    for &variable in variables.iter().rev() {
        let [least, greatest] = limits(variable);
        uppers.clear();
        lowers.clear();
        uppers.push(Sum { constant: -greatest, ..Sum::of_variable(variable) });
        lowers.push(Sum { terms: smallvec::smallvec![(variable, -1)], constant: least });
        for row in rows.extract_if(.., |row| row.scale_of(variable) != 0) {
            if row.scale_of(variable) > 0 { uppers.push(row) } else { lowers.push(row) }
        }
        for upper in &uppers {
            for lower in &lowers {
                let row =
                    upper.times(lower.scale_of(variable).checked_neg()?)?.plus(upper.scale_of(variable), lower)?;
                if row.terms.is_empty() {
                    if row.constant > 0 {
                        return Some(true);
                    }
                } else if let Some(like) = rows.iter_mut().find(|other| other.terms == row.terms) {
                    like.constant = like.constant.max(row.constant);
                } else if rows.len() < MAX_ROWS {
                    rows.push(row);
                }
            }
        }
    }
    Some(false)
}
