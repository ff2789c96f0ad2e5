//! What notes add to a push.

use crate::rig::{Repo, compare};

const ROUNDS: usize = 5;

/// Each connection to the remote takes a second to open.
pub fn push() {
    let repo = Repo::new(20, 100, 10);
    repo.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git");
    let repo = &repo.enabled();
    repo.sh("git push -q -u origin main");
    repo.sh("git config remote.origin.receivepack 'sleep 1; git receive-pack'");
    repo.sh("git config remote.origin.uploadpack 'sleep 1; git upload-pack'");

    // Both sides get ready before either runs, so each pushes a branch of its own.
    let [ours, theirs] =
        [("noted", "--verify"), ("plain", "--no-verify")].map(|(branch, option)| {
            move |round| {
                repo.sh(&format!("git switch -q -C {branch}{round} origin/main"));
                repo.turn(0..1, round, true);
                repo.sh(&format!("git commit -qam {branch}"));
                repo.job(&format!("git push -q {option} origin {branch}{round}"))
            }
        });

    compare(
        (
            "A push, with 1 s of delay a connection",
            "the same without notes",
        ),
        ROUNDS,
        ours,
        theirs,
    );
    let arrived = repo.sh("git --git-dir=../remote.git notes --ref=agentnote list");
    assert!(
        arrived.lines().count() >= ROUNDS,
        "the notes did not arrive"
    );
}
