//! The kinds of block that are written, with the abbreviations of their commonest records.

use super::stream::Encoding::{self, Fixed, Variable};
use super::stream::{Abbreviation, BlockKind, Tail};
use crate::codes::{block, constant, inst, metadata, record, ty};

const fn exactly(code: u32, fields: &'static [Encoding]) -> Abbreviation {
    Abbreviation { code, fields, tail: Tail::None }
}

const fn list(code: u32, fields: &'static [Encoding], element: Encoding) -> Abbreviation {
    Abbreviation { code, fields, tail: Tail::Array(element) }
}

const SMALL: Encoding = Variable(6);
const LARGE: Encoding = Variable(8);
const BIT: Encoding = Fixed(1);
const ALIGN: Encoding = Variable(4);

pub(super) const fn plain(id: u32) -> BlockKind {
    BlockKind(id, &[])
}

pub(super) const MODULE: BlockKind = plain(block::MODULE);

pub(super) const TYPES: BlockKind = BlockKind(block::TYPES, &[list(ty::NAME, &[], Fixed(8))]);

pub(super) const CONSTANTS: BlockKind = BlockKind(
    block::CONSTANTS,
    &[
        exactly(constant::SET_TYPE, &[SMALL]),
        exactly(constant::INTEGER, &[LARGE]),
        exactly(constant::ZERO, &[]),
        list(constant::STRING, &[], Fixed(8)),
        list(constant::C_STRING, &[], Fixed(8)),
    ],
);

pub(super) const METADATA: BlockKind = BlockKind(
    block::METADATA,
    &[
        Abbreviation { code: metadata::STRINGS, fields: &[SMALL, SMALL], tail: Tail::Blob },
        exactly(metadata::VALUE, &[SMALL, LARGE]),
        list(metadata::TUPLE, &[], SMALL),
        list(metadata::DISTINCT_TUPLE, &[], SMALL),
        list(metadata::NAME, &[], Fixed(8)),
    ],
);

pub(super) const FUNCTION: BlockKind = BlockKind(
    block::FUNCTION,
    &[
        exactly(inst::LOAD, &[SMALL, SMALL, ALIGN, BIT]),
        exactly(inst::LOCATION, &[LARGE, SMALL, SMALL, SMALL, BIT]),
        exactly(inst::SAME_LOCATION, &[]),
        exactly(inst::STORE, &[SMALL, SMALL, ALIGN, BIT]),
        list(inst::GEP, &[Fixed(3), SMALL], SMALL),
        list(inst::CALL, &[SMALL, Fixed(18), SMALL], SMALL),
        exactly(inst::BR, &[SMALL]),
        exactly(inst::BR, &[SMALL, SMALL, Variable(3)]),
        exactly(inst::ALLOCA, &[SMALL, Variable(4), LARGE, Fixed(7)]),
        exactly(inst::CAST, &[SMALL, SMALL, Fixed(4)]),
        exactly(inst::COMPARE, &[SMALL, SMALL, Fixed(6)]),
        list(inst::BINARY, &[SMALL, SMALL, Fixed(4)], SMALL),
    ],
);

pub(super) const NAMES: BlockKind = BlockKind(
    block::NAMES,
    &[list(record::VALUE_NAME, &[LARGE], Fixed(7)), list(record::BLOCK_NAME, &[LARGE], Fixed(7))],
);

pub(super) const ATTACHMENTS: BlockKind =
    BlockKind(block::ATTACHMENTS, &[exactly(record::ATTACHMENT, &[LARGE, Variable(3), SMALL])]);

pub(super) const STRING_TABLE: BlockKind =
    BlockKind(block::STRING_TABLE, &[Abbreviation { code: record::STRING_TABLE, fields: &[], tail: Tail::Blob }]);

/// Those whose abbreviations the module defines for all blocks of their kind.
pub(super) const SHARED: [BlockKind; 6] = [TYPES, CONSTANTS, METADATA, FUNCTION, NAMES, ATTACHMENTS];
