//! Takes OpenTelemetry logs and metrics over HTTP, as JSON or protobuf.
//!
//! Each log record, and each point of a metric, is flattened to an *event*: a JSON object of its
//! attributes. The agent that knows the event turns it into records, and those are a [`Report`].

use std::collections::BTreeMap;
use std::io::Read;
use std::net::SocketAddr;

use anyhow::{Context, Result, bail};
use flate2::read::GzDecoder;
use jiff::Timestamp;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::{NumberDataPoint, metric, number_data_point};
use opentelemetry_proto::tonic::resource::v1::Resource;
use serde::de::DeserializeOwned;

use crate::agents::{self, Agent, Record};
use crate::base::json::Value;
use crate::base::loopback::{self, Request};
use crate::base::{clock, error};

/// How many bytes a compressed request may unpack to.
const MAX_UNPACKED: u64 = 64 << 20;

/// The kinds of telemetry that are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signal {
    Log,
    Metric,
}

/// What one log record, or one point of a metric, says about a session.
pub struct Report {
    pub(super) agent: &'static dyn Agent,
    /// The id of the session.
    pub(super) session: String,
    pub(super) signal: Signal,
    pub(super) time: Timestamp,
    pub(super) records: Vec<Record>,
}

/// How a request's body is written.
#[derive(Clone, Copy)]
enum Format {
    Json,
    Protobuf,
}

impl Format {
    fn of(request: &Request) -> Option<Self> {
        let content_type = request.header("content-type");
        [Format::Json, Format::Protobuf]
            .into_iter()
            .find(|format| content_type.starts_with(format.content_type()))
    }

    fn content_type(self) -> &'static str {
        match self {
            Format::Json => "application/json",
            Format::Protobuf => "application/x-protobuf",
        }
    }

    /// Returns a message with no fields, which tells an exporter that all was taken.
    fn empty_message(self) -> &'static str {
        match self {
            Format::Json => "{}",
            Format::Protobuf => "",
        }
    }
}

/// Listens on `port` of loopback, and calls `deliver` with the reports in each request.
pub(super) fn listen(
    port: u16,
    deliver: impl Fn(Vec<Report>) + Send + Sync + 'static,
) -> Result<SocketAddr> {
    loopback::listen(port, move |request| {
        // A page in a browser cannot send either type without asking first, and its asking is
        // refused.
        let Some(format) = Format::of(&request) else {
            return request.refuse(415, "Send JSON or protobuf.");
        };
        let reports = match (request.method(), request.path()) {
            ("POST", "/v1/logs") => decode(&request, format).map(log_reports),
            ("POST", "/v1/metrics") => decode(&request, format).map(metric_reports),
            ("POST", "/v1/traces") => Ok(Vec::new()),
            _ => return request.refuse(404, "POST to /v1/logs or /v1/metrics."),
        };
        match reports {
            Ok(reports) => {
                deliver(reports);
                request.respond(200, format.content_type(), format.empty_message());
            }
            Err(error) => request.refuse(400, &error::causes(&error)),
        }
    })
}

fn decode<T: prost::Message + Default + DeserializeOwned>(
    request: &Request,
    format: Format,
) -> Result<T> {
    let mut bytes = Vec::new();
    match request.header("content-encoding") {
        "" | "identity" => bytes.extend_from_slice(&request.body),
        "gzip" => {
            GzDecoder::new(&request.body[..])
                .take(MAX_UNPACKED)
                .read_to_end(&mut bytes)?;
        }
        other => bail!("the encoding `{other}` is not known"),
    }
    let decoded = match format {
        Format::Json => from_json(&bytes),
        Format::Protobuf => T::decode(&bytes[..]).map_err(Into::into),
    };
    decoded.context("this is no OTLP request")
}

/// Parses a request in JSON.
///
/// Exporters leave out the `values` of an empty list, as the protocol allows and the parser does
/// not.
fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut request: Value = serde_json::from_slice(bytes)?;
    let mut unvisited = vec![&mut request];
    while let Some(value) = unvisited.pop() {
        match value {
            Value::Array(items) => unvisited.extend(items),
            Value::Object(members) => {
                for (name, member) in members {
                    if (name == "arrayValue" || name == "kvlistValue")
                        && let Some(list) = member.as_object_mut()
                    {
                        list.entry("values").or_insert(Value::Array(Vec::new()));
                    }
                    unvisited.push(member);
                }
            }
            _ => {}
        }
    }
    Ok(serde_json::from_value(request)?)
}

fn log_reports(request: ExportLogsServiceRequest) -> Vec<Report> {
    let mut reports = Vec::new();
    for group in &request.resource_logs {
        for log in group.scope_logs.iter().flat_map(|scope| &scope.log_records) {
            let mut event = flatten(group.resource.as_ref(), &log.attributes);
            event["name"] = to_json(log.body.as_ref());
            let time = match log.time_unix_nano {
                0 => log.observed_time_unix_nano,
                time => time,
            };
            // An export that is sent again has the same times, and so is counted once.
            let response_id = format!("{time} {event}");
            if let Some(report) = report(&event, Signal::Log, time, &response_id) {
                reports.push(report);
            }
        }
    }
    reports
}

