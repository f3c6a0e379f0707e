//! Handles that hear what becomes of their value.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;
use sloyd_ir::{self as ir, Fate};

use crate::{Error, FunctionMut, Module, Result, Value};

/// What has become of a watched value.
///
/// ```
/// use sloyd::{Event, Policy};
/// let mut module = sloyd::Module::parse("@g = global i8 0")?;
/// let (g, (sender, events)) = (module.find("g").unwrap().as_global().unwrap(), std::sync::mpsc::channel());
/// let _watch = module.watch(g, Policy::Callback(Box::new(move |event| sender.send(event).unwrap())))?;
/// module.remove_global(g)?;
/// assert_eq!(events.try_recv(), Ok(Event::Erased));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// All its uses went to this value, which a pass may since have erased in turn.
    Replaced(Value),
    /// It is gone.
    Erased,
}

/// How a [`Watch`] responds. Each holds nothing once its value is erased.
///
/// ```
/// use sloyd::{Error, Policy};
/// let mut module = sloyd::Module::parse("@g = global i8 0")?;
/// let g = module.find("g").unwrap().as_global().unwrap();
/// let guard = module.watch(g, Policy::Asserting)?;
/// assert!(matches!(module.remove_global(g), Err(Error::Watched)));
/// drop(guard);
/// module.remove_global(g)?;
/// # Ok::<(), sloyd::Error>(())
/// ```
#[non_exhaustive]
pub enum Policy {
    /// It stays with its value through a replacement.
    Weak,
    /// It moves to the value that replaces its own.
    Tracking,
    /// As `Weak`, and erasing the value is an [`Error::Watched`]. A built-in pass erases it all the same, and the
    /// pipeline then ends with that error.
    Asserting,
    /// As `Weak`, and this is called: right after an edit, or after the built-in passes of a pipeline have run. If it
    /// panics, so does the edit or the run, once the change is complete and every other watch has heard of it.
    Callback(Box<dyn FnMut(Event) + Send>),
}

impl std::fmt::Debug for Policy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Weak => "Weak",
            Self::Tracking => "Tracking",
            Self::Asserting => "Asserting",
            Self::Callback(_) => "Callback(..)",
        })
    }
}

/// A handle that follows what edits and passes do to its value, until it is dropped.
///
/// ```
/// use sloyd::{Pipeline, Policy};
/// let mut module = sloyd::Module::parse("define i8 @f(i8 %x) {\n  %same = or i8 %x, 0\n  ret i8 %same\n}")?;
/// let [x, same] = ["x", "same"].map(|name| module.find_function("f").unwrap().find(name).unwrap().id());
/// let (weak, tracking) = (module.watch(same, Policy::Weak)?, module.watch(same, Policy::Tracking)?);
/// Pipeline::parse("instcombine")?.run(&mut module)?;
/// assert_eq!((weak.get(), tracking.get()), (None, Some(x)));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[must_use = "a watch ends when it is dropped"]
pub struct Watch(Arc<State>);

struct State {
    value: Mutex<Option<Value>>,
    /// Locked apart from the value, so that a callback can ask for that.
    policy: Mutex<Policy>,
}

/// Only a callback can panic under a lock, and that leaves nothing of ours half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watch {
    /// The value, unless it has been erased.
    pub fn get(&self) -> Option<Value> {
        *lock(&self.0.value)
    }
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Watch").field(&self.get()).finish()
    }
}

/// What the watches have to say of a change. It is held back until all of them, and the module, are up to date, since
/// a callback may panic.
#[derive(Default)]
pub(crate) struct Notices {
    callbacks: Vec<(Arc<State>, Event)>,
    breaks_assertion: bool,
}

impl Notices {
    /// Calls the callbacks. An error if an asserting watch has lost its value.
    pub fn deliver(self) -> Result<()> {
        let mut first_panic = None;
        for (state, event) in self.callbacks {
            if let Policy::Callback(callback) = &mut *lock(&state.policy) {
                first_panic = first_panic.or(catch_unwind(AssertUnwindSafe(|| callback(event))).err());
            }
        }
        match first_panic {
            Some(panic) => resume_unwind(panic),
            None if self.breaks_assertion => Err(Error::Watched),
            None => Ok(()),
        }
    }
}

