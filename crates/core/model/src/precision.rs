//! The data types, quantisation and activation that an operator's arguments or a kernel's name state.

use crate::{Activation, ActivityType, DataType, Quantisation, Site, Value};

/// For each AITER operator, where its activation and its quantisation are among its inputs.
const AITER_POSITIONS: [(&[&str], Option<usize>, Option<usize>); 8] = [
    (&["fused_moe_", "fhmoe_"], Some(6), Some(7)),
    (&["ck_moe_stage1", "ck_moe_stage2"], Some(14), Some(13)),
    (&["moe_stage1_g1u1"], Some(11), Some(12)),
    (&["_pa_ps_fwd_asm"], None, Some(19)),
    (&["fmoe_g1u1", "fmoe_g1u1_tkw1"], Some(14), None),
    (&["fmoe_int8_g1u0", "fmoe_int8_g1u0_a16", "fmoe_g1u1_a16"], Some(13), None),
    (&["fmoe_fp8_blockscale_g1u1"], Some(16), None),
    (&["moe_cktile2stages_gemm1_ck", "moe_cktile2stages_gemm2_ck"], Some(13), None),
];

/// The type that PyTorch, or a collective's `dtype`, calls `name`.
fn of_type_name(name: &str) -> Option<DataType> {
    Some(match name.trim_start_matches("c10::") {
        "BFloat16" => DataType::BF16,
        "Half" => DataType::FP16,
        "float" | "Float" => DataType::FP32,
        "double" | "Double" => DataType::FP64,
        "int" | "Int" => DataType::I32,
        "unsigned int" => DataType::U32,
        "long" | "long int" | "Long" => DataType::I64,
        "unsigned long" | "long unsigned int" => DataType::U64,
        "short" | "short int" | "Short" => DataType::I16,
        "signed char" | "Char" => DataType::I8,
        "unsigned char" | "Byte" => DataType::U8,
        "bool" | "Bool" => DataType::BOOL,
        "Float8_e8m0fnu" => DataType::FP8_E8M0,
        "Float4_e2m1fn_x2" => DataType::FP4X2,
        other if other.starts_with("Float8_") => DataType::FP8,
        _ => return None,
    })
}

/// The type that one word of a kernel's name stands for. `int` and `long` are left out: there they are mostly indices.
fn of_word(word: &str) -> Option<DataType> {
    let word = word.to_ascii_lowercase();
    let operand = ["pertoken", "blockscale", "noquant", "per1x32", "a", "w"]
        .iter()
        .find_map(|prefix| word.strip_prefix(prefix));
    [Some(&*word), operand].into_iter().flatten().find_map(|word| {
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
    })
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphanumeric())
}

impl Site<'_> {
    /// The element types that an operator's inputs or a kernel's name state, each once, in order.
    pub fn data_types(&self) -> Vec<DataType> {
        let args = self.args();
        let stated = args.get("Input type").unwrap_or(Value::Null).items().chain(args.get("dtype"));
        let mut all: Vec<_> = stated.filter_map(|name| of_type_name(name.as_str()?)).collect();
        if all.is_empty() && self.activity() == ActivityType::KERNEL {
            // What follows the template arguments is the parameter list, full of scalars.
            let name = self.name().rsplit_once(">(").map_or(self.name(), |(name, _)| name);
            all.extend(words(name).filter_map(of_word));
            let mangled = [
                ("DF16b", DataType::BF16),
                ("BFloat16E", DataType::BF16),
                ("DF16_", DataType::FP16),
                ("4HalfE", DataType::FP16),
            ];
            all.extend(
                mangled
                    .into_iter()
                    .filter(|(code, _)| name.starts_with("_Z") && name.contains(code))
                    .map(|(_, data_type)| data_type),
            );
        }
        all.iter()
            .enumerate()
            .filter(|&(index, data_type)| !all[..index].contains(data_type))
            .map(|(_, &data_type)| data_type)
            .collect()
    }

    /// The [`data_types`](Self::data_types) as text, such as `bf16,i64`.
    pub fn data_types_text(&self) -> Option<String> {
        self.data_types().iter().map(DataType::to_string).reduce(|all, next| all + "," + &next)
    }

    /// The quantisation of an AITER operator or kernel.
    pub fn quantisation(&self) -> Option<Quantisation> {
        let stated = self
            .aiter_input(|(_, _, position)| position)
            .and_then(|number| number.try_into().ok())
            .map(Quantisation);
        stated.or_else(|| {
            self.aiter_words().find_map(|word| match &*word {
                word if word.starts_with("pertoken") => Some(Quantisation::PER_TOKEN),
                word if word.starts_with("blockscale") => Some(Quantisation::PER_1X128),
                word if word.starts_with("per1x32") => Some(Quantisation::PER_1X32),
                word if word.starts_with("noquant") => Some(Quantisation::NO),
                word => word.strip_prefix("quant")?.parse().ok().map(Quantisation),
            })
        })
    }

    /// The activation function of an AITER operator or kernel.
    pub fn activation(&self) -> Option<Activation> {
        let stated = self
            .aiter_input(|(_, position, _)| position)
            .and_then(|number| number.try_into().ok())
            .map(Activation);
        stated.or_else(|| {
            self.aiter_words()
                .find_map(|word| Activation::from_name(&word).filter(|&found| found != Activation::NO))
        })
    }

    fn aiter_input(
        &self,
        position: impl Fn((&[&str], Option<usize>, Option<usize>)) -> Option<usize>,
    ) -> Option<i64> {
        let operator = self.name().strip_prefix("aiter::")?;
        let position = position(AITER_POSITIONS.into_iter().find(|(names, ..)| names.contains(&operator))?)?;
        self.args().get("Concrete Inputs")?.items().nth(position)?.as_i64()
    }

    fn aiter_words(&self) -> impl Iterator<Item = String> {
        let is_aiter = self.activity() == ActivityType::KERNEL
            && ["aiter", "mfma_moe", "moe_ck2stages"].iter().any(|mark| self.name().contains(mark));
        words(if is_aiter { self.name() } else { "" }).map(str::to_ascii_lowercase)
    }
}
