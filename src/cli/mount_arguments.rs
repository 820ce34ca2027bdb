//! The arguments of `tfr-mount`, and the `-o` form that `mount` and fstab give them in.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, ValueEnum};

use super::Outcome;
use super::arguments::{SOURCE_HELP, Verbosity};
use crate::error::{Error, Result};
use crate::fuse::Settings;
use crate::options::{Options, View};
use crate::runtime::text;

const EXAMPLES: &str = "\
Examples:
  tfr-mount data.tfrecord /mnt/x
  tfr-mount roboflow-download/ /mnt/x            train/, valid/ and test/, each a dataset
  tfr-mount raw.tfrecord /mnt/x --as 'image_raw=uint8[height,width,3]'
  tfr-mount gs://bucket/prefix/ /mnt/x --anonymous
  tfr-mount -u /mnt/x

Read README.txt in the mount first. Where there is no FUSE, `tfr` gives the same files.
Exit status: 0 once the mount is usable; 2 if it could not be made.";

/// Mount TFRecord datasets as folders of pictures, numpy arrays and JSON
#[derive(Parser)]
#[command(name = "tfr-mount", version, after_help = EXAMPLES, max_term_width = 110, args_override_self = true)]
#[command(override_usage = "tfr-mount [OPTIONS] SOURCE... MOUNTPOINT\n       tfr-mount -u MOUNTPOINT")]
pub struct TfrMount {
    #[arg(value_name = "SOURCE... MOUNTPOINT", required = true, help = format!("{SOURCE_HELP}; and last, an empty or new folder"))]
    pub paths: Vec<PathBuf>,
    /// Stay in the foreground until unmounted or stopped
    #[arg(short, long)]
    pub foreground: bool,
    /// Unmount MOUNTPOINT
    #[arg(short, long)]
    pub unmount: bool,
    /// Mount options, separated by commas
    ///
    /// allow_other, allow_root, uid=N, gid=N, umask=N, fmask=N, dmask=N, fsname=NAME, auto_unmount,
    /// direct_io, nodirect_io, noexec and the usual fstab words; and any long option below, as in cache-size=1G. A value
    /// with a comma goes in double quotes, as in where="label=cat,dog".
    #[arg(short = 'o', value_name = "OPTIONS")]
    mount_options: Vec<String>,
    /// Where the daemon logs [default: a file in $XDG_CACHE_HOME/tfr-mount/logs]
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// What `mount -n` passes to its helpers
    #[arg(short = 'n', hide = true)]
    no_mtab: bool,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub verbosity: Verbosity,
}

impl TfrMount {
    /// Takes the mount's own options out of `-o`, and parses the rest as if they had been typed out.
    ///
    /// `typed` is the command line that `self` was parsed from.
    pub fn with_mount_options(self, typed: &[OsString]) -> Outcome<(Self, Settings)> {
        let first_source = self.paths.first().expect("clap requires a path");
        let mut settings = Settings::new(text::without_secrets(&first_source.to_string_lossy()));

        let (program, typed_arguments) = typed.split_first().expect("the program's name precedes the path");
        let mut command_line = vec![program.clone()];
        for option in self.mount_options.iter().flat_map(|list| split_options(list)) {
            let (name, value) = match option.split_once('=') {
                Some((name, value)) => (name, Some(value.trim_matches('"'))),
                None => (option.as_str(), None),
            };
            let is_for_the_mount = settings.apply(name, value)?;
            if !is_for_the_mount {
                command_line.push(long_option(name, value)?.into());
            }
        }
        // What was typed out comes last, so it wins.
        command_line.extend_from_slice(typed_arguments);
        Ok((Self::try_parse_from(command_line)?, settings))
    }
}

/// `cache_size=1G` as `--cache-size=1G`.
fn long_option(name: &str, value: Option<&str>) -> Result<String> {
    let long = name.replace('_', "-");
    let exists = TfrMount::command().get_arguments().any(|argument| argument.get_long() == Some(&long));
    if !exists {
        let error = Error::input("no such option").about(format!("-o {}", text::printable(name)));
        return Err(error.advise("`tfr-mount --help` lists them"));
    }
    Ok(match value {
        Some(value) => format!("--{long}={value}"),
        None => format!("--{long}"),
    })
}

/// Splits at commas, except within double quotes or a hint's brackets, or between the names of views.
fn split_options(list: &str) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    for part in list.split(',') {
        if let Some(option) = options.last_mut()
            && continues(option, part)
        {
            option.push(',');
            option.push_str(part);
        } else {
            options.push(part.into());
        }
    }
    options.retain(|option| !option.is_empty());
    options
}

/// Whether what follows a comma still belongs to the option before it.
fn continues(option: &str, part: &str) -> bool {
    let is_within_brackets = option.chars().rfind(|c| matches!(c, '[' | ']')) == Some('[');
    let ignore_case = true;
    let is_another_view = option.starts_with("views=") && View::from_str(part, ignore_case).is_ok();
    let is_within_quotes = option.matches('"').count() % 2 == 1;
    is_within_brackets || is_another_view || is_within_quotes
}
