//! What can go wrong.

/// Why something could not be done. An edit that fails changes nothing.
///
/// ```
/// let error = sloyd::Module::parse("@g = global i8 @h").unwrap_err();
/// assert!(matches!(error, sloyd::Error::Read { offset: 15, .. }));
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    Io(std::io::Error),
    /// Text, bitcode or a pipeline is malformed.
    Read {
        /// In bytes from its start.
        offset: usize,
        /// What is wrong there.
        message: String,
    },
    /// The IR breaks a rule of the language, or would after the edit.
    Invalid(String),
    /// A value has another type than its place needs.
    WrongType {
        /// The type that is needed, as it is written in IR.
        expected: String,
        /// The value's.
        found: String,
    },
    /// A value is not what the operation works on, which this names.
    WrongKind(&'static str),
    /// A handle names something that has been erased.
    Stale,
    /// A handle belongs to another module or another function.
    Foreign,
    /// What was to be erased is still used.
    InUse,
    /// A value that an [asserting](crate::Policy::Asserting) watch holds was to be erased, or a pass erased it.
    Watched,
}

/// The result of all that can fail here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Io(cause) => cause.fmt(f),
            Self::Read { offset, message } => write!(f, "at byte {offset}: {message}"),
            Self::Invalid(message) => f.write_str(message),
            Self::WrongType { expected, found } => write!(f, "expected a value of type '{expected}', not '{found}'"),
            Self::WrongKind(wanted) => write!(f, "expected {wanted}"),
            Self::Stale => f.write_str("this handle names something that has been erased"),
            Self::Foreign => f.write_str("this handle belongs to another module or function"),
            Self::InUse => f.write_str("what is still used cannot be erased"),
            Self::Watched => f.write_str("an asserting watch holds a value that is erased"),
        }
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Io(cause)
    }
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    pub(crate) fn of_bitcode(sloyd_bitcode::Error { offset, message }: sloyd_bitcode::Error) -> Self {
        Self::Read { offset, message }
    }

    pub(crate) fn of_function(function: sloyd_ir::Function<'_>, error: &sloyd_ir::VerifyError) -> Self {
        Self::Invalid(sloyd_text::explain(function.cx, Some(function), error))
    }
}

/// For what only reads.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
