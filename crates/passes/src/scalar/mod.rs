//! Passes on the instructions and the blocks of one function.

pub mod adce;
pub mod aggressive_instcombine;
pub mod bdce;
pub mod correlated_propagation;
pub mod dce;
pub mod div_rem_pairs;
pub mod dse;
pub mod early_cse;
pub mod float2int;
pub mod gvn;
pub mod instcombine;
pub mod instsimplify;
pub mod jump_threading;
pub mod lower_constant_intrinsics;
pub mod lower_expect;
pub mod mem2reg;
pub mod memcpyopt;
pub mod mldst_motion;
pub mod reassociate;
pub mod sccp;
pub mod separate_const_offset_from_gep;
pub mod simplifycfg;
pub mod sink;
pub mod sroa;
pub mod tailcallelim;
