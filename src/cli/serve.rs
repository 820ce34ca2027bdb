//! `tfr serve`

use std::io::{self, Write};

use super::arguments::Input;
use super::{Outcome, open_tree};
use crate::browse::Opening;
use crate::runtime::allocator;
use crate::serve::{Address, Viewer};

/// It ends only with the process.
pub fn run(Input { sources, options }: Input, address: &Address) -> Outcome {
    allocator::prepare_for_many_threads(options.cache_size);
    let tree = open_tree(&sources, &options, None)?;
    tree.catalog.warn_of_idle_options();
    let viewer = Viewer::of_tree(tree, Opening { sources, options }, address)?;

    let listening = viewer.address();
    if !listening.ip().is_loopback() {
        log::warn!("other machines can reach {listening}, and nothing is encrypted; an SSH tunnel is safer");
    }
    writeln!(io::stdout(), "{}", viewer.link())?;
    if !super::console::is_quiet() {
        writeln!(io::stderr(), "Open that link in a browser. Ctrl-C stops the server.")?;
    }
    loop {
        std::thread::park();
    }
}
