//! The values that instructions name. An operand is the distance back from the id that the next result will have.

use sloyd_ir::{Detail, Flags, Inst, Opcode, Position, Tracked, Type, Value};
use smallvec::SmallVec;

use super::Result;
use super::constants::{Recipe, Shape};
use super::function::BodyReader;
use super::metadata::Local;
use super::record::Record;

const WRONG_TYPE: &str = "a value is used with the wrong type";

impl BodyReader<'_> {
    #[inline]
    pub fn next_id(&self) -> u64 {
        (self.tables.values.known.len() + self.scratch.values.known.len()) as u64
    }

    /// Distances wrap at 32 bits.
    #[inline]
    pub fn id_at(&self, distance: u64) -> u64 {
        (self.next_id() as u32).wrapping_sub(distance as u32).into()
    }

    /// `None` for a value that is yet to be defined.
    #[inline(always)]
    fn defined(&mut self, id: u64) -> Result<Option<Value>> {
        let outer = &self.tables.values.known;
        let slot = match (id as usize).checked_sub(outer.len()) {
            Some(position) => self.scratch.values.known.get(position),
            None => outer.get(id as usize),
        };
        match slot {
            Some(None) => self.expand(id).map(Some),
            _ => Ok(slot.copied().flatten()),
        }
    }

    /// An operand whose type follows it if it is yet to be defined.
    #[inline]
    pub fn typed_value(&mut self, record: &mut Record<'_>) -> Result<Value> {
        let id = self.id_at(record.next()?);
        match self.defined(id)? {
            Some(value) => Ok(value),
            None => self.stand_in(id, record.ty(&self.tables.types)?),
        }
    }

    /// An operand of a known type.
    #[inline]
    pub fn value(&mut self, record: &mut Record<'_>, ty: Type) -> Result<Value> {
        let id = self.id_at(record.next()?);
        if ty == Type::METADATA {
            return self.tracked(id).map(|tracked| self.editor.add_meta_operand(tracked));
        }
        self.value_with_id(id, ty)
    }

    #[inline]
    pub fn value_with_id(&mut self, id: u64, ty: Type) -> Result<Value> {
        match self.defined(id)? {
            Some(value) if self.editor.type_of(value) == ty => Ok(value),
            Some(_) => Err(WRONG_TYPE.into()),
            None => self.stand_in(id, ty),
        }
    }

    fn stand_in(&mut self, id: u64, ty: Type) -> Result<Value> {
        let (entry, editor) = (self.block(0)?, &mut self.editor);
        let make = || editor.insert(Position::Start(entry), Opcode::Freeze, ty, &[], Flags::empty(), Detail::None);
        let stand_in = *self.scratch.awaited.entry(id).or_insert_with(make);
        if self.editor[stand_in].ty == ty && self.cx.has_constants(ty) {
            Ok(stand_in.into())
        } else {
            Err(WRONG_TYPE.into())
        }
    }

    /// Gives a result the next id.
    #[inline]
    pub fn define(&mut self, inst: Inst) -> Result<()> {
        if !self.scratch.awaited.is_empty()
            && let Some(stand_in) = self.scratch.awaited.remove(&self.next_id())
        {
            if self.editor[stand_in].ty != self.editor[inst].ty {
                return Err(WRONG_TYPE.into());
            }
            self.editor.replace(stand_in, inst);
        }
        self.scratch.values.known.push(Some(inst.into()));
        Ok(())
    }

    /// Metadata that may refer to the function's values.
    pub fn tracked(&mut self, id: u64) -> Result<Tracked> {
        if let Some(Local::List(ids)) = self.scope.local(id) {
            let value = |&id: &u64| Ok(self.value_in_metadata(id)?.ok_or("a 'DIArgList' holds only values")?);
            let values = ids.iter().map(value).collect::<Result<SmallVec<[Value; 4]>>>()?;
            return Ok(self.editor.track_list(&values));
        }
        match self.value_in_metadata(id)? {
            Some(value) => Ok(self.editor.track(value)),
            None => self.scope.get(id).map(Tracked::Md),
        }
    }

    fn value_in_metadata(&mut self, id: u64) -> Result<Option<Value>> {
        match self.scope.local(id) {
            Some(&Local::Value(ty, id)) => self.value_with_id(id, ty).map(Some),
            _ => Ok(self.scope.get(id)?.as_const().map(Value::from)),
        }
    }

    /// Computes an expression that was a constant in an older release.
    #[cold]
    fn expand(&mut self, id: u64) -> Result<Value> {
        if let Some(&value) = self.scratch.expanded.get(&id) {
            return Ok(value);
        }
        let recipe = self.scratch.values.recipes.get(&id).or_else(|| self.tables.values.recipes.get(&id));
        let Recipe { ty, shape, operands, .. } = recipe.expect("a value that is not known has a recipe").clone();
        let operands = operands.iter().map(|&id| Ok(self.defined(id)?.ok_or("a constant is not defined")?));
        let mut operands = operands.collect::<Result<Vec<_>>>()?;
        self.block(0)?;
        let value = match shape {
            Shape::Operation(opcode, flags, mut detail, _) => {
                if opcode == Opcode::ShuffleVector {
                    detail = self.shuffle(operands[0], operands[2])?.1;
                    operands.pop();
                }
                self.expansion.operation(&mut self.editor, opcode, ty, &operands, flags, detail)?
            }
            Shape::Aggregate => self.expansion.aggregate(&mut self.editor, ty, &operands)?,
            Shape::PtrAuth => return Err("'ptrauth' holds an expression that is no longer a constant".into()),
        };
        self.scratch.expanded.insert(id, value);
        Ok(value)
    }

    /// The type and the detail of a `shufflevector`.
    pub fn shuffle(&self, left: Value, mask: Value) -> Result<(Type, Detail)> {
        let lanes = mask.as_const().and_then(|mask| self.cx.shuffle_mask(self.editor.type_of(left), mask));
        let (ty, lanes) = lanes.ok_or("a shuffle's mask does not fit its vectors")?;
        Ok((ty, Detail::Indices(self.cx.index_list(&lanes))))
    }
}
