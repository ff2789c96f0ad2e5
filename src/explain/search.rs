//! Follows committed lines back to the commits that wrote them.
//!
//! Blame finds the commit that added a line. If its note names the line, that is the answer. If the
//! commit only formatted or moved it, blame goes on from where the parent has it.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;

use super::answer::Found;
use super::commits::{Noted, Reader};
use super::origin::{EvidenceKind, FileOrigins, Origin};
use super::trails::{Trail, Trails};
use super::uncommitted;
use crate::base::error;
use crate::note::{Interaction, InteractionId, Note, Spanned};
use crate::repo::{Blamed, Blamer, Lines, Oid, Repo, RepoPath};

/// How many commits the walk gets ahead of looking through them. Lines that are sent back must
/// catch up.
const AHEAD: usize = 8;
/// A walk through fewer commits is done again sooner than its result is read back.
const LONG_WALK: usize = 64;
/// The same for a walk with shortcuts, in which every other step is a diff.
const LONG_WALK_WITH_SHORTCUTS: usize = 8;

pub(super) struct Search<'a> {
    reader: &'a Reader<'a>,
    blamer: Blamer<'a>,
    notes: LoadedNotes<'a>,
    /// For each line of the text that was asked about.
    pub found: Vec<Found>,
    /// What is to be remembered of this search.
    remembering: Option<Remembering>,
}

/// A line whose trail is known.
#[derive(Clone, Copy)]
struct KnownLine<'a> {
    /// Its number in the text that is asked about.
    asked: usize,
    /// Its number in the commit that wrote it.
    written: usize,
    trail: &'a Trail,
}

/// Lines of a file whose trails are not known yet.
struct Remembering {
    trails: Trails,
    path: RepoPath,
    lines: Lines,
}

/// The notes that have been read so far.
struct LoadedNotes<'a> {
    reader: &'a Reader<'a>,
    notes: HashMap<Oid, Option<Rc<Note>>>,
    warnings: Vec<anyhow::Error>,
}

impl LoadedNotes<'_> {
    /// Reads the notes of `commits` together, which is quicker than one by one.
    fn read_ahead(&mut self, commits: impl Iterator<Item = Oid>) -> Result<()> {
        let commits = Vec::from_iter(BTreeSet::from_iter(commits));
        for Noted { commit, note } in self.reader.read(&commits)? {
            // One that cannot be read is reported when it is asked for.
            if let Ok(note) = note {
                self.notes.insert(commit.id, note.map(Rc::new));
            }
        }
        Ok(())
    }

    /// The note of `commit`. One that cannot be read is a warning, and counts as none.
    fn get(&mut self, commit: Oid) -> Option<Rc<Note>> {
        let note = self
            .notes
            .entry(commit)
            .or_insert_with(|| match self.reader.note(commit) {
                Ok(note) => note.map(Rc::new),
                Err(error) => {
                    self.warnings.push(error);
                    None
                }
            });
        note.clone()
    }
}

/// Lines that blame gave to a commit, after a look through it.
struct LookedThrough {
    /// All of them.
    all: Lines,
    /// Those that it wrote.
    written: Blamed,
    /// The others, where its parents have them.
    earlier: Vec<Blamed>,
}

impl<'a> Search<'a> {
    /// A search for lines of a text that has `length` of them.
    pub(super) fn new(reader: &'a Reader<'a>, length: usize) -> Self {
        let notes = LoadedNotes {
            reader,
            notes: HashMap::default(),
            warnings: Vec::new(),
        };
        let mut blamer = Blamer::new(reader.repo);
        blamer.shortcuts = reader.shortcuts;
        Search {
            reader,
            blamer,
            notes,
            found: vec![Found::default(); length],
            remembering: None,
        }
    }

    /// Adds `lines`, which `commit` has at `path`.
    pub(super) fn ask(&mut self, commit: Oid, path: &RepoPath, lines: Lines) -> Result<()> {
        self.blamer.ask(commit, path, lines)
    }

    /// The same, for the only lines of this search. Those that an earlier search has followed are
    /// answered at once.
    pub(super) fn ask_only(&mut self, commit: Oid, path: &RepoPath, lines: Lines) -> Result<()> {
        // In a shallow clone, the next fetch may make every trail longer.
        if self.reader.repo.is_shallow() {
            return self.ask(commit, path, lines);
        }
        // An editor asks this at each key, about a line that is not committed.
        if lines.is_empty() {
            return Ok(());
        }
        let is_whole_file = lines.len() == self.found.len();
        let mut trails = Trails::open(self.reader, &mut self.blamer, commit, path);
        let mut known: HashMap<(Oid, &RepoPath), Vec<KnownLine<'_>>> = HashMap::default();
        let mut unknown = Lines::new();
        for (asked, line) in lines {
            match trails.of(line) {
                Some(trail) => {
                    let written = trail.line + (line - trail.start);
                    known
                        .entry((trail.commit, &trail.path))
                        .or_default()
                        .push(KnownLine {
                            asked,
                            written,
                            trail,
                        });
                }
                None if trails.is_complete => {}
                None => unknown.push((asked, line)),
            }
        }
        self.notes
            .read_ahead(known.keys().map(|(commit, _)| *commit))?;
        for ((commit, path), lines) in known {
            self.take_known(commit, path, &lines);
        }
        self.ask(commit, path, unknown.clone())?;
        // With no shortcuts every line ends up with a trail.
        trails.is_complete |= is_whole_file && self.reader.shortcuts.is_some();
        self.remembering = Some(Remembering {
            trails,
            path: path.clone(),
            lines: unknown,
        });
        Ok(())
    }

