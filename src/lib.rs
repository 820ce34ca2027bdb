//! x
mod container;
mod error;
mod message;
mod shared;
mod source;
