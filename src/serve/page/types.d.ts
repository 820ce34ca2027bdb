// What the server sends, as `src/browse` defines it, and the page's own state.

type Colour = [number, number, number];

interface ColouredClass {
  name: string;
  colour: Colour;
}

interface Overview {
  name: string;
  extent: string;
  keys: string[];
  picture_keys: string[];
  download: string | null;
}

interface Headway {
  work: string;
  done: number;
  total: number;
}

interface KeySummary {
  name: string;
  content: string;
  description: string | null;
  present: number;
  has_pictures: boolean;
  is_narrow: boolean;
}

interface Summary {
  rows: number;
  keys: KeySummary[];
  keys_left_out: number;
  box_classes: (ColouredClass & { count: number })[];
  problems: number;
  report: string;
}

interface Bar {
  label: string;
  count: number;
  conditions: string[];
}

interface Distribution {
  is_histogram: boolean;
  bars: Bar[];
  note: string | null;
}

interface ShownPicture {
  feature: number;
  guess: number | null;
  frames: number;
  width: number;
  height: number;
  boxes: (ColouredClass & { corners: [number, number, number, number] })[];
  has_masks: boolean;
  mask_classes: ColouredClass[];
}

interface Tile {
  row: number;
  crop: number | null;
  is_damaged: boolean;
  problems: string[];
  class: string | null;
  picture: ShownPicture | null;
  cells: { key: string; text: string }[];
}

interface Page {
  length: number;
  is_complete: boolean;
  tiles: Tile[];
}

interface Neighbour {
  position: number;
  row: number;
}

interface Neighbours {
  position: number | null;
  previous: Neighbour | null;
  next: Neighbour | null;
}

interface Look {
  picture: ShownPicture | null;
  plot_rows: number | null;
  value_count: number;
  shape: number[] | null;
}

interface ShownGuess {
  spec: string;
  evidence: string;
  option: string;
  look: Look | null;
}

interface FeatureDetails extends Look {
  position: number;
  key: string;
  preview: string;
  note: string | null;
  is_in_step: boolean;
  is_number_list: boolean;
  is_text: boolean;
  files: string[];
  guesses: ShownGuess[];
}

interface Details {
  source_row: number | null;
  whereabouts: string;
  is_damaged: boolean;
  problems: string[];
  folder: string;
  files: string[];
  steps: number | null;
  feature_count: number;
  features: FeatureDetails[];
}

interface Plot {
  rows: number;
  columns: number;
  lines: { lows: (number | null)[]; highs: (number | null)[] }[];
}

interface Takeaway {
  command: string;
  python: string;
  needs_rows: boolean;
}

/** One feature of one record, as the server's parameters name it. */
type FeatureChoice = { row: number; feature: number; guess: number | null };

type Parameter = string | number | boolean | null | string[];

/** All that the URL holds. */
type State = {
  dataset: string | null;
  where: string[];
  search: string | null;
  problems: boolean;
  sort: string | null;
  descending: boolean;
  shuffle: number | null;
  /** The class whose boxes are shown side by side. */
  crops: string | null;
  picture: string | null;
  table: boolean;
  /** The classes whose boxes and masks are not drawn. */
  hide: string[];
  /** Nothing is drawn over the pictures. */
  bare: boolean;
  /** The position of the first row in sight. */
  at: number | null;
  record: number | null;
  step: number | null;
};
