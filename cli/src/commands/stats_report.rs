//! What `stats` found, as tables or as CSV.

use std::io::{self, IsTerminal, Write};

use indicatif::HumanCount;
use tracereel::{DeviceStats, KernelDetail, Stats, StatsRow};

use crate::console::printable;
use crate::table::Heading::{Left, Right};
use crate::table::lay_out;
use crate::units::{bar, duration, sparkline};

const CSV_COLUMNS: [&str; 11] = [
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
const KERNEL_COLUMNS: [&str; 8] = [
    "grid",
    "group",
    "registers",
    "lds_bytes",
    "occupancy",
    "dtype",
    "quantisation",
    "activation",
];
const BAR_WIDTH: usize = 8;

fn kernel_cells(kernel: &KernelDetail) -> [String; KERNEL_COLUMNS.len()] {
    fn size<T: ToString>(size: [T; 3]) -> String {
        size.map(|axis| axis.to_string()).join("x")
    }
    let cells = [
        kernel.grid.map(size),
        kernel.group_size.map(size),
        kernel.registers.map(|count| count.to_string()),
        kernel.lds_bytes.map(|bytes| bytes.to_string()),
        kernel.occupancy_percent.map(|percent| percent.to_string()),
        kernel.dtype.clone(),
        kernel.quantisation.clone(),
        kernel.activation.clone(),
    ];
    cells.map(Option::unwrap_or_default)
}

fn times(row: &StatsRow) -> [i64; 6] {
    [
        row.total_ns,
        row.self_ns,
        row.mean_ns,
        row.median_ns,
        row.p99_ns,
        row.max_ns,
    ]
}

/// A spreadsheet would run a cell that starts like a formula.
fn as_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

pub fn write_csv(rows: &[StatsRow]) -> io::Result<()> {
    let is_terminal = io::stdout().is_terminal();
    let mut header = CSV_COLUMNS.to_vec();
    if rows.first().is_some_and(|row| row.kernel.is_some()) {
        header.extend(KERNEL_COLUMNS);
    }
    // Written straight to a pipe, the library would hide that it has been closed.
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(header)?;
    for row in rows {
        let mut cells = vec![
            as_text(&row.name),
            as_text(&row.type_name),
            row.count.to_string(),
        ];
        cells.extend(times(row).map(|ns| ns.to_string()));
        cells.push(format!("{:.6}", row.share));
        cells.push(as_text(row.demangled.as_deref().unwrap_or_default()));
        if let Some(kernel) = &row.kernel {
            cells.extend(kernel_cells(kernel));
        }
        if is_terminal {
            cells = cells.into_iter().map(printable).collect();
        }
        csv.write_record(cells)?;
    }
    csv.flush()?;
    io::stdout().write_all(csv.get_ref())
}

pub fn describe(stats: &Stats, top: usize) -> Vec<String> {
    let (shown, hidden) = stats.rows.split_at(top.min(stats.rows.len()));
    let mut lines = describe_rows(shown);
    if !hidden.is_empty() {
        let count = HumanCount(hidden.len() as u64);
        lines.push(format!("and {count} more rows; see --top, --json or --csv"));
    }
    if !stats.devices.is_empty() {
        lines.push(String::new());
        lines.extend(describe_devices(&stats.devices));
    }
    if let Some(straggler) = &stats.straggler {
        let own = duration(straggler.time_ns);
        let median = duration(straggler.median_ns);
        lines.push(String::new());
        lines.push(format!(
            "straggler: rank {}, with the {} ({own}; the median is {median})",
            straggler.rank, straggler.reason
        ));
    }
    lines
}

fn describe_rows(rows: &[StatsRow]) -> Vec<String> {
    let details: Vec<_> = rows
        .iter()
        .map(|row| row.kernel.as_deref().map(kernel_cells).unwrap_or_default())
        .collect();
    let is_used = |&column: &usize| details.iter().any(|cells| !cells[column].is_empty());
    let kernel_columns: Vec<_> = (0..KERNEL_COLUMNS.len()).filter(is_used).collect();
    let mut headings = Vec::from(
        [
            "count", "total", "self", "mean", "median", "p99", "max", "share",
        ]
        .map(Right),
    );
    headings.extend([Left(""), Left("type")]);
    headings.extend(
        kernel_columns
            .iter()
            .map(|&column| Right(KERNEL_COLUMNS[column])),
    );
    headings.push(Left("name"));
    let cells = rows.iter().zip(&details).map(|(row, details)| {
        let mut cells = vec![HumanCount(row.count).to_string()];
        cells.extend(times(row).map(duration));
        cells.push(format!("{:.1}%", 100.0 * row.share));
        cells.push(bar(row.share / rows[0].share, BAR_WIDTH));
        cells.push(row.type_name.clone());
        cells.extend(kernel_columns.iter().map(|&column| details[column].clone()));
        cells.push(row.demangled.as_ref().unwrap_or(&row.name).clone());
        cells
    });
    lay_out(&headings, cells)
}

fn describe_devices(devices: &[DeviceStats]) -> Vec<String> {
    let mut headings = vec![Left("device")];
    headings.extend(["busy", "idle", "compute", "comm", "exposed comm", "copies"].map(Right));
    headings.extend([Left("utilisation"), Left("")]);
    let cells = devices.iter().map(|device| {
        let mut cells = vec![match device.rank {
            Some(rank) => format!("rank {rank} {}", device.device),
            None => device.device.clone(),
        }];
        let times = [
            device.busy_ns,
            device.idle_ns,
            device.compute_ns,
            device.communication_ns,
            device.exposed_communication_ns,
            device.copy_ns,
        ];
        cells.extend(times.map(duration));
        cells.push(format!("|{}|", sparkline(&device.utilisation)));
        cells.push(device.name.clone().unwrap_or_default());
        cells
    });
    lay_out(&headings, cells)
}
