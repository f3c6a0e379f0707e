//! Random edits, after each of which use lists, handles and names must agree with a plain model and a recount.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use sloyd::{Error, Global, Module, Opcode, Policy, Type, Value, Watch};

const START: &str = "
@a = global i64 0
@b = global i64 1
@c = global i64 2
@table = global [2 x ptr] [ptr @a, ptr getelementptr (i8, ptr @b, i64 4)]
define void @f(i64 %x, i64 %y) {
  br label %next
next:
  ret void
}
define void @g(i64 %x) {
  ret void
}";

/// A watch, and what it should hold.
struct Watched {
    watch: Watch,
    is_tracking: bool,
    is_asserting: bool,
    expected: Option<Value>,
}

/// What the module should be, kept with no help from it.
struct Model {
    module: Module,
    random: Rng,
    functions: [Global; 2],
    variables: Vec<Value>,
    /// The arguments and the results that the edits made, each with its function and its operands.
    values: Vec<(Value, usize, Vec<Value>)>,
    erased: Vec<Value>,
    watches: Vec<Watched>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let module = Module::parse(START).unwrap();
        let functions = ["f", "g"].map(|name| module.find_function(name).unwrap());
        let values =
            (0..2).flat_map(|index| functions[index].arguments().map(move |arg| (arg.id(), index, vec![]))).collect();
        let (functions, variables) =
            (functions.map(|f| f.id()), ["a", "b", "c"].map(|name| module.find(name).unwrap().id()).into());
        Self {
            module,
            random: Rng::with_seed(seed),
            functions,
            variables,
            values,
            erased: Vec::new(),
            watches: Vec::new(),
        }
    }

    fn pick(&mut self, function: usize) -> Value {
        let own: Vec<_> = self.values.iter().filter(|entry| entry.1 == function).collect();
        self.random.choice(own).unwrap().0
    }

    fn variable(&mut self) -> Value {
        *self.random.choice(&self.variables).unwrap()
    }

    /// Changes the model's operands that `is_chosen` picks, by their user and index.
    fn replaced(&mut self, old: Value, new: Value, is_chosen: impl Fn(Value, usize) -> bool) {
        for (user, _, operands) in &mut self.values {
            let slots =
                operands.iter_mut().enumerate().filter(|(index, operand)| **operand == old && is_chosen(*user, *index));
            slots.for_each(|(_, operand)| *operand = new);
        }
    }

    fn replace_all(&mut self, old: Value, new: Value) {
        self.module.replace_all_uses(old, new).unwrap();
        self.replaced(old, new, |_, _| true);
        self.watches
            .iter_mut()
            .filter(|one| one.is_tracking && one.expected == Some(old))
            .for_each(|one| one.expected = Some(new));
    }

    fn add(&mut self, index: usize) {
        let (left, right, pointer, kind) = (self.pick(index), self.pick(index), self.variable(), self.random.u8(..4));
        let function = self.module.function(self.functions[index]).unwrap();
        let (blocks, insts): (Vec<_>, Vec<_>) =
            (function.blocks().map(|b| b.id()).collect(), function.instructions().map(|i| i.id()).collect());
        let (place, edges) = (*self.random.choice(&insts).unwrap(), self.random.usize(..7));
        let made = self.module.edit(self.functions[index], |f| {
            let mut b = f.builder_before(place)?;
            Ok(match kind {
                0 => (b.load(Type::I64, pointer)?, vec![pointer]),
                1 => (b.phi(Type::I64, &vec![(left, blocks[0]); edges])?, vec![left; edges]),
                _ => (b.add(left, right)?, vec![left, right]),
            })
        });
        let (value, operands) = made.unwrap();
        self.values.push((value, index, operands));
    }

    fn erase(&mut self, function: Global, value: Value) {
        let is_used = self.values.iter().any(|(user, _, operands)| *user != value && operands.contains(&value));
        let is_held = self.watches.iter().any(|one| one.is_asserting && one.expected == Some(value));
        let is_inst = self.module.value(value).opcode().is_some();
        match self.module.edit(function, |f| f.erase(value)) {
            Err(Error::WrongKind(_)) => assert!(!is_inst),
            Err(Error::InUse) => assert!(is_used),
            Err(Error::Watched) => assert!(is_held),
            outcome => {
                assert!(outcome.is_ok() && !is_used && !is_held, "{outcome:?}");
                self.values.retain(|entry| entry.0 != value);
                self.erased.push(value);
                self.watches.iter_mut().filter(|one| one.expected == Some(value)).for_each(|one| one.expected = None);
            }
        }
    }

    fn step(&mut self) {
        let index = self.random.usize(..2);
        let (function, value, other) = (self.functions[index], self.pick(index), self.pick(index));
        let (variable, other_variable, name) =
            (self.variable(), self.variable(), ["", "x", "x1", "a"][self.random.usize(..4)]);
        match self.random.u8(..16) {
            0..4 => self.add(index),
            4..7 => self.erase(function, value),
            7 => self.replace_all(value, other),
            8 => self.replace_all(variable, other_variable),
            9 => {
                let (old, new) = if self.random.bool() { (value, other) } else { (variable, other_variable) };
                self.module.replace_uses_if(old, new, |one| one.index() % 2 == 0).unwrap();
                self.replaced(old, new, |_, index| index % 2 == 0);
            }
            10 => {
                let named = if self.random.bool() { value } else { variable };
                self.module.set_name(named, name).unwrap();
                let given = self.module.value(named).name();
                assert!(given.starts_with(name) && given.is_empty() == name.is_empty());
            }
            11 if value != other => {
                let name = self.module.value(other).name().into_owned();
                self.module.take_name(value, other).unwrap();
                assert_eq!((&*self.module.value(value).name(), &*self.module.value(other).name()), (&*name, ""));
            }
            12 => {
                let value = if self.random.bool() { value } else { variable };
                let order = |module: &Module| {
                    module.value(value).uses().map(|one| (one.user().id(), one.index())).collect::<Vec<_>>()
                };
                let before = order(&self.module);
                self.module.reverse_uses(value).unwrap();
                assert!(order(&self.module).into_iter().eq(before.into_iter().rev()));
            }
            13 => {
                let (value, kind) = (if self.random.bool() { value } else { variable }, self.random.usize(..5));
                let policy =
                    [Policy::Asserting, Policy::Weak, Policy::Weak].into_iter().nth(kind).unwrap_or(Policy::Tracking);
                let watch = self.module.watch(value, policy).unwrap();
                self.watches.push(Watched {
                    watch,
                    is_tracking: kind > 2,
                    is_asserting: kind == 0,
                    expected: Some(value),
                });
            }
            14 if self.module.value(value).opcode() == Some(Opcode::Add) => {
                self.module.edit(function, |f| f.set_operand(value, 1, other)).unwrap();
                self.values.iter_mut().find(|entry| entry.0 == value).unwrap().2[1] = other;
            }
            _ => {
                let foreign = self.pick(1 - index);
                assert!(matches!(self.module.replace_all_uses(value, foreign), Err(Error::Foreign)));
                assert!(matches!(self.module.replace_all_uses(value, variable), Err(Error::WrongType { .. })));
            }
        }
    }

    fn check(&self) {
        let module = &self.module;
        for (value, _, operands) in &self.values {
            assert!(module.value(*value).operands().map(|operand| operand.id()).eq(operands.iter().copied()));
        }
        assert!(self.erased.iter().all(|&value| matches!(module.try_value(value), Err(Error::Stale))));
        assert!(self.watches.iter().all(|one| one.watch.get() == one.expected));

        let mut recount: HashMap<Value, HashSet<(Value, usize)>> = HashMap::new();
        let mut users: Vec<_> = module.globals().chain(module.functions().flat_map(|f| f.instructions())).collect();
        while let Some(user) = users.pop() {
            for (index, operand) in user.operands().enumerate() {
                recount.entry(operand.id()).or_default().insert((user.id(), index));
                users.extend((operand.is_constant() && operand.as_global().is_none()).then_some(operand));
            }
        }
        for value in self.values.iter().map(|entry| entry.0).chain(self.variables.iter().copied()) {
            let (view, expected) = (module.value(value), recount.remove(&value).unwrap_or_default());
            assert_eq!(view.uses().map(|one| (one.user().id(), one.index())).collect::<HashSet<_>>(), expected);
            let count = expected.len();
            assert!(view.use_count() == count && view.has_uses(count) && !view.has_uses_or_more(count + 1));
            assert_eq!(
                view.single_user().is_some(),
                expected.iter().map(|one| one.0).collect::<HashSet<_>>().len() == 1
            );
            for block in module.functions().flat_map(|f| f.blocks()) {
                let is_used = block.instructions().any(|inst| expected.iter().any(|one| one.0 == inst.id()));
                assert_eq!(view.is_used_in(block.id()), is_used);
            }
            // Finding a value by its name also shows that no other has it.
            let found = view.function().map_or_else(|| module.find(view.name_bytes()), |f| f.find(view.name_bytes()));
            assert_eq!(found, Some(view).filter(|_| !view.name().is_empty()));
        }
    }
}

#[test]
fn edits_agree_with_a_recount() {
    let (mut erased, mut lost) = (0, 0);
    for seed in 0..60 {
        let mut model = Model::new(seed);
        for _ in 0..150 {
            model.step();
            model.check();
        }
        erased += model.erased.len();
        lost += model.watches.iter().filter(|one| one.expected.is_none()).count();
    }
    assert!(erased > 200 && lost > 10, "{erased} values were erased, {lost} of them watched");
}
