//! JSON as traces need it: a scanner that repairs what producers get wrong, exact numbers, and
//! printing that does the work once per site.

mod in_order;
pub mod number;
mod pack;
mod print;
mod scan;
mod template;
mod text;
mod turns;
mod word;

pub use in_order::print_in_order;
pub use pack::{pack_tokens, parse};
pub use print::{Style, print, to_string};
pub use scan::{
    Repair, Stop, Token, TokenKind, scan, scan_into, scan_tolerantly, skip_space, starts_member,
    strict_string_end,
};
pub use template::{Hole, TemplateBuilder, Templates, Text};
pub use text::{print_text, unescape};
pub use turns::{Ticket, Turns};
