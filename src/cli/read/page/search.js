// Finds what the search matches. A slash separates terms, and each must occur in an item's name, path or pipelines.

import { activities } from "./activities.js";
import { data, events, head, names, passes, samples, threadName } from "./data.js";
import { tableSettings, totals } from "./state.js";

/** Each term has a bit in a byte. */
const MAX_TERMS = 8;

/** @type {string[] | undefined} */
let lowerNames;

/** @param {string[]} terms @returns {Matches} */
function findMatches(terms) {
  const every = 2 ** terms.length - 1;
  const termsInLower = (/** @type {string} */ text) => terms.reduce((bits, term, nth) => bits | (Number(text.includes(term)) << nth), 0);
  const termsIn = (/** @type {string} */ text) => termsInLower(text.toLowerCase());
  const inName = Uint8Array.from((lowerNames ??= names.map((name) => name.toLowerCase())).map(termsInLower));
  const inPipeline = (head.pipelines ?? []).map(({ id, name }) => termsIn(name) | termsIn(id));

  const inPass = new Uint8Array(passes.name.length);
  passes.name.forEach((name, pass) => (inPass[pass] = inName[name] | (passes.parent[pass] < 0 ? 0 : inPass[passes.parent[pass]])));
  const inSample = new Uint8Array(samples.name.length);
  for (let sample = 0; sample < inSample.length; sample++) {
    const [pass, pipeline] = [samples.pass[sample], samples.pipeline[sample]];
    inSample[sample] = inName[samples.name[sample]] | (pass < 0 ? 0 : inPass[pass]) | (pipeline < 0 ? 0 : inName[pipeline]);
  }
  data.uses.sample.forEach((sample, use) => (inSample[sample] |= inPipeline[data.uses.pipeline[use]]));

  // A row matches if any of its calls does.
  const { rowOf, name: totalNames } = totals();
  const inTotal = Uint8Array.from(totalNames.map(termsIn));
  for (let sample = 0; sample < inSample.length; sample++) {
    const [pass, row] = [samples.pass[sample], rowOf[sample]];
    if (inSample[sample] !== every) continue;
    if (pass >= 0) inPass[pass] = every;
    if (row >= 0) inTotal[row] = every;
  }
  const inThread = new Map(head.threads?.map(({ id }) => [id, termsIn(threadName(id))]));
  const isOnThread = (/** @type {number} */ name, /** @type {number} */ thread) => (inName[name] | (inThread.get(thread) ?? 0)) === every;
  return {
    totals: (row) => inTotal[row] === every,
    passes: (pass) => inPass[pass] === every,
    calls: (sample) => inSample[sample] === every,
    cpu: (activity) => activities[activity].threads.some((thread) => isOnThread(activities[activity].name, thread)),
    events: (event) => isOnThread(events.name[event], events.thread[event]),
  };
}

/** @type {{key: string, matches: Matches | undefined}} */
let lastSearch = { key: "", matches: undefined };

/** Returns the matches of the search, or nothing while it is empty. */
export function searchMatches() {
  const { search, by } = tableSettings;
  const key = `${by} ${search}`;
  if (key !== lastSearch.key) {
    const terms = search.toLowerCase().split("/").map((term) => term.trim()).filter(Boolean).slice(0, MAX_TERMS);
    lastSearch = { key, matches: terms.length > 0 ? findMatches(terms) : undefined };
  }
  return lastSearch.matches;
}
