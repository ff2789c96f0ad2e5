//! What is asked of a forge's REST API, in GitHub's words or in GitLab's.

use anyhow::{Result, bail};
use serde_json::json;

use super::connection::{Connection, NotFound, Refused, retrying};
use super::{Forge, Kind};
use crate::base::error;
use crate::base::json::{self, Value};

/// How many pages a list may have, so that a forge that always has a next one ends too.
const MAX_PAGES: usize = 500;

/// The names in which the two APIs differ.
struct Dialect {
    /// The collection of pull requests.
    pulls: &'static str,
    /// The member of a pull request that holds its description.
    description: &'static str,
    /// The member of a comment that holds its author.
    author: &'static str,
    /// The HTTP method that changes some members of a thing.
    update: &'static str,
    /// The repository's settings that say what goes into the message of a squash and of a merge.
    message_settings: [&'static str; 2],
    /// What stands for the description in those settings.
    description_mark: &'static str,
}

const GITHUB: Dialect = Dialect {
    pulls: "pulls",
    description: "body",
    author: "user",
    update: "PATCH",
    message_settings: ["squash_merge_commit_message", "merge_commit_message"],
    description_mark: "PR_BODY",
};

const GITLAB: Dialect = Dialect {
    pulls: "merge_requests",
    description: "description",
    author: "author",
    update: "PUT",
    message_settings: ["squash_commit_template", "merge_commit_template"],
    description_mark: "%{description}",
};

/// Whom the token belongs to.
enum Account {
    /// The user with this id.
    User(Value),
    /// A job's token belongs to a bot, and may not ask who it is.
    Bot,
}

impl Account {
    fn is(&self, author: &Value) -> bool {
        match self {
            Account::User(id) => author["id"] == *id,
            Account::Bot => author["type"] == "Bot",
        }
    }
}

/// Reads and changes one repository on a forge.
pub struct Client<'a> {
    forge: &'a Forge,
    dialect: Dialect,
    connection: Connection,
}

impl<'a> Client<'a> {
    pub(super) fn new(forge: &'a Forge, connection: Connection) -> Self {
        let dialect = match forge.kind {
            Kind::GitHub => GITHUB,
            Kind::GitLab => GITLAB,
        };
        Client {
            forge,
            dialect,
            connection,
        }
    }

    /// Replaces the description of a pull request by what `edit` makes of it.
    pub fn edit_description(
        &self,
        number: u64,
        edit: impl Fn(&str) -> Result<String>,
    ) -> Result<()> {
        let url = self.url(&format!("{}/{number}", self.dialect.pulls));
        let member = self.dialect.description;
        // The author may write while we wait, so each try starts from the text as it is then.
        retrying(|| {
            let pull = self.connection.get(&url)?.body;
            // An empty description is null.
            let old = json::text(&pull[member]).unwrap_or_default();
            let new = edit(&old)?;
            if new != old {
                self.connection
                    .send(self.dialect.update, &url, &json!({member: new}))?;
            }
            Ok(())
        })
    }

    /// Whether the repository puts a pull request's description in the message of its squash or its
    /// merge.
    pub fn commits_descriptions(&self) -> Result<bool> {
        let url = format!("{}/{}", self.forge.api, self.forge.project);
        let settings = match self.connection.get(&url) {
            Ok(answer) => answer.body,
            // A token may be let to write a description, and not to read the settings.
            Err(error) if error.is::<Refused>() || error.is::<NotFound>() => {
                log::debug!(
                    "the repository's settings are not known: {}",
                    error::causes(&error)
                );
                return Ok(false);
            }
            Err(error) => return Err(error),
        };
        let mark = self.dialect.description_mark;
        let mut names = self.dialect.message_settings.into_iter();
        Ok(names.any(|name| json::str(&settings[name]).contains(mark)))
    }

    /// Updates our comment that starts with `mark`, or adds one.
    pub fn put_comment(&self, number: u64, mark: &str, body: &str) -> Result<()> {
        let list = match self.forge.kind {
            Kind::GitHub => format!("issues/{number}/comments"),
            Kind::GitLab => format!("merge_requests/{number}/notes"),
        };
        let account = self.account()?;
        let change = json!({"body": body});
        // A request that failed may have added the comment all the same, so each try looks for it
        // again.
        retrying(|| {
            // Anyone can write the mark, so the author counts too.
            let ours = self.list(&list)?.into_iter().find(|comment| {
                json::str(&comment["body"]).starts_with(mark)
                    && account.is(&comment[self.dialect.author])
            });
            let Some(ours) = ours else {
                return self.connection.send("POST", &self.url(&list), &change);
            };
            if json::str(&ours["body"]).trim_end() == body.trim_end() {
                return Ok(());
            }
            let path = match self.forge.kind {
                Kind::GitHub => format!("issues/comments/{}", ours["id"]),
                Kind::GitLab => format!("{list}/{}", ours["id"]),
            };
            self.connection
                .send(self.dialect.update, &self.url(&path), &change)
        })
    }

    fn account(&self) -> Result<Account> {
        match self.connection.get(&format!("{}/user", self.forge.api)) {
            Ok(user) => Ok(Account::User(user.body["id"].clone())),
            Err(error) if error.is::<Refused>() => Ok(Account::Bot),
            Err(error) => Err(error),
        }
    }

    /// Reads the thing at `path` below the repository, such as `pages`.
    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(self.connection.get(&self.url(path))?.body)
    }

    /// Reads every page of the list at `path` below the repository.
    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut url = self.url(path) + "?per_page=100";
        for _ in 0..MAX_PAGES {
            let page = self.connection.get(&url)?;
            items.extend_from_slice(json::items(&page.body));
            match page.next_page {
                Some(next) => url = next,
                None => return Ok(items),
            }
        }
        bail!("{path} has over {MAX_PAGES} pages")
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{}/{path}", self.forge.api, self.forge.project)
    }
}
