// The pieces of data, as `src/dashboard` writes them.

type ListName = "pull" | "commit" | "file" | "session";
type Child = Node | string | false | null | undefined | Child[];

interface Row {
  key: string;
  label: string;
  title: string;
  detail: string;
  date: string;
  ratio: number | null;
  prompts: number;
  agent: string | null;
}

interface Sums {
  key: string;
  commits: number;
  total_added: number;
  ai_added: number;
  unsure: number;
  ai_ratio: number | null;
  accepted_ratio: number | null;
  usage: { input: number; output: number; cache_read: number; cache_write: number } | null;
}

interface Index {
  name: string;
  total: Sums;
  noted: number;
  uncounted: number;
  /** The length of a bar of the timeline. */
  days: number;
  timeline: { date: string; ai: number; total: number }[];
  by: Record<"agent" | "model" | "author" | "path", Sums[]>;
  lists: Record<ListName, { count: number; pages: number; latest: Row[] }>;
  served: boolean;
}

interface Turn {
  prompt: string;
  /** HTML, with nothing in it that runs or loads. */
  reply: string | null;
  contexts: string[];
  decisions: { heading: string; text: string }[];
  commands: { text: string; end: string }[];
  /** Why the turn ended, if the agent was not done. */
  ended: string | null;
  agent: string | null;
  model: string | null;
  session: string | null;
  tools: string[];
  files: string[];
  tokens: number | null;
  primary: boolean;
  commit: string;
}

interface Owner {
  evidence: "line" | "unsure" | "file" | "commit" | "none";
  turns: number[];
  commit: string | null;
}

type Line = [mark: string, number: number | null, text: string, owner: number | null];

interface StoryFile {
  path: string;
  key: string | null;
  added: number;
  deleted: number;
  left_out: string | null;
  lines: Line[];
}

interface Story {
  row: Row;
  link: string | null;
  commits: Row[];
  turns: Turn[];
  owners: Owner[];
  files: StoryFile[];
}

interface LiveSession {
  session_id: string;
  agent: string;
  state: string;
  branch: string | null;
  model: string | null;
  prompt: string | null;
}

interface Live {
  sessions: LiveSession[];
  memories: { text: string; type: string; tier: string }[];
}
