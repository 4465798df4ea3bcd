// Adds up the CPU's events by name. Each name is an activity.

import { data, events, threadName } from "./data.js";

/** @type {Map<number, Activity>} */
const activitiesByName = new Map();
events.name.forEach((name, event) => {
  let activity = activitiesByName.get(name);
  if (!activity) activitiesByName.set(name, (activity = { name, example: event, calls: 0, total: 0, longest: 0, threads: [] }));
  activity.calls++;
  activity.total += events.duration[event];
  activity.longest = Math.max(activity.longest, events.duration[event]);
  if (!activity.threads.includes(events.thread[event])) activity.threads.push(events.thread[event]);
});

/** The activity with the most time comes first. */
export const activities = [...activitiesByName.values()].sort((a, b) => b.total - a.total);
const activityPlaces = new Map(activities.map(({ name }, place) => [name, place]));

/** @param {number} name */
export const activityOf = (name) => activityPlaces.get(name) ?? -1;

/** Says what kind of activity it is, and where it ran. @param {number} activity */
export function activityNote(activity) {
  const { example, threads } = activities[activity];
  const place = threads.length > 1 ? `${threads.length} threads` : `thread ${threadName(threads[0])}`;
  return `${data.eventKinds[events.kind[example]]} on ${place}`;
}
