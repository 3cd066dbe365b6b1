//! Chrome's metadata, as top-level values.

use tracereel_json::Style;
use tracereel_model::{Property, Value};

use crate::protos::ChromeMetadata;

pub fn property(metadata: &ChromeMetadata) -> Property {
    Property {
        key: String::from_utf8_lossy(metadata.name()).into_owned(),
        json: json_of(metadata),
    }
}

fn json_of(metadata: &ChromeMetadata) -> String {
    let json = metadata.json_value.as_deref().map(String::from_utf8_lossy);
    if let Some(json) = &json
        && is_json(json)
    {
        return json.to_string();
    }
    let text = metadata
        .string_value
        .as_deref()
        .map(String::from_utf8_lossy)
        .or(json);
    let number = metadata.int_value.map(Value::Int);
    let value = number
        .or(metadata.bool_value.map(Value::Bool))
        .or(text.as_deref().map(Value::Text));
    tracereel_json::to_string(value.unwrap_or(Value::Null), Style::Compact)
}

fn is_json(text: &str) -> bool {
    // A number shows that it is whole only by what follows it.
    tracereel_json::scan(format!("{text} ").as_bytes(), 0, drop) == Ok(text.len())
}
