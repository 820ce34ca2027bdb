//! Man pages and shell completions, from the definitions of the arguments.

use std::io::{self, Write};
use std::path::Path;

use clap::CommandFactory;

use super::arguments::Tfr;
use super::{Exit, Outcome};
use crate::error::Error;
use crate::runtime::text::shown;

fn commands() -> Vec<clap::Command> {
    vec![
        Tfr::command(),
        #[cfg(feature = "fuse")]
        super::mount_arguments::TfrMount::command(),
    ]
}

pub fn completions(shell: clap_complete::Shell, name: &str) -> Outcome {
    let Some(mut command) = commands().into_iter().find(|command| command.get_name() == name) else {
        return Err(Error::input(format!("this build has no {name}")).into());
    };
    // The generator panics if it cannot write, as when a pipe is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Done)
}

pub fn man_pages(folder: &Path) -> Outcome {
    write_man_pages(folder).map_err(|error| Error::io(shown(folder), error))?;
    Ok(Exit::Done)
}

fn write_man_pages(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for command in commands() {
        clap_mangen::generate_to(command.disable_help_subcommand(true), folder)?;
    }
    Ok(())
}
