//! `blame` against `git blame`, on random histories with renames and merges.
//!
//! The histories only insert lines, or rewrite them as lines that the file never had. `blame` looks
//! through a commit that moves a line and `git blame` does not, so there they differ by design.

use std::fmt::Write;

use crate::support::{Repo, run};

/// Lines that a file has many times, so that a diff has to choose among them.
const COMMON_LINES: &[&str] = &["    open(the_file)", "    return rows", "}", ""];
const COMMITS: usize = 30;

/// A small generator of numbers that gives the same history for a seed on every system.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }
}

#[derive(Clone)]
struct Line {
    /// Where the line stands among those of all branches. No two lines have the same place.
    place: Vec<usize>,
    text: String,
}

/// The one file of a commit.
#[derive(Clone)]
struct Version {
    path: String,
    lines: Vec<Line>,
}

/// A history as input for `git fast-import`. Commit number `n` has the mark `n + 1`.
struct History {
    random: Random,
    versions: Vec<Version>,
    /// How many lines have been written.
    serial: usize,
    stream: String,
}

impl History {
    fn random(seed: u64, commits: usize) -> History {
        let mut history = History {
            random: Random(seed),
            versions: Vec::new(),
            serial: 0,
            stream: String::new(),
        };
        let mut first = Version {
            path: "first.py".to_owned(),
            lines: Vec::new(),
        };
        // Long enough for a common tail that git drops before it diffs.
        history.insert(&mut first, 150);
        history.commit(first, &[]);

        let mut tips = [0, 0];
        for number in 1..commits {
            let branch = history.random.below(2);
            let ours = tips[branch];
            let theirs = tips[1 - branch];
            if ours != theirs && history.random.below(4) == 0 {
                history.merge(ours, theirs);
            } else {
                history.edit(ours);
            }
            tips[branch] = number;
        }
        history
    }

    fn edit(&mut self, parent: usize) {
        let mut version = self.versions[parent].clone();
        if self.random.below(5) == 0 {
            version.path = format!("folder/renamed_{}.py", self.versions.len());
        }
        if self.random.below(3) == 0 {
            let at = self.random.below(version.lines.len());
            version.lines[at].text = self.unique_text();
        } else {
            let count = 1 + self.random.below(5);
            self.insert(&mut version, count);
        }
        self.commit(version, &[parent]);
    }

    /// Takes the lines of both sides, and ours where both have one in the same place.
    fn merge(&mut self, ours: usize, theirs: usize) {
        let mut version = self.versions[ours].clone();
        version.lines.extend(self.versions[theirs].lines.clone());
        version.lines.sort_by(|a, b| a.place.cmp(&b.place));
        version.lines.dedup_by(|a, b| a.place == b.place);
        self.commit(version, &[ours, theirs]);
    }

    fn insert(&mut self, version: &mut Version, count: usize) {
        let above = version
            .lines
            .get(self.random.below(version.lines.len() + 1));
        let place_above = above.map(|line| line.place.clone()).unwrap_or_default();
        for _ in 0..count {
            let mut text = self.unique_text();
            if self.random.below(4) > 0 {
                text = COMMON_LINES[self.random.below(COMMON_LINES.len())].to_owned();
            }
            let place = [place_above.as_slice(), &[self.serial]].concat();
            version.lines.push(Line { place, text });
        }
        version.lines.sort_by(|a, b| a.place.cmp(&b.place));
    }

    fn unique_text(&mut self) -> String {
        self.serial += 1;
        format!("value_{} = compute()", self.serial)
    }

    fn commit(&mut self, version: Version, parents: &[usize]) {
        let mark = self.versions.len() + 1;
        let time = 1_700_000_000 + mark;
        let stream = &mut self.stream;
        writeln!(stream, "commit refs/heads/c{mark}\nmark :{mark}").unwrap();
        writeln!(stream, "committer A <a@example.com> {time} +0000\ndata 0").unwrap();
        for (command, parent) in ["from", "merge"].iter().zip(parents) {
            writeln!(stream, "{command} :{}", parent + 1).unwrap();
        }
        writeln!(
            stream,
            "deleteall\nM 644 inline {}\ndata <<END",
            version.path
        )
        .unwrap();
        for line in &version.lines {
            writeln!(stream, "{}", line.text).unwrap();
        }
        writeln!(stream, "END").unwrap();
        self.versions.push(version);
    }
}

/// The commit of each line, according to `git blame`.
fn commits_by_git(repo: &Repo, path: &str, rev: &str) -> Vec<String> {
    let output = repo.sh(&format!("git blame --root -l -s {rev} -- {path}"));
    let ids = output.lines().map(|line| line.split(' ').next().unwrap());
    ids.map(str::to_owned).collect()
}

/// The commit of each line, according to our `blame`.
fn commits_by_us(repo: &Repo, path: &str, rev: &str) -> Vec<String> {
    let answer = repo.json(&format!("blame {path} {rev}"));
    let mut commits = Vec::new();
    for range in answer["ranges"].as_array().unwrap() {
        let end = range["end"].as_u64().unwrap() as usize;
        commits.resize(end, range["commit"].as_str().unwrap().to_owned());
    }
    commits
}

#[test]
fn blame_names_the_commits_that_git_blame_names() {
    for seed in 1..=12 {
        let history = History::random(seed, COMMITS);
        let repo = Repo::folder();
        repo.sh("git init -q");
        let mut import = repo.shell("git fast-import --quiet");
        run(&mut import, history.stream.as_bytes()).ok();

        let path = &history.versions[COMMITS - 1].path;
        let rev = format!("c{COMMITS}");
        let ours = commits_by_us(&repo, path, &rev);
        let gits = commits_by_git(&repo, path, &rev);
        assert_eq!(ours.len(), gits.len(), "seed {seed}");
        let differing: Vec<usize> = (0..ours.len())
            .filter(|&line| ours[line] != gits[line])
            .collect();
        assert!(differing.is_empty(), "seed {seed}, lines {differing:?}");
    }
}

#[test]
fn a_line_that_is_followed_alone_through_a_long_history_gets_the_same_commit() {
    const LONG: usize = 250;
    let history = History::random(1, LONG);
    let repo = Repo::folder();
    repo.sh("git init -q");
    let mut import = repo.shell("git fast-import --quiet");
    run(&mut import, history.stream.as_bytes()).ok();

    let path = &history.versions[LONG - 1].path;
    let together = commits_by_us(&repo, path, &format!("c{LONG}"));
    for (index, commit) in together.iter().enumerate().step_by(20) {
        let alone = repo.json(&format!("blame-why {path}:{} --rev c{LONG}", index + 1));
        assert_eq!(alone["ranges"][0]["commit"], *commit, "line {index}");
    }
}
