//! What a walk through a command has learnt so far.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::escapes;
use super::stream::{Piece, Stream};
use super::target::{Folder, Target};
use super::word::Word;

/// How many places are kept. A command can list thousands of files, and each is resolved.
pub(super) const MAX_PLACES: usize = 64;

/// What a command does to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Every command only reads, or writes only other files that it names.
    Untouched,
    /// All that it is known to write to the file is text that it spells out.
    Spelled,
    /// The file is changed in place or appended to: `sed -i`, `prog >> file`, or an inline script
    /// that names the file and writes.
    Edited,
    /// The file is overwritten with a program's output, or removed, or created empty.
    Replaced,
    /// The file's text comes from elsewhere: a copy, a download, a patch, an archive or git.
    Imported,
    /// It runs a program that may write any file: a test run, a build, a script, a git hook.
    Unknown,
}

/// A git command that a script runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitCommand {
    /// The subcommand, such as `commit`.
    pub name: String,
    /// What follows the subcommand. A part whose value is unknown keeps its spelling.
    pub args: Vec<String>,
    /// Where it runs, after `cd` and `-C`. If that is unknown, where the script starts.
    pub folder: PathBuf,
}

/// What one write does. Of several writes to a file, the greatest describes the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// The file is removed or touched, which gives it no text.
    Emptied,
    Spelled,
    Edited,
    Replaced,
    Imported,
}

/// Whether a write keeps what the file had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Truncate,
    Append,
}

/// A write to a file that the command names.
#[derive(Debug)]
pub(super) struct Write {
    pub target: Target,
    pub change: Change,
    pub extent: Extent,
}

/// Which files a [`Write`] is to. The text of a command seldom says whether a path is a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    /// The target itself.
    File,
    /// The files in the target, if it is a folder.
    Beneath,
}

impl Write {
    pub fn covers(&self, file: &Path) -> bool {
        match self.extent {
            Extent::File => self.target.matches(file),
            Extent::Beneath => {
                let mut folders = file.ancestors().skip(1);
                folders.any(|folder| self.target.matches(folder))
            }
        }
    }
}

/// What a command may do beyond its [`Write`]s. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    #[default]
    Nothing,
    /// It changes something, but no file's text: `mkdir`, `chmod`, `git add`.
    Metadata,
    /// It may write any file.
    AnyFile,
    /// It may bring text from elsewhere into any file: `git merge`, `patch`, `unzip`.
    ImportsAnyFile,
}

#[derive(Debug, Default)]
pub(super) struct Facts {
    pub writes: Vec<Write>,
    pub reach: Reach,
    pub literal_writes: Vec<(PathBuf, String)>,
    /// The arguments and input of the commands that can write.
    pub held_texts: Vec<String>,
    /// The scripts of in-place editors and inline programs.
    pub editor_scripts: Vec<String>,
    /// Whether something that may write a file is started with `&`.
    pub writes_in_background: bool,
    /// Whether it runs a program that is not among those we know.
    pub runs_other_program: bool,
    pub git_commands: Vec<GitCommand>,
    pub programs: Vec<String>,
    /// The folders that it enters.
    pub folders: Vec<PathBuf>,
    /// The places that its arguments may name.
    pub named_places: Vec<PathBuf>,
    /// The bytes of text that were handled. Loops and copies can make them many times the script's.
    pub work: usize,
    /// What the command has put in each file, to follow text through `> tmp && mv tmp file`.
    contents: HashMap<Target, Stream>,
}

impl Facts {
    /// How much text is handled before the walk gives up.
    const MAX_WORK: usize = 32 << 20;
    /// The work that a command or a resolved path counts as, which allows about 8,000 of them.
    pub const STEP: usize = 4 << 10;

    /// Whether the command is too large to follow. The facts are then incomplete.
    pub fn is_exhausted(&self) -> bool {
        self.work > Facts::MAX_WORK
    }

    pub fn may_reach(&mut self, reach: Reach) {
        self.reach = self.reach.max(reach);
    }

    /// What `word` stands for in `folder`. Resolving asks the file system, so it counts as work.
    pub fn target(&mut self, folder: &Folder<'_>, word: &Word) -> Target {
        self.work += Facts::STEP;
        if self.is_exhausted() {
            return Target::Unknown;
        }
        folder.target(word)
    }

    /// What a program gets when it reads `source`.
    pub fn read(&self, source: Target) -> Stream {
        if source == Target::Device {
            return Stream::default();
        }
        match self.contents.get(&source) {
            Some(content) => content.clone(),
            None => Stream::copy_of(source),
        }
    }

