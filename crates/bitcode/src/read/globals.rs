//! The headers of variables, functions, aliases and ifuncs.

use rustc_hash::FxHashSet;
use sloyd_ir::{
    CallingConv, Comdat, Const, Context, FunctionHeader, Global, GlobalId, GlobalKind, IntrinsicInfo, Linkage,
    Sanitizer, Symbol, Type, Variable,
};

use super::record::{Record, decode, decode_address_space, decode_align, lookup_optional};
use super::{Result, Tables, attributes};
use crate::codes::module;

/// Which of a global's constants an id gives.
#[derive(Clone, Copy)]
enum Operand {
    /// The initializer, aliasee or resolver.
    Main,
    Prologue,
    Prefix,
    Personality,
}

/// The module's globals, while the constants that they hold are not read yet.
#[derive(Default)]
pub(super) struct Globals<'a> {
    pub all: Vec<Global>,
    /// The functions whose bodies follow, in order.
    pub defined: Vec<GlobalId>,
    strings: &'a [u8],
    sections: Vec<Symbol>,
    collectors: Vec<Symbol>,
    comdats: Vec<Comdat>,
    names: FxHashSet<Symbol>,
    /// Each with the global's index, the constant's id and the record's offset.
    operands: Vec<(Operand, usize, u64, usize)>,
}

impl<'a> Globals<'a> {
    pub fn new(strings: &'a [u8]) -> Self {
        Self { strings, ..Self::default() }
    }

    /// Takes a record of the module, and ignores one that is not about globals.
    pub fn read(&mut self, cx: &Context, tables: &Tables, mut record: Record<'_>) -> Result<()> {
        match record.code {
            module::SECTION => self.sections.push(cx.symbol(record.text())),
            module::GC => self.collectors.push(cx.symbol(record.text())),
            module::COMDAT => {
                let name = self.string(cx, &mut record)?.ok_or("a comdat has no name")?;
                self.comdats.push(Comdat { name, kind: record.coded()? });
            }
            module::VARIABLE | module::FUNCTION | module::ALIAS | module::IFUNC => self.global(cx, tables, record)?,
            _ => {}
        }
        Ok(())
    }

    fn global(&mut self, cx: &Context, tables: &Tables, mut record: Record<'_>) -> Result<()> {
        let name = self.string(cx, &mut record)?;
        if let Some(name) = name.filter(|&name| !self.names.insert(name)) {
            return Err(format!("two globals are called '@{}'", cx.text(name)).into());
        }
        let mut global = Global::new(name, record.ty(&tables.types)?, GlobalKind::Alias(Const::FALSE));
        match record.code {
            module::VARIABLE => self.variable(cx, tables, &mut global, &mut record)?,
            module::FUNCTION => self.function(cx, tables, &mut global, &mut record)?,
            _ => self.indirection(cx, &mut global, &mut record)?,
        }
        global.set_linkage(global.linkage);
        self.all.push(global);
        Ok(())
    }

    /// An offset into the string table, and a length.
    fn string(&self, cx: &Context, record: &mut Record<'_>) -> Result<Option<Symbol>> {
        let (start, length) = (record.or_zero() as usize, record.or_zero() as usize);
        let text =
            if length == 0 { Some(&[][..]) } else { self.strings.get(start..).and_then(|rest| rest.get(..length)) };
        super::optional_name(cx, text.ok_or("a name lies outside the string table")?)
    }

    /// A field that holds one more than a constant's id, or zero.
    fn operand(&mut self, operand: Operand, record: &mut Record<'_>) {
        let id = record.or_zero().checked_sub(1);
        self.operands.extend(id.map(|id| (operand, self.all.len(), id, record.offset)));
    }

    fn placement(&self, global: &mut Global, record: &mut Record<'_>) -> Result<()> {
        global.align = decode_align(record.next()?)?;
        global.section = lookup_optional(&self.sections, record.next()?, "section")?.copied();
        global.visibility = decode(record.or_zero())?;
        Ok(())
    }

    fn linking(&self, global: &mut Global, record: &mut Record<'_>) -> Result<()> {
        global.dll_storage = decode(record.or_zero())?;
        global.comdat = lookup_optional(&self.comdats, record.or_zero(), "comdat")?.copied();
        Ok(())
    }

