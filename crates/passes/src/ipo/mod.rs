//! Interprocedural passes.

pub mod argpromotion;
pub mod constmerge;
pub mod deadargelim;
pub mod elim_avail_extern;
pub mod function_attrs;
pub mod globaldce;
pub mod globalopt;
pub mod inferattrs;
pub mod inline;
pub mod internalize;
pub mod ipsccp;
pub mod mergefunc;
pub mod rpo_function_attrs;
