//! The loop that takes the editor's messages, and answers each request once its lines are known.

use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::lookup::Findings;
use super::pages::{self, Page};
use super::protocol::{self, Client, Position};
use super::requests::{self, ALL_LINES, Query};
use super::tasks::{self, Lane};
use super::transport::{self, Editor, Input};
use super::workspace::Workspace;
use super::worktrees::Worktrees;
use crate::base::{error, platform};

/// How long after a change to a repository it is looked at. A commit and its hooks write many
/// files in that time, which then cost one look.
const SETTLING: Duration = Duration::from_millis(150);

/// Something that wakes the server.
enum Event {
    Input(Input),
    RepositoryChanged,
    LookupEnded(Lane, Findings),
    PageMade(RequestId, Result<Page>),
}

/// A request whose lines are not all known yet.
struct Waiting {
    id: RequestId,
    uri: String,
    query: Query,
    /// Whether it has had to wait for a lookup.
    has_waited: bool,
}

/// Why a request gets no result.
struct Refusal(ErrorCode, String);

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Refusal(ErrorCode::InvalidParams, error.to_string())
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Refusal(ErrorCode::RequestFailed, error::causes(&error))
    }
}

struct Server {
    editor: Editor,
    client: Client,
    workspace: Workspace,
    events: Sender<Event>,
    /// Oldest first.
    waiting: Vec<Waiting>,
    /// The buffer of the latest hover that had to wait. All of it is looked up next, since more
    /// hovers will follow.
    hovered: Option<String>,
    /// When to look at the repositories, if one has changed.
    look_at: Option<Instant>,
    /// Holds the pages that have been opened, and goes with the server.
    pages: Option<tempfile::TempDir>,
    /// The request by which the editor is to show a page, and that page's file.
    showing: Option<(RequestId, PathBuf)>,
}

/// Serves an editor on standard input and output, until it says `exit` or goes.
pub fn serve() -> Result<()> {
    if let Err(error) = platform::restart_with_one_heap() {
        log::warn!("the server may hold more memory than it needs: {error}");
    }
    let (sender, events) = mpsc::channel();
    let for_input = sender.clone();
    tasks::spawn(move || read_input(&for_input))?;
    let for_changes = sender.clone();
    let worktrees = Worktrees::new(move || wake(&for_changes, Event::RepositoryChanged));
    let mut server = Server {
        editor: Editor::default(),
        client: Client::new(&Value::Null),
        workspace: Workspace::new(worktrees),
        events: sender,
        waiting: Vec::new(),
        hovered: None,
        look_at: None,
        pages: None,
        showing: None,
    };
    while server.step(&events).is_continue() {}
    Ok(())
}

fn read_input(events: &Sender<Event>) {
    let mut stdin = std::io::stdin().lock();
    loop {
        match transport::read(&mut stdin) {
            Ok(Input::End) => break,
            Ok(input) => wake(events, Event::Input(input)),
            Err(error) => {
                log::warn!("the editor cannot be read any more: {error}");
                break;
            }
        }
    }
    wake(events, Event::Input(Input::End));
}

fn wake(events: &Sender<Event>, event: Event) {
    if events.send(event).is_err() {
        log::debug!("an event is dropped: the server has ended");
    }
}

impl Server {
    /// Waits for an event, and does all that can be done after it.
    fn step(&mut self, events: &Receiver<Event>) -> ControlFlow<()> {
        let event = match self.look_at {
            Some(time) => events.recv_timeout(time.saturating_duration_since(Instant::now())),
            None => events.recv().map_err(RecvTimeoutError::from),
        };
        match event {
            Ok(event) => self.take(event)?,
            Err(RecvTimeoutError::Timeout) => {
                self.look_at = None;
                for error in self.workspace.update_all() {
                    self.editor.warn(&error);
                }
            }
            Err(RecvTimeoutError::Disconnected) => return ControlFlow::Break(()),
        }
        self.answer_waiting();
        self.start_lookups();
        self.refresh_labels();
        ControlFlow::Continue(())
    }

    fn take(&mut self, event: Event) -> ControlFlow<()> {
        match event {
            Event::Input(Input::End) => return ControlFlow::Break(()),
            Event::Input(Input::Message(message)) => return self.take_message(message),
            Event::Input(Input::Malformed(error)) => {
                self.editor.warn(&error.context("a message is passed over"));
            }
            Event::RepositoryChanged => {
                self.look_at.get_or_insert(Instant::now() + SETTLING);
            }
            Event::LookupEnded(lane, findings) => {
                for warning in self.workspace.learn(lane, findings) {
                    self.editor.warn(&warning);
                }
            }
            Event::PageMade(id, page) => match page.and_then(|page| self.show(&page)) {
                Ok(()) => self.editor.respond(id, Value::Null),
                Err(error) => self.refuse(id, error.into()),
            },
        }
        ControlFlow::Continue(())
    }

