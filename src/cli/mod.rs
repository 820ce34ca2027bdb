//! The commands: arguments in, the tree's files out, and an exit status.
//!
//! They neither read the process's arguments nor end it, so an interpreter can run them too. But
//! they expect it to end soon after they return, and leave their memory for the system to free.

mod arguments;
mod browse;
mod check;
mod console;
mod extract;
mod guess;
mod manuals;
#[cfg(feature = "fuse")]
mod mount;
#[cfg(feature = "fuse")]
mod mount_arguments;
mod outcome;
#[cfg(feature = "serve")]
mod serve;
mod status;
mod survey;
mod write;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;

use arguments::{Command, Input, Tfr};
use browse::ListStyle;
use outcome::{Exit, Outcome, Stop, conclude};

use crate::error::Result;
use crate::options::Options;
use crate::table::Catalog;
use crate::tree::Tree;

/// Runs `tfr` and gives its exit status. The first argument is the program's name.
pub fn run_tfr(arguments: Vec<OsString>) -> u8 {
    conclude(|| run(Tfr::try_parse_from(arguments)?))
}

/// Runs `tfr-mount` and gives its exit status. The first argument is the program's name.
///
/// Unless it is told to stay in the foreground it forks, so the process must have a single thread.
/// It then returns twice: in the caller once the mount is usable, and in the daemon once it is gone.
#[cfg(feature = "fuse")]
pub fn run_tfr_mount(arguments: Vec<OsString>) -> u8 {
    conclude(|| mount::run(&arguments))
}

fn run(Tfr { command, verbosity }: Tfr) -> Outcome {
    console::start("tfr", &verbosity);
    match command {
        Command::Ls { input, path, long, recursive } => {
            with_tree(&input, |tree| browse::ls(tree, &path, ListStyle { long, recursive }))
        }
        Command::Cat { input, path } => with_tree(&input, |tree| browse::cat(tree, &path)),
        Command::Show { input, number } => with_tree(&input, |tree| browse::show(tree, number)),
        Command::Dump { input } => with_tree(&input, browse::dump),
        Command::Extract(arguments) => extract::run(arguments),
        Command::Write(arguments) => write::run(arguments),
        #[cfg(feature = "serve")]
        Command::Serve { input, address } => serve::run(input, &address),
        Command::Count { input } => {
            let lists_files = verbosity.verbose > 0;
            with_tree(&input, |tree| survey::count(tree, lists_files))
        }
        Command::Schema { input, json } => with_tree(&input, |tree| survey::schema(tree, json)),
        Command::Check { input, json, deep } => {
            run_on(check::open(&input)?, |tree| check::run(tree, json, deep))
        }
        Command::Guess { mut input } => {
            // Taken as stated, they would be printed twice.
            input.options.guess = false;
            with_tree(&input, guess::print)
        }
        Command::Index { input } => with_tree(&input, survey::index),
        Command::Status { mount_point, json } => status::print(&mount_point, json),
        Command::Completions { shell, command } => manuals::completions(shell, &command),
        Command::Man { folder } => manuals::man_pages(&folder),
    }
}

fn with_tree(input: &Input, command: impl FnOnce(&Tree) -> Outcome) -> Outcome {
    run_on(open_tree(&input.sources, &input.options, None)?, command)
}

/// [`Tree::open`], with a bar while a subset is chosen. The deadline is that of [`Catalog::open`].
fn open_tree(sources: &[PathBuf], options: &Options, deadline: Option<Instant>) -> Result<Tree> {
    let mut catalog = Catalog::open(sources, options, deadline)?;
    catalog.tables = console::with_bar(|| console::reading(&catalog), || catalog.subsets(options))?;
    Ok(Tree::of(catalog, options))
}

/// Runs a command, and counts any damage that it met.
fn run_on(tree: Tree, command: impl FnOnce(&Tree) -> Outcome) -> Outcome {
    tree.catalog.warn_of_idle_options();
    for join in &tree.catalog.joins {
        log::info!("{join}");
    }

    let mut exit = command(&tree)?;
    if tree.catalog.runtime.has_met_damage() {
        exit = exit.max(Exit::Problems);
    }
    // Freeing a full cache piece by piece takes longer than exiting.
    std::mem::forget(tree);
    Ok(exit)
}
