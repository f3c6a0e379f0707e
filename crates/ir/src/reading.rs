//! What the readers of all formats can be told, and how they fail.

use crate::{Context, DataLayout, Triple};

/// What a caller may set or override.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The module's identifier, and its source file name unless it states one.
    pub name: Vec<u8>,
    /// Replaces the module's triple.
    pub triple: Option<Triple>,
    /// Replaces the module's data layout.
    pub layout: Option<String>,
    /// Leaves a module that states no data layout without one. Otherwise it gets its triple's.
    pub keep_empty_layout: bool,
}

impl ReadOptions {
    /// Settles the target of a module that has the triple that its file states, and states this layout.
    pub fn set_target(&self, cx: &mut Context, stated: &str) -> Result<(), String> {
        if let Some(triple) = &self.triple {
            cx.triple = triple.clone();
        }
        let inferred = (stated.is_empty() && !self.keep_empty_layout).then(|| cx.triple.default_layout()).flatten();
        cx.set_layout(DataLayout::parse(self.layout.as_deref().or(inferred.as_deref()).unwrap_or(stated))?);
        Ok(())
    }
}

/// Why a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    /// In bytes from the start of the file.
    pub offset: usize,
    pub message: String,
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "at byte {}: {}", self.offset, self.message)
    }
}

impl std::error::Error for ReadError {}
