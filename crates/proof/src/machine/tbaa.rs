//! Type-based alias analysis, as a rule of execution.
//!
//! A write with a tag gives its bytes that type, whatever they had, and a write without one leaves them with none. It is
//! undefined behaviour to read with a tag bytes of a type that is incompatible with it. Two writes never conflict.
//!
//! A tag is the path from its base type and offset, through the members that lie there and the parents of the scalar,
//! to the root. Two tags of one root are compatible if one path is a tail of the other.

use std::rc::Rc;

use sloyd_ir::{Context, Inst, Md, MdKind};
use sloyd_semantics::Bits;

use super::Machine;
use super::access::AccessRecord;
use crate::term::{Digest, Term};

/// The types of the bytes of a longer read are not checked.
const LONGEST_READ: u64 = 256;
/// Bounds the walks over descriptors, which may be cyclic.
const MOST_NESTING: usize = 64;

/// An access tag. It is made of the names and shapes of types, so tags of two modules can be compared.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Tag {
    /// A digest of each type with the offset in it. The root is last.
    path: Vec<(u128, u64)>,
    /// For people.
    name: String,
}

impl Tag {
    /// Whether all that is compatible with `other` is compatible with this.
    pub fn generalizes(&self, other: &Self) -> bool {
        other.path.ends_with(&self.path)
    }

    pub fn is_compatible_with(&self, other: &Self) -> bool {
        self.generalizes(other) || other.generalizes(self) || self.path.last() != other.path.last()
    }
}

/// The tag of a part of an access.
#[derive(Clone, Debug, Hash)]
pub struct TaggedPart {
    pub offset: u64,
    /// `None` if it is the whole access.
    pub size: Option<u64>,
    pub tag: Rc<Tag>,
}

impl TaggedPart {
    pub fn contains(&self, offset: &Term) -> Term {
        match self.size {
            Some(size) => offset.sub(&offset.like(self.offset as i64)).ult(&offset.like(size as i64)),
            None => Term::truth(true),
        }
    }
}

/// The type that a byte of memory has.
#[derive(Clone, Debug, PartialEq)]
pub enum MemoryType {
    Untyped,
    Tagged(Rc<Tag>),
    /// Whatever other code left there. The terms tell the byte, and the call that wrote it if there was one.
    Unknown(Vec<Term>),
}

impl MemoryType {
    /// Whether a read with this tag is undefined behaviour.
    fn conflicts_with(&self, tag: &Tag) -> Term {
        match self {
            Self::Untyped => Term::truth(false),
            Self::Tagged(own) => Term::truth(!own.is_compatible_with(tag)),
            // What conflicts with a tag conflicts with all that it generalizes.
            Self::Unknown(byte) => {
                let byte: Vec<_> = byte.iter().collect();
                let conflicts =
                    |(ty, offset): &(u128, u64)| Term::function(&format!("is not {ty:x} at {offset}"), 1, &byte);
                Term::any(tag.path[..tag.path.len() - 1].iter().map(conflicts))
            }
        }
    }

    /// Whether some later read is allowed after the source has left this type, and not after the target has left its.
    /// An unknown type is taken to be as good as any that it is compatible with: a store that writes back what was
    /// read, under the same tag, does not retype.
    pub fn is_not_refined_by(&self, target: &Self) -> Term {
        match (self, target) {
            (Self::Untyped, Self::Tagged(_)) => Term::truth(true),
            (Self::Tagged(old), Self::Tagged(new)) => Term::truth(!new.generalizes(old)),
            (Self::Tagged(tag), unknown @ Self::Unknown(_)) | (unknown @ Self::Unknown(_), Self::Tagged(tag)) => {
                unknown.conflicts_with(tag)
            }
            (_, Self::Untyped | Self::Unknown(_)) => Term::truth(false),
        }
    }

    pub fn describe(&self) -> &str {
        match self {
            Self::Untyped => "none",
            Self::Tagged(tag) => &tag.name,
            Self::Unknown(_) => "what other code gave it",
        }
    }
}

/// Reads the metadata of one module.
#[derive(Default)]
pub struct TagReader {
    tags: rustc_hash::FxHashMap<Md, Option<Rc<Tag>>>,
    digests: rustc_hash::FxHashMap<Md, u128>,
}

/// The members of a type descriptor, each with its offset. The only member of a scalar is its parent.
fn members(cx: &Context, ty: Md) -> Option<Vec<(Md, u64)>> {
    let member = |fields: &[Md]| match *fields {
        [ty, offset] => Some((ty, cx.md_int(offset)?.low_u64())),
        _ => Some((fields[0], 0)),
    };
    cx.md_fields(ty).get(1..)?.chunks(2).map(member).collect()
}

fn type_name(cx: &Context, ty: Md) -> Option<&[u8]> {
    cx.md_string(*cx.md_fields(ty).first()?)
}

