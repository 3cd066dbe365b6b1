//! Works out, once for each site, which call its events stand for and where each parameter is.

use tracereel_model::{DeviceId, DeviceType, Site, SlotType, Symbol, Value};
use tracereel_shims::callbacks::*;
use tracereel_shims::wire::NO_TEXT;

/// The most repeated parameters that a record has room for.
const MOST_PARAMETERS: usize = 40_000;

/// Every value of OMPT's enumerations is below this.
const SYMBOL_LIMIT: i32 = 64;

// How Kokkos has packed a device identifier since 3.6, from the lowest bits up.
const INSTANCE_BITS: u32 = 17;
const DEVICE_BITS: u32 = 7;

/// Gives a text the number by which calls refer to it.
pub type Texts<'a> = &'a mut dyn FnMut(&str) -> u64;

/// Where a parameter comes from.
#[derive(Clone, Copy)]
pub enum Word {
    Constant(u64),
    /// The event's slot at this position.
    Slot(usize),
    /// The text of the number in a slot: readers make numbers of texts such as `"42"`.
    Spelt(usize, SlotType),
    /// The number that pairs a begin with its end.
    Handle,
}

impl Word {
    /// The word for a number, or for the name of a value of `parameter`, which is all that JSON keeps.
    pub fn of(value: Value<'_>, parameter: Type) -> Option<Self> {
        let named = |vocabulary, name| {
            (0..SYMBOL_LIMIT).find(|&value| Symbol { vocabulary, value }.name() == Some(name))
        };
        Some(Self::Constant(match (value, parameter) {
            (
                Value::Varying(
                    slot,
                    SlotType::Int | SlotType::Uint | SlotType::Hex | SlotType::Digits,
                ),
                _,
            ) => {
                return Some(Self::Slot(slot));
            }
            (Value::Symbol(symbol), _) => symbol.value as u64,
            (Value::Bool(value), _) => value.into(),
            (Value::Uint(value) | Value::Hex(value), _) => value,
            (Value::Text(name), Type::Enum(vocabulary)) => named(vocabulary, name)? as u64,
            (Value::Text(name), Type::Endpoint) => {
                tracereel_model::ompt::Endpoint::from_name(name)?.0 as u64
            }
            (Value::Text(text), _) if text.starts_with("0x") => {
                u64::from_str_radix(&text[2..], 16).ok()?
            }
            _ => value.as_i64()? as u64,
        }))
    }

    #[inline]
    pub fn read(self, slots: &[i64], handle: u64) -> u64 {
        match self {
            Self::Constant(word) => word,
            Self::Slot(slot) => slots[slot] as u64,
            Self::Handle => handle,
            Self::Spelt(..) => NO_TEXT,
        }
    }
}

/// The call that an event makes.
pub struct Call {
    pub signature: &'static Signature,
    pub words: Vec<Word>,
    /// The parameters of the call that ends its scope.
    pub end: Vec<Word>,
}

impl Call {
    /// A call whose scope, if it begins one, ends in the usual way.
    pub fn new(id: u16, words: Vec<Word>) -> Self {
        let signature = Signature::of(id).expect("the id is a callback's");
        let usual = |usual| match usual {
            Usual::FromBegin(position) => words[position],
            Usual::Value(value) => Word::Constant(value),
        };
        Self {
            signature,
            end: signature.usual_end().into_iter().map(usual).collect(),
            words,
        }
    }

    /// The call that a site of a recording stands for.
    pub fn recorded(site: Site<'_>, signature: &'static Signature, texts: Texts<'_>) -> Self {
        let args: foldhash::HashMap<_, _> = site.args().collect();
        let mut words = Vec::new();
        while let Some(parameter) = signature
            .type_at(words.len())
            .filter(|_| words.len() < MOST_PARAMETERS)
        {
            let value = args.get(&*signature.key_at(words.len())).copied();
            if value.is_none() && words.len() >= signature.parameters.len() {
                break;
            }
            words.push(
                match (
                    parameter,
                    value.and_then(|value| Word::of(value, parameter)),
                ) {
                    (Type::Name, _) => Word::Constant(texts(site.name())),
                    (Type::Text, _) => match value {
                        Some(Value::Varying(slot, slot_type)) => Word::Spelt(slot, slot_type),
                        Some(value) => Word::Constant(texts(&spelt(value))),
                        None => Word::Constant(NO_TEXT),
                    },
                    (Type::Handle, _) => Word::Handle,
                    (_, Some(word)) => word,
                    (Type::Endpoint, None) => Word::Constant(SCOPE_BEGIN),
                    (Type::KokkosDevice, None) => Word::Constant(site.device().map_or(0, packed)),
                    (_, None) => Word::Constant(0),
                },
            );
        }
        let mut call = Self::new(signature.id, words);
        for (position, word) in stated_end(site, signature) {
            call.end[position] = word;
        }
        call
    }
}

/// A value as the text that it was.
pub fn spelt(value: Value<'_>) -> String {
    match value {
        Value::Hex(number) => format!("{number:#x}"),
        Value::Int(number) | Value::Digits(number) => number.to_string(),
        _ => value.as_str().unwrap_or_default().to_owned(),
    }
}

/// The parameters that a span or an end event states for the end of a scope, with their positions.
pub fn stated_end(site: Site<'_>, signature: &Signature) -> impl Iterator<Item = (usize, Word)> {
    let parameters = signature
        .end()
        .into_iter()
        .flat_map(|end| end.parameters)
        .enumerate();
    parameters.filter_map(move |(index, &(key, parameter))| {
        let (_, value) = site
            .args()
            .find(|(own, _)| own.strip_prefix(END_PREFIX) == Some(key))?;
        Some((index, Word::of(value, parameter)?))
    })
}

/// The callback that a site of a recording names, or that its category implies.
pub fn signature_of(site: Site<'_>) -> Option<&'static Signature> {
    let category = site.activity().name()?;
    match site.args().get(CALLBACK_KEY).and_then(|name| name.as_str()) {
        Some(name) => ALL
            .iter()
            .find(|signature| signature.category == category && signature.name == name),
        None => Signature::first_in(category),
    }
}

/// A device identifier as Kokkos packs it.
pub fn packed(id: DeviceId) -> u64 {
    let device_type = u32::from(id.device_type.min(DeviceType::UNKNOWN).0);
    let device = id.device % (1 << DEVICE_BITS);
    let instance = id.instance.unwrap_or(0) % (1 << INSTANCE_BITS);
    u64::from((device_type << DEVICE_BITS | device) << INSTANCE_BITS | instance)
}
