//! Text from users and for users.

mod encoding;
mod escaping;
mod order;
mod wording;

pub use encoding::decode;
pub use escaping::{excerpt, is_simple, is_unsafe, printable, quoted, shell_word, shown, without_secrets};
pub use order::{is_digits, natural_order, runs};
pub use wording::{counted, first_few, grouped, size, table};
