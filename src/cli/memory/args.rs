//! The arguments of `memory` and its commands.

use argh::{ArgsInfo, FromArgs};

use crate::cli::args::TypedPath;
use crate::memory::{Kind, Tier};

/// Look after memories, documents and the search index.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "memory", help_triggers("--help"))]
pub(super) struct Parsed {
    #[argh(subcommand)]
    pub command: Command,
}

#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand)]
pub(super) enum Command {
    Add(Add),
    List(List),
    Show(Show),
    Edit(Edit),
    Remove(Remove),
    Promote(Promote),
    Demote(Demote),
    Pin(Pin),
    Identity(Identity),
    Import(Import),
    Export(Export),
    Ingest(Ingest),
    Status(Status),
    Index(Index),
    Model(Model),
    Eval(Eval),
    Hook(Hook),
}

/// Save a memory for this project.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "add", help_triggers("--help"))]
pub(super) struct Add {
    /// what to remember
    #[argh(positional)]
    pub text: Vec<String>,
    /// decision, correction, preference or fact (default)
    #[argh(option, long = "type")]
    pub kind: Option<Kind>,
    /// a word to find it by
    #[argh(option)]
    pub tag: Vec<String>,
    /// for every project
    #[argh(switch)]
    pub global: bool,
    /// for the whole team, at the next push or sync
    #[argh(switch)]
    pub team: bool,
}

/// List the memories.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "list", help_triggers("--help"))]
pub(super) struct List {
    /// only hot, warm or cold ones
    #[argh(option)]
    pub tier: Option<Tier>,
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

/// Show a memory, with its moves between tiers.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "show", help_triggers("--help"))]
pub(super) struct Show {
    /// the memory's id, or its start
    #[argh(positional)]
    pub id: String,
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

/// Change a memory.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "edit", help_triggers("--help"))]
pub(super) struct Edit {
    /// the memory's id, or its start
    #[argh(positional)]
    pub id: String,
    /// its new text
    #[argh(positional)]
    pub text: Vec<String>,
    /// its new type
    #[argh(option, long = "type")]
    pub kind: Option<Kind>,
    /// its new tags
    #[argh(option)]
    pub tag: Vec<String>,
}

/// Remove a memory.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "remove", help_triggers("--help"))]
pub(super) struct Remove {
    /// the memory's id, or its start
    #[argh(positional)]
    pub id: String,
}

/// Move a memory up a tier.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "promote", help_triggers("--help"))]
pub(super) struct Promote {
    /// the memory's id, or its start
    #[argh(positional)]
    pub id: String,
}

/// Move a memory down a tier.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "demote", help_triggers("--help"))]
pub(super) struct Demote {
    /// the memory's id, or its start
    #[argh(positional)]
    pub id: String,
}

/// Keep a memory in its tier.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "pin", help_triggers("--help"))]
pub(super) struct Pin {
    /// the memory's id, or its start
    #[argh(positional)]
    pub id: String,
    /// let it move again
    #[argh(switch)]
    pub off: bool,
}

/// Show or set what agents are told about you.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "identity", help_triggers("--help"))]
pub(super) struct Identity {
    /// who you are; an empty one stops agents from asking
    #[argh(positional)]
    pub text: Option<String>,
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

/// Take in agents' memory files, or Markdown or JSONL, each text once.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "import", help_triggers("--help"))]
pub(super) struct Import {
    /// claude, codex, gemini, cursor, copilot, cline, opencode or a file (default: all agents)
    #[argh(positional, arg_name = "agent-or-file")]
    pub sources: Vec<TypedPath>,
}

/// Print the memories as JSONL.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "export", help_triggers("--help"))]
pub(super) struct Export {}

/// Add documents to the search, or refresh them.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "ingest", help_triggers("--help"))]
pub(super) struct Ingest {
    /// files and folders
    #[argh(positional)]
    pub paths: Vec<TypedPath>,
    /// the collection to put them in
    #[argh(option, arg_name = "name")]
    pub collection: Option<String>,
}

/// Count memories and documents, and list the documents that have changed.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "status", help_triggers("--help"))]
pub(super) struct Status {
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

/// Index and embed all that is new. It can be interrupted, and goes on from there.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "index", help_triggers("--help"))]
pub(super) struct Index {}

/// Look after the embedding model.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "model", help_triggers("--help"))]
pub(super) struct Model {
    #[argh(subcommand)]
    pub command: ModelCommand,
}

#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand)]
pub(super) enum ModelCommand {
    Install(Install),
}

/// Fetch an embedding model, so that searches go by meaning too.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "install", help_triggers("--help"))]
pub(super) struct Install {
    /// a BERT model on Hugging Face, or a folder (default: all-MiniLM-L6-v2, 90 MB)
    #[argh(positional, arg_name = "name-or-dir")]
    pub name: Option<String>,
}

/// Measure how well searches go.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "eval", help_triggers("--help"))]
pub(super) struct Eval {
    #[argh(subcommand)]
    pub command: EvalCommand,
}

#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand)]
pub(super) enum EvalCommand {
    Run(Run),
    Report(Report),
    Snapshot(Snapshot),
    Compare(Compare),
    Grow(Grow),
}

/// Run queries whose answers are known.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "run", help_triggers("--help"))]
pub(super) struct Run {
    /// a JSONL file of queries, or a folder with queries.jsonl and memories.jsonl (default: those
    /// that grow kept)
    #[argh(positional)]
    pub set: Option<TypedPath>,
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

/// Sum up the log of your searches.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "report", help_triggers("--help"))]
pub(super) struct Report {
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

/// Name the present settings.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "snapshot", help_triggers("--help"))]
pub(super) struct Snapshot {
    /// the name
    #[argh(positional)]
    pub name: String,
}

/// Compare the logged searches under two snapshots.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "compare", help_triggers("--help"))]
pub(super) struct Compare {
    /// a snapshot
    #[argh(positional)]
    pub before: String,
    /// another (default: the present settings)
    #[argh(positional)]
    pub after: Option<String>,
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

/// Turn searches that missed into queries for run.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "grow", help_triggers("--help"))]
pub(super) struct Grow {
    /// a query, and the text that a right hit holds (default: the misses that have an answer now)
    #[argh(positional, arg_name = "query-and-answer")]
    pub case: Vec<String>,
}

/// Take a moment of a session on standard input. Hooks call this.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "hook", help_triggers("--help"))]
pub(super) struct Hook {}
