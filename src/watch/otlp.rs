//! Takes OpenTelemetry logs and metrics over HTTP, as JSON or protobuf.

use std::collections::BTreeMap;
use std::io::Read;
use std::net::SocketAddr;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::{NumberDataPoint, metric, number_data_point};
use opentelemetry_proto::tonic::resource::v1::Resource;
use serde::de::DeserializeOwned;

use crate::agents::{self, Agent, Record};
use crate::base::clock;
use crate::base::error;
use crate::base::json::Value;
use crate::base::loopback::{self, Request};

const JSON: &str = "application/json";
const PROTOBUF: &str = "application/x-protobuf";
const MAX_UNPACKED: u64 = 64 << 20;

/// What one log record, or one point of a metric, says about a session.
pub struct Report {
    pub(super) agent: &'static dyn Agent,
    pub(super) session: String,
    pub(super) is_metric: bool,
    pub(super) time: Timestamp,
    pub(super) records: Vec<Record>,
}

pub(super) fn listen(
    port: u16,
    deliver: impl Fn(Vec<Report>) + Send + Sync + 'static,
) -> Result<SocketAddr> {
    loopback::listen(port, move |request| {
        // A page in a browser cannot send either type without asking first, and its asking is
        // refused.
        let Some(kind) = [JSON, PROTOBUF]
            .into_iter()
            .find(|kind| request.header("content-type").starts_with(kind))
        else {
            return request.refuse(415, "Send JSON or protobuf.");
        };
        let reports = match (request.method(), request.path()) {
            ("POST", "/v1/logs") => decode(&request, kind).map(logs),
            ("POST", "/v1/metrics") => decode(&request, kind).map(metrics),
            ("POST", "/v1/traces") => Ok(Vec::new()),
            _ => return request.refuse(404, "POST to /v1/logs or /v1/metrics."),
        };
        match reports.map(&deliver) {
            Ok(()) => request.respond(200, kind, if kind == JSON { "{}" } else { "" }),
            Err(error) => request.refuse(400, &error::causes(&error)),
        }
    })
}

fn decode<T: prost::Message + Default + DeserializeOwned>(
    request: &Request,
    kind: &str,
) -> Result<T> {
    let mut bytes = Vec::new();
    match request.header("content-encoding") {
        "" | "identity" => bytes.extend_from_slice(&request.body),
        "gzip" => {
            _ = flate2::read::GzDecoder::new(&request.body[..])
                .take(MAX_UNPACKED)
                .read_to_end(&mut bytes)?;
        }
        other => bail!("the encoding `{other}` is not known"),
    }
    let decoded = if kind == JSON {
        from_json(&bytes)
    } else {
        Ok(T::decode(&bytes[..])?)
    };
    decoded.context("this is no OTLP request")
}

/// Exporters leave out the `values` of an empty list, as the protocol allows and the parser does
/// not.
fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut request: Value = serde_json::from_slice(bytes)?;
    let mut left = vec![&mut request];
    while let Some(value) = left.pop() {
        match value {
            Value::Array(items) => left.extend(items),
            Value::Object(members) => {
                for (name, member) in members {
                    if let ("arrayValue" | "kvlistValue", Some(list)) =
                        (name.as_str(), member.as_object_mut())
                    {
                        list.entry("values").or_insert(Value::Array(Vec::new()));
                    }
                    left.push(member);
                }
            }
            _ => {}
        }
    }
    Ok(serde_json::from_value(request)?)
}

fn logs(request: ExportLogsServiceRequest) -> Vec<Report> {
    let mut reports = Vec::new();
    for group in &request.resource_logs {
        for log in group.scope_logs.iter().flat_map(|scope| &scope.log_records) {
            let mut event = flatten(group.resource.as_ref(), &log.attributes);
            event["name"] = plain(log.body.as_ref());
            // An export that is sent again has the same times.
            let time = [log.time_unix_nano, log.observed_time_unix_nano]
                .into_iter()
                .find(|time| *time > 0)
                .unwrap_or(0);
            reports.extend(report(&event, time, format!("{time} {event}"), false));
        }
    }
    reports
}

fn metrics(request: ExportMetricsServiceRequest) -> Vec<Report> {
    let mut reports = Vec::new();
    for group in &request.resource_metrics {
        for metric in group.scope_metrics.iter().flat_map(|scope| &scope.metrics) {
            let Some(metric::Data::Sum(sum)) = &metric.data else {
                continue;
            };
            for (series, (start, time, mut event)) in
                joined(group.resource.as_ref(), &sum.data_points)
            {
                event["name"] = metric.name.as_str().into();
                // A running total keeps its start and replaces the one before. A difference starts
                // anew, and adds to it.
                reports.extend(report(
                    &event,
                    time,
                    format!("{start} {} {series}", metric.name),
                    true,
                ));
            }
        }
    }
    reports
}

/// Makes one event, with its start and its time, of the points that differ only in their `type`.
/// One such count can be part of another, as the cached tokens are of the input.
fn joined(
    resource: Option<&Resource>,
    points: &[NumberDataPoint],
) -> BTreeMap<String, (u64, u64, Value)> {
    let mut events = BTreeMap::new();
    for point in points {
        let count = match point.value {
            Some(number_data_point::Value::AsInt(count)) => count.max(0) as u64,
            Some(number_data_point::Value::AsDouble(count)) => count as u64,
            None => continue,
        };
        let mut event = flatten(resource, &point.attributes);
        let kind = event["type"].take();
        let (start, time, event) = events
            .entry(event.to_string())
            .or_insert((u64::MAX, 0, event));
        (*start, *time) = (
            point.start_time_unix_nano.min(*start),
            point.time_unix_nano.max(*time),
        );
        event["type"][kind.as_str().unwrap_or_default()] = count.into();
    }
    events
}

fn report(event: &Value, nanoseconds: u64, id: String, is_metric: bool) -> Option<Report> {
    let (agent, mut records) = agents::ALL
        .iter()
        .map(|&agent| (agent, agent.telemetry(event)))
        .find(|(_, records)| !records.is_empty())?;
    let mut session = None;
    for record in &mut records {
        match record {
            Record::Session { id, .. } => session.clone_from(id),
            Record::Usage(used) => used.id = Some(id.clone()),
            _ => {}
        }
    }
    let time = Timestamp::from_nanosecond(nanoseconds.into())
        .ok()
        .filter(|time| nanoseconds > 0 && *time < clock::now());
    Some(Report {
        agent,
        session: session?,
        is_metric,
        time: time.unwrap_or_else(clock::now),
        records,
    })
}

fn flatten(resource: Option<&Resource>, attributes: &[KeyValue]) -> Value {
    let all = resource
        .into_iter()
        .flat_map(|resource| &resource.attributes)
        .chain(attributes);
    all.map(|pair| (pair.key.clone(), plain(pair.value.as_ref())))
        .collect::<serde_json::Map<_, _>>()
        .into()
}

/// Agents send some numbers as strings.
fn plain(value: Option<&AnyValue>) -> Value {
    match value.and_then(|value| value.value.as_ref()) {
        Some(any_value::Value::StringValue(text)) => text
            .parse()
            .map_or_else(|_| text.as_str().into(), Value::Number),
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
