use super::*;

/// One buffer from words: `name(` and `)` are a label, `[` and `]` a pass, `{` and `}` a run of
/// dispatches, `w` is work, and a number is a timestamp with that time. The edges before `~` have no
/// timestamp because of overlap, and those before `$` because of the budget.
fn buffer(script: &str, times: &mut Vec<u64>) -> Execution {
    let mut log = CommandLog { names: vec!["pass".into(), "run".into()], ..CommandLog::default() };
    log.problems.add(Problem::Suspended);
    for word in script.split_whitespace() {
        match (word, word.parse()) {
            (_, Ok(time)) => {
                log.events.push(Event::Stamp(log.value_count));
                log.value_count += 1;
                times.push(time);
            }
            ("w", _) => log.events.push(Event::Work),
            ("~", _) => log.events.push(Event::Unstamped(Unstamped::Overlap)),
            ("$", _) => log.events.push(Event::Unstamped(Unstamped::Budget)),
            (")", _) => log.events.push(Event::CloseLabel),
            ("[", _) => log.events.push(Event::OpenPass(0)),
            ("{", _) => log.events.push(Event::OpenRun(1)),
            ("]", _) => log.events.push(Event::ClosePass),
            ("}", _) => log.events.push(Event::CloseRun { calls: 1 }),
            _ => log.open_label(word.trim_end_matches('(').as_bytes()),
        }
    }
    Execution { log: Some(Arc::new(log)), starts_batch: false }
}

fn submit(timeline: &mut Timeline, number: u64, (begin, end): (u64, u64), scripts: &[&str]) {
    let mut times = vec![begin, end];
    let executions: Vec<_> = scripts.iter().map(|script| buffer(script, &mut times)).collect();
    timeline.submit(number, &executions, Values { times: &times, counts: &[], ns_per_tick: 1.0 });
}

/// Each sample as `parent/name begin-end`.
fn finish(timeline: &mut Timeline) -> Vec<String> {
    let samples: Vec<_> = timeline.finish(0, 0).collect();
    let line = |sample: &Sample| {
        let parent = sample.parent.map_or("", |parent| &samples[parent as usize].name);
        let open = if sample.open { " open" } else { "" };
        let shared = if sample.overlapped { " ~" } else { "" };
        format!(
            "{parent}/{} {}-{}{open}{shared}",
            sample.name, sample.gpu_begin_ns, sample.gpu_end_ns
        )
    };
    samples.iter().map(line).collect()
}

#[test]
fn a_label_that_spans_submissions_is_one_sample_around_those_it_holds_whole() {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (10, 20), &["12 outer( w"]);
    submit(&mut timeline, 1, (30, 40), &["w"]);
    submit(&mut timeline, 2, (50, 60), &["51 inner( w 55 ) w 58 )"]);
    assert_eq!(
        finish(&mut timeline),
        [
            "/submit 0 10-20",
            "/outer 12-58",
            "outer/submit 1 30-40",
            "/submit 2 50-60",
            "outer/inner 51-55"
        ]
    );
    assert_eq!(timeline.problems, Problems::default());
}

#[test]
fn a_label_that_straddles_a_pass_is_neither_its_parent_nor_its_child() {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (0, 9), &["1 [ w 2 late( w 3 ] w 4 )"]);
    assert_eq!(finish(&mut timeline), ["/submit 0 0-9", "submit 0/pass 1-3", "submit 0/late 2-4"]);
}

#[test]
fn a_queue_label_leaves_out_the_idle_time_around_its_submissions() {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (0, 5), &["w"]);
    timeline.open_label(b"queue");
    submit(&mut timeline, 1, (20, 30), &["w"]);
    timeline.close_label();
    submit(&mut timeline, 2, (70, 80), &["w"]);
    assert_eq!(finish(&mut timeline)[1..3], ["/queue 20-30", "queue/submit 1 20-30"]);
}

#[test]
fn an_edge_without_a_timestamp_takes_a_neighbours_or_is_absent_with_a_warning() {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (1, 9), &["exact( w 3 )"]);
    assert_eq!(finish(&mut timeline), ["/submit 0 1-9", "submit 0/exact 1-3"]);
    assert_eq!(timeline.problems, Problems::default());

    submit(&mut timeline, 1, (11, 19), &["w lost( w 13 kept( w 14 ) )"]);
    assert_eq!(finish(&mut timeline), ["/submit 1 11-19", "submit 1/kept 13-14"]);
    assert!(timeline.problems.contains(Problem::Suspended));
}

