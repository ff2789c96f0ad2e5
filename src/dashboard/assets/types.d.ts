// The pieces of data, as `src/dashboard` writes them.

type ListName = "pull" | "commit" | "file" | "session";
type TableName = "agent" | "model" | "author" | "path";
type Child = Node | string | false | null | undefined | Child[];

/** What the router puts on the page. */
interface View {
  content: Child;
  /** Scrolls to what the address names. It is called once the content is in the page. */
  reveal?: () => void;
  /** Goes so many prompts on, or back. */
  step?: (by: number) => void;
}

interface Usage {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

interface LineCounts {
  ai_added: number;
  total_added: number;
  unsure?: number;
  carried?: number;
}

interface Row {
  key: string;
  label: string;
  title: string;
  details: string[];
  date: string | null;
  ratio: number | null;
  lines: LineCounts | null;
  prompts: number;
  agent: string | null;
  usage: Usage | null;
  cost: string | null;
  surviving: number | null;
  facets?: string[];
  is_unpublished?: boolean;
}

interface Version {
  history: string;
  journals: string;
}

interface Challenge {
  question: string;
  answer: string;
}

interface Index {
  name: string;
  served: boolean;
  has_notes: boolean;
  unreadable: number;
  periods: { key: string; name: string }[];
  lists: Record<ListName, { count: number; pages: number; latest: Row[] }>;
  /** Only the server gives these two. */
  version?: Version;
  challenge?: Challenge;
}

/** A row of `stats --json`. */
interface Sums extends LineCounts {
  key: string;
  commits: number;
  unsure: number;
  ai_ratio: number | null;
  written: number;
  committed: number;
  accepted_ratio: number | null;
  surviving: number;
  usage: Usage | null;
  dollars: string | null;
  unpriced_tokens: number;
}

interface Bar {
  from: string;
  to: string;
  commits: number;
  ai_added: number;
  total_added: number;
  unsure: number;
}

interface Chart {
  unit: "day" | "week" | "month" | "year";
  bars: Bar[];
  strays: Bar[];
}

type Tables = Record<TableName, { count: number; rows: Sums[] }>;

interface Period {
  from: string | null;
  to: string | null;
  total: Sums;
  noted: number;
  unnoted: number;
  uncounted: number;
  sessions: number;
  chart: Chart;
  tables: Tables;
}

/** A commit that a story speaks of. */
interface Mention {
  id: string;
  label: string;
  title: string;
  author: string;
  date: string;
  has_page: boolean;
}

interface Command {
  text: string;
  end: string;
  has_failed: boolean;
}

interface Turn {
  id: string;
  prompt: string;
  /** What the prompt agreed to, if that is all that it did. */
  agreed: string | null;
  /** HTML, with nothing in it that runs or loads. */
  reply: string | null;
  contexts: string[];
  decisions: { heading: string; text: string }[];
  commands: Command[];
  /** The builds, tests and scripts after its last edit, if the note would have them. */
  ran_afterwards: Command[] | null;
  /** Why the turn ended, if the agent was not done. */
  ended: string | null;
  person: string | null;
  agent: string | null;
  model: string | null;
  session: string | null;
  /** The tools that it edited with. */
  tools: string[];
  files: string[];
  tokens: number | null;
  cost: string | null;
  commit: Mention | null;
}

interface Owner {
  evidence: "line" | "unsure" | "file" | "commit" | "none";
  name: string;
  turns: number[];
  commit: Mention | null;
}

type Line = [mark: string, number: number | null, text: string, owner: number | null];

interface StoryFile {
  path: string;
  commit: string;
  key: string | null;
  counts: [added: number, deleted: number] | null;
  remarks: string[];
  lines: Line[];
}

interface Finding {
  kind: string;
  sentence: string;
  interaction: string;
  places: { commit: string; path: string; start: number; end: number }[];
}

interface DiffLine {
  change: "added" | "removed";
  number: number;
  text: string;
}

interface Part {
  maker: "agent" | "moved" | "related" | "unsure" | "person" | "unknown";
  agent: string | null;
  reason: string | null;
  files: { path: string; hunks: DiffLine[][] }[];
}

interface Evolution {
  chapters: { commit: Mention; parts: Part[] }[];
  is_cut: boolean;
}

interface Story {
  row: Row;
  link: string | null;
  session_id?: string;
  messages: string[];
  findings: Finding[];
  commits: Row[];
  turns: Turn[];
  owners: Owner[];
  files: StoryFile[];
  /** In a static site, the commits that changed a file. */
  changes: Evolution | null;
}

/** A line of a story that has an owner, and its element. */
interface ShownLine {
  file: StoryFile;
  /** Its place in the file's lines. */
  index: number;
  number: number;
  owner: Owner;
  element: HTMLElement;
}

interface LiveSession {
  session_id: string;
  agent: string;
  state: "waiting" | "running" | "thinking" | "done" | "interrupted" | "idle";
  guessed: boolean;
  state_name: string;
  branch: string | null;
  model: string | null;
  prompt: string | null;
  tool: { name: string; target: string } | null;
  cost: string | null;
}

interface Live {
  version: Version;
  challenge: Challenge;
  sessions: LiveSession[];
}

interface Memory {
  text: string;
  type: string;
  scope: string;
  tier: string;
}
