// What src/features/review/outline.rs and src/front/dashboard/review.rs answer. Only the type checker reads this file.

export type Shown = { text: string; colours: [number, number, number][] };
export type Pair = { name: string; before: Shown | null; after: Shown | null };

/** The rows that follow with a greater `depth` are inside it. */
export type Row = {
  kind: "instance" | "holder" | "group";
  depth: number;
  name: string;
  status?: "added" | "removed" | "changed";
  path?: string;
  /** It was removed, and was not there at the start. */
  foreign?: boolean;
  /** By a later undo, where that has left some of the diff in the place. */
  undone?: "undone" | "partly undone";
  about?: string;
  notes?: string[];
  warnings?: string[];
  /** Like `values`, these are indexes into the outline's `values`. */
  headline?: number[];
  values?: number[];
  source?: { before: string | null; after: string | null; diff: string | null };
};
export type Outline = {
  place: string | null;
  extent: string;
  records: number[];
  remarks: { words: string; records: number[] }[];
  rows: Row[];
  values: Pair[];
};
export type Choice = string | { path: string; side: "start" | "end" };

export type Task = {
  number: number;
  title: string;
  client: string;
  place: string | null;
  time: string;
  writes: number;
  /** The id of the write that ran last. */
  last: number;
  undone: "undone" | "partly undone" | null;
  undone_by: number[];
};
export type Checkpoint = { name: string; record: number; time: string };
export type Item = { task: Task; new: boolean } | { checkpoint: Checkpoint };
export type Tasks = {
  items: Item[];
  more: boolean;
  first_new: number | null;
  last: number | null;
  places: { studio: string; name: string }[];
};
/** `place` is a record of the place to show. Without it, that is the one written last. */
export type Wanted = { task?: number; from?: number; studio?: string; place?: number };
export type Reviewed = {
  task: Task | null;
  places: { record: number | null; name: string | null }[];
  outline: Outline | null;
};
