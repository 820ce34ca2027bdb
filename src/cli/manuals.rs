//! Man pages and shell completions, from the definitions of the arguments.

use std::io::Write;
use std::path::Path;

use clap::CommandFactory;

use super::{Exit, Outcome};
use crate::error::Error;
use crate::runtime::text::shown;

fn commands() -> impl Iterator<Item = clap::Command> {
    let commands = [
        super::Tfr::command(),
        #[cfg(feature = "fuse")]
        super::mount_arguments::TfrMount::command(),
    ];
    commands.into_iter()
}

pub fn completions(shell: clap_complete::Shell, name: &str) -> Outcome {
    let command = commands().find(|command| command.get_name() == name);
    let (mut command, mut script) =
        (command.ok_or_else(|| Error::input(format!("this build has no {name}")))?, Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Exit::Done)
}

pub fn man_pages(folder: &Path) -> Outcome {
    let write =
        |command: clap::Command| clap_mangen::generate_to(command.disable_help_subcommand(true), folder);
    let written = std::fs::create_dir_all(folder).and_then(|()| commands().try_for_each(write));
    written.map_err(|error| Error::io(shown(folder), error))?;
    Ok(Exit::Done)
}
