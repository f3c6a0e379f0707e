//! The two ways in which work stops: for the whole file, or for one function.

use std::fmt;

/// Why a file cannot be rewritten at all.
#[derive(Debug)]
pub enum Error {
    Program(String),
    /// With the line at fault, if there is one.
    Profile(Option<usize>, String),
}

impl Error {
    pub(crate) fn program(cause: impl fmt::Display) -> Self {
        Self::Program(cause.to_string())
    }
}

impl From<object::Error> for Error {
    fn from(cause: object::Error) -> Self {
        Self::Program(format!("the file is truncated or damaged: {cause}"))
    }
}

impl From<gimli::Error> for Error {
    fn from(cause: gimli::Error) -> Self {
        Self::Program(format!("the unwind tables are damaged: {cause}"))
    }
}

/// Why one function stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub cause: &'static str,
    pub address: u64,
}

impl Obstacle {
    pub(crate) fn at<T>(address: u64, cause: &'static str) -> Result<T, Self> {
        Err(Self { cause, address })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} at {:#x}", self.cause, self.address)
    }
}