/// The watches that began in one function, or outside all, by the value that they hold now.
#[derive(Default)]
pub(crate) struct Watchers(FxHashMap<ir::Value, Vec<Weak<State>>>);

impl Watchers {
    fn add(&mut self, value: Value, policy: Policy) -> Watch {
        let state = Arc::new(State { value: Mutex::new(Some(value)), policy: Mutex::new(policy) });
        let known = self.0.entry(value.raw).or_default();
        known.retain(|watch| watch.strong_count() > 0);
        known.push(Arc::downgrade(&state));
        Watch(state)
    }

    pub fn holds_fast(&self, value: ir::Value) -> bool {
        let watches = self.0.get(&value).into_iter().flatten();
        watches.filter_map(Weak::upgrade).any(|state| matches!(*lock(&state.policy), Policy::Asserting))
    }

    /// Whether an asserting watch holds any of these values.
    pub fn asserts(&self, is_among: impl Fn(ir::Value) -> bool) -> bool {
        self.0.keys().any(|&value| is_among(value) && self.holds_fast(value))
    }

    /// For when the body is removed.
    pub fn erase_locals(&mut self, notices: &mut Notices) {
        let mut locals: Vec<_> = self.0.keys().copied().filter(|value| !value.is_const()).collect();
        locals.sort_by_key(|value| value.raw());
        locals.into_iter().for_each(|value| self.announce(value, Fate::Erased, notices));
    }

    pub fn announce(&mut self, old: ir::Value, fate: Fate, notices: &mut Notices) {
        for state in self.0.remove(&old).into_iter().flatten().filter_map(|watch| watch.upgrade()) {
            let (policy, held) = (lock(&state.policy), lock(&state.value).expect("a listed watch has a value"));
            let event = match fate {
                Fate::Replaced(raw) if raw.is_const() => {
                    Event::Replaced(Value { raw, function: None, generation: 0, ..held })
                }
                Fate::Replaced(raw) => Event::Replaced(Value { raw, ..held }),
                Fate::Erased => Event::Erased,
            };
            let next = match (event, &*policy) {
                (Event::Replaced(new), Policy::Tracking) => Some(new),
                (Event::Replaced(_), _) => Some(held),
                (Event::Erased, _) => None,
            };
            *lock(&state.value) = next;
            next.into_iter().for_each(|next| self.0.entry(next.raw).or_default().push(Arc::downgrade(&state)));
            match *policy {
                Policy::Callback(_) => notices.callbacks.push((Arc::clone(&state), event)),
                Policy::Asserting => notices.breaks_assertion |= next.is_none(),
                Policy::Weak | Policy::Tracking => {}
            }
        }
    }

    /// Tells the watches all that the body has recorded.
    pub fn catch_up(&mut self, editor: &mut ir::Editor<'_>, notices: &mut Notices) {
        editor.take_fates().into_iter().for_each(|(value, fate)| self.announce(value, fate, notices));
    }
}

impl Module {
    /// Watches any value.
    pub fn watch(&mut self, value: impl Into<Value>, policy: Policy) -> Result<Watch> {
        let value = self.try_value(value)?.id();
        match value.function {
            Some(function) => self.edit_function(function, |function| function.watch(value, policy)),
            None => Ok(self.watchers.entry(None).or_default().add(value, policy)),
        }
    }

    /// Tells the watches on a constant, in module order, since callbacks can tell.
    pub(crate) fn announce(&mut self, constant: ir::Const, fate: Fate, notices: &mut Notices) {
        let mut all: Vec<_> = self.watchers.iter_mut().collect();
        all.sort_by_key(|&(function, _)| *function);
        all.into_iter().for_each(|(_, watchers)| watchers.announce(constant.into(), fate, notices));
    }
}

impl FunctionMut<'_> {
    /// Watches one of the function's values, or a constant.
    pub fn watch(&mut self, value: impl Into<Value>, policy: Policy) -> Result<Watch> {
        let value = self.view().try_value(value)?.id();
        self.editor.keep_fates();
        Ok(self.watchers.add(value, policy))
    }

    /// The last step of an edit that replaces or erases.
    pub(crate) fn tell_watches(&mut self) -> Result<()> {
        let mut notices = Notices::default();
        self.watchers.catch_up(&mut self.editor, &mut notices);
        notices.deliver()
    }
}
