//! The intermediate representation of LLVM 22, with what LLVM 23 adds.
//!
//! A [`Module`] is a [`Context`], which holds all that functions share, and a [`Body`] for each defined function.
//! A [`Function`] reads one body, an [`Editor`] changes one. Types, constants, metadata and a body's instructions are
//! named by small handles that are `Copy`.

mod attribute;
mod body;
mod const_expr;
mod constant;
mod context;
mod convention;
mod flags;
mod float;
mod global;
mod graph;
mod inst;
mod int;
mod intern;
mod intrinsic;
mod keyword;
mod lower_newer;
mod metadata;
mod module;
mod module_asm;
mod opcode;
mod predicate;
mod reading;
mod references;
mod release;
mod scc;
mod size;
mod strip;
mod target;
mod threads;
pub mod trace;
mod types;
mod typing;
mod upgrade;
mod value;
mod verify;
mod wellformed;

pub use attribute::{
    AllocKind, Attr, AttrKind, AttrList, AttrPlaces, AttrSet, AttrShape, Capture, Captures, MemoryEffects, MemoryKind,
    ModRef, SubnormalModes, Subnormals,
};
pub use body::{
    Body, Call, Change, DebugRecord, Draft, Editor, Fate, Function, InstData, Position, RecordKind, Tracked,
    TrackedValues, Translator, Uses,
};
pub use const_expr::ConstExpr;
pub use constant::{BlockToken, Const, ConstKind, InlineAsm};
pub use context::{Context, Symbol};
pub use convention::CallingConv;
pub use flags::Flags;
pub use float::{Float, FloatClass, FloatFormat, Round};
pub use global::{
    CodeModel, Comdat, ComdatKind, DllStorage, FunctionHeader, Global, GlobalKind, Linkage, Sanitizer, TlsModel,
    UnnamedAddr, Variable, Visibility,
};
pub use graph::{DomTree, Graph, GraphNode, Loop, Loops, PostDomTree};
pub use inst::{
    Access, Bundle, CallInfo, CallSite, Detail, IndexList, Ordering, POISON_LANE, RmwOp, SyncScope, TailKind,
};
pub use int::Int;
pub use intrinsic::{Intrinsic, IntrinsicInfo};
pub use lower_newer::lower_newer_forms;
pub use metadata::{Field, FieldType, Md, MdKind, MostlyDistinct, Node, NodeKind, Presence, dwarf, expression};
pub use module::Module;
pub use module_asm::{AsmProperties, ModuleAsm};
pub use opcode::{OpClass, Opcode};
pub use predicate::Predicate;
pub use reading::{ReadError, ReadOptions};
pub use references::{Holder, Reference, References};
pub use release::{NEWEST_RELEASE, RELEASE, signed_release};
pub use scc::Sccs;
pub use size::{Align, Size, StructLayout};
pub use strip::strip_debug_info;
pub use target::{Arch, DataLayout, PointerSpec, Triple};
pub use threads::{Jobs, batches, both, map_batches, map_tasks, share_jobs};
pub use types::{FunctionType, Lanes, StructType, TargetType, Type, TypeKind};
pub use upgrade::{
    Expansion, can_upgrade, has_outdated_intrinsics, older_memory_attribute, upgrade, upgrade_layout,
    upgrade_local_imports,
};
pub use value::{Arg, Block, GlobalId, Inst, MetaOperand, Record, Use, Value, ValueKind};
pub use verify::{FunctionVerifier, Site, VerifyError, verify, verify_function, verify_instruction};
pub use wellformed::MAX_NESTING;
