//! What describes a callback.

/// What an `ompt_data_t` belongs to. Each kind is numbered from 1, and 0 stands for a null pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are OpenMP's")]
pub enum Object {
    Thread,
    Parallel,
    Task,
    Target,
    Operation,
}

impl Object {
    /// The number of kinds.
    pub const KINDS: usize = Self::Operation as usize + 1;
}

/// What a parameter is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A signed 32-bit number.
    Int,
    /// An unsigned 32-bit number.
    Count,
    /// A 64-bit number.
    Wide,
    /// 32 bits of flags.
    Flags,
    /// True or false.
    Bool,
    /// An OMPT wait id, which looks like an address but is never followed.
    WaitId,
    /// A pointer to the program's data.
    Address,
    /// A return address.
    Code,
    /// A value of the enumeration with this number in the schema's `Vocabulary`.
    Enum(u8),
    /// Which end of a scope the call reports.
    Endpoint,
    /// An object that exists.
    Known(Object),
    /// An object that this call creates, unless it ends a scope.
    New(Object),
    /// A text.
    Text,
    /// The text that names the event.
    Name,
    /// The length of the text before it. It is not stored.
    Length,
    /// A packed Kokkos device identifier.
    KokkosDevice,
    /// An OpenMP device number.
    OmpDevice,
    /// The handle that pairs a Kokkos begin with its end. It is not stored.
    Handle,
    /// A pointer to something of the runtime's own. It is not stored.
    Opaque,
    /// A device's lookup function. It is not stored.
    Lookup,
    /// A pointer to a frame, which fills this parameter and the next three. A null one has
    /// [`NO_FRAME`] for its exit flags.
    Frame,
    /// A dispatch's iteration, section or chunk, which fills this parameter and the next.
    Instance,
}

/// The exit flags that stand for a null pointer to a frame.
pub const NO_FRAME: u64 = u64::MAX;

impl Type {
    /// How many parameters one C argument of this type fills.
    #[inline]
    pub fn parameters_filled(self) -> usize {
        match self {
            Self::Frame => 4,
            Self::Instance => 2,
            _ => 1,
        }
    }
}

/// A parameter's key among an event's arguments, and its type.
pub type Parameter = (&'static str, Type);

/// One callback.
#[derive(Debug)]
pub struct Signature {
    /// OMPT's number for it, or one of ours.
    pub id: u16,
    /// Its name, less `kokkosp_` or `ompt_callback_`.
    pub name: &'static str,
    /// The category of its events.
    pub category: &'static str,
    /// The callback that ends the scope that it can begin.
    pub closer: Option<u16>,
    /// Its parameters, in the order of its arguments.
    pub parameters: &'static [Parameter],
    /// Parameters that follow any number of times. Their keys are numbered from 0.
    pub repeated: &'static [Parameter],
}

impl Signature {
    /// The position of its first parameter of a type.
    #[inline]
    pub fn position_of(&self, wanted: Type) -> Option<usize> {
        self.parameters
            .iter()
            .position(|&(_, parameter)| parameter == wanted)
    }

    /// The position of the parameter with a key, unless that is a repeated one.
    pub fn position_of_key(&self, wanted: &str) -> Option<usize> {
        self.parameters.iter().position(|&(key, _)| key == wanted)
    }

    /// The type of the parameter at any position, repeated ones included.
    #[inline]
    pub fn type_at(&self, index: usize) -> Option<Type> {
        if let Some(&(_, parameter)) = self.parameters.get(index) {
            return Some(parameter);
        }
        let past_fixed = index - self.parameters.len();
        let (_, parameter) = self.repeated[past_fixed.checked_rem(self.repeated.len())?];
        Some(parameter)
    }

    /// The key of the parameter at a position that has a [type](Self::type_at).
    pub fn key_at(&self, index: usize) -> String {
        if let Some(&(key, _)) = self.parameters.get(index) {
            return key.to_owned();
        }
        let past_fixed = index - self.parameters.len();
        let (key, _) = self.repeated[past_fixed % self.repeated.len()];
        let repetition = past_fixed / self.repeated.len();
        format!("{key} {repetition}")
    }
}