    fn take_message(&mut self, message: Message) -> ControlFlow<()> {
        match message {
            Message::Request(request) => {
                let id = request.id.clone();
                if let Err(refusal) = self.take_request(request) {
                    self.refuse(id, refusal);
                }
            }
            Message::Notification(told) if told.method == "exit" => return ControlFlow::Break(()),
            Message::Notification(told) => {
                if let Err(error) = self.take_notification(&told) {
                    self.editor.warn(&error.context(told.method));
                }
            }
            Message::Response(response) => self.take_response(response),
        }
        ControlFlow::Continue(())
    }

    fn take_request(&mut self, request: Request) -> Result<(), Refusal> {
        let Request { id, method, params } = request;
        let uri = protocol::uri_in(&params).unwrap_or_default();
        match method.as_str() {
            "initialize" => {
                self.client = Client::new(&params);
                self.editor.respond(id, requests::capabilities());
            }
            "shutdown" => self.editor.respond(id, Value::Null),
            // The editor waits for this. So the last edit is seen before the file changes, and
            // cannot look like a reload, and a command that ends just then has the report.
            "textDocument/willSaveWaitUntil" => {
                if let Err(error) = self.workspace.testify(uri) {
                    self.editor.warn(&error);
                }
                self.editor.respond(id, json!([]));
            }
            "workspace/executeCommand" => self.make_page(id, &params)?,
            _ => {
                let Some(query) = Query::parse(&method, &params, self.client)? else {
                    return Err(Refusal(ErrorCode::MethodNotFound, method));
                };
                if let Err(error) = self.workspace.update(uri) {
                    // An editor would show a refusal at every hover.
                    self.editor.warn(&error);
                    self.editor.respond(id, query.silence());
                    return Ok(());
                }
                let uri = uri.to_owned();
                self.waiting.push(Waiting {
                    id,
                    uri,
                    query,
                    has_waited: false,
                });
            }
        }
        Ok(())
    }

    fn take_notification(&mut self, told: &Notification) -> Result<()> {
        let params = &told.params;
        let uri = protocol::uri_in(params).unwrap_or_default();
        match told.method.as_str() {
            "textDocument/didOpen" => {
                let opened = protocol::DidOpen::deserialize(params)?.text_document;
                self.drop_requests_for(uri);
                self.workspace.open(&opened.uri, opened.text)?;
            }
            "textDocument/didChange" => {
                self.drop_requests_for(uri);
                match protocol::DidChange::deserialize(params) {
                    Ok(changed) => self.workspace.change(uri, &changed.content_changes),
                    Err(error) => {
                        // With an edit missing, any answer could be for the wrong line.
                        self.workspace.close(uri);
                        return Err(error)
                            .context(format!("{uri} has no answers until it is opened again"));
                    }
                }
            }
            "textDocument/didSave" => self.workspace.saved(uri)?,
            "textDocument/didClose" => self.workspace.close(uri),
            "workspace/didChangeConfiguration" => {
                self.client.configure(&params["settings"]);
                self.workspace.has_old_labels = true;
            }
            "$/cancelRequest" => {
                let id = protocol::Cancel::deserialize(params)?.id;
                self.drop_requests(ErrorCode::RequestCanceled, |request| request.id == id);
            }
            _ => {}
        }
        Ok(())
    }

    fn refuse(&self, id: RequestId, Refusal(code, reason): Refusal) {
        self.editor.refuse(id, code, reason);
    }

    /// Gives up the requests about the buffer at `uri`, whose lines are no longer those meant.
    fn drop_requests_for(&mut self, uri: &str) {
        self.drop_requests(ErrorCode::ContentModified, |request| request.uri == uri);
    }

    fn drop_requests(&mut self, code: ErrorCode, is_dropped: impl Fn(&Waiting) -> bool) {
        for request in self.waiting.extract_if(.., |request| is_dropped(request)) {
            self.editor.refuse(request.id, code, "cancelled".to_owned());
        }
    }

