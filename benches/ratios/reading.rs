//! What reading costs in long histories, and with many notes.

use std::fmt::Write;

use crate::rig::{FORGET_BLAMES, Job, Repo, compare, path};

/// Gives the last `count` commits a copy of a real note each, in which no line is an agent's.
pub fn add_notes(repo: &Repo, count: usize) {
    let sample = Repo::new(1, 10, 1).enabled();
    sample.turn(0..1, 0, true);
    let note = sample
        .sh("git commit -qam Work && git notes --ref=agentnote show")
        .replace(&path(0), "elsewhere");
    let mut stream =
        "commit refs/notes/agentnote\ncommitter Ada <ada@example.com> 1 +0000\ndata 0\n".to_owned();
    for commit in repo.sh(&format!("git rev-list -{count} HEAD")).lines() {
        let note = note.replace("each file", commit);
        writeln!(stream, "N inline {commit}\ndata {}\n{note}", note.len()).unwrap();
    }
    repo.job("git fast-import --quiet").input(&stream).run();
}

pub fn notes() {
    let [many, few] = [100_000, 100].map(|count| {
        let repo = Repo::new(20, 10, count);
        add_notes(&repo, count);
        repo.enabled()
    });
    let [ours, theirs] = [&many, &few].map(|repo| {
        move |round| {
            repo.turn(0..1, round, true);
            repo.sh("git -c core.hooksPath=none commit -qam Work");
            repo.job("git-agentnote record")
        }
    });
    compare(
        ("`record` with 100,000 notes", "the same with 100"),
        31,
        ours,
        theirs,
    );
    many.assert_agent_lines(3);
    compare(
        ("`show` with 100,000 notes", "the same with 100"),
        31,
        |_| many.job("git-agentnote show"),
        |_| few.job("git-agentnote show"),
    );
    let ours = |_| many.job("git-agentnote log 1000");
    let git = |_| many.job("git log -1000 --notes=agentnote");
    compare(
        ("`log` of 1,000 commits", "`git log --notes=agentnote`"),
        15,
        ours,
        git,
    );

    let [ours, theirs] = ["", " --no-verify"].map(|option| {
        let many = &many;
        move |round| {
            let remote = format!("../{round}{}.git", option.len());
            many.sh(&format!("git init -q --bare {remote}"));
            many.sh(&format!("git agentnote sync --trust {remote}"));
            // The notes are waited for: the process that sends them holds a copy of the output.
            many.shell(&format!(
                "git push -q{option} {remote} HEAD~75000:refs/heads/main 9>&2"
            ))
        }
    });
    compare(
        (
            "First push of 25,000 noted commits, until the notes have arrived",
            "the same without notes",
        ),
        1,
        ours,
        theirs,
    );
}

/// `AGENTNOTE_BENCH_REPO` may name a real repository to clone. Its most often changed files are
/// blamed.
pub fn blame() {
    let repo = Repo::real().unwrap_or_else(|| Repo::new(200, 400, 10_000));
    add_notes(&repo, 10_000);
    let files = busiest_files(&repo);
    let file = |round: usize| &files[round % files.len()];
    let line = |round: usize| {
        1 + round * 7919
            % std::fs::read_to_string(repo.root.join(file(round)))
                .unwrap()
                .lines()
                .count()
    };
    let why = |round| {
        repo.job(&format!(
            "git-agentnote blame-why {}:{}",
            file(round),
            line(round)
        ))
    };
    let git_line = |round| {
        repo.job(&format!(
            "git blame -L{0},{0} {1}",
            line(round),
            file(round)
        ))
    };
    let [ours, git, thorough] =
        ["git-agentnote blame", "git blame", "git blame -w -C"].map(|command| {
            let repo = &repo;
            let file = &file;
            move |round| repo.job(&format!("{command} {}", file(round)))
        });

    let first = |round| why(round).after(FORGET_BLAMES);
    compare(
        ("`blame-why` of one line", "`git blame -L`"),
        45,
        first,
        git_line,
    );
    compare(
        ("The same again", "`git blame -L`"),
        45,
        |round| again(why(round)),
        git_line,
    );
    let first = |round| ours(round).after(FORGET_BLAMES);
    compare(("`blame` of a file", "`git blame`"), 15, first, git);
    compare(("The same", "`git blame -w -C`"), 15, first, thorough);
    compare(
        ("The same again", "`git blame`"),
        15,
        |round| again(ours(round)),
        git,
    );
    repo.sh("git update-ref -d refs/notes/agentnote");
    compare(
        ("`blame` of a file, with no notes", "`git blame`"),
        15,
        first,
        git,
    );
}

/// `job`, once it has been run.
fn again(job: Job<'_>) -> Job<'_> {
    job.run();
    job
}

/// `log -L`, `-S` and `-G`.
pub fn story() {
    let repo = Repo::real().unwrap_or_else(|| Repo::new(200, 400, 2_000));
    add_notes(&repo, 10_000);
    let files = busiest_files(&repo);
    for (option, rounds) in [("-L", 15), ("-S", 3), ("-G", 3)] {
        let search = |round: usize| {
            let file = &files[round % files.len()];
            let text = std::fs::read_to_string(repo.root.join(file)).unwrap();
            let middle = text.lines().count().div_ceil(2);
            let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
            let words = text
                .lines()
                .skip(middle)
                .take(5)
                .flat_map(|line| line.split(|letter| !is_name(letter)));
            match option {
                "-L" => format!("-L{middle},+10:{file}"),
                _ => format!("{option}{}", words.max_by_key(|word| word.len()).unwrap()),
            }
        };
        compare(
            (&format!("`log {option}`"), &format!("`git log {option}`")),
            rounds,
            |round| repo.job(&format!("git-agentnote log {}", search(round))),
            |round| repo.job(&format!("git log {}", search(round))),
        );
    }
}

/// The 15 files that have changed most often of late.
pub fn busiest_files(repo: &Repo) -> Vec<String> {
    let counted =
        repo.sh("git log -2000 --format= --name-only | sort | uniq -c | sort -rn | cut -c9-");
    let files = counted
        .lines()
        .filter(|file| repo.root.join(file).is_file() && !file.contains(' '));
    files.take(15).map(str::to_owned).collect()
}
