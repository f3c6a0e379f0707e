use sloyd_frames::{Error, optimize};

use crate::support::Folder;

fn program() -> Vec<u8> {
    let folder = Folder::new();
    folder.shell("g++ -O2 -g1 -std=c++17 $P/throws.cpp -o program");
    folder.read("program")
}

fn complaint(bytes: &[u8], profile: Option<&str>) -> String {
    match optimize(bytes, profile.map(str::as_bytes)) {
        Ok(_) => "accepted".into(),
        Err(Error::Program(cause) | Error::Profile(None, cause)) => cause,
        Err(Error::Profile(Some(line), cause)) => format!("{line}: {cause}"),
    }
}

#[test]
fn each_bad_input_gets_its_own_message() {
    let program = program();
    let with = |offset: usize, byte| {
        let mut changed = program.clone();
        changed[offset] = byte;
        changed
    };
    let field = |offset: usize| u64::from_le_bytes(*program[offset..].first_chunk().unwrap()) as usize;
    // The header of the code's segment, and that of the first section.
    let code = (field(32)..).step_by(56).find(|&header| program[header..][..8] == [1, 0, 0, 0, 5, 0, 0, 0]).unwrap();
    let section = field(40) + 64;
    let files = [
        (with(code + 8, 1), "the file is damaged: no segment loads the section .init"),
        (with(code + 17, 0), "the file is damaged: the segment at 0x0 does not lie behind"),
        (with(code + 41, 0), "the file is damaged: the segment at 0x1000 is larger in the file"),
        (with(section + 19, 1), "the file is damaged: no segment loads the section .interp"),
        (with(section + 32, 0xff), "the file is damaged: the section .note"),
        (b"#!/bin/sh\n".to_vec(), "it is not an ELF file"),
        (with(4, 1), "it is a 32-bit or big-endian file"),
        (with(18, 183), "it is for another architecture"),
        (with(16, 1), "it is not a linked executable"),
        (program[..20].to_vec(), "the file is truncated"),
        (program[..program.len() - 1].to_vec(), "the file is truncated"),
        ([&program[..], b"payload"].concat(), "data that would be lost is appended"),
        (optimize(&program, None).unwrap().image, "it has been rewritten already"),
    ];
    for (bytes, expected) in files {
        assert!(complaint(&bytes, None).starts_with(expected), "{}", complaint(&bytes, None));
    }
    let profiles = [
        ("", "the profile has no branch of this program"),
        (
            "1 main 0 1 risky 0 0 5\n1 luaV_execute 1b 1 luaV_execute 40 0 7\n",
            "2: the profile is of some other program",
        ),
        ("1 main ffffff 1 main 0 0 7\n", "1: the profile is of some other program"),
        ("1 main 0 1 risky 0 0 5\n1 main 0 1\n", "2: expected the eight fields"),
        ("1 main zz 1 main 0 0 7\n", "1: expected a kind"),
        ("no_lbr cycles:u:\n1 main 0 9\n", "1: the profile has samples but no branches"),
    ];
    for (profile, expected) in profiles {
        let complaint = complaint(&program, Some(profile));
        assert!(complaint.starts_with(expected), "{complaint}");
    }
}

/// `DAMAGED_FILES=100000` makes a long run of it.
#[test]
fn damaged_files_cause_no_panic() {
    let (program, mut random) = (program(), fastrand::Rng::with_seed(1));
    let (mut refused, count) = (0, std::env::var("DAMAGED_FILES").map_or(600, |count| count.parse().unwrap()));
    for _ in 0..count {
        let mut damaged = program.clone();
        // The headers at either end, and anything else.
        let ranges = [0..0x400, program.len() - 0xa00..program.len(), 0..program.len(), 0x1000..0x5000];
        let range = random.choice(ranges).unwrap();
        for _ in 0..random.usize(1..=range.len() / 300) {
            let bytes = [0, 0xff, 0x7f, 0x80, random.u8(..), random.u8(..)];
            damaged[random.usize(range.clone())] = random.choice(bytes).unwrap();
        }
        let complaint = complaint(&damaged, None);
        assert!(!complaint.contains("a bug in Sloyd"), "{complaint}");
        refused += usize::from(complaint != "accepted");
    }
    assert!(refused > count / 20 && refused < count * 19 / 20, "{refused} of {count} were refused");
}
