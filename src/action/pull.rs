//! A pull request, as GitHub's events and API describe it.

use crate::base::json::{self, Value};
use crate::repo::Oid;
use crate::report;

/// What the Action needs to know of a pull request.
pub(super) struct Pull {
    pub number: u64,
    pub title: Option<String>,
    /// The pull request's last commit.
    pub head: Oid,
    /// The name of the branch that it goes into.
    pub base_branch: String,
    pub is_merged: bool,
    /// The squash, the last rebased commit or the merge. Newer versions of the API do not say.
    pub landed: Option<Oid>,
    /// Whether its description holds an earlier report.
    pub has_report: bool,
    /// The URL of the repository that it comes from, if that is another.
    pub fork: Option<String>,
}

impl Pull {
    /// Reads `pull`, unless it lacks a number, a head or a base.
    pub(super) fn of(pull: &Value) -> Option<Self> {
        let head_url = json::text(&pull["head"]["repo"]["clone_url"]);
        let base_url = json::text(&pull["base"]["repo"]["clone_url"]);
        Some(Pull {
            number: pull["number"].as_u64()?,
            title: json::text(&pull["title"]),
            head: Oid::parse(pull["head"]["sha"].as_str()?)?,
            base_branch: json::text(&pull["base"]["ref"])?,
            is_merged: pull["merged"] == true,
            landed: pull["merge_commit_sha"].as_str().and_then(Oid::parse),
            has_report: report::has_report(json::str(&pull["body"])),
            fork: if head_url == base_url { None } else { head_url },
        })
    }

    /// Returns the ref at which GitHub keeps the pull request's head, even if that is in a fork.
    pub(super) fn head_ref(&self) -> String {
        format!("refs/pull/{}/head", self.number)
    }

    /// Returns the refspec that fetches that ref under the same name.
    pub(super) fn refspec(&self) -> String {
        format!("+{0}:{0}", self.head_ref())
    }
}
