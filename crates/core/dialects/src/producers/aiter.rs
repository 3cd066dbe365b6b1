//! AMD's AITER operators and kernels.

use tracereel_model::{Activation, ActivityType, Quantisation, Site};

use super::kineto::concrete_input;
use crate::reading::words;

/// What the name of a kernel can put in front of a data type, within one word.
pub(crate) const TYPE_PREFIXES: [&str; 6] =
    ["pertoken", "blockscale", "noquant", "per1x32", "a", "w"];

/// Where an operator has its settings among its inputs.
struct Positions {
    activation: Option<usize>,
    quantisation: Option<usize>,
}

fn positions_of(operator: Site<'_>) -> Option<Positions> {
    let (activation, quantisation) = match operator.name().strip_prefix("aiter::")? {
        "fused_moe_" | "fhmoe_" => (Some(6), Some(7)),
        "ck_moe_stage1" | "ck_moe_stage2" => (Some(14), Some(13)),
        "moe_stage1_g1u1" => (Some(11), Some(12)),
        "_pa_ps_fwd_asm" => (None, Some(19)),
        "fmoe_g1u1" | "fmoe_g1u1_tkw1" => (Some(14), None),
        "fmoe_int8_g1u0" | "fmoe_int8_g1u0_a16" | "fmoe_g1u1_a16" => (Some(13), None),
        "fmoe_fp8_blockscale_g1u1" => (Some(16), None),
        "moe_cktile2stages_gemm1_ck" | "moe_cktile2stages_gemm2_ck" => (Some(13), None),
        _ => return None,
    };
    Some(Positions {
        activation,
        quantisation,
    })
}

/// The words of an AITER kernel's name in lower case, and none for any other site.
fn kernel_words(site: Site<'_>) -> impl Iterator<Item = String> {
    let is_own = site.activity() == ActivityType::KERNEL
        && ["aiter", "mfma_moe", "moe_ck2stages"]
            .iter()
            .any(|mark| site.name().contains(mark));
    words(if is_own { site.name() } else { "" }).map(str::to_ascii_lowercase)
}

/// The quantisation of an AITER operator or kernel.
pub fn quantisation(site: Site<'_>) -> Option<Quantisation> {
    let stated = || {
        concrete_input(site, positions_of(site)?.quantisation?)?
            .try_into()
            .ok()
    };
    match stated() {
        Some(number) => Some(Quantisation(number)),
        None => kernel_words(site).find_map(|word| quantisation_named(&word)),
    }
}

fn quantisation_named(word: &str) -> Option<Quantisation> {
    let known = [
        ("pertoken", Quantisation::PER_TOKEN),
        ("blockscale", Quantisation::PER_1X128),
        ("per1x32", Quantisation::PER_1X32),
        ("noquant", Quantisation::NO),
    ];
    for (prefix, quantisation) in known {
        if word.starts_with(prefix) {
            return Some(quantisation);
        }
    }
    word.strip_prefix("quant")?.parse().ok().map(Quantisation)
}

/// The activation function of an AITER operator or kernel.
pub fn activation(site: Site<'_>) -> Option<Activation> {
    let stated = || {
        concrete_input(site, positions_of(site)?.activation?)?
            .try_into()
            .ok()
    };
    match stated() {
        Some(number) => Some(Activation(number)),
        None => kernel_words(site)
            .filter_map(|word| Activation::from_name(&word))
            .find(|&found| found != Activation::NO),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tables_of;

    #[test]
    fn settings_come_from_an_operators_inputs_or_a_kernels_name() {
        let operator = tables_of(
            "cpu_op",
            "aiter::fused_moe_",
            r#"{"Concrete Inputs": ["","","","","","","1","2"]}"#,
        );
        assert_eq!(activation(operator.site(0)), Some(Activation::GELU));
        assert_eq!(
            quantisation(operator.site(0)),
            Some(Quantisation::PER_TOKEN)
        );
        let kernel = tables_of("kernel", "aiter::fmoe_bf16_blockscaleFp8_g1u1_silu", "{}");
        assert_eq!(activation(kernel.site(0)), Some(Activation::SILU));
        assert_eq!(quantisation(kernel.site(0)), Some(Quantisation::PER_1X128));
    }
}