fn metric_reports(request: ExportMetricsServiceRequest) -> Vec<Report> {
    let mut reports = Vec::new();
    for group in &request.resource_metrics {
        for metric in group.scope_metrics.iter().flat_map(|scope| &scope.metrics) {
            let Some(metric::Data::Sum(sum)) = &metric.data else {
                continue;
            };
            for (series, mut reading) in join_points(group.resource.as_ref(), &sum.data_points) {
                reading.event["name"] = metric.name.as_str().into();
                // A running total keeps its start and replaces the one before. A difference starts
                // anew, and adds to it.
                let response_id = format!("{} {} {series}", reading.start, metric.name);
                if let Some(report) =
                    report(&reading.event, Signal::Metric, reading.end, &response_id)
                {
                    reports.push(report);
                }
            }
        }
    }
    reports
}

/// The points of a metric that differ only in their `type`, as one event.
struct Reading {
    /// When the counting began, in nanoseconds since 1970.
    start: u64,
    /// When it ended.
    end: u64,
    /// The points' attributes. Its `type` is an object with the count of each type.
    event: Value,
}

/// Joins `points` into readings, by the text of the attributes that they share.
///
/// One count can be part of another, as the cached tokens are of the input. So an agent must see
/// them together.
fn join_points(
    resource: Option<&Resource>,
    points: &[NumberDataPoint],
) -> BTreeMap<String, Reading> {
    let mut readings = BTreeMap::new();
    for point in points {
        let count = match point.value {
            Some(number_data_point::Value::AsInt(count)) => count.max(0) as u64,
            Some(number_data_point::Value::AsDouble(count)) => count as u64,
            None => continue,
        };
        let mut event = flatten(resource, &point.attributes);
        let kind = event["type"].take();
        let reading = readings.entry(event.to_string()).or_insert(Reading {
            start: u64::MAX,
            end: 0,
            event,
        });
        reading.start = reading.start.min(point.start_time_unix_nano);
        reading.end = reading.end.max(point.time_unix_nano);
        reading.event["type"][kind.as_str().unwrap_or("")] = count.into();
    }
    readings
}

/// Returns what the first agent that knows `event` makes of it, if that names a session.
///
/// Its tokens get `response_id`, so that a later event with the same id replaces them.
fn report(event: &Value, signal: Signal, nanoseconds: u64, response_id: &str) -> Option<Report> {
    let (agent, mut records) = agents::ALL
        .iter()
        .map(|&agent| (agent, agent.telemetry(event)))
        .find(|(_, records)| !records.is_empty())?;
    let mut session = None;
    for record in &mut records {
        match record {
            Record::Session { id, .. } => session.clone_from(id),
            Record::Usage(used) => used.id = Some(response_id.to_owned()),
            _ => {}
        }
    }
    Some(Report {
        agent,
        session: session?,
        signal,
        time: time_of(nanoseconds),
        records,
    })
}

/// Reads the time of an event. One that is missing, or in the future, is taken to be now.
fn time_of(nanoseconds: u64) -> Timestamp {
    let now = clock::now();
    match Timestamp::from_nanosecond(nanoseconds.into()) {
        Ok(time) if nanoseconds > 0 => time.min(now),
        _ => now,
    }
}

/// Makes one object of the attributes of `resource` and of `attributes`, which go before those.
fn flatten(resource: Option<&Resource>, attributes: &[KeyValue]) -> Value {
    let of_resource = resource.map_or(&[][..], |resource| &resource.attributes);
    let mut event = serde_json::Map::new();
    for pair in of_resource.iter().chain(attributes) {
        event.insert(pair.key.clone(), to_json(pair.value.as_ref()));
    }
    Value::Object(event)
}

/// Converts a string or a number. Any other value becomes null.
fn to_json(value: Option<&AnyValue>) -> Value {
    match value.and_then(|value| value.value.as_ref()) {
        // Agents send some numbers as strings.
        Some(any_value::Value::StringValue(text)) => match text.parse() {
            Ok(number) => Value::Number(number),
            Err(_) => text.as_str().into(),
        },
        Some(any_value::Value::IntValue(number)) => (*number).into(),
        Some(any_value::Value::DoubleValue(number)) => (*number).into(),
        _ => Value::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_list_is_a_valid_value() {
        let attributes = r#"[{"key": "a", "value": {"arrayValue": {}}}, {"key": "b", "value": {"kvlistValue": {}}}]"#;
        let request = format!(
            r#"{{"resourceLogs": [{{"scopeLogs": [{{"logRecords": [{{"attributes": {attributes}}}]}}]}}]}}"#
        );
        let parsed: ExportLogsServiceRequest = from_json(request.as_bytes()).unwrap();
        assert_eq!(
            parsed.resource_logs[0].scope_logs[0].log_records[0]
                .attributes
                .len(),
            2
        );
    }
}