    /// Notes that `stream` is written to `target`.
    pub fn write(&mut self, target: Target, stream: &Stream, mode: Mode) {
        self.work += stream.size();
        if target == Target::Device || self.is_exhausted() {
            return;
        }
        let mut change = change_by(stream, &target, mode);
        if change == Change::Spelled {
            match &target {
                Target::Path(path) => self.literal_writes.push((path.clone(), stream.text())),
                // `literal_writes` cannot list the files of a glob.
                _ => change = Change::Edited,
            }
        }
        self.hold_stream(stream);

        let mut content = match mode {
            Mode::Truncate => Stream::default(),
            Mode::Append => self.read(target.clone()),
        };
        content.append(stream.clone());
        self.change(target.clone(), change);
        if matches!(target, Target::Path(_) | Target::Temporary(_)) {
            self.contents.insert(target, content);
        }
    }

    /// Notes a change to the file that `target` is.
    pub fn change(&mut self, target: Target, change: Change) {
        match (&target, change) {
            (Target::Device, _) => return,
            (Target::Unknown, Change::Imported) => self.may_reach(Reach::ImportsAnyFile),
            (Target::Unknown, _) => self.may_reach(Reach::AnyFile),
            _ => {}
        }
        if let Some(content) = self.contents.get_mut(&target) {
            // What was put in the file earlier is now only part of the truth.
            *content = std::mem::take(content).filtered();
            if change == Change::Imported {
                content.append(Stream::copy_of(Target::Unknown));
            }
        }
        self.writes.push(Write {
            target,
            change,
            extent: Extent::File,
        });
    }

    /// Notes a change to all the files in `target`, if it is a folder.
    pub fn change_beneath(&mut self, target: Target, change: Change) {
        if target.place().is_some() {
            self.writes.push(Write {
                target,
                change,
                extent: Extent::Beneath,
            });
        }
    }

    /// Notes a change to `target`, whether it is a file or a folder.
    pub fn change_tree(&mut self, target: Target, change: Change) {
        self.change(target.clone(), change);
        self.change_beneath(target, change);
    }

    /// Notes text that the command may write somewhere, perhaps with its escapes read.
    pub fn hold(&mut self, text: &str) {
        self.work += text.len();
        if !self.is_exhausted() {
            push_readings(&mut self.held_texts, text);
        }
    }

    /// Notes the text that the command spells out in a stream that may be written somewhere.
    pub fn hold_stream(&mut self, stream: &Stream) {
        for piece in stream.pieces() {
            match piece {
                Piece::Literal(text) | Piece::Template(text) => self.hold(text),
                Piece::EditorScript(script) => self.hold_editor_script(script),
                Piece::Copy(_) | Piece::Generated => {}
            }
        }
    }

    pub fn hold_editor_script(&mut self, script: &str) {
        self.hold(script);
        if !self.is_exhausted() {
            push_readings(&mut self.editor_scripts, script);
        }
    }

    pub fn ran(&mut self, program: &Word) {
        let name = program.program_name();
        if program.is_known() && !self.programs.iter().any(|known| known == name) {
            self.programs.push(name.to_owned());
        }
    }

    pub fn entered(&mut self, folder: &Folder<'_>) {
        if let Some(path) = &folder.path {
            push_place(&mut self.folders, path);
        }
    }

    /// Notes the place that an argument names, if it looks like a path or like `--option=path`.
    pub fn named(&mut self, folder: &Folder<'_>, word: &Word) {
        let text = match word.text.split_once('=') {
            Some((_, value)) if word.text.starts_with('-') => value,
            _ => &word.text,
        };
        let is_prose = text.contains('\n') || (text.contains(' ') && !text.contains(['/', '\\']));
        if is_prose || text.starts_with('-') || self.named_places.len() >= MAX_PLACES {
            return;
        }
        if let Some(place) = self.target(folder, &Word::new(text, word.value)).place() {
            push_place(&mut self.named_places, place);
        }
    }
}

/// What it does to `target` that `stream` is written to it.
fn change_by(stream: &Stream, target: &Target, mode: Mode) -> Change {
    let is_other_file = |source: &Target| source != target || *source == Target::Unknown;
    if stream.sources().any(is_other_file) {
        Change::Imported
    } else if stream.sources().next().is_some() {
        // The file's own text came back to it, as in `sed s/a/b/ f > tmp && mv tmp f`.
        Change::Edited
    } else if stream.pieces().is_empty() {
        Change::Emptied
    } else if stream.is_literal() {
        Change::Spelled
    } else if mode == Mode::Append {
        Change::Edited
    } else {
        Change::Replaced
    }
}

/// Adds `text` as it stands and, if it has escapes, as a program would read them.
fn push_readings(texts: &mut Vec<String>, text: &str) {
    texts.push(text.to_owned());
    if text.contains('\\') {
        texts.push(escapes::loosely(text));
    }
}

/// Adds `place` unless it is there, or there are [`MAX_PLACES`].
pub(super) fn push_place(places: &mut Vec<PathBuf>, place: &Path) {
    if places.len() < MAX_PLACES && !places.iter().any(|known| known == place) {
        places.push(place.to_owned());
    }
}
