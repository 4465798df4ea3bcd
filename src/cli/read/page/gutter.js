// Shows the tracks' names, which fold their tracks. Threads and queues scroll in a pane each, so neither hides the other.

import { byId, element } from "./dom.js";
import { tracks } from "./lanes.js";
import { follow, pick } from "./state.js";

/** These two must match the style sheet. */
export const GUTTER = 140;
export const RULER_HEIGHT = 20;
const LANE_HEIGHT = 18;
const TRACK_GAP = 4;
const FOLDED_HEIGHT = 16;
/** The threads give way to the queues until their pane is this high. */
const MIN_THREADS_HEIGHT = 70;

/** The ids of the tracks that show only their first lane, in little room. @type {Set<string>} */
export const foldedTracks = new Set();

export const panes = { frames: byId("frame-pane"), events: byId("thread-pane"), samples: byId("queue-pane") };
const trackNames = tracks.map(({ title, subtitle, source }) => panes[source].appendChild(element(
  source === "frames" ? "div" : "button",
  { class: "track", title: `${title}\n${subtitle}`.trim() },
  element("bdi", {}, title),
  element("span", { class: "faint" }, subtitle),
)));

/** Returns where each track and lane lies on the canvas, whether or not its pane has scrolled to it. */
export function placeTracks() {
  return tracks.map((track, nth) => {
    const pane = panes[track.source];
    const top = trackNames[nth].offsetTop - pane.scrollTop;
    const lanes = foldedTracks.has(track.id)
      ? [{ lane: track.lanes[0], top: top + 2, height: FOLDED_HEIGHT - 2 }]
      : track.lanes.map((lane, row) => ({ lane, top: top + TRACK_GAP + row * LANE_HEIGHT, height: LANE_HEIGHT }));
    return { top, lanes: lanes.map((place) => ({ ...place, pane })) };
  });
}

/** Returns the lanes that are at least partly in view. */
export const lanesInView = () => placeTracks().flatMap(({ lanes }) => lanes)
  .filter(({ top, height, pane }) => top + height > pane.offsetTop && top < pane.offsetTop + pane.clientHeight);

/** @param {number} y */
export const paneAt = (y) => Object.values(panes).find((pane) => y >= pane.offsetTop && y < pane.offsetTop + pane.clientHeight);

/** Scrolls to a lane, and unfolds its track if that hides it. @param {Lane} wanted */
export function revealLane(wanted) {
  const track = tracks.find(({ lanes }) => lanes.includes(wanted));
  if (track && track.lanes[0] !== wanted && foldedTracks.delete(track.id)) sizeTracks();
  const place = placeTracks().flatMap(({ lanes }) => lanes).find(({ lane }) => lane === wanted);
  if (!place) return;
  const { top, height, pane } = place;
  const above = top - TRACK_GAP - pane.offsetTop;
  pane.scrollTop += above < 0 ? above : Math.max(above + height + 2 * TRACK_GAP - pane.clientHeight, 0);
}

const threadTracks = tracks.filter(({ source }) => source === "events");
const areThreadsFolded = () => threadTracks.every(({ id }) => foldedTracks.has(id));

function sizeTracks() {
  let threadsHeight = 0;
  tracks.forEach(({ id, source, lanes }, nth) => {
    const height = foldedTracks.has(id) ? FOLDED_HEIGHT : lanes.length * LANE_HEIGHT + 2 * TRACK_GAP;
    trackNames[nth].style.height = `${height}px`;
    trackNames[nth].classList.toggle("tall", height > 2 * LANE_HEIGHT);
    if (source !== "frames") trackNames[nth].ariaExpanded = String(!foldedTracks.has(id));
    if (source === "events") threadsHeight += height;
  });
  panes.events.style.minHeight = `${Math.min(threadsHeight, MIN_THREADS_HEIGHT)}px`;
  byId("fold-threads").textContent = `${areThreadsFolded() ? "Unfold" : "Fold"} ${threadTracks.length} threads`;
}

/** Folds some tracks, or unfolds them if they all are folded. @param {Track[]} some */
function toggleTracks(some) {
  const areFolded = some.every(({ id }) => foldedTracks.has(id));
  for (const { id } of some) foldedTracks[areFolded ? "delete" : "add"](id);
  pick({});
}

export function showGutter() {
  tracks.forEach((track, nth) => track.source !== "frames" && (trackNames[nth].onclick = () => toggleTracks([track])));
  byId("fold-threads").onclick = () => toggleTracks(threadTracks);
  byId("fold-threads").hidden = threadTracks.length < 2;
  follow(sizeTracks);
}
