// Describes the data that data.rs writes. Times are nanoseconds, and an absent value is -1.

type Columns<Name extends string> = Record<Name, number[]>;

/** Named numbers. Those of item `i` lie from `ends[i - 1]` to `ends[i]`. */
type Values = Columns<"ends" | "keys" | "numbers">;

interface Counter {
  name: string;
  description: string;
  unit: string;
  source: string;
  device_wide?: boolean;
}

interface Distribution {
  frames: number;
  median_ns: number;
  p95_ns: number;
  p99_ns: number;
  max_ns: number;
}

interface Pipeline {
  id: string;
  name: string;
  stages?: { stage: string }[];
  executables?: { name: string; statistics: Record<string, number> }[];
}

/** An edge of the control flow graph. `from` and `to` index the blocks. */
interface Edge {
  from: number;
  to: number;
  taken: boolean;
  back: boolean;
}

/** A shader's instructions. The counts of live registers are empty where they are not known. */
interface Listing {
  text: string[];
  vgprs: number[];
  sgprs: number[];
  blocks: { labels: string[]; begin: number; end: number }[];
  edges: Edge[];
}

/** What the hardware runs for one stage, or for several that it merges. */
interface Executable {
  name: string;
  statistics: Record<string, number>;
  notes: string[];
  listing: Listing | null;
}

interface Data {
  /** The sidecar without its frames. */
  head: {
    started_at: string;
    application: { name: string };
    device: { name: string; driver: string };
    trigger: { kind: string; frame?: number };
    loaded_tools: string[];
    queues: { family: number; index: number; name: string }[];
    counters: Counter[];
    threads?: { id: number; name: string }[];
    pipelines?: Pipeline[];
    warnings: string[];
  };
  shaders: {
    archs: string[];
    compiled: { pipeline: string; builds: { arch: string; compiler: string; error: string[]; programs: Executable[] }[] }[];
    /** These lines say why the other pipelines were not compiled. */
    why: string[];
  };
  /** The pipelines that samples list, sorted by sample. `pipeline` indexes `head.pipelines`. */
  uses: Columns<"sample" | "pipeline">;
  frameStats: {
    clean_frames: number;
    frame_time: Distribution | null;
    low_1_percent_fps: number | null;
    gpu_busy: Distribution | null;
    limit: "gpu" | "cpu" | "neither" | null;
  };
  basis: string;
  disturbances: string | null;
  /** The entries of `disturbed_by` that need explaining. */
  causes: [cause: string, meaning: string][];
  measuring: string | null;
  /** This says where the members' own times come from. */
  alone: string | null;
  limit: string | null;
  files: { tool: string; text: string }[];
  /** `frame` indexes `frames`. */
  hitches: { frame: number; text: string }[];
  stages: string[];
  counterStages: string[];
  counterIsMinor: boolean[];
  names: string[];
  argumentNames: string[];
  sampleKinds: string[];
  eventKinds: string[];
  frames: Columns<"index" | "begin" | "duration" | "busy" | "idle" | "latency" | "disturbedBy" | "timed" | "samplesEnd" | "eventsEnd">;
  /** A group is one sample. `overlap` is 0 for an exact time, 1 if it includes unlabelled work, and 2 for a group. */
  samples: Columns<
    "begin" | "duration" | "cpu" | "parent" | "name" | "pipeline" | "queue" | "kind" | "open" | "overlap" | "standsFor" | "pass"
  >;
  events: Columns<"begin" | "duration" | "thread" | "name" | "kind" | "colour">;
  /** `foldedInto` is the pass that has the time of one that ran in a group. */
  passes: Columns<
    "parent" | "name" | "depth" | "kind" | "median" | "spread" | "min" | "max" | "frames" | "share" | "overlap" | "alone" | "foldedInto"
  >;
  /** The members of the overlapped passes, sorted by pass. */
  members: Columns<"pass" | "name" | "calls" | "alone">;
  sampleCounters: Values;
  sampleArguments: Values;
  passCounters: Values;
}

/** The selection, as indices into the columns. A pass may be selected though the frame has no sample of it. */
interface Picked {
  frame: number;
  sample: number;
  pass: number;
  event: number;
}

/** A row of the timeline. Its items are in order of time, and don't overlap. */
interface Lane {
  source: "frames" | "events" | "samples";
  items: number[];
  top: number;
}

interface Track {
  title: string;
  subtitle: string;
  top: number;
  bottom: number;
}

interface Column {
  title: string;
  hint?: string;
  width: number;
  value(item: number): number | undefined;
  format(value: number): string;
  /** The value that fills the cell's meter, if it has one. */
  full?: number;
}

/** What the table can show: a tree of the items from `first` to `end`. */
interface Sheet {
  noun: string;
  first: number;
  end: number;
  parents: number[];
  names: number[];
  kind(item: number): string;
  colour(item: number): string;
  columns: Column[];
  selected(): number;
  select(item: number): void;
}
