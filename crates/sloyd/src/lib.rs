//! LLVM 22's IR in safe Rust, with no LLVM inside: read, build, query, change, optimize, write, compile and run it, on any
//! thread.
//!
//! ```
//! use sloyd::{Form, Module, Opcode, Pipeline};
//!
//! let mut module = Module::parse("
//!     define i32 @twice(i32 %x) {
//!       %y = mul i32 %x, 2
//!       ret i32 %y
//!     }")?;
//! Pipeline::parse("instcombine")?.run(&mut module)?;
//!
//! let first = module.find_function("twice").unwrap().instructions().next().unwrap();
//! assert!(matches!(first.form(), Form::Binary(Opcode::Shl, _, amount) if amount.as_int() == Some(1)));
//! assert_eq!(first.to_string(), "%y = shl i32 %x, 1");
//! assert!(module.to_bitcode()?.starts_with(b"BC"));
//! # Ok::<(), sloyd::Error>(())
//! ```
//!
//! # Handles and views
//!
//! A [`Module`] owns everything. A *handle* ([`Value`], [`Block`], [`Global`], [`Type`], [`Metadata`]) is a small `Copy`
//! name for something in it, which borrows nothing and so lasts across edits. A *view* ([`ValueRef`], [`BlockRef`],
//! [`FunctionRef`], [`TypeRef`], [`MetadataRef`]) borrows the module and answers questions; its `id` is the handle.
//!
//! Bodies change through a [`FunctionMut`] and its [`Builder`], and all else through the module.
//!
//! # Misuse
//!
//! Every handle knows its module and function, and nothing ever takes the place of what was erased. So a stale or
//! foreign handle is always caught: what changes or makes something returns an [`Error`], and what only reads panics, as
//! indexing does. [`Module::try_value`] asks without panicking. Edits check types at once; what takes several edits to
//! get right, such as dominance, is checked by [`Module::verify`], and before passes run or bitcode is written.
//!
//! # Features
//!
//! `codegen` adds `CodeGenerator` and, on x86-64 Linux, `Jit`. The default feature `cli` includes it, and builds the `sloyd`
//! command. With `default-features = false` there is much less to compile.

#![warn(missing_docs, missing_debug_implementations)]

mod analyses;
mod attribute;
mod builder;
#[cfg(feature = "codegen")]
mod code_generator;
mod constants;
mod context;
mod convention;
mod debug;
mod edit;
mod erase;
mod error;
mod flags;
mod form;
mod function;
mod globals;
mod handle;
#[cfg(all(feature = "codegen", target_arch = "x86_64", target_os = "linux"))]
mod jit;
mod lazy;
mod link;
mod metadata;
mod module;
mod pipeline;
mod pointers;
mod properties;
mod replace;
mod report;
mod types;
mod uses;
mod value;
mod vocabulary;
mod watch;

pub use analyses::Analyses;
pub use attribute::{AttrKey, AttrPlace, Attribute};
pub use builder::{Assembly, Builder, Call};
#[cfg(feature = "codegen")]
pub use code_generator::CodeGenerator;
pub use context::Context;
pub use convention::CallingConv;
pub use debug::{DebugFile, DebugScope, DebugType, DebugUnit, DebugVariable, Encoding};
pub use edit::FunctionMut;
pub use error::{Error, Result};
pub use flags::Flags;
pub use form::Form;
pub use function::{BlockRef, FunctionRef};
pub use handle::{Block, Global, Metadata, Type, Value};
#[cfg(all(feature = "codegen", target_arch = "x86_64", target_os = "linux"))]
pub use jit::{Jit, JitFunction, JitModule, Scalar, Signature};
pub use lazy::LazyModule;
pub use metadata::MetadataRef;
pub use module::Module;
pub use pipeline::Pipeline;
pub use pointers::Dereferenceable;
pub use report::{Remark, RemarkKind, Report};
pub use types::{TypeForm, TypeRef};
pub use uses::Use;
pub use value::ValueRef;
pub use vocabulary::{
    AttrKind, ComdatKind, Linkage, Opcode, Ordering, Predicate, RmwOp, Strip, TailKind, TlsModel, UnnamedAddr,
    Visibility,
};
pub use watch::{Event, Policy, Watch};
