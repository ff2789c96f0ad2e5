//! The page's own files, which are built into the program.

pub(super) const SCRIPT: &str = "text/javascript; charset=utf-8";

/// A file of `assets/`.
pub(super) struct Asset {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! assets {
    ($($name:literal),* $(,)?) => {
        &[$(Asset { name: $name, text: include_str!(concat!("assets/", $name)) }),*]
    };
}

pub(super) const ALL: &[Asset] = assets![
    "index.html",
    "style.css",
    "story.css",
    "page.js",
    "data.js",
    "address.js",
    "search.js",
    "rows.js",
    "lists.js",
    "chart.js",
    "overview.js",
    "anchors.js",
    "conversation.js",
    "code.js",
    "evolution.js",
    "story.js",
    "live.js",
    "router.js",
];

impl Asset {
    pub(super) fn content_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            _ => SCRIPT,
        }
    }
}
