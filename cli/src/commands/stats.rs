use std::path::PathBuf;

use indicatif::HumanCount;
use tracereel::{DeviceStats, GroupBy, KernelDetail, Result, StatsOptions, StatsRow};

use super::filters::Filters;
use crate::console::{Console, Status, duration};
use crate::table::{bar, lay_out, sparkline};

/// Show where the time went
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tracereel stats trace.json.reel --type kernel\n  tracereel stats ranks/ --by rank"
)]
pub struct Stats {
    /// Traces in any format, or folders of ranks
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// What the rows are: name, type, device, stream, rank, step or dtype
    #[arg(long, default_value = "name")]
    by: GroupBy,
    /// List kernels, with grid, group, registers, LDS, occupancy, dtype, quantisation and activation
    #[arg(long)]
    kernels: bool,
    /// How many rows to show in the table
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Report every row as JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Report every row as CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    filters: Filters,
}

/// Adds traces up, and reports what was noticed in them.
pub fn gather(
    console: &Console,
    inputs: &[PathBuf],
    options: &StatsOptions,
) -> Result<(tracereel::Stats, Status)> {
    let (stats, notes) = console.with_progress(inputs, || tracereel::stats(inputs, options, &console.job))?;
    let status =
        notes.iter().fold(Status::Done, |status, (file, notes)| status.worst(console.notes(file, notes)));
    stats.warnings.iter().for_each(|warning| console.say(format_args!("warning: {warning}")));
    Ok((stats, status))
}

impl Stats {
    pub fn run(self, console: &Console) -> Result<Status> {
        let options = StatsOptions { by: self.by, kernels: self.kernels, selection: self.filters.into() };
        let (stats, status) = gather(console, &self.inputs, &options)?;
        match (self.json, self.csv) {
            (true, _) => console.print_json(&stats),
            (_, true) => write_csv(&stats.rows),
            _ => console.print(describe(&stats, self.top)),
        }?;
        Ok(status)
    }
}

const KERNEL_COLUMNS: [&str; 8] =
    ["grid", "group", "registers", "lds_bytes", "occupancy", "dtype", "quantisation", "activation"];

fn kernel_cells(kernel: &KernelDetail) -> [String; 8] {
    fn size<T: ToString>(size: Option<[T; 3]>) -> Option<String> {
        size.map(|size| size.map(|axis| axis.to_string()).join("x"))
    }
    let number = |number: Option<u32>| number.map(|number| number.to_string());
    let occupancy = kernel.occupancy_percent.map(|percent| percent.to_string());
    let KernelDetail { dtype, quantisation, activation, .. } = kernel.clone();
    [
        size(kernel.grid),
        size(kernel.group_size),
        number(kernel.registers),
        number(kernel.lds_bytes),
        occupancy,
        dtype,
        quantisation,
        activation,
    ]
    .map(Option::unwrap_or_default)
}

fn write_csv(rows: &[StatsRow]) -> Result<()> {
    // A spreadsheet would run a cell that starts like a formula.
    let as_text = |text: &str| {
        if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.to_owned() }
    };
    let shown = |text: String| {
        if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
            crate::console::printable(text)
        } else {
            text
        }
    };
    let header = [
        "name",
        "type",
        "count",
        "total_ns",
        "self_ns",
        "mean_ns",
        "median_ns",
        "p99_ns",
        "max_ns",
        "share",
        "demangled",
    ];
    let header = header
        .into_iter()
        .chain(rows.first().and_then(|row| row.kernel.as_ref()).into_iter().flat_map(|_| KERNEL_COLUMNS));
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(header).map_err(std::io::Error::from)?;
    for row in rows {
        let times = [row.total_ns, row.self_ns, row.mean_ns, row.median_ns, row.p99_ns, row.max_ns]
            .map(|ns| ns.to_string());
        let cells =
            [as_text(&row.name), as_text(&row.type_name), row.count.to_string()].into_iter().chain(times);
        let cells =
            cells.chain([format!("{:.6}", row.share), as_text(row.demangled.as_deref().unwrap_or_default())]);
        csv.write_record(cells.chain(row.kernel.as_deref().into_iter().flat_map(kernel_cells)).map(shown))
            .map_err(std::io::Error::from)?;
    }
    csv.flush()?;
    Ok(std::io::Write::write_all(&mut std::io::stdout(), csv.get_ref())?)
}

fn describe(stats: &tracereel::Stats, top: usize) -> Vec<String> {
    let shown = &stats.rows[..stats.rows.len().min(top)];
    let is_used = |column: &usize| {
        shown.iter().flat_map(|row| &row.kernel).any(|kernel| !kernel_cells(kernel)[*column].is_empty())
    };
    let kernel_columns: Vec<_> = (0..KERNEL_COLUMNS.len()).filter(is_used).collect();
    let header = ["count", "total", "self", "mean", "median", "p99", "max", "share", "", "type"].into_iter();
    let header = header
        .chain(kernel_columns.iter().map(|&column| KERNEL_COLUMNS[column]))
        .chain(["name"])
        .map(str::to_owned);
    let rows = shown.iter().map(|row| {
        let times =
            [row.total_ns, row.self_ns, row.mean_ns, row.median_ns, row.p99_ns, row.max_ns].map(duration);
        let details = row.kernel.as_deref().map(kernel_cells).unwrap_or_default();
        let cells = [HumanCount(row.count).to_string()].into_iter().chain(times);
        let cells = cells.chain([
            format!("{:.1}%", 100.0 * row.share),
            bar(row.share / shown[0].share, 8),
            row.type_name.clone(),
        ]);
        cells
            .chain(kernel_columns.iter().map(|&column| details[column].clone()))
            .chain([row.demangled.as_ref().unwrap_or(&row.name).clone()])
            .collect()
    });
    let mut lines = lay_out([header.collect()].into_iter().chain(rows).collect(), &[8, 9]);
    let hidden = stats.rows.len() - shown.len();
    lines.extend(
        (hidden > 0)
            .then(|| format!("and {} more rows; see --top, --json or --csv", HumanCount(hidden as u64))),
    );
    if !stats.devices.is_empty() {
        lines.push(String::new());
        lines.extend(describe_devices(&stats.devices));
    }
    if let Some(straggler) = &stats.straggler {
        let (own, median) = (duration(straggler.time_ns), duration(straggler.median_ns));
        lines.extend([
            String::new(),
            format!(
                "straggler: rank {}, with the {} ({own}; the median is {median})",
                straggler.rank, straggler.reason
            ),
        ]);
    }
    lines
}

fn describe_devices(devices: &[DeviceStats]) -> Vec<String> {
    let header = ["device", "busy", "idle", "compute", "comm", "exposed comm", "copies", "utilisation", ""]
        .map(str::to_owned);
    let rows = devices.iter().map(|device| {
        let id = device.rank.map_or(device.device.clone(), |rank| format!("rank {rank} {}", device.device));
        let times = [
            device.busy_ns,
            device.idle_ns,
            device.compute_ns,
            device.communication_ns,
            device.exposed_communication_ns,
            device.copy_ns,
        ];
        [id].into_iter()
            .chain(times.map(duration))
            .chain([format!("|{}|", sparkline(&device.utilisation)), device.name.clone().unwrap_or_default()])
            .collect()
    });
    lay_out([header.to_vec()].into_iter().chain(rows).collect(), &[0, 7])
}
