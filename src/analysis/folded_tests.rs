use std::ops::Range;

use serde_json::json;

use super::*;
use crate::analysis::{LiveBuilder, passes};
use crate::model::{Frame, SampleKind};

/// A name that begins with `~` makes an overlapped label.
fn samples(rows: &[(Option<u32>, &str, Range<u64>)]) -> Vec<Sample> {
    let sample = |(id, (parent, name, time)): (u32, &(_, &str, Range<u64>))| {
        let fields = json!({
            "id": id, "parent": parent, "kind": if *name == "submit" { "submit" } else { "label" }, "queue": 0,
            "name": name.trim_start_matches('~'), "overlapped": name.starts_with('~'),
            "gpu_begin_ns": time.start, "gpu_end_ns": time.end,
        });
        serde_json::from_value(fields).unwrap()
    };
    (0..).zip(rows).map(sample).collect()
}

fn folded(samples: &[Sample]) -> Vec<String> {
    let line =
        |it: &Sample| format!("{:?} {} {:?}", it.parent, it.name, it.gpu_begin_ns..it.gpu_end_ns);
    Folded::new(samples).samples.iter().map(line).collect()
}

#[test]
fn a_group_takes_its_members_children_and_folds_those_that_intersect() {
    let samples = samples(&[
        (None, "submit", 0..100),
        (Some(0), "~a", 0..60),
        (Some(1), "exact", 10..20),
        (Some(1), "~a end", 20..40),
        (Some(0), "marker", 30..30),
        (Some(0), "~b", 0..60),
        (Some(5), "~b begin", 30..50),
        (Some(5), "~b end", 50..60),
        (Some(0), "~lone", 60..70),
        (Some(0), "~c", 70..70),
        (Some(0), "~c", 70..70),
    ]);
    let expected = [
        "None submit 0..100",
        "Some(0) a + b 0..60",
        "Some(1) exact 10..20",
        "Some(1) a end + b begin 20..50",
        "Some(0) marker 30..30",
        "Some(1) b end 50..60",
        "Some(0) lone 60..70",
        "Some(0) c (×2) 70..70",
    ];
    assert_eq!(folded(&samples), expected);
}

#[test]
fn a_label_that_outlasts_its_submission_is_folded_with_its_neighbour_inside() {
    let mut samples = samples(&[
        (None, "submit", 0..10),
        (Some(0), "~a", 0..10),
        (None, "~b", 0..30),
        (None, "~other queue", 0..30),
    ]);
    samples[3].queue = 1;
    assert_eq!(
        folded(&samples),
        ["None submit 0..10", "None a + b 0..30", "None other queue 0..30"]
    );
}

#[test]
fn a_group_has_its_counters_once_and_only_if_they_cover_all_of_it() {
    let counters = |second| {
        let mut samples = samples(&[(None, "~a", 0..10), (None, "~b", second)]);
        samples.iter_mut().for_each(|it| it.counters = [("bytes".into(), 7.into())].into());
        json!(Folded::new(&samples).samples[0].counters)
    };
    assert_eq!([counters(0..10), counters(5..15)], [json!({"bytes": 7}), json!({})]);
}

#[test]
fn parents_that_are_missing_or_form_a_circle_lose_no_sample() {
    let samples = samples(&[
        (Some(1), "~a", 0..9),
        (Some(0), "submit", 0..9),
        (Some(7), "~b", Range { start: 9, end: 0 }),
    ]);
    assert_eq!(folded(&samples).len(), 3);
}

#[test]
fn top_adds_up_a_group_once_however_many_repeats_it_has() {
    let mut live = LiveBuilder::default();
    for repeats in [2, 3] {
        let mut rows = vec![(None, "all", 0..35), (Some(0), "~a", 0..10), (Some(0), "~b", 0..10)];
        rows.extend(vec![(Some(0), "~c", 10..30); repeats]);
        live.add(&Frame { samples: samples(&rows), ..Frame::default() });
    }
    assert_eq!(json!(live.take().passes), json!({"all": 10, "a + b": 20, "c": 40}));
}

/// Makes nested labels as the layer does: an edge with no timestamp is moved out to the nearest one, and overlapped
/// siblings that intersect share their times.
fn random_frame(random: &mut fastrand::Rng) -> Vec<Sample> {
    let mut all = samples(&[(None, "submit", 0..0)]);
    let (mut open, mut now, mut awaiting_end) = (vec![0], 0, Vec::<usize>::new());
    let (steps, stamped_in_ten) = (random.usize(1..60), random.u32(0..10));
    for step in 0.. {
        let closes = open.len() > 1 && (step >= steps || random.bool());
        let is_last = step >= steps && !closes;
        let is_stamped = is_last || random.u32(0..10) < stamped_in_ten;
        if is_stamped {
            now += random.u64(1..100);
            awaiting_end.drain(..).for_each(|label| all[label].gpu_end_ns = now);
        }
        if closes || is_last {
            let label = open.pop().unwrap();
            all[label].gpu_end_ns = now;
            all[label].overlapped |= !is_stamped;
            awaiting_end.extend((!is_stamped).then_some(label));
        } else {
            let (parent, name) =
                (open.last().map(|&it| it as u32), ["a", "b", "c"][random.usize(..3)]);
            let label = samples(&[(parent, name, now..now)]).remove(0);
            open.push(all.len());
            all.push(Sample { id: all.len() as u32, overlapped: !is_stamped, ..label });
        }
        if is_last {
            break;
        }
    }
    let mut overlapped = Vec::from_iter(all.iter_mut().filter(|sample| sample.overlapped));
    overlapped.sort_by_key(|sample| sample.parent);
    for group in
        overlapped.chunk_by_mut(|a, b| a.parent == b.parent && b.gpu_begin_ns < a.gpu_end_ns)
    {
        let times = (group[0].gpu_begin_ns, group[group.len() - 1].gpu_end_ns);
        group.iter_mut().for_each(|sample| (sample.gpu_begin_ns, sample.gpu_end_ns) = times);
    }
    all
}

#[test]
fn in_random_frames_children_fit_their_parents_and_no_time_counts_twice() {
    let mut groups = 0;
    for seed in 0..2000 {
        let unfolded = random_frame(&mut fastrand::Rng::with_seed(seed));
        let folded = Folded::new(&unfolded);
        let all = &folded.samples;
        let mut ids =
            Vec::from_iter((0..all.len()).flat_map(|it| folded.members(it)).map(|it| it.id));
        ids.sort_unstable();
        assert!(ids.into_iter().eq(0..unfolded.len() as u32), "seed {seed}");
        groups += (0..all.len()).filter(|&place| folded.members(place).len() > 1).count();

        for parent in all.iter() {
            let mut free_ns = parent.gpu_begin_ns;
            for child in all.iter().filter(|child| child.parent == Some(parent.id)) {
                assert!(child.id > parent.id && child.gpu_begin_ns >= free_ns, "seed {seed}");
                free_ns = child.gpu_end_ns;
            }
            assert!(free_ns <= parent.gpu_end_ns, "seed {seed}");
        }
        let outermost =
            all.iter().filter(|it| it.parent == Some(0) && it.kind == SampleKind::Label);
        let own_ns: u64 = passes(&folded).map(|pass| pass.1).sum();
        assert_eq!(own_ns, outermost.map(Sample::gpu_ns).sum::<u64>(), "seed {seed}");
    }
    assert!(groups > 2000);
}
