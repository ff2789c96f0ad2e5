//! Plays random branches, remotes, settings, refusals and `forget`, and holds each remote to a
//! model of what it may know.

use crate::support::Repo;

const BRANCHES: [&str; 3] = ["main", "left", "right"];
/// Two that have a name at the start, and one that `origin` may be pointed to.
const ADDRESSES: [&str; 3] = ["../../remote.git", "../other.git", "../moved.git"];
const STEPS: usize = 40;

/// A turn whose texts occur nowhere else.
struct Turn {
    commit: String,
    prompt: String,
    reply: String,
    is_forgotten: bool,
    /// For each address, whether the rules have let the prompt go there at some time.
    prompt_allowed: [bool; 3],
    /// The same for the reply.
    reply_allowed: [bool; 3],
}

struct Model {
    repo: Repo,
    random: fastrand::Rng,
    turns: Vec<Turn>,
    /// The address that `origin` has now.
    origin: usize,
    trusted: [bool; 3],
    share: &'static str,
    may_push: bool,
    /// The commands so far, to show with a failure.
    played: Vec<String>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let repo = Repo::with_remote();
        repo.sh("git init -q --bare ../other.git && git init -q --bare ../moved.git");
        repo.sh("git remote add other ../other.git && git branch left && git branch right");
        Model {
            repo,
            random: fastrand::Rng::with_seed(seed),
            turns: Vec::new(),
            origin: 0,
            trusted: [true, false, false],
            share: "full",
            may_push: true,
            played: Vec::new(),
        }
    }

    /// Pushes may be refused, so a command may fail.
    fn play(&mut self, command: String) {
        self.repo.attempt(&command);
        self.played.push(command);
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn step(&mut self) {
        let branch = self.pick(&BRANCHES);
        let (name, address) = self.pick(&[
            ("origin", self.origin),
            ("origin", self.origin),
            ("other", 1),
        ]);
        match self.random.usize(..16) {
            0..4 => self.commit(branch),
            4..8 => self.send(format!("git push -q {name} {branch}"), address),
            8 => self.send(format!("git agentnote sync {name}"), address),
            9 => {
                self.trusted[address] = true;
                self.send(format!("git agentnote sync --trust {name}"), address);
            }
            10 => {
                self.share = self.pick(&["full", "full", "prompts", "attribution"]);
                self.play(format!("git config agentnote.share {}", self.share));
            }
            11 => {
                self.may_push = self.pick(&[true, true, false]);
                self.play(format!("git config agentnote.push {}", self.may_push));
            }
            12 => {
                let refused = self.pick(&[branch, "agentnote", "nothing"]);
                self.repo.script(
                    &format!("{}/hooks/update", ADDRESSES[address]),
                    &format!("#!/bin/sh\ncase $1 in */{refused}) exit 1; esac\n"),
                );
                self.played.push(format!("{name} refuses {refused}"));
            }
            13 => {
                self.origin = self.pick(&[0, 2]);
                self.play(format!(
                    "git remote set-url origin {}",
                    ADDRESSES[self.origin]
                ));
            }
            14 => self.play(format!("git fetch -q {name}")),
            _ => self.forget(),
        }
    }

    fn commit(&mut self, branch: &str) {
        self.play(format!("git switch -q {branch}"));
        let number = self.turns.len();
        let prompt = format!("asked{number}x");
        let reply = format!("answered{number}x");
        self.repo
            .session()
            .prompt(&prompt)
            .write(&format!("file{number}.py"), &format!("value = {number}\n"))
            .reply(&reply);
        let commit = self.repo.commit("Work");
        self.played.push(format!("commit {prompt}"));
        self.turns.push(Turn {
            commit,
            prompt,
            reply,
            is_forgotten: false,
            prompt_allowed: [false; 3],
            reply_allowed: [false; 3],
        });
    }

    fn forget(&mut self) {
        if !self.turns.is_empty() {
            let index = self.random.usize(..self.turns.len());
            self.turns[index].is_forgotten = true;
            self.play(format!("git agentnote forget {}", self.turns[index].commit));
        }
    }

    /// Runs a command that may send text to `address`, and notes what the rules let go there now.
    fn send(&mut self, command: String, address: usize) {
        self.play(command);
        if !self.may_push || !self.trusted[address] {
            return;
        }
        let commits = self.repo.sh(&format!(
            "git --git-dir={} rev-list --branches",
            ADDRESSES[address]
        ));
        for turn in &mut self.turns {
            if !turn.is_forgotten && commits.contains(&turn.commit) {
                turn.prompt_allowed[address] |= self.share != "attribution";
                turn.reply_allowed[address] |= self.share == "full";
            }
        }
    }

    /// Asserts that no remote has text that was never allowed there. Returns how many prompts did
    /// arrive.
    fn check(&self) -> usize {
        let mut arrived = 0;
        for (index, address) in ADDRESSES.iter().enumerate() {
            let objects = self.repo.sh(&format!(
                "git --git-dir={address} cat-file --batch-all-objects --batch"
            ));
            for turn in &self.turns {
                for (text, allowed) in [
                    (&turn.prompt, turn.prompt_allowed),
                    (&turn.reply, turn.reply_allowed),
                ] {
                    assert!(
                        allowed[index] || !objects.contains(text),
                        "{address} has {text} after {:#?}",
                        self.played
                    );
                }
                arrived += usize::from(objects.contains(&turn.prompt));
            }
        }
        arrived
    }
}

#[test]
fn no_remote_gets_text_that_the_rules_forbid() {
    let seeds = std::env::var("AGENTNOTE_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    let mut arrived = 0;
    for seed in 0..seeds {
        let mut model = Model::new(seed);
        for _ in 0..STEPS {
            model.step();
        }
        arrived += model.check();
    }
    assert!(arrived > 0, "no text was shared at all");
}
