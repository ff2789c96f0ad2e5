//! An HTTP server for this machine alone.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::http::request::Parts;
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;

const MAX_BODY: usize = 16 << 20;

/// A status, the type of the content, and the content.
type Answer = (u16, &'static str, Vec<u8>);

/// A request that waits for its answer.
pub struct Request {
    head: Parts,
    /// Its content.
    pub body: Bytes,
    answer: oneshot::Sender<Answer>,
}

impl Request {
    /// Its method.
    pub fn method(&self) -> &str {
        self.head.method.as_str()
    }

    /// Its path, as it was sent.
    pub fn path(&self) -> &str {
        self.head.uri.path()
    }

    /// A header, or nothing.
    pub fn header(&self, name: &str) -> &str {
        header(&self.head, name)
    }

    /// Answers it.
    pub fn respond(self, status: u16, kind: &'static str, body: impl Into<Vec<u8>>) {
        _ = self.answer.send((status, kind, body.into()));
    }

    /// Answers it with a failure.
    pub fn refuse(self, status: u16, why: &str) {
        self.respond(status, TEXT, why);
    }
}

const TEXT: &str = "text/plain; charset=utf-8";

/// Starts a thread that hands each request on `port`, or on a free one for 0, to `deliver`.
pub fn listen(port: u16, deliver: impl Fn(Request) + Send + Sync + 'static) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .with_context(|| format!("cannot listen on port {port}"))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let deliver = Arc::new(deliver);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let accept = async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                continue;
            };
            let deliver = Arc::clone(&deliver);
            let service = hyper::service::service_fn(move |request| {
                let deliver = Arc::clone(&deliver);
                async move { Ok::<_, Infallible>(response(answer(request, &*deliver).await)) }
            });
            tokio::spawn(
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(TokioIo::new(stream), service),
            );
        }
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(accept))?;
    Ok(address)
}

async fn answer(request: hyper::Request<Incoming>, deliver: &(impl Fn(Request) + Sync)) -> Answer {
    let (head, body) = request.into_parts();
    // A page can point a name of its own at this machine. The port may be another, through a
    // tunnel.
    let host = header(&head, "host");
    if !matches!(host.split(':').next(), Some("127.0.0.1" | "localhost")) {
        return (
            403,
            TEXT,
            "This server answers only to 127.0.0.1 and localhost.".into(),
        );
    }
    let Ok(body) = Limited::new(body, MAX_BODY).collect().await else {
        return (413, TEXT, "The body is over 16 MiB, or broken.".into());
    };
    let (answer, answered) = oneshot::channel();
    deliver(Request {
        head,
        body: body.to_bytes(),
        answer,
    });
    answered.await.unwrap_or((503, TEXT, Vec::new()))
}

fn response((status, kind, body): Answer) -> hyper::Response<Full<Bytes>> {
    let response = hyper::Response::builder()
        .status(status)
        .header("content-type", kind)
        .header("cache-control", "no-store")
        .header("x-content-type-options", "nosniff")
        .header("x-frame-options", "DENY")
        // The dashboard's URL holds a secret, and its pages link to a forge.
        .header("referrer-policy", "no-referrer")
        // Or any page could load the dashboard's data, which is script.
        .header("cross-origin-resource-policy", "same-origin");
    response.body(body.into()).unwrap_or_default()
}

fn header<'a>(head: &'a Parts, name: &str) -> &'a str {
    head.headers
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}
