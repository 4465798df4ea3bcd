//! Gives each span its parent.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::MISSING;
use crate::model::{Sample, SampleKind};

/// A sample in the making.
pub struct Span {
    pub kind: SampleKind,
    pub name: Arc<str>,
    /// Rises with the queue's command order.
    pub closes: u32,
    pub begin_ns: u64,
    pub end_ns: u64,
    pub cut: bool,
}

impl Span {
    pub fn opened(kind: SampleKind, name: Arc<str>) -> Self {
        Self { kind, name, closes: 0, begin_ns: MISSING, end_ns: MISSING, cut: false }
    }
}

/// `spans` are in the order in which they opened.
pub fn samples(
    spans: Vec<Span>,
    queue: u32,
    first_id: u32,
    origin_ns: u64,
) -> impl ExactSizeIterator<Item = Sample> {
    let parents = parents(&spans);
    spans.into_iter().zip(parents).zip(first_id..u32::MAX).map(move |((span, parent), id)| Sample {
        id,
        parent: parent.map(|parent| first_id + parent),
        kind: span.kind,
        name: span.name,
        queue,
        gpu_begin_ns: span.begin_ns.saturating_sub(origin_ns),
        gpu_end_ns: span.end_ns.saturating_sub(origin_ns),
        open: span.cut,
        pipeline: None,
        arguments: BTreeMap::new(),
    })
}

/// A label and a submission can both enclose a span while neither encloses the other. The label
/// wins then, so that a path of names is the same wherever the program splits its submissions.
fn parents(spans: &[Span]) -> Vec<Option<u32>> {
    // Labels and passes, each enclosing the next.
    let mut enclosing: Vec<usize> = Vec::new();
    let mut submit: Option<usize> = None;
    let parent_of = |(index, span): (usize, &Span)| {
        let outlasts = |other: usize| spans[other].closes > span.closes;
        let depth = enclosing.partition_point(|&other| outlasts(other));
        let named = depth.checked_sub(1).map(|top| enclosing[top]);
        if span.kind == SampleKind::Submit {
            submit = Some(index);
            return named;
        }
        enclosing.truncate(depth);
        enclosing.push(index);
        let inside = |submit: usize, named: usize| {
            named < submit && spans[named].closes > spans[submit].closes
        };
        submit
            .filter(|&submit| outlasts(submit) && named.is_none_or(|named| inside(submit, named)))
            .or(named)
    };
    spans.iter().enumerate().map(parent_of).map(|parent| parent.map(|index| index as u32)).collect()
}