    /// Answers for lines that `commit` is known to have written in `path`.
    fn take_known(&mut self, commit: Oid, path: &RepoPath, lines: &[KnownLine<'_>]) {
        let note = self.notes.get(commit);
        let mut origins = FileOrigins::new(commit, note.as_deref(), path);
        let path = Rc::new(path.clone());
        let mut completed: HashMap<*const Origin, Rc<Origin>> = HashMap::default();
        let mut movers = HashMap::default();
        for &KnownLine {
            asked,
            written,
            trail,
        } in lines
        {
            let origin = origins.at(written);
            let origin = completed
                .entry(Rc::as_ptr(&origin))
                .or_insert_with(|| self.completed(origin));
            self.found[asked].credit(Rc::clone(origin), &path, written);
            self.found[asked].via = trail.via;
            if let Some((moved_in, turn)) = &trail.mover {
                let mover = movers.entry(&trail.mover).or_insert_with(|| {
                    Movers::of(self.notes.get(*moved_in).as_deref()).get(Some(turn))
                });
                self.found[asked].moved_by.clone_from(mover);
            }
        }
    }

    /// Keeps the trails that this search has followed, if that was long.
    fn remember(&mut self) -> Result<()> {
        let Some(Remembering {
            trails,
            path,
            lines,
        }) = self.remembering.take()
        else {
            return Ok(());
        };
        let long_walk = match self.reader.shortcuts {
            Some(_) => LONG_WALK_WITH_SHORTCUTS,
            None => LONG_WALK,
        };
        if self.blamer.examined() < long_walk {
            return Ok(());
        }
        let followed = lines
            .into_iter()
            .filter_map(|(asked, line)| self.found[asked].trail(line));
        let consulted = self.notes.notes.keys().copied();
        trails.save_with(
            self.reader,
            &self.blamer,
            &path,
            followed.collect(),
            consulted,
        )
    }

    /// Follows the lines, of which there are `count`. Returns what was found, and why some notes
    /// could not be used.
    pub(super) fn run(mut self, count: usize) -> Result<(Vec<Found>, Vec<anyhow::Error>)> {
        // Looking through a commit costs a diff of it, and with no notes at all there is no prompt
        // to find.
        let has_notes = !self.reader.is_empty();
        let look_through = |repo: &Repo, mut written: Blamed| {
            let all = written.lines.clone();
            let earlier = if has_notes {
                repo.take_carried(&mut written)?
            } else {
                Vec::new()
            };
            anyhow::Ok(LookedThrough {
                all,
                written,
                earlier,
            })
        };
        self.reader
            .repo
            .pipeline(count, look_through, |mut looking| {
                loop {
                    let mut ahead = 0;
                    if let Some(mut blamed) = self.next_commit()? {
                        ahead = AHEAD;
                        self.take_named(&mut blamed)?;
                        if !blamed.lines.is_empty() {
                            looking.push(blamed);
                        }
                    }
                    match looking.pop(ahead) {
                        Some(looked) => self.take_rest(looked?)?,
                        None if ahead == 0 => return anyhow::Ok(()),
                        None => {}
                    }
                }
            })?;
        if let Err(error) = self.remember() {
            log::warn!("the blame is not remembered: {}", error::causes(&error));
        }
        Ok((self.found, self.notes.warnings))
    }

    /// The next commit that added some of the lines, by git's diff or by its own note.
    fn next_commit(&mut self) -> Result<Option<Blamed>> {
        self.blamer.next_commit_by_notes(&mut |commit, path, line| {
            let note = self.notes.get(commit);
            note.is_some() && FileOrigins::new(commit, note.as_deref(), path).accounts_for(line)
        })
    }

    /// Takes from `blamed` the lines that its commit's note accounts for.
    fn take_named(&mut self, blamed: &mut Blamed) -> Result<()> {
        let commit = blamed.commit;
        let Some(note) = self.notes.get(commit) else {
            return Ok(());
        };
        let mut origins = FileOrigins::new(commit, Some(&note), &blamed.path);
        let mut movers = Movers::of(Some(&note));
        let path = Rc::new(blamed.path.clone());
        let mut completed: HashMap<*const Origin, Rc<Origin>> = HashMap::default();
        let mut moved: HashMap<&str, Lines> = HashMap::default();
        for (asked, line) in std::mem::take(&mut blamed.lines) {
            if let Some(origin) = origins.named(line) {
                let origin = completed
                    .entry(Rc::as_ptr(&origin))
                    .or_insert_with(|| self.completed(origin));
                self.found[asked].credit(Rc::clone(origin), &path, line);
            } else if let Some(carried) = origins.carried(line)
                && let Some(from) = &carried.from
            {
                let earlier =
                    (from.line as usize).saturating_sub(1) + (line - carried.lines().start);
                moved.entry(&from.path).or_default().push((asked, earlier));
                self.found[asked].pass(commit, movers.get(carried.interaction.as_ref()));
                // This holds if the parent turns out not to have the line.
                self.found[asked].credit(origins.at(line), &path, line);
            } else {
                blamed.lines.push((asked, line));
            }
        }
        for (path, lines) in moved {
            self.ask_parent(commit, &RepoPath::from(path), lines)?;
        }
        Ok(())
    }

    /// Asks about those of `lines` that the first parent of `commit` has at `path`. A note can say
    /// anything.
    fn ask_parent(&mut self, commit: Oid, path: &RepoPath, mut lines: Lines) -> Result<()> {
        let repo = self.reader.repo;
        let Some(&parent) = repo
            .commit(commit)?
            .parents
            .first()
            .filter(|&&parent| repo.has(parent))
        else {
            return Ok(());
        };
        let Some(text) = repo.text(repo.entry(repo.commit(parent)?.tree, path)?)? else {
            return Ok(());
        };
        lines.retain(|&(_, line)| line < text.len());
        if lines.is_empty() {
            return Ok(());
        }
        self.blamer.ask(parent, path, lines)
    }

    /// Sends on the lines that a commit only carried, and answers for those that it wrote.
    fn take_rest(&mut self, looked: LookedThrough) -> Result<()> {
        let Blamed {
            commit,
            path,
            lines,
        } = looked.written;
        let note = self.notes.get(commit);
        let mut origins = FileOrigins::new(commit, note.as_deref(), &path);
        if !looked.earlier.is_empty() {
            let mut movers = Movers::of(note.as_deref());
            let line_of: HashMap<usize, usize> = looked.all.into_iter().collect();
            for earlier in looked.earlier {
                for (asked, _) in &earlier.lines {
                    let carried = line_of.get(asked).and_then(|&line| origins.carried(line));
                    self.found[*asked].pass(
                        commit,
                        movers.get(carried.and_then(|carried| carried.interaction.as_ref())),
                    );
                }
                self.blamer
                    .ask(earlier.commit, &earlier.path, earlier.lines)?;
            }
        }
        let path = Rc::new(path);
        for (asked, line) in lines {
            self.found[asked].credit(origins.at(line), &path, line);
        }
        Ok(())
    }

    /// `origin`, with the text that its note withholds, if that is wanted and this clone's journal
    /// has it.
    fn completed(&self, origin: Rc<Origin>) -> Rc<Origin> {
        if self.reader.reads_journals
            && origin.evidence == EvidenceKind::Unsure
            && let Some(turn) = origin.interactions.first()
            && turn.withheld
            && !turn.forgotten
            && let Some(whole) = uncommitted::whole_turn(self.reader.repo, turn)
        {
            let mut origin = Origin::clone(&origin);
            origin.reason = Some(whole.reason([]));
            origin.interactions = vec![whole];
            return Rc::new(origin);
        }
        origin
    }
}

impl Found {
    fn credit(&mut self, origin: Rc<Origin>, path: &Rc<RepoPath>, line: usize) {
        self.origin = Some(origin);
        self.written_at = Some((Rc::clone(path), line));
    }

