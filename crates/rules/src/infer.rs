//! Type inference: unifies the scalar types and the shapes of a rule's nodes.

use crate::{TypeClass, TypeVar};

pub(crate) const ANY: TypeVar = of_class(TypeClass::Any);
pub(crate) const INT: TypeVar = of_class(TypeClass::Int);
pub(crate) const FLOAT: TypeVar = of_class(TypeClass::Float);
pub(crate) const BOOL: TypeVar = sized(TypeClass::Int, 1);
pub(crate) const WORD: TypeVar = sized(TypeClass::Int, 32);

pub(crate) const fn of_class(class: TypeClass) -> TypeVar {
    TypeVar { class, width: None, min_width: 1 }
}

pub(crate) const fn sized(class: TypeClass, width: u32) -> TypeVar {
    TypeVar { class, width: Some(width), min_width: 1 }
}

/// Disjoint sets of small numbers.
#[derive(Clone, Default)]
pub(crate) struct Classes(Vec<usize>);

impl Classes {
    pub fn fresh(&mut self) -> usize {
        self.0.push(self.0.len());
        self.0.len() - 1
    }

    pub fn find(&self, mut member: usize) -> usize {
        while self.0[member] != member {
            member = self.0[member];
        }
        member
    }

    /// Joins two sets, and gives the representative of their union.
    pub fn join(&mut self, a: usize, b: usize) -> usize {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
        a.min(b)
    }
}

/// A type variable for each node.
#[derive(Clone, Default)]
pub(crate) struct Types {
    pub classes: Classes,
    /// What is known of each representative.
    known: Vec<TypeVar>,
}

impl Types {
    pub fn fresh(&mut self, known: TypeVar) {
        self.classes.fresh();
        self.known.push(known);
    }

    pub fn get(&self, node: usize) -> TypeVar {
        self.known[self.classes.find(node)]
    }

    pub fn require(&mut self, node: usize, wanted: TypeVar) -> Result<(), String> {
        let representative = self.classes.find(node);
        self.known[representative] = meet(self.known[representative], wanted)?;
        Ok(())
    }

    pub fn unify(&mut self, a: usize, b: usize) -> Result<(), String> {
        let both = meet(self.get(a), self.get(b))?;
        let representative = self.classes.join(a, b);
        self.known[representative] = both;
        Ok(())
    }
}

fn meet(a: TypeVar, b: TypeVar) -> Result<TypeVar, String> {
    use TypeClass::{Any, Int, IntOrPointer, Pointer};
    let conflict = || format!("types do not agree: {} and {}", describe(a), describe(b));
    let class = match (a.class, b.class) {
        (Any, class) | (class, Any) => class,
        (class @ (Int | Pointer), IntOrPointer) | (IntOrPointer, class @ (Int | Pointer)) => class,
        (a, b) if a == b => a,
        _ => return Err(conflict()),
    };
    let both = TypeVar { class, width: a.width.or(b.width), min_width: a.min_width.max(b.min_width) };
    match both.width {
        Some(width) if !a.admits_width(width) || !b.admits_width(width) => Err(conflict()),
        _ => Ok(both),
    }
}

fn describe(ty: TypeVar) -> String {
    match (ty.class, ty.width) {
        (TypeClass::Float, Some(width)) => format!("a float of {width} bits"),
        (TypeClass::Float, None) => "a float".to_owned(),
        (TypeClass::Pointer, _) => "a pointer".to_owned(),
        (_, Some(width)) => format!("i{width}"),
        _ if ty.min_width > 1 => format!("an integer of at least {} bits", ty.min_width),
        _ => "an integer".to_owned(),
    }
}