impl TagReader {
    /// The tags of an instruction, if they have a model.
    pub fn parts(&mut self, cx: &Context, whole: Option<Md>, fields: Option<Md>) -> Option<Vec<TaggedPart>> {
        match (whole, fields) {
            (None, None) => Some(Vec::new()),
            (Some(whole), None) => Some(vec![TaggedPart { offset: 0, size: None, tag: self.tag(cx, whole)? }]),
            (None, Some(fields)) => {
                let mut parts: Vec<TaggedPart> = Vec::new();
                let mut end = 0;
                for field in cx.md_fields(fields).chunks(3) {
                    let &[offset, size, tag] = field else { return None };
                    let (offset, size) = (cx.md_int(offset)?.low_u64(), cx.md_int(size)?.low_u64());
                    if offset < end {
                        return None;
                    }
                    end = offset.checked_add(size)?;
                    parts.push(TaggedPart { offset, size: Some(size), tag: self.tag(cx, tag)? });
                }
                Some(parts)
            }
            (Some(_), Some(_)) => None,
        }
    }

    pub fn tag(&mut self, cx: &Context, node: Md) -> Option<Rc<Tag>> {
        if !self.tags.contains_key(&node) {
            let tag = self.read_tag(cx, node).map(Rc::new);
            self.tags.insert(node, tag);
        }
        self.tags[&node].clone()
    }

    /// `None` for a tag that says that memory is constant, or whose types have no names or are in the sized format.
    fn read_tag(&mut self, cx: &Context, node: Md) -> Option<Tag> {
        let &[base, access, offset, ref flags @ ..] = cx.md_fields(node) else { return None };
        if !flags.iter().all(|&flag| cx.md_int(flag).is_some_and(|flag| flag.is_zero())) {
            return None;
        }
        let mut offset = cx.md_int(offset)?.low_u64();
        let mut name = String::from_utf8_lossy(type_name(cx, access)?).into_owned();
        if base != access {
            name += &format!(" at offset {offset} in {}", String::from_utf8_lossy(type_name(cx, base)?));
        }
        let (mut ty, mut path) = (base, Vec::new());
        loop {
            path.push((self.digest(cx, ty, MOST_NESTING)?, offset));
            let Some((member, start)) = members(cx, ty)?.into_iter().rfind(|&(_, start)| start <= offset) else {
                return Some(Tag { path, name });
            };
            (ty, offset) = (member, offset - start);
        }
    }

    fn digest(&mut self, cx: &Context, ty: Md, depth: usize) -> Option<u128> {
        if let Some(&digest) = self.digests.get(&ty) {
            return Some(digest);
        }
        let mut shape = Vec::new();
        for (member, offset) in members(cx, ty)? {
            shape.push((self.digest(cx, member, depth.checked_sub(1)?)?, offset));
        }
        let digest = Digest::of((type_name(cx, ty)?, shape));
        self.digests.insert(ty, digest);
        Some(digest)
    }
}

impl Machine<'_, '_> {
    /// The tags of what the current instruction reads and writes.
    pub(super) fn current_tags(&mut self) -> Vec<TaggedPart> {
        let function = self.function;
        let Some(inst) = self.current else { return Vec::new() };
        let [whole, fields] = [MdKind::TBAA, MdKind::TBAA_STRUCT].map(|kind| function.attachment(inst, kind));
        self.tags.parts(function.cx, whole, fields).unwrap_or_else(|| {
            self.ignore_promise("this form of `!tbaa`");
            Vec::new()
        })
    }

    /// Makes the behaviour undefined if the current instruction reads bytes of another type.
    pub(super) fn check_read_types(&mut self, AccessRecord { condition, pointer, length, .. }: &AccessRecord) {
        for part in self.current_tags() {
            let length = length.known().map(|length| length.low_u64());
            let end = length.map(|length| part.size.map_or(length, |size| length.min(part.offset + size)));
            let Some(end) = end.filter(|&end| end <= LONGEST_READ) else {
                return self.ignore_promise("`!tbaa` on so long a read");
            };
            let mut conflicts = Vec::new();
            for offset in part.offset..end {
                for (has_it, ty) in self.reader().types(&pointer.block, &pointer.offset(offset).address) {
                    conflicts.push(ty.conflicts_with(&part.tag).and(&has_it));
                }
            }
            self.undefined_if(&condition.and(&Term::any(conflicts)));
        }
    }

    /// For an instruction whose accesses are not known one by one.
    pub(super) fn ignore_aliasing_metadata(&mut self, inst: Inst) {
        let function = self.function;
        for kind in [MdKind::TBAA, MdKind::TBAA_STRUCT, MdKind::ALIAS_SCOPE, MdKind::NOALIAS] {
            if function.attachment(inst, kind).is_some() {
                let name = String::from_utf8_lossy(function.cx.md_kind_name(kind));
                self.ignore_promise(&format!("`!{name}` on a call, or on a volatile or atomic access,"));
            }
        }
    }
}
