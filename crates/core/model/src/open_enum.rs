/// Defines a number with names for the values known today. Unknown values survive and print as numbers.
macro_rules! open_enum {
    ($(#[$doc:meta])* $name:ident($repr:ty) { $($constant:ident = $value:expr, $label:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
        pub struct $name(pub $repr);

        impl $name {
            $(#[doc = concat!("`", $label, "`")] pub const $constant: Self = Self($value);)*

            /// Every value that this build knows, with its name.
            pub const KNOWN: &[(Self, &str)] = &[$((Self::$constant, $label)),*];

            /// The value's name, if this build knows it.
            pub fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$constant => Some($label),)*
                    _ => None,
                }
            }

            /// The value with this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($label => Some(Self::$constant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => self.0.fmt(f),
                }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

pub(crate) use open_enum;