#[test]
fn an_open_label_is_cut_at_the_frames_end_and_its_later_end_is_no_fault() {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (0, 9), &["1 level( w"]);
    assert_eq!(finish(&mut timeline), ["/submit 0 0-9", "/level 1-9 open"]);
    submit(&mut timeline, 1, (10, 19), &["w 12 )"]);
    assert_eq!(finish(&mut timeline), ["/submit 1 10-19"]);
    assert!(!timeline.problems.contains(Problem::UnmatchedEnd));
    timeline.close_label();
    assert!(timeline.problems.contains(Problem::UnmatchedEnd));
}

#[test]
fn labels_past_the_depth_limit_are_dropped_and_the_rest_still_match() {
    let mut timeline = Timeline::default();
    let script = format!("1 {} w 2 {} w 3 )", "deep( ".repeat(300), ") ".repeat(299));
    submit(&mut timeline, 0, (0, 9), &[&script]);
    let samples = finish(&mut timeline);
    assert_eq!((samples.len(), &samples[1][..]), (1 + MAX_LABEL_DEPTH, "submit 0/deep 1-3"));
    assert!(timeline.problems.contains(Problem::TooDeep));
}

#[test]
fn a_run_of_dispatches_is_left_out_only_where_a_label_says_the_same() {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (0, 9), &["1 { w 2 } one( { w 3 } ) two( { w 4 } { w 5 } )"]);
    assert_eq!(
        finish(&mut timeline)[1..],
        ["submit 0/run 1-2", "submit 0/one 2-3", "submit 0/two 3-5", "two/run 3-4", "two/run 4-5"]
    );
}

#[test]
fn labels_that_dxvk_splits_are_joined_across_its_side_buffers_and_nobody_elses_are() {
    let labels = |is_dxvk| {
        let mut timeline = Timeline::for_engine(
            Engine::named([if is_dxvk { "DXVK" } else { "other" }]).unwrap_or(&Engine::PLAIN),
        );
        submit(&mut timeline, 0, (0, 9), &["1 scene( done( w 2 ) sky( w 3 ) flush( ) )"]);
        submit(&mut timeline, 1, (10, 19), &["w", "11 scene( sky( w 12 ) done( w 13 ) )"]);
        finish(&mut timeline)
            .into_iter()
            .filter(|line| !line.contains("/submit"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        labels(true),
        ["/scene 1-13", "scene/done 1-2", "scene/sky 2-12", "sky/flush 3-3", "scene/done 12-13"]
    );
    assert_eq!(labels(false).len(), 7);
}

#[test]
fn the_end_of_a_queue_label_closes_no_buffers_label() {
    let mut timeline = Timeline::default();
    timeline.open_label(b"queue");
    submit(&mut timeline, 0, (0, 9), &["w 1 buffer( w"]);
    timeline.close_label();
    submit(&mut timeline, 1, (10, 19), &["w 12 ) w"]);
    assert_eq!(
        finish(&mut timeline),
        ["/queue 0-9", "queue/submit 0 0-9", "/buffer 1-12", "/submit 1 10-19"]
    );
}

#[test]
fn a_label_on_a_queue_that_ran_nothing_is_absent_with_a_warning() {
    let mut timeline = Timeline::default();
    assert!(finish(&mut timeline).is_empty());
    assert_eq!(timeline.problems, Problems::default());
    timeline.open_label(b"idle");
    timeline.close_label();
    assert!(finish(&mut timeline).is_empty());
    assert!(timeline.problems.contains(Problem::NoBuffers));
}

#[test]
fn a_full_timeline_adds_nothing_and_its_open_labels_get_their_true_ends() {
    let mut timeline = Timeline::default();
    timeline.limit_to(Size { samples: 3, bytes: usize::MAX });
    submit(&mut timeline, 0, (0, 9), &["1 outer( inner( w 2 late( [ w 3 ] ) w 4 ) w"]);
    let size = timeline.size();
    for number in 1..100 {
        timeline.open_label(b"queue");
        submit(&mut timeline, number, (10, 10), &["new( { w 10 } )"]);
    }
    submit(&mut timeline, 100, (20, 29), &["w 25 ) w"]);
    assert_eq!((timeline.is_full(), timeline.size()), (true, size));
    assert_eq!(finish(&mut timeline), ["/submit 0 0-9", "/outer 1-25", "outer/inner 1-4"]);
    assert!(timeline.problems.contains(Problem::FrameTooLarge));

    timeline.close_label();
    submit(&mut timeline, 101, (30, 39), &["31 next( w 32 )"]);
    assert_eq!(finish(&mut timeline), ["/submit 101 30-39", "submit 101/next 31-32"]);
    assert!(!timeline.problems.contains(Problem::UnmatchedEnd));
}

#[test]
fn new_names_count_towards_the_limit_and_a_repeated_one_counts_once() {
    let samples = |name: fn(usize) -> String| {
        let mut timeline = Timeline::default();
        timeline.limit_to(Size { samples: usize::MAX, bytes: 100_000 });
        for number in 0..200 {
            timeline.open_label(name(number).as_bytes());
            timeline.close_label();
        }
        timeline.size().samples
    };
    assert_eq!(samples(|_| "x".repeat(1000)), 200);
    assert!((50..100).contains(&samples(|number| format!("{number:1000}"))));
}

#[test]
fn a_label_that_is_open_across_unseen_work_is_absent() {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (0, 9), &["1 unsure( w"]);
    timeline.skip_unseen_work();
    submit(&mut timeline, 5, (50, 59), &["51 whole( w 52 ) w 53 )"]);
    assert_eq!(finish(&mut timeline), ["/submit 0 0-9", "/submit 5 50-59", "submit 5/whole 51-52"]);
}

fn one_buffer(script: &str) -> (Vec<String>, Problems) {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (0, 99), &[script]);
    let lines = finish(&mut timeline).split_off(1);
    (
        lines.iter().map(|line| line.trim_start_matches("submit 0/").into()).collect(),
        timeline.problems,
    )
}

