//! What can go wrong.

/// Why something could not be done. An edit that fails changes nothing.
///
/// ```
/// let error = sloyd::Module::parse("\n@g = global i8 @h").unwrap_err();
/// assert!(matches!(error, sloyd::Error::Read { offset: 16, line_and_column: Some((2, 16)), .. }));
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    Io(std::io::Error),
    /// Text, bitcode or a pipeline is malformed.
    #[non_exhaustive]
    Read {
        /// In bytes from its start.
        offset: usize,
        /// In textual IR, the line and the column in bytes, both from 1.
        line_and_column: Option<(usize, usize)>,
        /// What is wrong there.
        message: String,
    },
    /// The IR breaks a rule of the language, or would after the edit.
    #[non_exhaustive]
    Invalid {
        /// Which rule, and where.
        message: String,
    },
    /// A value has another type than its place needs.
    #[non_exhaustive]
    WrongType {
        /// What was being done, such as `add`.
        operation: &'static str,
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
    /// The code generator or the JIT lacks something that the module needs.
    #[non_exhaustive]
    CannotCompile {
        /// What, and where.
        message: String,
    },
    /// The JIT has no definition of a name.
    #[non_exhaustive]
    Unresolved {
        /// The name.
        symbol: String,
    },
    /// A link or the JIT has met two strong definitions of a name.
    #[non_exhaustive]
    DefinedTwice {
        /// The name.
        symbol: String,
    },
    /// What a pass or an edit of your own failed with. See [`Error::custom`].
    Custom(Box<dyn std::error::Error + Send + Sync>),
}

/// The result of all that can fail here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Io(cause) => cause.fmt(f),
            Self::Read { line_and_column: Some((line, column)), message, .. } => {
                write!(f, "at line {line}, column {column}: {message}")
            }
            Self::Read { offset, message, .. } => write!(f, "at byte {offset}: {message}"),
            Self::Invalid { message } | Self::CannotCompile { message } => f.write_str(message),
            Self::WrongType { operation, expected, found } => {
                write!(f, "{operation}: expected a value of type '{expected}', not '{found}'")
            }
            Self::Unresolved { symbol } => write!(f, "nothing defines the symbol '{symbol}'"),
            Self::DefinedTwice { symbol } => write!(f, "the symbol '{symbol}' is defined twice"),
            Self::WrongKind(wanted) => write!(f, "expected {wanted}"),
            Self::Stale => f.write_str("this handle names something that has been erased"),
            Self::Foreign => f.write_str("this handle belongs to another module or function"),
            Self::InUse => f.write_str("what is still used cannot be erased"),
            Self::Watched => f.write_str("an asserting watch holds a value that is erased"),
            Self::Custom(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for Error {
    /// A wrapped error's message is this one's, so the chain goes on with its source.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io(cause) => cause.source(),
            Self::Custom(cause) => cause.source(),
            _ => None,
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Io(cause)
    }
}

impl Error {
    /// An error of your own, or a message, for a pass or an edit to return.
    ///
    /// ```
    /// use sloyd::{Error, Module, Pipeline};
    /// let mut module = Module::parse("define void @f() {\n  ret void\n}")?;
    /// let pass = Pipeline::new().then_run(|f| f.view().name().parse::<u32>().map(drop).map_err(Error::custom));
    /// assert!(matches!(pass.run(&mut module), Err(Error::Custom(cause)) if cause.is::<std::num::ParseIntError>()));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn custom(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Custom(cause.into())
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid { message: message.into() }
    }

    pub(crate) fn of_bitcode(sloyd_ir::ReadError { offset, message }: sloyd_ir::ReadError) -> Self {
        Self::Read { offset, line_and_column: None, message }
    }

    pub(crate) fn of_text(text: &[u8], sloyd_ir::ReadError { offset, message }: sloyd_ir::ReadError) -> Self {
        let before = &text[..offset.min(text.len())];
        let lines = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before).split(|&byte| byte == b'\n');
        let line_and_column = lines.enumerate().last().map(|(index, line)| (index + 1, line.len() + 1));
        Self::Read { offset, line_and_column, message }
    }

    pub(crate) fn of_function(function: sloyd_ir::Function<'_>, error: &sloyd_ir::VerifyError) -> Self {
        Self::invalid(sloyd_text::explain(function.cx, Some(function), error))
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
