//! The commands: arguments in, the tree's files out, and an exit status.

mod arguments;
mod browse;
mod console;
mod extract;
mod manuals;
#[cfg(feature = "fuse")]
mod mount;
#[cfg(feature = "fuse")]
mod mount_arguments;
mod status;
mod survey;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use arguments::{Command, Input, Tfr};
#[cfg(feature = "fuse")]
pub use mount::main as tfr_mount;

use crate::error::{Error, ErrorKind};
use crate::runtime::guarded;
use crate::tree::Tree;

/// The exit statuses of both commands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    /// Damage was met or, for `check`, any problem.
    Problems = 1,
    Failed = 2,
}

/// Why a command ended early.
enum Stop {
    Error(Error),
    /// Whoever read our output has had enough, which is no failure.
    ClosedPipe,
}

type Outcome<T = Exit> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::ClosedPipe
        } else {
            Error::io("writing the output", error).into()
        }
    }
}

fn conclude(command: impl FnOnce() -> Outcome) -> ExitCode {
    let exit = match guarded(|| Ok(command())).map_err(Stop::from).flatten() {
        Ok(exit) => exit,
        Err(Stop::ClosedPipe) => Exit::Done,
        Err(Stop::Error(error)) => {
            log::error!("{error}");
            if error.kind() == ErrorKind::Damaged { Exit::Problems } else { Exit::Failed }
        }
    };
    ExitCode::from(exit as u8)
}

/// Opens the tree, runs a command on it, and counts any damage that it met.
fn with_tree(input: &Input, command: impl FnOnce(&Tree) -> Outcome) -> Outcome {
    let tree = Tree::open(&input.sources, &input.options)?;
    tree.catalog.warn_of_unknown_keys();
    tree.catalog.joins.iter().for_each(|join| log::info!("{join}"));
    let exit =
        command(&tree)?.max(if tree.catalog.runtime.has_met_damage() { Exit::Problems } else { Exit::Done });
    // Freeing a full cache piece by piece takes longer than exiting.
    std::mem::forget(tree);
    Ok(exit)
}

/// The `tfr` command.
pub fn tfr() -> ExitCode {
    let Tfr { command, verbosity } = Tfr::parse();
    console::start("tfr", &verbosity);
    conclude(|| match command {
        Command::Ls { input, path, long, recursive } => {
            with_tree(&input, |tree| browse::ls(tree, &path, long, recursive))
        }
        Command::Cat { input, path } => with_tree(&input, |tree| browse::cat(tree, &path)),
        Command::Show { input, number } => with_tree(&input, |tree| browse::show(tree, number)),
        Command::Dump { input } => with_tree(&input, browse::dump),
        Command::Extract(arguments) => extract::run(arguments),
        Command::Count { input } => with_tree(&input, |tree| survey::count(tree, verbosity.verbose > 0)),
        Command::Schema { input, json } => with_tree(&input, |tree| survey::schema(tree, json)),
        Command::Check { input, json, deep } => with_tree(&input, |tree| survey::check(tree, json, deep)),
        Command::Index { input } => with_tree(&input, survey::index),
        Command::Status { mount_point, json } => status::print(&mount_point, json),
        Command::Completions { shell, command } => manuals::completions(shell, &command),
        Command::Man { folder } => manuals::man_pages(&folder),
    })
}
