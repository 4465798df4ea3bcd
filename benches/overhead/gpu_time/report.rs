//! Prints the section's two tables.

use std::time::Instant;

use super::estimate::{Estimate, true_share};
use super::measure::{Column, measure};
use super::setups::{CASES, Case, Output, Role};
use super::stand_in::StandIn;
use super::workloads::{WORKLOADS, matching};

struct Results {
    cases: Vec<&'static Case>,
    /// There is one for each case.
    columns: Vec<Column>,
    workloads: Vec<usize>,
}

pub fn print(rounds: usize, filter: &str) {
    let start = Instant::now();
    let results = Results::measure(rounds, filter);
    println!(
        "\nGPU time against bare, by the program's own timestamps. Each figure is the median of {rounds} interleaved turns' means."
    );
    println!("The worst of each setup is in bold.");
    results.print_table("GPU time", |_| true, |column, row| results.time_text(column, row));
    println!(
        "\nOur own share of a capture's GPU time: the truth; the sidecar's estimate, with its bound; `disturbed_by`."
    );
    let is_capture = |case: &Case| case.role == Role::Capture;
    results.print_table("Own share", is_capture, |column, row| results.estimate_text(column, row));
    for (case, column) in results.cases.iter().zip(&results.columns) {
        column.start_up.iter().for_each(|log| println!("\n{}:\n{}", case.title, log.trim_end()));
    }
    println!("\nThis section took {} s.", start.elapsed().as_secs());
}

impl Results {
    fn measure(rounds: usize, filter: &str) -> Self {
        let stand_in = StandIn::build()
            .inspect_err(|error| {
                println!(
                    "Left out: presenting, since the stand-in swapchain did not build.\n{error}"
                )
            })
            .ok();
        let cases: Vec<_> =
            CASES.iter().filter(|case| case.output == Output::None || stand_in.is_some()).collect();
        let workloads: Vec<_> = matching(filter).collect();
        // The layer learns how a device's command buffers are reused, so each way of using them gets new processes.
        let mut parts = workloads
            .chunk_by(|&one, &next| WORKLOADS[one].reuse == WORKLOADS[next].reuse)
            .map(|workloads| measure(&cases, workloads, rounds, stand_in.as_ref()));
        let mut columns = parts.next().unwrap_or_default();
        for part in parts {
            columns.iter_mut().zip(part).for_each(|(column, more)| column.cells.extend(more.cells));
        }
        Self { cases, columns, workloads }
    }

    fn ratio(&self, column: usize, row: usize) -> f64 {
        let output = self.cases[column].output;
        let bare =
            self.cases.iter().position(|case| case.role == Role::Baseline && case.output == output);
        self.columns[column].cells[row].gpu_ns / self.columns[bare.unwrap()].cells[row].gpu_ns
    }

    fn time_text(&self, column: usize, row: usize) -> String {
        let ratio = self.ratio(column, row);
        let worst =
            (0..self.workloads.len()).map(|row| self.ratio(column, row)).fold(0.0, f64::max);
        let text = format!("{ratio:.*}x", if ratio < 2.0 { 3 } else { 1 });
        match self.cases[column].role {
            _ if ratio.is_nan() => "failed".into(),
            Role::Baseline => format!("{:.0} µs", self.columns[column].cells[row].gpu_ns / 1e3),
            _ if ratio == worst => format!("**{text}**"),
            _ => text,
        }
    }

    fn estimate_text(&self, column: usize, row: usize) -> String {
        let Some(estimate) = &self.columns[column].cells[row].estimate else {
            return "**not in the sidecar**".into();
        };
        let ratio = self.ratio(column, row);
        let Estimate { share, max_share, frames, clean_frames, disturbed_by } = estimate;
        let percent = |share: f64| format!("{}%", (share * 100.0).round() as i32);
        let bound =
            if max_share > share { format!(" to {}", percent(*max_share)) } else { String::new() };
        let causes = Vec::from_iter(disturbed_by.iter().cloned()).join("+");
        let verdict = match clean_frames {
            0 => causes,
            _ if clean_frames == frames => "clean".into(),
            _ => format!("{clean_frames} of {frames} clean, else {causes}"),
        };
        let fault =
            estimate.fault(ratio).map(|fault| format!(" **({fault})**")).unwrap_or_default();
        format!("{}; {}{bound}; {verdict}{fault}", percent(true_share(ratio)), percent(*share))
    }

    fn print_table(
        &self,
        title: &str,
        is_shown: impl Fn(&Case) -> bool,
        text: impl Fn(usize, usize) -> String,
    ) {
        let shown: Vec<_> =
            (0..self.cases.len()).filter(|&column| is_shown(self.cases[column])).collect();
        let titles: Vec<_> = shown.iter().map(|&column| self.cases[column].title).collect();
        println!("\n| {title} | {} |\n|---|{}", titles.join(" | "), "---|".repeat(shown.len()));
        for (row, &workload) in self.workloads.iter().enumerate() {
            let cells: Vec<_> = shown.iter().map(|&column| text(column, row)).collect();
            println!("| {} | {} |", WORKLOADS[workload].title(), cells.join(" | "));
        }
    }
}
