//! The last check, of the finished file: its code is the original's and the checked copies', but for the jumps at the
//! entries, and calls and jumps that go to a function's copy in place of the function.

use iced_x86::{Code, Instruction, Mnemonic};
use rustc_hash::FxHashMap;

use super::{Checked, require};
use crate::Obstacle;
use crate::analysis::Program;
use crate::copy::Assembled;
use crate::elf::loaded_bytes;
use crate::plan::Plan;
use crate::x86::decode;

/// `copies` are those of `plans`, as they were checked.
pub fn check_wiring(program: &Program, plans: &[&Plan], copies: &[Assembled], image: &[u8]) -> Result<(), Obstacle> {
    let leads = plans.iter().zip(copies).map(|(plan, copy)| (plan.function.entry, copy.placement.code)).collect();
    let wiring = Wiring { leads, image };
    let at = |address| move |cause| Obstacle { cause, address };
    for (plan, Assembled { placement, code, .. }) in plans.iter().zip(copies) {
        wiring.check_entry(program, plan).map_err(at(plan.function.entry))?;
        for old in decode(code, placement.code) {
            if loaded_bytes(image, old.ip(), old.len())
                != Some(&code[(old.ip() - placement.code) as usize..][..old.len()])
            {
                wiring.check_redirection(&old).map_err(at(old.ip()))?;
            }
        }
    }
    let parts = &program.code.parts;
    for section in program.code.binary.sections.iter().filter(|section| section.is_code() && !section.bytes.is_empty())
    {
        let new = loaded_bytes(image, section.address, section.bytes.len());
        let new = new.ok_or("code is no longer loaded").map_err(at(section.address))?;
        let pairs = (section.address..).zip(section.bytes.iter().zip(new));
        for (address, _) in pairs.filter(|(_, (old, new))| old != new) {
            let plan = plans.get(plans.partition_point(|plan| plan.patch.end <= address));
            if plan.is_some_and(|plan| plan.patch.contains(&address)) {
                continue;
            }
            let part = parts[..parts.partition_point(|part| part.fde.range.start <= address)].last();
            let old = part.and_then(|part| part.instructions_from(address).next());
            old.ok_or(CHANGED).and_then(|old| wiring.check_redirection(&old)).map_err(at(address))?;
        }
    }
    Ok(())
}

const CHANGED: &str = "code has changed that was to stay as it was";

struct Wiring<'a> {
    /// From the entry of a function to its copy.
    leads: FxHashMap<u64, u64>,
    image: &'a [u8],
}

impl Wiring<'_> {
    fn instruction_at(&self, address: u64, length: usize) -> Checked<Instruction> {
        loaded_bytes(self.image, address, length).and_then(|bytes| decode(bytes, address).next()).ok_or(CHANGED)
    }

    fn check_entry(&self, program: &Program, Plan { function, patch, .. }: &Plan) -> Checked {
        let mut before =
            program.code.parts[function.parts[0]].instructions().take_while(|each| each.ip() < patch.start);
        require(before.all(|each| each.mnemonic() == Mnemonic::Endbr64), "an instruction would run twice")?;
        let jump = self.instruction_at(patch.start, (patch.end - patch.start) as usize)?;
        let is_right = jump.code() == Code::Jmp_rel32_64 && jump.near_branch64() == self.leads[&function.entry];
        require(is_right, "an entry does not lead to its copy")
    }

    fn check_redirection(&self, old: &Instruction) -> Checked {
        let new = self.instruction_at(old.ip(), old.len())?;
        let mut expected = *old;
        expected.set_near_branch64(*self.leads.get(&old.near_branch_target()).ok_or(CHANGED)?);
        require(new == expected && new.len() == old.len(), "a call or a jump does not lead to its target's copy")
    }
}
