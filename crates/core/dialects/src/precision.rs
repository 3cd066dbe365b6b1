//! The data types that an operator's arguments or a kernel's name state.

use tracereel_model::{ActivityType, DataType, Site};

use crate::producers::{aiter, kineto};
use crate::reading::words;

/// The codes of the 16-bit floats in mangled C++ names, which have no words.
const MANGLED_TYPES: [(&str, DataType); 4] = [
    ("DF16b", DataType::BF16),
    ("BFloat16E", DataType::BF16),
    ("DF16_", DataType::FP16),
    ("4HalfE", DataType::FP16),
];

/// The element types that an operator's inputs or a kernel's name state, each once, in order.
pub fn data_types(site: Site<'_>) -> Vec<DataType> {
    let mut all: Vec<_> = kineto::stated_data_types(site).collect();
    if all.is_empty() && site.activity() == ActivityType::KERNEL {
        all = in_kernel_name(site.name());
    }
    let mut distinct = Vec::new();
    for data_type in all {
        if !distinct.contains(&data_type) {
            distinct.push(data_type);
        }
    }
    distinct
}

/// The [`data_types`] as text, such as `bf16,i64`.
pub fn data_types_text(site: Site<'_>) -> Option<String> {
    let names: Vec<_> = data_types(site).iter().map(DataType::to_string).collect();
    (!names.is_empty()).then(|| names.join(","))
}

fn in_kernel_name(name: &str) -> Vec<DataType> {
    // What follows the template arguments is the parameter list, full of scalars.
    let name = name
        .rsplit_once(">(")
        .map_or(name, |(template, _)| template);
    let mut all: Vec<_> = words(name).filter_map(of_word).collect();
    if name.starts_with("_Z") {
        for (code, data_type) in MANGLED_TYPES {
            if name.contains(code) {
                all.push(data_type);
            }
        }
    }
    all
}

fn of_word(word: &str) -> Option<DataType> {
    let word = word.to_ascii_lowercase();
    of_bare_word(&word).or_else(|| {
        let operand = aiter::TYPE_PREFIXES
            .iter()
            .find_map(|prefix| word.strip_prefix(prefix))?;
        of_bare_word(operand)
    })
}

/// `int` and `long` are left out, since in a kernel's name they are mostly indices.
fn of_bare_word(word: &str) -> Option<DataType> {
    Some(match word {
        "bf16" | "bfloat16" | "bf16bf16" => DataType::BF16,
        "fp16" | "f16" | "half" | "f16f16" => DataType::FP16,
        "fp32" | "f32" | "float" | "f32f32" | "sgemm" => DataType::FP32,
        "fp64" | "f64" | "double" | "dgemm" => DataType::FP64,
        "fp8" | "e4m3" | "e5m2" | "float8" => DataType::FP8,
        "fp4" | "mxfp4" | "fp4x2" => DataType::FP4X2,
        "int8" | "i8" => DataType::I8,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tables_of;

    fn text(category: &str, name: &str, args: &str) -> Option<String> {
        data_types_text(tables_of(category, name, args).site(0))
    }

    #[test]
    fn inputs_outrank_the_name_and_parameters_do_not_count() {
        let inputs = r#"{"Input type": ["c10::BFloat16", "long int", "c10::BFloat16"]}"#;
        assert_eq!(text("kernel", "sgemm", inputs).unwrap(), "bf16,i64");
        assert_eq!(
            text("kernel", "void scale<half>(half*, float)", "{}").unwrap(),
            "fp16"
        );
        assert_eq!(text("cpu_op", "to_float", "{}"), None);
    }
}
