//! The product as its users meet it: the library, the commands and real mounts.
//!
//! Expected values come from prost, the image crate and models written here. What needs
//! TensorFlow, numpy or Pillow is in `tests/conformance`.

mod arrays;
mod changes;
mod class_names;
mod commands;
mod compression;
mod containers;
mod damage;
mod datasets;
mod discovery;
mod explanations;
mod exports;
#[cfg(feature = "fuzzing")]
mod fuzz;
mod guesses;
mod hints_file;
mod labels;
#[cfg(feature = "fuse")]
mod load;
mod manual;
mod meanings;
#[cfg(feature = "fuse")]
mod memory;
mod model;
#[cfg(feature = "fuse")]
mod mount;
mod odd_records;
mod problems;
#[cfg(feature = "fuse")]
mod proportion;
mod records;
#[cfg(feature = "remote")]
mod remote;
mod samples;
mod saved_state;
mod sidecars;
mod sizes;
mod steps;
mod structures;
mod subsets;
mod support;
mod table;
mod text;
#[cfg(feature = "fuse")]
mod tracing;
mod views;
#[cfg(all(feature = "fuse", feature = "remote"))]
mod waiting;
mod writing;