    fn answer_waiting(&mut self) {
        for mut request in std::mem::take(&mut self.waiting) {
            let Some(document) = self.workspace.document(&request.uri) else {
                self.editor.respond(request.id, request.query.silence());
                continue;
            };
            if !document.unasked(request.query.needs()).is_empty() {
                request.has_waited = true;
                self.waiting.push(request);
                continue;
            }
            let result = request.query.result(&request.uri, document, self.client);
            self.editor.respond(request.id, result);
            if request.has_waited && matches!(request.query, Query::Hover { .. }) {
                self.hovered = Some(request.uri);
            }
        }
    }

    /// Gives each free lane the newest request that needs it: that is what the person looks at.
    fn start_lookups(&mut self) {
        let mut wanted = Vec::new();
        for request in self.waiting.iter().rev() {
            wanted.push((request.uri.clone(), request.query.needs()));
        }
        if self.workspace.lookups.is_free(Lane::WholeFile) {
            wanted.extend(self.hovered.take().map(|uri| (uri, ALL_LINES)));
        }
        for (uri, lines) in wanted {
            if let Err(error) = self.start_lookup(&uri, lines) {
                self.editor.warn(&error);
                self.drop_requests(ErrorCode::RequestFailed, |request| request.uri == uri);
            }
        }
    }

    fn start_lookup(&mut self, uri: &str, lines: Range<usize>) -> Result<()> {
        let lane = if lines == ALL_LINES {
            Lane::WholeFile
        } else {
            Lane::FewLines
        };
        if !self.workspace.lookups.is_free(lane) {
            return Ok(());
        }
        let Some(document) = self.workspace.document(uri) else {
            return Ok(());
        };
        let unasked = document.unasked(lines);
        if unasked.is_empty() {
            return Ok(());
        }
        let Some(lookup) = self.workspace.lookup(uri, unasked) else {
            return Ok(());
        };
        let events = self.events.clone();
        let deliver = move |findings| wake(&events, Event::LookupEnded(lane, findings));
        self.workspace.lookups.start(lane, uri, lookup, deliver)
    }

    /// Has the editor ask again for what it shows, if that may have grown old.
    fn refresh_labels(&mut self) {
        if !std::mem::take(&mut self.workspace.has_old_labels) {
            return;
        }
        if self.client.draws_runs {
            self.editor.notify("agentnote/runsChanged", json!({}));
        } else if self.client.refreshes_labels {
            self.editor.ask("workspace/inlayHint/refresh", Value::Null);
        }
    }

    fn make_page(&self, id: RequestId, params: &Value) -> Result<(), Refusal> {
        let asked = protocol::ExecuteCommand::deserialize(params)?;
        let mut kinds = pages::Kind::ALL.into_iter();
        let Some(kind) = kinds.find(|kind| kind.command() == asked.command) else {
            return Err(anyhow!("there is no command {}", asked.command).into());
        };
        let (uri, start, end) = asked.arguments;
        let lines = start..end;
        let lookup = self.workspace.lookup(&uri, vec![lines]);
        let lookup = lookup.context("the file is not open, or in no repository")?;
        let events = self.events.clone();
        tasks::spawn(move || {
            let page = tasks::guarded(|| kind.page(&lookup));
            wake(&events, Event::PageMade(id, page));
        })?;
        Ok(())
    }

    fn show(&mut self, page: &Page) -> Result<()> {
        let folder = match &self.pages {
            Some(folder) => folder,
            None => {
                let made = tempfile::TempDir::with_prefix("git-agentnote-");
                self.pages
                    .insert(made.context("cannot make a temporary folder")?)
            }
        };
        let file = page.write(folder.path())?;
        let focus = Position {
            line: page.focus,
            character: 0,
        };
        let params = json!({
            "uri": protocol::uri_of(&file),
            "takeFocus": true,
            "selection": {"start": focus, "end": focus},
        });
        // Helix can show a document, and does not say so. So every editor is asked.
        self.showing = Some((self.editor.ask("window/showDocument", params), file));
        Ok(())
    }

    fn take_response(&mut self, response: Response) {
        const INFORMATION: u8 = 3;
        if let Err(error) = &response.response_result {
            log::warn!("the editor has refused a request: {}", error.message);
        }
        let Some((_, file)) = self.showing.take_if(|(id, _)| *id == response.id) else {
            return;
        };
        if !response
            .response_result
            .is_ok_and(|result| result["success"] == true)
        {
            let message = format!("The page is in {}", file.display());
            let params = json!({"type": INFORMATION, "message": message});
            self.editor.notify("window/showMessage", params);
        }
    }
}
