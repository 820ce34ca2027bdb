//! The arguments of `tfr-mount`, and the `-o` form that `mount` and fstab give them in.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, ValueEnum};

use super::arguments::{SOURCE_HELP, Verbosity};
use crate::error::{Error, Result};
use crate::fuse::Settings;
use crate::options::{Options, View};
use crate::runtime::text;
use crate::runtime::text::without_secrets;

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
    /// noexec and the usual fstab words; and any long option below, as in cache-size=1G.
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

/// Splits at commas, except within a hint's brackets or between the names of views.
fn split(list: &str) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    for part in list.split(',') {
        match options.last_mut() {
            Some(last)
                if last.rfind('[') > last.rfind(']')
                    || last.starts_with("views=") && View::from_str(part, true).is_ok() =>
            {
                last.extend([",", part])
            }
            _ => options.push(part.into()),
        }
    }
    options.retain(|option| !option.is_empty());
    options
}

impl TfrMount {
    /// Takes the mount's own options out of `-o`, and parses the rest as if they had been typed out.
    pub fn with_mount_options(self) -> Result<(Self, Settings)> {
        let source = self.paths.first().map(|source| without_secrets(&source.to_string_lossy()));
        let (mut settings, mut spelt_out) =
            (Settings::new(source.unwrap_or_default()), Vec::<OsString>::new());
        for option in self.mount_options.iter().flat_map(|list| split(list)) {
            let (name, value) = option
                .split_once('=')
                .map_or((&*option, None), |(name, value)| (name, Some(value.trim_matches('"'))));
            if settings.apply(name, value).map_err(Error::input)? {
                continue;
            }
            let long = name.replace('_', "-");
            if !Self::command().get_arguments().any(|argument| argument.get_long() == Some(&long)) {
                return Err(Error::input(format!(
                    "-o {}: no such option; `tfr-mount --help` lists them",
                    text::printable(name)
                )));
            }
            spelt_out.push(value.map_or(format!("--{long}"), |value| format!("--{long}={value}")).into());
        }
        let mut typed = std::env::args_os();
        Ok((Self::parse_from(typed.next().into_iter().chain(spelt_out).chain(typed)), settings))
    }
}
