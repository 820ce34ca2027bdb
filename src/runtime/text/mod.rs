//! Text from users and for users.

mod encoding;
mod escaping;
mod order;
mod wording;

pub use encoding::decode;
pub use escaping::{
    excerpt, is_simple, is_unsafe, key_text, percent_escape, printable, quoted, shell_word, shown,
    without_secrets,
};
pub use order::{is_digits, natural_order, nearest, runs};
pub use wording::{counted, first_few, grouped, size, table};
