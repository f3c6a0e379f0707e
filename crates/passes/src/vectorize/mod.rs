//! The passes that make vector code of scalar code.

pub mod loop_vectorize;
pub mod slp_vectorizer;
pub mod vector_combine;
