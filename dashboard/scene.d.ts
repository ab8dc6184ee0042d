// What src/features/review/scene sends.

export type Role = "added" | "removed" | "moved" | "former" | "changed" | "terrain" | "neighbour";
export type Shape = "bounds" | "block" | "ball" | "cylinder" | "wedge" | "corner_wedge";
export type Vector = [number, number, number];

/** Parts of one role and one shape. */
export interface Layer {
  role: Role;
  /** `null` for markers, whose size is not known. */
  shape: Shape | null;
  /** For each part, a position in `paths`. Neighbours have none. */
  owners: number[];
  /** Twelve for each part, as `CFrame:GetComponents` gives them. */
  frames: number[];
  /** Three for each part. */
  sizes: number[];
}

export interface Scene {
  paths: string[];
  layers: Layer[];
  notes: string[];
}

/** A layer, or lines that the page adds. A line runs from its position by its size. */
export interface Batch extends Omit<Layer, "role" | "shape"> {
  role: Role | "grid";
  shape: Shape | "line" | null;
}

export interface Box {
  low: Vector;
  high: Vector;
}
