//! What passes have to say.

use sloyd_ir as ir;
use sloyd_pipeline::RemarkKind as RawKind;

/// What the passes of a [`Pipeline`](crate::Pipeline) have had to say, in the same order at any number of threads.
///
/// ```
/// use sloyd::{Module, Pipeline, RemarkKind};
/// let mut module = Module::parse("define i8 @f(i8 %x) {\n  %y = mul i8 %x, 4\n  ret i8 %y\n}")?;
/// let report = Pipeline::parse("instcombine")?.with_remarks().run_with_report(&mut module)?;
/// let remark = &report.remarks[0];
/// assert_eq!((remark.kind, remark.pass, &*remark.function), (RemarkKind::Passed, "instcombine", "f"));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Only warnings, unless [remarks are wanted](crate::Pipeline::with_remarks).
    pub remarks: Vec<Remark>,
    /// What `opt` would show on standard error, such as the text of `print<domtree>`.
    pub messages: String,
    /// What `opt` would write, such as the graphs of `dot-cfg`: each file's name and its contents.
    pub files: Vec<(String, String)>,
}

/// Something that a pass did or did not do. See [`Report`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// Whether it did.
    pub kind: RemarkKind,
    /// The name of the pass.
    pub pass: &'static str,
    /// What kind of thing it was, such as the name of a rule.
    pub name: String,
    /// The name of the function, which may be gone by now.
    pub function: String,
    /// With debug information: the file, the line and the column.
    pub place: Option<(String, u32, u32)>,
    /// For people to read.
    pub message: String,
}

/// What a [`Remark`] says of its pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemarkKind {
    /// It did something.
    Passed,
    /// It did not, for the reason given.
    Missed,
    /// It did not do what a loop's metadata asks for.
    Warning,
}

impl Report {
    /// `name_of` knows the functions that passes have removed, too.
    pub(crate) fn append(
        &mut self,
        cx: &ir::Context,
        raw: sloyd_pipeline::Report,
        name_of: impl Fn(ir::GlobalId) -> String,
    ) {
        self.messages.push_str(&raw.messages);
        self.files.extend(raw.files);
        self.remarks.extend(raw.remarks.into_iter().map(|remark| Remark {
            kind: match remark.kind {
                RawKind::Passed => RemarkKind::Passed,
                RawKind::Missed => RemarkKind::Missed,
                RawKind::Failure => RemarkKind::Warning,
            },
            pass: remark.pass,
            name: remark.name,
            function: name_of(remark.function),
            place:
                cx.place_in_source(remark.location).map(|(file, line, column)| {
                    (String::from_utf8_lossy(file).into_owned(), line as u32, column as u32)
                }),
            message: remark.message,
        }));
    }
}
