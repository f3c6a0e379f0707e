//! Variables, aliases, ifuncs, comdats, and the headers of functions.

use sloyd_ir::{
    AttrKind, AttrList, CodeModel, Comdat, ComdatKind, Const, DllStorage, FunctionHeader, Global, GlobalId, GlobalKind,
    IntrinsicInfo, Linkage, Sanitizer, Symbol, TlsModel, Type, UnnamedAddr, Variable, Visibility,
};
use smallvec::SmallVec;

use super::{Name, Parser, Result};

/// A function's parameter list.
#[derive(Default)]
pub(super) struct Params<'a> {
    pub types: SmallVec<[Type; 8]>,
    /// Each with its offset.
    pub names: SmallVec<[(usize, Option<Name<'a>>); 8]>,
    attrs: AttrList,
    variadic: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn comdat_definition(&mut self) -> Result<Comdat> {
        let name = self.name(b'$')?;
        let Name::Text(text) = &name else { return self.expected("a comdat with a name") };
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        let kind = self.expect_keyword("a kind of comdat", ComdatKind::from_name)?;
        Ok(Comdat { name: self.cx.symbol(text), kind })
    }

    /// What follows `comdat` on the global called `own`.
    fn comdat(&mut self, own: &Name<'a>) -> Result<Comdat> {
        let start = self.at;
        let name = if self.peek() == b'(' { self.parenthesized(|parser| parser.name(b'$'))? } else { own.clone() };
        let symbol = if let Name::Text(text) = &name { self.cx.find_symbol(text) } else { None };
        let found = symbol.and_then(|symbol| self.tables.comdats.get(&symbol));
        found.map_or_else(|| self.fail_at(start, format!("the comdat '${name}' is not defined")), |&found| Ok(found))
    }

    /// The words that start any global. Returns it, still without its kind and type, and whether it states a linkage.
    fn linkage(&mut self) -> Result<(Global, bool)> {
        let (start, linkage) = (self.at, self.keyword(Linkage::from_name));
        let mut global = Global::new(None, Type::VOID, GlobalKind::Alias(Const::FALSE));
        global.linkage = linkage.unwrap_or(Linkage::External);
        global.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        global.visibility = self.keyword(Visibility::from_name).unwrap_or(Visibility::Default);
        global.dll_storage = self.keyword(DllStorage::from_name);
        if global.linkage.is_local() && (global.visibility != Visibility::Default || global.dll_storage.is_some()) {
            return self.fail_at(start, "a private or internal global has no visibility or DLL storage class");
        }
        global.dso_local |= global.is_implicitly_dso_local();
        Ok((global, linkage.is_some()))
    }

    fn optional_symbol(&mut self) -> Result<Option<Symbol>> {
        let text = self.string()?;
        Ok((!text.is_empty()).then(|| self.cx.symbol(text)))
    }

    /// `@name = ...`
    pub(super) fn global_definition(&mut self) -> Result<Global> {
        let name = self.name(b'@')?;
        self.expect(b'=')?;
        let (mut global, states_linkage) = self.linkage()?;
        global.name = self.symbol_for(&name);
        if self.eat_word("thread_local") {
            let model = |parser: &mut Self| parser.expect_keyword("a thread-local model", TlsModel::from_name);
            global.thread_local =
                Some(if self.peek() == b'(' { self.parenthesized(model)? } else { TlsModel::GeneralDynamic });
        }
        global.unnamed_addr = self.keyword(UnnamedAddr::from_name);
        let mut variable = None;
        if matches!(self.peek_word(), b"alias" | b"ifunc") {
            self.indirection(&mut global)?;
        } else {
            let is_declaration = states_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
            variable = Some(self.variable(&mut global, is_declaration)?);
        }
        while self.eat(b',') {
            self.global_property(&name, &mut global, variable.as_mut())?;
        }
        if let Some(variable) = variable {
            global.kind = GlobalKind::Variable(Variable { attrs: self.function_attributes()?, ..variable });
        }
        Ok(global)
    }

    fn variable(&mut self, global: &mut Global, is_declaration: bool) -> Result<Variable> {
        global.address_space = self.address_space()?.unwrap_or(0);
        let externally_initialized = self.eat_word("externally_initialized");
        let constant = self.eat_word("constant");
        if !constant && !self.eat_word("global") {
            return self.expected("'global' or 'constant'");
        }
        let (start, ty) = (self.at, self.ty()?);
        if !self.cx.fits_variable(ty) {
            return self.fail_at(start, format!("a variable cannot have type '{}'", self.show(ty)));
        }
        global.value_type = ty;
        let initializer = if is_declaration { None } else { Some(self.constant(ty)?) };
        Ok(Variable { initializer, constant, externally_initialized, ..Variable::default() })
    }

    fn indirection(&mut self, global: &mut Global) -> Result<()> {
        let kind = if self.word() == b"alias" { GlobalKind::Alias } else { GlobalKind::IFunc };
        global.value_type = self.ty()?;
        self.expect(b',')?;
        let start = self.at;
        let target = match self.peek_word() {
            b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr" => self.named_constant(Type::PTR)?,
            _ => self.typed_constant()?,
        };
        let Some(space) = self.cx.const_type(target).address_space() else {
            return self.fail_at(start, "expected a pointer");
        };
        (global.kind, global.address_space) = (kind(target), space);
        Ok(())
    }

    fn global_property(&mut self, name: &Name<'a>, global: &mut Global, variable: Option<&mut Variable>) -> Result<()> {
        let start = self.at;
        if self.peek() == b'!' && (variable.is_some() || matches!(global.kind, GlobalKind::IFunc(_))) {
            return self.attachment().map(|attachment| global.attachments.push(attachment));
        }
        match (self.word(), variable) {
            (b"partition", _) => global.partition = self.optional_symbol()?,
            (b"section", Some(_)) => global.section = self.optional_symbol()?,
            (b"align", Some(_)) => global.align = Some(self.alignment()?),
            (b"comdat", Some(_)) => global.comdat = Some(self.comdat(name)?),
            (b"code_model", Some(variable)) => {
                variable.code_model = Some(
                    CodeModel::from_name(self.string()?)
                        .map_or_else(|| self.fail_at(start, "unknown code model"), Ok)?,
                );
            }
            (word, Some(variable)) if Sanitizer::from_name(word).is_some() => {
                let wanted = |sanitizer: &Sanitizer| {
                    sanitizer.name().as_bytes() == word || variable.sanitizers.contains(sanitizer)
                };
                variable.sanitizers = Sanitizer::ALL.iter().copied().filter(wanted).collect();
            }
            _ => return self.fail_at(start, "this global has no such property"),
        }
        Ok(())
    }

    pub(super) fn params(&mut self) -> Result<Params<'a>> {
        let mut params = Params::default();
        self.expect(b'(')?;
        self.list(b')', |parser| {
            if params.variadic {
                return parser.expected("')'");
            }
            params.variadic = parser.eat_word("...");
            if !params.variadic {
                params.types.push(parser.ty()?);
                params.attrs.set_param(params.names.len(), parser.value_attributes()?);
                params.names.push((parser.at, if parser.peek() == b'%' { Some(parser.name(b'%')?) } else { None }));
            }
            Ok(())
        })?;
        Ok(params)
    }

    /// From `define` or `declare` up to the body. Also returns where the parameter list starts.
    pub(super) fn function_header(&mut self) -> Result<(Global, usize)> {
        let (defined, mut attachments) = (self.word() == b"define", Vec::new());
        while !defined && self.peek() == b'!' {
            attachments.push(self.attachment()?);
        }
        let (start, (mut global, _)) = (self.at, self.linkage()?);
        let is_valid = match global.linkage {
            Linkage::External => true,
            Linkage::Appending | Linkage::Common => false,
            linkage => defined != (linkage == Linkage::ExternWeak),
        };
        if !is_valid {
            return self.fail_at(start, format!("this function cannot have '{}' linkage", global.linkage));
        }
        let mut header = FunctionHeader { convention: self.calling_convention()?, ..FunctionHeader::default() };
        let result_attrs = self.value_attributes()?;
        let (type_start, result) = (self.at, self.result_type()?);
        let name = self.name(b'@')?;
        let (params_start, params) = (self.at, self.params()?);
        global.name = self.symbol_for(&name);
        global.value_type = self.checked_function_type(result, &params.types, params.variadic, type_start)?;
        global.unnamed_addr = self.keyword(UnnamedAddr::from_name);
        global.address_space = self.address_space()?.unwrap_or(self.cx.layout().program_address_space);
        header.attrs = params.attrs;
        header.attrs.result = result_attrs;
        self.function_properties(&name, &mut global, &mut header)?;
        while defined && self.peek() == b'!' {
            attachments.push(self.attachment()?);
        }
        header.intrinsic =
            global.name.and_then(|name| IntrinsicInfo::lookup(self.cx.bytes(name))).map(IntrinsicInfo::id);
        Ok((Global { kind: GlobalKind::Function(header), attachments, ..global }, params_start))
    }

    fn function_properties(&mut self, name: &Name<'a>, global: &mut Global, header: &mut FunctionHeader) -> Result<()> {
        let attrs = self.function_attributes()?;
        global.align = self.cx.align_attr(attrs);
        header.attrs.function = self.cx.without_attr(attrs, AttrKind::Align);
        if self.eat_word("section") {
            global.section = self.optional_symbol()?;
        }
        if self.eat_word("partition") {
            global.partition = self.optional_symbol()?;
        }
        if self.eat_word("comdat") {
            global.comdat = Some(self.comdat(name)?);
        }
        if self.eat_word("align") {
            global.align = Some(self.alignment()?);
        }
        if self.eat_word("prefalign") {
            header.preferred_align = Some(self.alignment()?);
            self.cx.note_llvm_23();
        }
        if self.eat_word("gc") {
            header.gc = self.optional_symbol()?;
        }
        for (word, slot) in [
            ("prefix", &mut header.prefix),
            ("prologue", &mut header.prologue),
            ("personality", &mut header.personality),
        ] {
            if self.eat_word(word) {
                *slot = Some(self.typed_constant()?);
            }
        }
        Ok(())
    }

    /// `, { indices }`: a permutation that changes something.
    pub(super) fn use_order(&mut self) -> Result<Vec<u32>> {
        let (start, mut order) = (self.at, Vec::new());
        self.expect(b',')?;
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.number().map(|index| order.push(index)))?;
        let mut sorted = order.clone();
        sorted.sort_unstable();
        if sorted == order || !sorted.into_iter().eq(0..order.len() as u32) {
            return self.fail_at(start, "a use-list order must be a permutation that changes the order");
        }
        Ok(order)
    }

    pub(super) fn module_use_list_order(&mut self) -> Result<(Ordered, Vec<u32>)> {
        if self.word() == b"uselistorder" {
            return Ok((Ordered::Constant(self.typed_constant()?), self.use_order()?));
        }
        let function = self.global_name()?;
        self.expect(b',')?;
        Ok((Ordered::Block(function, self.name(b'%')?.detached()), self.use_order()?))
    }
}

/// What a directive outside functions gives the order of uses of.
pub(super) enum Ordered {
    Constant(Const),
    Block(GlobalId, Name<'static>),
}
