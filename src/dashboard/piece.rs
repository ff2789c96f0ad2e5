//! The names of the pieces of data, and the script that each is sent as.

use std::fmt;

use serde_json::json;

use super::row::List;
use crate::base::json::Value;

/// A piece that both the server and a static site have.
#[derive(Debug, PartialEq)]
pub(super) enum Piece {
    /// What every view needs. Its size does not grow with the history.
    Index,
    /// The overview of the period with this key, with the first rows of each table.
    Period(String),
    /// All rows of that period's tables.
    Tables(String),
    /// Where the keys that start with this digit lead.
    Links(char),
    /// Some rows of a list.
    Page(List, usize),
    /// What a search looks in, for each row of that page.
    Text(List, usize),
    /// The story of the row with this key.
    Story(List, String),
}

impl Piece {
    /// The folders that the pieces are in, besides those of the lists.
    pub(super) const FOLDERS: [&str; 3] = ["period", "tables", "links"];

    /// The piece called `name`, if there is such a kind.
    pub(super) fn parse(name: &str) -> Option<Self> {
        if name == "index" {
            return Some(Piece::Index);
        }
        let (folder, key) = name.split_once('/')?;
        match folder {
            "period" => return Some(Piece::Period(key.to_owned())),
            "tables" => return Some(Piece::Tables(key.to_owned())),
            "links" => return Some(Piece::Links(key.parse().ok()?)),
            _ => {}
        }
        let list = List::ALL.into_iter().find(|list| list.name() == folder)?;
        Some(match key.split_once('-') {
            Some(("page", number)) => Piece::Page(list, number.parse().ok()?),
            Some(("text", number)) => Piece::Text(list, number.parse().ok()?),
            _ => Piece::Story(list, key.to_owned()),
        })
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Piece::Index => write!(f, "index"),
            Piece::Period(key) => write!(f, "period/{key}"),
            Piece::Tables(key) => write!(f, "tables/{key}"),
            Piece::Links(digit) => write!(f, "links/{digit}"),
            Piece::Page(list, number) => write!(f, "{}/page-{number}", list.name()),
            Piece::Text(list, number) => write!(f, "{}/text-{number}", list.name()),
            Piece::Story(list, key) => write!(f, "{}/{key}", list.name()),
        }
    }
}

/// The script that gives the page `data` under `name`.
pub(super) fn script(name: &str, data: &Value) -> String {
    format!("receive({}, {data});\n", json!(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_is_read_back_as_it_was_written() {
        for name in [
            "index",
            "period/week",
            "tables/all",
            "links/a",
            "pull/page-2",
            "file/text-0",
            "pull/12",
        ] {
            assert_eq!(Piece::parse(name).unwrap().to_string(), name);
        }
    }
}
