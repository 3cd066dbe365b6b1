//! The text of each site, printed once, with holes for what varies.

mod builder;
mod output;
mod render;
mod step;

pub use builder::TemplateBuilder;
pub use output::Text;
pub use render::Templates;
pub use step::Hole;
