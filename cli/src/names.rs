//! Shortens C++ names, and keeps what tells kernels apart.

/// Drops from a name its return type and parameters, then its deepest template arguments, and last its middle.
pub fn shorten(name: &str, room: usize) -> String {
    let fits = |name: &str| name.chars().count() <= room;
    if fits(name) {
        return name.to_owned();
    }
    let mut bare = name
        .trim_start_matches("void ")
        .replace("(anonymous namespace)::", "");
    if let Some(end_of_template) = bare.rfind(">(") {
        bare.truncate(end_of_template + 1);
    }
    if fits(&bare) {
        return bare;
    }
    // Kernels are often told apart only by their first template arguments.
    let two_levels = with_template_levels(&bare, 2);
    if fits(&two_levels) {
        return two_levels;
    }
    let one_level = with_template_levels(&bare, 1);
    if fits(&one_level) {
        one_level
    } else {
        without_middle(&one_level, room)
    }
}

/// The name with `<…>` for any template arguments that are deeper than `levels`.
fn with_template_levels(name: &str, levels: usize) -> String {
    let mut kept = String::new();
    let mut depth = 0usize;
    for c in name.chars() {
        if c == '>' {
            depth = depth.saturating_sub(1);
        }
        if depth <= levels {
            kept.push(c);
        }
        if c == '<' {
            if depth == levels {
                kept.push('…');
            }
            depth += 1;
        }
    }
    kept
}

fn without_middle(name: &str, room: usize) -> String {
    let whole: Vec<_> = name.chars().collect();
    let head = &whole[..room / 2];
    let tail = &whole[whole.len() - (room - head.len() - 1)..];
    head.iter().chain(&['…']).chain(tail).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_the_least_telling_part_first() {
        let name = "void gemm<tile<half, shape<128, 64>>>(float*, int)";
        assert_eq!(shorten(name, 40), "gemm<tile<half, shape<128, 64>>>");
        assert_eq!(shorten(name, 26), "gemm<tile<half, shape<…>>>");
        assert_eq!(shorten(name, 13), "gemm<tile<…>>");
        assert_eq!(shorten(name, 7), "gem……>>");
    }
}
