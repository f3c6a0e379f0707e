//! Profiles in BOLT's `.fdata` format: a line for each edge, `1 from offset 1 to offset mispredicted count`.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::Error;
use crate::analysis::{Code, Part};

#[derive(Default)]
pub struct Profile {
    /// By the address of the instruction that they leave: each target, if it is in this program, and a count.
    edges: FxHashMap<u64, Vec<(Option<u64>, u64)>>,
    /// By address: how often an edge other than a return led there.
    arrivals: FxHashMap<u64, u64>,
}

/// Some records fit no instruction even in a true profile: those of code without unwind tables, for one.
const TOLERATED_MISFITS: f64 = 0.1;

enum End {
    At(u64),
    /// In another object, or in code that is not decoded.
    Elsewhere,
    Misfit,
}

struct Resolver<'a> {
    code: &'a Code<'a>,
    /// The addresses of the functions of each name, in order. Names are decoded as the profile is.
    names: FxHashMap<Cow<'a, str>, Vec<u64>>,
}

impl Profile {
    pub fn parse(text: &[u8], code: &Code) -> Result<Self, Error> {
        let mut resolver = Resolver { code, names: FxHashMap::default() };
        for symbol in &code.binary.symbols {
            resolver.names.entry(String::from_utf8_lossy(symbol.name)).or_default().push(symbol.address);
        }
        let (mut profile, mut misfits, mut fits) = (Self::default(), Vec::new(), 0);
        for (line, number) in String::from_utf8_lossy(text).lines().zip(1..).filter(|(line, _)| !line.is_empty()) {
            let fault = |cause: &str| Error::Profile(Some(number), cause.into());
            // A space in a name is escaped.
            let line = line.replace("\\ ", "\0");
            let fields: Vec<_> = line.split_ascii_whitespace().collect();
            let (from, to, count) = match fields[..] {
                ["no_lbr", ..] => return Err(fault("the profile has samples but no branches; instrument, or use LBR")),
                ["boltedcollection"] => return Err(fault("the profile is of a program that BOLT has rewritten")),
                // Accesses to memory.
                ["3" | "4" | "5", _, _, _, _, _, _] => continue,
                [_, _, _, _, _, _, _, count] => {
                    (resolver.end(&fields[..3]), resolver.end(&fields[3..6]), count.parse().ok())
                }
                _ => return Err(fault("expected the eight fields of a branch in BOLT's .fdata format")),
            };
            match (from, to, count) {
                (Some(End::Misfit), Some(_), Some(_)) | (Some(_), Some(End::Misfit), Some(_)) => misfits.push(number),
                (Some(from), Some(to), Some(count)) => {
                    fits += usize::from(from.address().or(to.address()).is_some());
                    profile.add(code, from.address(), to.address(), count);
                }
                _ => return Err(fault("expected a kind of 0, 1 or 2, a hexadecimal offset and a decimal count")),
            }
        }
        let total = fits + misfits.len();
        if misfits.len() as f64 > TOLERATED_MISFITS * total as f64 {
            let cause =
                format!("the profile is of some other program: {} of {total} branches do not fit", misfits.len());
            return Err(Error::Profile(Some(misfits[0]), cause));
        }
        if fits == 0 {
            Err(Error::Profile(None, "the profile has no branch of this program".into()))
        } else {
            Ok(profile)
        }
    }

    fn add(&mut self, code: &Code, from: Option<u64>, to: Option<u64>, count: u64) {
        // No real count is higher, and a million such counts add up without overflow.
        let count = count.min(1 << 44);
        if from
            .and_then(|from| code.instruction_at(from))
            .is_some_and(|from| from.mnemonic() == iced_x86::Mnemonic::Ret)
        {
            return;
        }
        if let Some(from) = from {
            self.edges.entry(from).or_default().push((to, count));
        }
        if let Some(to) = to {
            *self.arrivals.entry(to).or_default() += count;
        }
    }

    pub fn edges(&self, from: u64) -> &[(Option<u64>, u64)] {
        self.edges.get(&from).map_or(&[], Vec::as_slice)
    }

    /// How often each instruction of a part ran.
    pub fn counts(&self, part: &Part) -> Vec<u64> {
        use iced_x86::FlowControl::{ConditionalBranch, Exception, IndirectBranch, Return, UnconditionalBranch};
        let (mut counts, mut block) = (Vec::with_capacity(part.instruction_count()), 0);
        let mut running = 0_u64;
        for instruction in part.instructions() {
            if let Some(arrivals) = self.arrivals.get(&instruction.ip()) {
                running += arrivals;
                block = counts.len();
            }
            counts.push(running);
            let edges = self.edges(instruction.ip());
            let falls = edges.iter().any(|&(to, _)| to == Some(instruction.next_ip()));
            let flow = instruction.flow_control();
            if falls || matches!(flow, ConditionalBranch | UnconditionalBranch | IndirectBranch | Return | Exception) {
                // Calls from other objects may not have been seen.
                if running == 0 {
                    counts[block..].fill(edges.iter().map(|edge| edge.1).sum());
                }
                (running, block) = (0, counts.len());
            }
        }
        counts
    }
}

impl End {
    fn address(&self) -> Option<u64> {
        if let Self::At(address) = *self { Some(address) } else { None }
    }
}

impl Resolver<'_> {
    /// `None` if the fields are malformed.
    fn end(&self, fields: &[&str]) -> Option<End> {
        let offset = u64::from_str_radix(fields[2], 16).ok()?;
        let start = match fields[0] {
            "1" | "2" if !fields[1].contains("@PLT") => self.function(&fields[1].replace('\0', " ")),
            "0" | "1" | "2" => return Some(End::Elsewhere),
            _ => return None,
        };
        let Some((start, address)) = start.and_then(|start| Some((start, start.checked_add(offset)?))) else {
            return Some(End::Misfit);
        };
        Some(match self.code.part_at(start) {
            None => End::Elsewhere,
            part if part == self.code.part_at(address) && self.code.is_instruction(address) => End::At(address),
            _ => End::Misfit,
        })
    }

    /// A local function is `name/2` or `name/file.c/2`, where the number tells those of one name apart.
    fn function(&self, name: &str) -> Option<u64> {
        let mut words = name.split('/');
        let (name, number) = (words.next()?, words.next_back().map_or(Ok(1), str::parse::<usize>).ok()?);
        if let Some(address) = name.strip_prefix("__BOLT_FDE_FUNCat") {
            return u64::from_str_radix(address, 16).ok();
        }
        self.names.get(name)?.get(number.checked_sub(1)?).copied()
    }
}
