//! A forge on loopback, with one pull request. It pages, limits and fails as GitHub's and GitLab's
//! docs say.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Value, json};

pub const TOKEN: &str = "forge-token";
pub const OUR_ID: u64 = 7;

#[derive(Default)]
pub struct State {
    pub description: Option<String>,
    pub comments: Vec<Value>,
    /// A job's token, which cannot ask who it is.
    pub is_job: bool,
    pub is_read_only: bool,
    /// The status and headers of the next answers.
    pub failures: VecDeque<(u16, &'static str)>,
    /// Whether the next new comment is saved, and the answer then lost.
    pub loses_answer: bool,
    /// The repository's settings.
    pub settings: Value,
    pub pages: Value,
    pub pulls: Vec<Value>,
    /// The pull requests that each commit is from, by its id.
    pub pulls_of_commit: BTreeMap<String, Vec<Value>>,
    pub requests: Vec<String>,
}

pub struct Forge {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Forge {
    pub fn start() -> Self {
        Self::serve(None)
    }

    /// With a certificate from an authority of its own, which is returned.
    #[cfg(target_os = "linux")]
    pub fn start_with_tls() -> (Self, String) {
        let mut params = rcgen::CertificateParams::default();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(rcgen::DnType::CommonName, "Company");
        let authority =
            rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap())
                .unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let own = rcgen::CertificateParams::new(["127.0.0.1".to_owned()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        #[allow(deprecated, reason = "it is the provider that the program has")]
        let config = rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![own.into()], key.into());
        (
            Self::serve(Some(Arc::new(config.unwrap()))),
            authority.pem(),
        )
    }

    fn serve(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!(
            "http{}://{}",
            if tls.is_some() { "s" } else { "" },
            listener.local_addr().unwrap()
        );
        let forge = Forge {
            url: url.clone(),
            state: Arc::default(),
        };
        let server = Forge {
            url,
            state: Arc::clone(&forge.state),
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                _ = match &tls {
                    Some(tls) => server.exchange(rustls::StreamOwned::new(
                        rustls::ServerConnection::new(Arc::clone(tls)).unwrap(),
                        stream,
                    )),
                    None => server.exchange(stream),
                };
            }
        });
        forge
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn description(&self) -> String {
        self.state().description.clone().unwrap_or_default()
    }

    /// The variables of a job on GitHub, to put before a command.
    pub fn github(&self) -> String {
        format!(
            "GITHUB_API_URL={0} GITHUB_SERVER_URL={0} GITHUB_REPOSITORY=team/app GITHUB_TOKEN={TOKEN}",
            self.url
        )
    }

    fn exchange(&self, stream: impl Read + Write) -> std::io::Result<()> {
        let mut stream = BufReader::new(stream);
        let mut head = String::new();
        while stream.read_line(&mut head)? > 2 {}
        let header = |name: &str| {
            head.lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
        };
        let mut body =
            vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body)?;
        let request = head.split(" HTTP/").next().unwrap();
        let token = if request.contains("/api/v4/") {
            header("private-token")
        } else {
            header("authorization").and_then(|value| value.strip_prefix("Bearer "))
        };
        let (status, headers, answer) = match token {
            Some(TOKEN) => self.answer(request, serde_json::from_slice(&body).unwrap_or_default()),
            _ => (401, String::new(), json!({"message": "Bad credentials"})),
        };
        let answer = answer.to_string();
        write!(
            stream.get_mut(),
            "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{answer}",
            answer.len()
        )?;
        stream.get_mut().flush()
    }

    fn answer(&self, request: &str, body: Value) -> (u16, String, Value) {
        let mut state = self.state();
        state.requests.push(request.to_owned());
        if let Some((status, headers)) = state.failures.pop_front() {
            return (status, headers.to_owned(), json!({"message": "Not now"}));
        }
        let (method, target) = request.split_once(' ').unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let is_gitlab = path.starts_with("/api/v4/");
        let own = [
            "/api/v3",
            "/api/v4",
            "/repos/team/app",
            "/projects/team%2Fapp",
        ]
        .iter()
        .fold(path, |path, start| path.trim_start_matches(start));
        let text = body["body"]
            .as_str()
            .or(body["description"].as_str())
            .unwrap_or_default()
            .to_owned();
        let refused = (
            403,
            json!({"message": "Resource not accessible by integration"}),
        );
        let (status, answer) = match (method, own, is_gitlab) {
            _ if method != "GET" && state.is_read_only => refused,
            _ if text.chars().count() > 65_536 && !is_gitlab => {
                (422, json!({"message": "Body is too long"}))
            }
            ("GET", "", _) => (200, state.settings.clone()),
            ("GET", "/user", _) if state.is_job => refused,
            ("GET", "/user", _) => (200, json!({"id": OUR_ID})),
            ("GET", "/pages", false) if !state.pages.is_null() => (200, state.pages.clone()),
            ("GET", "/pulls", false) => (200, json!(state.pulls)),
            ("GET", _, false) if own.starts_with("/commits/") && own.ends_with("/pulls") => {
                let pulls = state.pulls_of_commit.get(own.split('/').nth(2).unwrap());
                (200, json!(pulls.cloned().unwrap_or_default()))
            }
            ("GET", "/pulls/5", false) => (200, json!({"body": state.description})),
            ("GET", "/merge_requests/5", true) => (200, json!({"description": state.description})),
            ("PATCH", "/pulls/5", false) | ("PUT", "/merge_requests/5", true) => {
                (200, json!({"old": state.description.replace(text)}))
            }
            ("GET", "/issues/5/comments", false) | ("GET", "/merge_requests/5/notes", true) => {
                let page: usize = query
                    .split('&')
                    .find_map(|pair| pair.strip_prefix("page=")?.parse().ok())
                    .unwrap_or(1);
                let next = format!(
                    "link: <{0}{path}?page=1>; rel=\"first\", <{0}{path}?page={1}>; rel=\"next\"\r\n",
                    self.url,
                    page + 1
                );
                let listed = state.comments.chunks(30).nth(page - 1).unwrap_or_default();
                return (
                    200,
                    if page * 30 < state.comments.len() {
                        next
                    } else {
                        String::new()
                    },
                    json!(listed),
                );
            }
            ("POST", "/issues/5/comments", false) | ("POST", "/merge_requests/5/notes", true) => {
                let author =
                    json!({"id": OUR_ID, "type": if state.is_job { "Bot" } else { "User" }});
                let comment = json!({"id": state.comments.len(), "body": text, (if is_gitlab { "author" } else { "user" }): author});
                state.comments.push(comment.clone());
                (
                    if std::mem::take(&mut state.loses_answer) {
                        502
                    } else {
                        201
                    },
                    comment,
                )
            }
            ("PATCH", _, false) | ("PUT", _, true)
                if own.contains(if is_gitlab {
                    "/5/notes/"
                } else {
                    "/issues/comments/"
                }) =>
            {
                state.comments[own.rsplit('/').next().unwrap().parse::<usize>().unwrap()]["body"] =
                    text.into();
                (200, json!({}))
            }
            _ => (404, json!({"message": "Not Found"})),
        };
        (status, String::new(), answer)
    }
}