#[test]
fn labels_that_overlap_have_the_times_of_their_group() {
    let (samples, problems) = one_buffer("10 a( w ) mark( ) b( ~ w ) 20 c( w ) 30");
    assert_eq!(samples, ["a 10-20 ~", "mark 10-10", "b 10-20 ~", "c 20-30"]);
    assert_eq!(problems, Problems::default());
}

#[test]
fn a_group_reaches_across_the_barriers_inside_its_members() {
    let (samples, _) = one_buffer("10 a( x( w ) 20 y( w ) ) b( ~ w ) 30");
    assert_eq!(samples, ["a 10-30 ~", "a/x 10-20", "a/y 20-30 ~", "b 10-30 ~"]);
}

#[test]
fn one_sample_stands_for_each_series_that_the_budget_left_untimed() {
    let (samples, problems) =
        one_buffer("10 all( a( { w } ) b( ~ w ) c( $ w ) 20 d( w ) 50 w e( $ w ) ) 60");
    assert_eq!(
        samples,
        ["all 10-60", "all/a + b + c 10-20", "all/d 20-50", "all/e + other work 50-60"]
    );
    assert!(problems.contains(Problem::OverBudget));
}

#[test]
fn a_label_with_one_untimed_edge_is_absent_and_its_timed_children_stay() {
    let (samples, _) = one_buffer("10 a( w ) outer( b( $ w ) 20 c( w ) ) 30");
    assert_eq!(samples, ["a + b 10-20", "c 20-30"]);
}

#[test]
fn a_label_that_is_never_closed_ends_where_it_is_opened_again() {
    let mut timeline = Timeline::default();
    for token in 0..1000 {
        timeline.open_label(b"token");
        timeline.open_label(b"graph");
        submit(&mut timeline, token, (token * 10, token * 10 + 5), &["w"]);
    }
    let samples = finish(&mut timeline);
    for (token, lines) in (0..1000).zip(samples.chunks(3)) {
        let times = format!("{}-{}", token * 10, token * 10 + 5);
        let wanted = [
            format!("/token {times} open"),
            format!("token/graph {times} open"),
            format!("graph/submit {token} {times}"),
        ];
        assert_eq!(lines, wanted);
    }
    assert_eq!(samples.len(), 3000);
}

#[test]
fn a_label_inside_one_of_its_own_name_stays_there_if_both_are_closed() {
    let mut timeline = Timeline::default();
    submit(&mut timeline, 0, (0, 5), &["1 node( w"]);
    submit(&mut timeline, 1, (10, 20), &["11 node( w 13 ) w 15 )"]);
    assert_eq!(
        finish(&mut timeline),
        ["/submit 0 0-5", "/node 1-15", "/submit 1 10-20", "node/node 11-13"]
    );
}
