//! From the syntax tree to a module of IR, with debug information.

use std::collections::HashMap;
use std::path::Path;

use sloyd::{Builder, CodeGenerator, DebugScope, DebugType, DebugVariable, Encoding, Error};
use sloyd::{Module, Opcode, Predicate, Result, Type, Value};

use crate::syntax::{Definition, Expression, Token};

/// A function's symbol has its number of parameters, so that a call with another number finds nothing.
pub fn symbol(name: &str, arity: usize) -> String {
    format!("{name}.{arity}")
}

pub fn module(path: &Path, definitions: &[Definition<'_>]) -> Result<Module> {
    let mut module = Module::new(&path.to_string_lossy());
    module.set_target(CodeGenerator::TRIPLE)?;
    let unit = module.add_debug_unit(path, "C", "the Sloyd tutorial")?;
    let file = module.context().debug_file(path);
    let int = module.context().debug_basic_type("int", 8, Encoding::Signed);

    let mut functions = Vec::new();
    for Definition { name, params, .. } in definitions {
        let symbol = symbol(name.text, params.len());
        if module.find(&symbol).is_some() {
            return Err(Error::custom(format!("line {}: '{}' is defined twice", name.line, name.text)));
        }
        let ty = module.context().function_type(Type::I64, &vec![Type::I64; params.len()])?;
        functions.push(module.add_function(&symbol, ty)?);
    }
    for (Definition { name, params, body }, function) in definitions.iter().zip(functions) {
        module.edit(function, |f| {
            let typed: Vec<_> = params.iter().map(|&param| (param, int)).collect();
            let (debug, variables) = f.describe(unit, name.text, (file, name.line), Some(int), &typed)?;
            let mut scope = Scope { slots: HashMap::new(), debug, int };
            let entry = f.add_block("entry")?;
            let mut b = f.builder(entry);
            for ((param, variable), value) in params.iter().zip(variables).zip(b.arguments()) {
                scope.bind(&mut b, param, variable, value)?;
            }
            let result = scope.lower(&mut b, body)?;
            b.ret(result)
        })?;
    }
    Ok(module)
}

#[derive(Clone)]
struct Scope<'s> {
    /// The stack slot of each variable.
    slots: HashMap<&'s str, Value>,
    debug: DebugScope,
    int: DebugType,
}

impl<'s> Scope<'s> {
    fn bind(&mut self, b: &mut Builder<'_, '_>, name: &'s str, variable: DebugVariable, value: Value) -> Result<()> {
        let slot = b.alloca(Type::I64)?;
        b.store(value, slot)?;
        b.describe_address(variable, slot)?;
        self.slots.insert(name, slot);
        Ok(())
    }

    fn go_to(&self, b: &mut Builder<'_, '_>, token: &Token<'_>) -> Result<()> {
        b.set_position(self.debug, token.line, token.column)
    }

    fn lower(&self, b: &mut Builder<'_, '_>, expression: &Expression<'s>) -> Result<Value> {
        match expression {
            Expression::Number(number) => Ok(b.context().i64(*number)),
            Expression::Variable(name) => {
                let undefined = || Error::custom(format!("line {}: '{}' is not defined", name.line, name.text));
                let slot = *self.slots.get(name.text).ok_or_else(undefined)?;
                self.go_to(b, name)?;
                b.load(Type::I64, slot)
            }
            Expression::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.lower(b, argument)).collect::<Result<Vec<_>>>()?;
                let ty = b.context().function_type(Type::I64, &vec![Type::I64; arguments.len()])?;
                let callee = b.declare(&symbol(name.text, arguments.len()), ty)?;
                self.go_to(b, name)?;
                b.call(callee, &arguments)
            }
            Expression::Binary(operator, operands) => {
                let (left, right) = (self.lower(b, &operands[0])?, self.lower(b, &operands[1])?);
                self.go_to(b, operator)?;
                match operator.text {
                    "+" => b.add(left, right),
                    "-" => b.sub(left, right),
                    "*" => b.mul(left, right),
                    _ => {
                        let is_less = b.compare(Predicate::Slt, left, right)?;
                        b.cast(Opcode::ZExt, is_less, Type::I64)
                    }
                }
            }
            Expression::If(keyword, parts) => {
                let (condition, zero) = (self.lower(b, &parts[0])?, b.context().i64(0));
                self.go_to(b, keyword)?;
                let is_true = b.compare(Predicate::Ne, condition, zero)?;
                let (yes, no, join) = (b.add_block("then")?, b.add_block("else")?, b.add_block("join")?);
                b.branch(is_true, yes, no)?;
                let mut incoming = Vec::new();
                for (block, arm) in [(yes, &parts[1]), (no, &parts[2])] {
                    b.switch_to(block);
                    incoming.push((self.lower(b, arm)?, b.current_block()?));
                    b.jump(join)?;
                }
                b.switch_to(join);
                b.phi(Type::I64, &incoming)
            }
            Expression::Let(name, parts) => {
                let value = self.lower(b, &parts[0])?;
                let mut inner = Self { debug: b.add_debug_block(self.debug, name.line, name.column)?, ..self.clone() };
                let variable = b.add_debug_variable(inner.debug, name.text, name.line, self.int)?;
                inner.go_to(b, name)?;
                inner.bind(b, name.text, variable, value)?;
                inner.lower(b, &parts[1])
            }
        }
    }
}
