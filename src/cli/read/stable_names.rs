//! Gives each of a capture's names the form under which it adds up over frames.

use vkshutter::analysis::{Family, Numbering, Occurrence};
use vkshutter::engines::Engine;
use vkshutter::model::SampleKind;

use super::capture::Capture;
use super::names::Name;
use super::renames::Renames;

/// A capture of one frame with this many submissions is a stretch of a program's life, in which counters run on from
/// one submission to the next.
const MIN_SUBMISSIONS_AS_FRAMES: usize = 16;

/// What a name is used for.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Use {
    Other,
    Sample,
    /// The numbers in a pipeline's name are never counters.
    Pipeline,
}

/// Maps each of the capture's names to a name that is the same in every frame.
pub fn stable_names(capture: &mut Capture, renames: &Renames) -> Vec<Name> {
    let Capture { head, names, frames, samples, .. } = capture;
    let mut uses = vec![Use::Other; names.count() as usize];
    for sample in samples.iter().filter(|sample| sample.kind != SampleKind::Submit) {
        if uses[sample.name as usize] == Use::Other {
            uses[sample.name as usize] = Use::Sample;
        }
        sample.pipeline.inspect(|&name| uses[name as usize] = Use::Pipeline);
    }
    let rename = |(name, usage): (Name, &Use)| match renames.apply(&names[name]) {
        Some(text) if *usage != Use::Other => names.add(&text),
        _ => name,
    };
    let renamed = Vec::from_iter((0..).zip(&uses).map(rename));
    let labels = || {
        renamed
            .iter()
            .zip(&uses)
            .map(|(&name, usage)| (*usage == Use::Sample).then(|| &names[name]))
    };

    let mut numbering = Numbering::new(Engine::of(&head.application));
    labels().flatten().for_each(|name| numbering.notice_engine(name));
    let families: Vec<Option<Family>> = labels().map(|name| numbering.family(name?)).collect();
    let submissions = samples.iter().filter(|sample| sample.kind == SampleKind::Submit);
    let goes_by_submissions = frames.len() == 1 && submissions.count() >= MIN_SUBMISSIONS_AS_FRAMES;
    let mut submission = 0;
    for sample in samples.iter() {
        submission += u64::from(sample.kind == SampleKind::Submit);
        if let Some(family) =
            families[sample.name as usize].filter(|_| sample.kind != SampleKind::Submit)
        {
            let step = if goes_by_submissions { submission } else { sample.frame.into() };
            let occurrence =
                Occurrence { step, index: frames[sample.frame as usize].index, kind: sample.kind };
            numbering.add(family, &names[renamed[sample.name as usize]], &occurrence);
        }
    }

    let stable = |name: usize| {
        if uses[name] != Use::Sample {
            return renamed[name];
        }
        let text = numbering.stable_in(families[name], &names[renamed[name]]).into_owned();
        // A rule may have been written for the name that the report shows.
        let late = (renamed[name] == name as Name).then(|| renames.apply(&text)).flatten();
        names.add_guessing(&late.unwrap_or(text), renamed[name])
    };
    (0..uses.len()).map(stable).collect()
}
