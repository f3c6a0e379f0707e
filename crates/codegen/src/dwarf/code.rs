//! The entries that have addresses: functions, inlined calls, blocks, and the variables and labels in them.
//!
//! An object gives offsets from a function's start. Text gives a label for each address, since only the assembler
//! knows the offsets.

use std::ops::Range;

use gimli::constants::*;
use gimli::write::{self, Address, AttributeValue, Expression, Location, LocationList, RangeList, UnitEntryId};
use sloyd_ir::{Md, NodeKind};

use super::expression::Bytecode;
use super::fields::SourceLocation;
use super::scopes::{Local, LocalLocation, Scope};
use super::unit::UnitBuilder;
use crate::FileType;
use crate::emit::{Label, SymbolId, address_of};

fn address(function: SymbolId, offset: u32) -> Address {
    address_of(Label::Code(function, offset))
}

impl<'a> UnitBuilder<'a> {
    fn scopes_of(&self, function: usize) -> &'a [Scope] {
        &self.object.functions[function].definition.debug.as_ref().expect("it belongs to a unit").scopes
    }

    fn knows_offsets(&self) -> bool {
        self.object.file_type == FileType::Object
    }

    pub fn find_inlined(&mut self, functions: &[usize]) {
        for &function in functions {
            for scope in &self.scopes_of(function)[1..] {
                if self.fields(scope.node).is(NodeKind::Subprogram) {
                    self.inlined.insert(scope.node);
                }
            }
        }
    }

    pub fn add_functions(&mut self, functions: &[usize]) {
        let mut ranges = Vec::new();
        // The last function, and its section.
        let mut previous = None;
        for &index in functions {
            let symbol = self.object.functions[index].symbol;
            let scopes = self.scopes_of(index);
            self.add_function(symbol, scopes);
            let section = self.object.place_of(Label::Symbol(symbol)).map(|(section, _)| section);
            let end = address(symbol, scopes[0].ranges[0].end);
            match ranges.last_mut() {
                Some(write::Range::StartEnd { end: last, .. })
                    if previous == Some((index.wrapping_sub(1), section)) =>
                {
                    *last = end
                }
                _ => ranges.push(write::Range::StartEnd { begin: address(symbol, 0), end }),
            }
            previous = Some((index, section));
        }
        if !ranges.is_empty() {
            let (root, list) = (self.unit.root(), self.unit.ranges.add(RangeList(ranges)));
            self.set(root, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.set(root, DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }

    fn add_function(&mut self, function: SymbolId, scopes: &[Scope]) {
        let is_needed = self.needed_scopes(scopes);
        let has_abstract_instance = self.inlined.contains(&scopes[0].node);
        let mut entries: Vec<UnitEntryId> = Vec::with_capacity(scopes.len());
        for (index, scope) in scopes.iter().enumerate() {
            let parent = entries.get(scope.parent).copied().unwrap_or(self.unit.root());
            if !is_needed[index] {
                entries.push(parent);
                continue;
            }
            let is_instance = has_abstract_instance || !scope.inlined_at.is_null();
            let mut entry = self.entry(scope.node).expect("a scope has a tag");
            if is_instance {
                let is_call = index > 0 && self.fields(scope.node).is(NodeKind::Subprogram);
                entry = self.add_instance(parent, entry, is_call);
                if is_call {
                    self.set_call_site(entry, scope.inlined_at);
                }
            }
            self.set_ranges(entry, function, &scope.ranges);
            for local in &scope.locals {
                self.add_local(entry, function, local, is_instance);
            }
            entries.push(entry);
        }
        self.set_bytecode(entries[0], DW_AT_frame_base, &[DW_OP_call_frame_cfa.0]);
    }

    /// A block needs an entry only if something is declared in it, or in a block inside it.
    fn needed_scopes(&self, scopes: &[Scope]) -> Vec<bool> {
        let mut is_needed = vec![false; scopes.len()];
        for (index, scope) in scopes.iter().enumerate().rev() {
            if self.fields(scope.node).is(NodeKind::Subprogram) {
                is_needed[index] = true;
            } else if is_needed[index] || !scope.locals.is_empty() || self.entries.contains_key(&scope.node) {
                is_needed[index] = true;
                is_needed[scope.parent] = true;
            }
        }
        is_needed
    }

    fn add_instance(&mut self, parent: UnitEntryId, origin: UnitEntryId, is_call: bool) -> UnitEntryId {
        let tag = if is_call { DW_TAG_inlined_subroutine } else { self.unit.get(origin).tag() };
        let entry = self.unit.add(parent, tag);
        self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        entry
    }

    fn set_call_site(&mut self, entry: UnitEntryId, call: Md) {
        let call = SourceLocation::of(self.cx, call).expect("an inlined scope has a call");
        let file = self.file_id(self.fields(call.scope).get("file"));
        self.set(entry, DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
        self.set_number(entry, DW_AT_call_line, call.line.into());
        self.set_nonzero(entry, DW_AT_call_column, call.column.into());
    }

    fn set_ranges(&mut self, entry: UnitEntryId, function: SymbolId, ranges: &[Range<u32>]) {
        if let [range] = ranges {
            let end = match self.knows_offsets() && self.version() >= 4 {
                true => AttributeValue::Udata(range.len() as u64),
                false => AttributeValue::Address(address(function, range.end)),
            };
            self.set(entry, DW_AT_low_pc, AttributeValue::Address(address(function, range.start)));
            return self.set(entry, DW_AT_high_pc, end);
        }
        let mut list = Vec::with_capacity(ranges.len() + 1);
        if self.knows_offsets() {
            list.push(write::Range::BaseAddress { address: address(function, 0) });
        }
        for &Range { start, end } in ranges {
            list.push(match self.knows_offsets() {
                true => write::Range::OffsetPair { begin: start.into(), end: end.into() },
                false => write::Range::StartEnd { begin: address(function, start), end: address(function, end) },
            });
        }
        let list = self.unit.ranges.add(RangeList(list));
        self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn add_local(&mut self, scope: UnitEntryId, function: SymbolId, local: &Local, is_instance: bool) {
        let Some(mut entry) = self.entry(local.node) else { return };
        if is_instance {
            entry = self.add_instance(scope, entry, false);
        }
        match &local.location {
            LocalLocation::Unavailable => {}
            LocalLocation::Label(offset) => {
                self.set(entry, DW_AT_low_pc, AttributeValue::Address(address(function, *offset)))
            }
            LocalLocation::Fixed(bytecode) => self.set_bytecode(entry, DW_AT_location, bytecode),
            LocalLocation::List(locations) => self.set_location_list(entry, function, locations),
        }
    }

    fn set_location_list(&mut self, entry: UnitEntryId, function: SymbolId, locations: &[(Range<u32>, Bytecode)]) {
        let mut list = Vec::with_capacity(locations.len() + 1);
        if self.knows_offsets() {
            list.push(Location::BaseAddress { address: address(function, 0) });
        }
        for (Range { start, end }, bytecode) in locations {
            let data = Expression::raw(bytecode.to_vec());
            list.push(match self.knows_offsets() {
                true => Location::OffsetPair { begin: (*start).into(), end: (*end).into(), data },
                false => Location::StartEnd { begin: address(function, *start), end: address(function, *end), data },
            });
        }
        let list = self.unit.locations.add(LocationList(list));
        self.set(entry, DW_AT_location, AttributeValue::LocationListRef(list));
    }
}
