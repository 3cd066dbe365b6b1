//! What a recorded process learns from its environment.

/// Names the folders, separated by colons, in which the recorder may make rings.
pub const FOLDERS_VARIABLE: &str = "TRACEREEL_RECORD_FOLDERS";
/// Set if Kokkos should not fence around kernels.
pub const NO_FENCE_VARIABLE: &str = "TRACEREEL_RECORD_NO_FENCE";

/// The variables in which a launcher puts a process's rank and the number of ranks.
struct RankVariables {
    rank: &'static str,
    ranks: &'static str,
}

/// The most specific first, since one launcher can run under another.
const LAUNCHERS: [RankVariables; 7] = [
    RankVariables {
        rank: "OMPI_COMM_WORLD_RANK",
        ranks: "OMPI_COMM_WORLD_SIZE",
    },
    RankVariables {
        rank: "MV2_COMM_WORLD_RANK",
        ranks: "MV2_COMM_WORLD_SIZE",
    },
    RankVariables {
        rank: "PMI_RANK",
        ranks: "PMI_SIZE",
    },
    RankVariables {
        rank: "RANK",
        ranks: "WORLD_SIZE",
    },
    RankVariables {
        rank: "PALS_RANKID",
        ranks: "PALS_LOCAL_SIZE",
    },
    RankVariables {
        rank: "PMIX_RANK",
        ranks: "SLURM_STEP_NUM_TASKS",
    },
    RankVariables {
        rank: "SLURM_PROCID",
        ranks: "SLURM_STEP_NUM_TASKS",
    },
];

/// A process's place in a distributed job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobPlace {
    /// Its rank.
    pub rank: u32,
    /// The number of ranks, if the launcher tells it.
    pub ranks: Option<u32>,
}

impl JobPlace {
    /// This process's place, if a launcher started it.
    pub fn own() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    /// The place that an environment states, given a way to read its variables.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name| variable(name)?.parse().ok();
        LAUNCHERS.iter().find_map(|launcher| {
            Some(Self {
                rank: number(launcher.rank)?,
                ranks: number(launcher.ranks),
            })
        })
    }
}