    /// Records that `commit` only carried the line. Commits come newest first, and the latest is
    /// told.
    fn pass(&mut self, commit: Oid, mover: Option<Rc<Interaction>>) {
        self.via.get_or_insert(commit);
        if self.moved_by.is_none() {
            self.moved_by = mover;
            self.moved_in = Some(commit);
        }
    }

    /// Its trail, where it is `line` of the version that the search started from.
    fn trail(&self, line: usize) -> Option<Trail> {
        let (path, written) = self.written_at.as_ref()?;
        let mover = self.moved_by.as_ref().map(|turn| turn.id.clone());
        Some(Trail {
            start: line,
            length: 1,
            commit: self.origin.as_ref()?.commit?,
            path: RepoPath::clone(path),
            line: *written,
            via: self.via,
            mover: self.moved_in.zip(mover),
        })
    }
}

/// The turns of one note that formatted or moved lines.
struct Movers<'a> {
    note: Option<&'a Note>,
    known: HashMap<&'a InteractionId, Rc<Interaction>>,
}

impl<'a> Movers<'a> {
    fn of(note: Option<&'a Note>) -> Self {
        Movers {
            note,
            known: HashMap::default(),
        }
    }

    fn get(&mut self, id: Option<&InteractionId>) -> Option<Rc<Interaction>> {
        let note = self.note?;
        let turn = note.interaction(id?)?;
        Some(Rc::clone(
            self.known
                .entry(&turn.id)
                .or_insert_with(|| Rc::new(note.spelled_out(turn))),
        ))
    }
}
