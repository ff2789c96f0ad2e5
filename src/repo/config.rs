//! Reads a repository's git config. Writing is left to `git config`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{BStr, BString, ByteSlice};

use super::Repo;
use crate::base::error::or_warn;
use crate::base::files;

impl Repo {
    /// The value of a config key.
    pub fn config(&self, key: &str) -> Option<String> {
        let value = self.inner.config_snapshot().string(key)?;
        Some(value.to_string())
    }

    /// The value of a boolean config key.
    pub fn config_flag(&self, key: &str) -> Option<bool> {
        self.inner.config_snapshot().boolean(key)
    }

    /// Every value of a config key, the one that counts last. A key with no `=` reads as `true`.
    pub fn config_values(&self, key: &str) -> Vec<BString> {
        let config = self.inner.config_snapshot();
        let mut values = config.plumbing().strings(key).unwrap_or_default();
        if values.last().is_none_or(|value| value.is_empty()) && config.boolean(key) == Some(true) {
            values.push("true".into());
        }
        values
    }

    /// The contents of each file that a config key names, and that exists.
    pub fn config_file(&self, key: &str) -> Vec<Vec<u8>> {
        let mut contents = Vec::new();
        for value in self.config_values(key) {
            let consequence = format!("a file in {key} is left out");
            if let Some(Some(bytes)) = or_warn(self.read_named(value.as_bstr()), &consequence) {
                contents.push(bytes);
            }
        }
        contents
    }

    fn read_named(&self, value: &BStr) -> Result<Option<Vec<u8>>> {
        let name = value.strip_prefix(b":(optional)").unwrap_or(value);
        let name = gix::config::Path::from(BString::from(name));
        let path = self.inner.interpolate_path(name)?;
        files::read(&self.base_of_settings().join(path))
    }

    /// The full name of every key in git config.
    pub fn config_keys(&self) -> Vec<String> {
        let config = self.inner.config_snapshot();
        let mut keys = Vec::new();
        for section in config.plumbing().sections() {
            let header = section.header();
            let prefix = match header.subsection_name() {
                Some(subsection) => format!("{}.{subsection}", header.name()),
                None => header.name().to_string(),
            };
            for name in section.value_names() {
                keys.push(format!("{prefix}.{name}"));
            }
        }
        keys
    }

    /// Where git looks for hooks.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let config = self.inner.config_snapshot();
        match config.trusted_path("core.hooksPath")? {
            Some(path) if !path.as_os_str().is_empty() => Ok(self.base_of_settings().join(path)),
            _ => Ok(self.common_dir.join("hooks")),
        }
    }

    /// The folder that a relative path in a setting counts from.
    fn base_of_settings(&self) -> &Path {
        self.root().unwrap_or(&self.git_dir)
    }

    /// Where a remote is on the web, if its URL names a host: an origin such as
    /// `https://example.com`, and a path such as `owner/name`.
    pub fn remote_site(&self, remote: &str) -> Option<(String, String)> {
        let url = self.config(&format!("remote.{remote}.url"))?;
        // The error quotes the URL, which may hold a token.
        let Ok(url) = gix::url::parse(url.as_bytes().as_bstr()) else {
            log::warn!("the URL of {remote} cannot be parsed");
            return None;
        };
        let host = url.host()?;
        let port = match url.port {
            Some(port) => format!(":{port}"),
            None => String::new(),
        };
        let origin = match url.scheme {
            gix::url::Scheme::Http => format!("http://{host}{port}"),
            gix::url::Scheme::Https => format!("https://{host}{port}"),
            // The port is that of ssh, and GitHub has a host of its own for ssh on port 443.
            _ => format!("https://{}", host.trim_start_matches("ssh.")),
        };
        let path = url.path.to_string();
        let path = path.trim_matches('/').trim_end_matches(".git");
        Some((origin, path.to_owned()))
    }
}