    fn variable(&mut self, cx: &Context, tables: &Tables, global: &mut Global, record: &mut Record<'_>) -> Result<()> {
        if !cx.fits_variable(global.value_type) {
            return Err("a variable cannot have this type".into());
        }
        let bits = record.next()?;
        let mut variable = Variable { constant: bits & 1 != 0, ..Variable::default() };
        global.address_space = decode_address_space(bits >> 2)?;
        self.operand(Operand::Main, record);
        global.linkage = record.coded()?;
        self.placement(global, record)?;
        (global.thread_local, global.unnamed_addr) = (decode(record.or_zero())?, decode(record.or_zero())?);
        variable.externally_initialized = record.or_zero() != 0;
        self.linking(global, record)?;
        variable.attrs = tables.attribute_list(record.or_zero())?.function;
        global.dso_local = record.or_zero() != 0;
        global.partition = self.string(cx, record)?;
        let sanitizers = record.or_zero();
        variable.sanitizers = Sanitizer::ALL.iter().copied().filter(|&one| sanitizers >> one as u32 & 1 != 0).collect();
        variable.code_model = decode(record.or_zero())?;
        global.kind = GlobalKind::Variable(variable);
        Ok(())
    }

    fn function(&mut self, cx: &Context, tables: &Tables, global: &mut Global, record: &mut Record<'_>) -> Result<()> {
        if !global.value_type.is_function() {
            return Err("a function needs a function type".into());
        }
        let convention = Some(record.next()?).filter(|&number| number <= CallingConv::MAX.into());
        let convention = CallingConv(convention.ok_or("there is no such calling convention")? as u16);
        let is_defined = !record.flag()?;
        self.defined.extend(is_defined.then(|| GlobalId::from_index(self.all.len())));
        global.linkage = record.coded()?;
        if matches!(global.linkage, Linkage::Appending | Linkage::Common) {
            return Err(format!("a function cannot have '{}' linkage", global.linkage).into());
        }
        let (mut attrs, signature) = (tables.attribute_list(record.next()?)?, cx.signature(global.value_type));
        attributes::fit(cx, &mut attrs, signature.result, signature.params.iter().copied());
        self.placement(global, record)?;
        let gc = lookup_optional(&self.collectors, record.or_zero(), "garbage collector")?.copied();
        global.unnamed_addr = decode(record.or_zero())?;
        self.operand(Operand::Prologue, record);
        self.linking(global, record)?;
        self.operand(Operand::Prefix, record);
        self.operand(Operand::Personality, record);
        global.dso_local = record.or_zero() != 0;
        global.address_space = record.optional().map_or(Ok(cx.layout().program_address_space), decode_address_space)?;
        global.partition = self.string(cx, record)?;
        let preferred_align = decode_align(record.or_zero())?;
        let intrinsic = global.name.and_then(|name| IntrinsicInfo::lookup(cx.bytes(name))).map(IntrinsicInfo::id);
        global.kind = GlobalKind::Function(FunctionHeader {
            attrs,
            convention,
            gc,
            preferred_align,
            intrinsic,
            ..Default::default()
        });
        Ok(())
    }

    fn indirection(&mut self, cx: &Context, global: &mut Global, record: &mut Record<'_>) -> Result<()> {
        global.address_space = decode_address_space(record.next()?)?;
        self.operands.push((Operand::Main, self.all.len(), record.next()?, record.offset));
        (global.linkage, global.visibility) = (record.coded()?, decode(record.or_zero())?);
        if record.code == module::ALIAS {
            (global.dll_storage, global.thread_local) = (decode(record.or_zero())?, decode(record.or_zero())?);
            global.unnamed_addr = decode(record.or_zero())?;
        } else {
            global.kind = GlobalKind::IFunc(Const::FALSE);
        }
        global.dso_local = record.or_zero() != 0;
        global.partition = self.string(cx, record)?;
        Ok(())
    }

    /// Gives the globals their constants.
    pub fn complete(&mut self, cx: &Context, constant: impl Fn(u64) -> Result<Const>) -> Result<()> {
        for &(operand, index, id, offset) in &self.operands {
            let (global, value) = (&mut self.all[index], constant(id).map_err(|fault| fault.at(offset))?);
            let wanted = match (&mut global.kind, operand) {
                (GlobalKind::Variable(variable), _) => {
                    variable.initializer = Some(value);
                    global.value_type
                }
                (GlobalKind::Alias(target) | GlobalKind::IFunc(target), _) => {
                    *target = value;
                    Type::ptr(global.address_space)
                }
                (GlobalKind::Function(header), operand) => {
                    *match operand {
                        Operand::Prologue => &mut header.prologue,
                        Operand::Prefix => &mut header.prefix,
                        Operand::Personality | Operand::Main => &mut header.personality,
                    } = Some(value);
                    continue;
                }
            };
            if cx.const_type(value) != wanted {
                return Err(super::Fault::from("a global's constant has the wrong type").at(offset));
            }
        }
        Ok(())
    }
}
