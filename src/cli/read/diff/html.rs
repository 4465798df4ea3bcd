//! Writes a comparison as one HTML page, which has no script and loads nothing.

use std::io::{self, Write};

use super::cells;
use super::change::{Change, Verdict};
use super::comparison::{Comparison, Row};
use super::gate::{Gate, Outcome};
use super::listing::Listing;
use super::remarks::{TITLES, remarks, warnings};
use super::run::Run;
use super::side::Side;
use crate::output::printable;
use crate::read::units;

const CLASSES: [&str; 2] = ["before", "after"];
/// The graphs' scale leaves this share of the bars whole, so that one spike doesn't flatten the rest.
const WHOLE_BARS: f64 = 0.98;

pub fn write(
    out: &mut dyn Write,
    comparison: &Comparison,
    gate: &Gate,
    listing: &Listing,
) -> io::Result<()> {
    let sides = comparison.judge.sides;
    let program = escaped(&sides[1].first().head.application.name);
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{program}: before and after</title>
<style>
{}</style>
</head>
<body>
<h1><bdi>{program}</bdi>: before and after</h1>
"#,
        include_str!("page.css")
    )?;
    let class = match gate.outcome() {
        Some(Outcome::Passed) => "passed",
        Some(Outcome::Failed) => "failed",
        _ => "open",
    };
    paragraphs(out, &format!(r#"id="verdict" class="{class}""#), &gate.lines(str::to_owned))?;
    let warnings = Vec::from_iter(warnings(comparison).iter().map(|it| format!("Warning: {it}")));
    paragraphs(out, r#"id="warnings" class="open""#, &warnings)?;

    let mut bars = Vec::from_iter(
        sides.iter().flat_map(|side| &side.runs).flat_map(|run| run.graph.iter().copied()),
    );
    bars.sort_by(f64::total_cmp);
    let top_ns = bars.get((bars.len() as f64 * WHOLE_BARS) as usize).map_or(1.0, |ns| ns.max(1.0));
    writeln!(out, r#"<div id="sides">"#)?;
    (0..2).try_for_each(|nth| side(out, nth, sides[nth], top_ns))?;
    writeln!(out, "</div>")?;

    times(out, comparison, listing)?;
    if !listing.counters.is_empty() {
        table_head(out, "counters", &Listing::COUNTER_HEADINGS)?;
        for cells in &listing.counters {
            let [pass, name, before, after, change] = cells.each_ref().map(|cell| escaped(cell));
            writeln!(
                out,
                r#"<tr><th>{pass}<td class="text">{name}<td>{before}<td>{after}<td>{change}"#
            )?;
        }
        writeln!(out, "</table></section>")?;
    }
    let remarks =
        Vec::from_iter(remarks(comparison, str::to_owned).into_iter().chain(listing.remarks()));
    paragraphs(out, r#"id="remarks""#, &remarks)?;
    writeln!(out, "</body>\n</html>")
}

fn escaped(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn paragraphs(out: &mut dyn Write, attributes: &str, lines: &[String]) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let lines = String::from_iter(lines.iter().map(|line| format!("<p>{}</p>", escaped(line))));
    writeln!(out, "<section {attributes}>{lines}</section>")
}

fn side(out: &mut dyn Write, nth: usize, side: &Side, top_ns: f64) -> io::Result<()> {
    let head = &side.first().head;
    writeln!(out, r#"<section class="{}"><h2><i></i>{}</h2><dl>"#, CLASSES[nth], TITLES[nth])?;
    let notes = side.notes().into_iter().map(|note| ("Note", note.to_owned()));
    let facts = [
        ("From", side.path.to_string_lossy().into_owned()),
        ("Program", head.application.name.clone()),
        ("Device", head.device.name.clone()),
        ("Driver", head.device.driver.clone()),
        ("Captured", head.started_at.clone()),
    ];
    for (title, text) in notes.chain(facts) {
        writeln!(out, "<dt>{title}<dd>{}", escaped(&text))?;
    }
    writeln!(out, "</dl>")?;
    side.runs.iter().try_for_each(|run| graph(out, run, "", top_ns))?;
    side.outlier.iter().try_for_each(|run| graph(out, run, ", left out", top_ns))?;
    writeln!(out, "</section>")
}

/// Draws the GPU's time in each of a run's frames. A bar that is cut off at the top has a cap.
fn graph(out: &mut dyn Write, run: &Run, remark: &str, top_ns: f64) -> io::Result<()> {
    let length = match run.is_range_of_submissions() {
        true => units::count(run.submissions, "submission"),
        false => units::count(run.frames, cells::frame_word(run.delimiter)),
    };
    let file = escaped(&run.path.file_name().unwrap_or_default().to_string_lossy());
    writeln!(out, "<figure><figcaption><span>{file}{remark}</span>")?;
    writeln!(out, "<span>GPU time of {length}, 0 to {}</span></figcaption>", units::time(top_ns))?;
    write!(
        out,
        r#"<svg role="img" aria-label="GPU time of {length}" viewBox="0 0 {} 100""#,
        run.graph.len().max(1)
    )?;
    writeln!(out, r#" preserveAspectRatio="none">"#)?;
    for (x, &ns) in run.graph.iter().enumerate() {
        let height = (100.0 * ns / top_ns).min(100.0);
        let place =
            format!(r#"x="{x}" y="{:.1}" width="0.85" height="{height:.1}""#, 100.0 - height);
        writeln!(out, "<rect {place}><title>{}</title></rect>", units::time(ns))?;
        if ns > top_ns {
            writeln!(out, r#"<rect class="cap" x="{x}" width="0.85" height="8"/>"#)?;
        }
    }
    writeln!(out, "</svg></figure>")
}

/// A heading that begins with `<` makes a column of text, as in a terminal's table.
fn table_head(out: &mut dyn Write, id: &str, headings: &[&str]) -> io::Result<()> {
    let heading = |text: &&str| match text.strip_prefix('<') {
        Some(text) => format!(r#"<th class="text">{text}"#),
        None => format!("<th>{text}"),
    };
    writeln!(
        out,
        r#"<section id="{id}"><table><thead><tr>{}<tbody>"#,
        String::from_iter(headings.iter().map(heading))
    )
}

fn times(out: &mut dyn Write, comparison: &Comparison, listing: &Listing) -> io::Result<()> {
    let has_repeats = comparison.judge.has_repeats();
    let bars = if has_repeats { "<Time, with a dot for each run" } else { "<Time" };
    let relative = if has_repeats { "Against the others" } else { "" };
    table_head(
        out,
        "passes",
        &["<Pass", bars, "Before", "After", "Change", "Noise", relative, "<Verdict"],
    )?;
    let frame_time = comparison.frame_time();
    let totals = [
        (cells::frame_time_title(&comparison.judge), &frame_time),
        ("GPU busy", &comparison.gpu_busy),
    ];
    let longest = |time: &Change| {
        time.before_runs_ns.iter().chain(&time.after_runs_ns).copied().fold(1.0, f64::max)
    };
    // The totals have a scale of their own, or the passes' bars would all be short.
    let most_ns = totals.iter().map(|it| longest(it.1)).fold(1.0, f64::max);
    totals.into_iter().try_for_each(|(name, time)| time_row(out, name, time, None, most_ns))?;
    writeln!(out, "<tbody>")?;
    let most_ns = listing.rows.iter().map(|row| longest(&row.time)).fold(1.0, f64::max);
    listing
        .rows
        .iter()
        .try_for_each(|row| time_row(out, &cells::name(row), &row.time, Some(row), most_ns))?;
    writeln!(out, "</table></section>")
}

fn time_row(
    out: &mut dyn Write,
    name: &str,
    time: &Change,
    row: Option<&Row>,
    most_ns: f64,
) -> io::Result<()> {
    let class = match time.verdict {
        _ if time.fails => "fails",
        Verdict::Faster => "faster",
        _ => "",
    };
    write!(
        out,
        r#"<tr class="{class}"><th>{}{}<td class="bars">"#,
        escaped(name),
        cells::marks(time, row)
    )?;
    let both = [(time.before_ns, &time.before_runs_ns), (time.after_ns, &time.after_runs_ns)];
    for (class, (ns, runs)) in CLASSES.into_iter().zip(both) {
        write!(
            out,
            r#"<div class="{class}"><i style="width:{:.2}%"></i>"#,
            100.0 * ns.unwrap_or(0.0) / most_ns
        )?;
        for ns in runs.iter().filter(|_| runs.len() > 1) {
            write!(
                out,
                r#"<b style="left:{:.2}%" title="{}"></b>"#,
                100.0 * ns / most_ns,
                units::time(*ns)
            )?;
        }
        write!(out, "</div>")?;
    }
    let [before, after] = both.map(|(ns, _)| ns.map(units::time).unwrap_or_default());
    for cell in
        [before, after, cells::change(time), cells::noise(time.noise), cells::relative(time)]
    {
        write!(out, "<td>{cell}")?;
    }
    writeln!(out, r#"<td class="text verdict">{}"#, cells::verdict(time, row))
}
