//! OpenTelemetry traces, sent as OTLP over HTTP from a thread of their own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use bytes::Bytes;
use http::HeaderMap;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_http::{HeaderInjector, HttpClient, HttpError};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use url::Url;

use crate::audit::{Event, Verdict};
use crate::tls::Trust;
use crate::{text, web};

const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the last spans may hold up an exit.
const LAST_EXPORT: Duration = Duration::from_secs(2);

/// The `traceparent` and `tracestate` that a request came with.
pub type TraceParent = HashMap<String, String>;

pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

/// It ends when its last clone is dropped, if not before.
#[derive(Clone)]
pub struct Span {
    tracer: SdkTracer,
    context: Context,
}

impl Traces {
    pub fn new(collector: &Url, trust: &Arc<Trust>) -> Result<Self> {
        let endpoint =
            format!("{}/v1/traces", collector.as_str().trim_end_matches('/').trim_end_matches("/v1/traces"));
        let courier = Courier(web::client(trust, collector)?);
        let exporter =
            SpanExporter::builder().with_http().with_http_client(courier).with_endpoint(endpoint).build();
        let resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let is_named = ["OTEL_SERVICE_NAME", "OTEL_RESOURCE_ATTRIBUTES"]
            .map(|name| std::env::var(name).unwrap_or_default());
        let is_named = !is_named[0].is_empty() || is_named[1].contains("service.name=");
        let resource = if is_named { resource } else { resource.with_service_name("corral") };
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        let provider = provider.with_batch_exporter(exporter.context("cannot use `otlp`")?).build();
        Ok(Self { tracer: provider.tracer("corral"), provider })
    }

    pub fn start(&self, method: &'static str, parent: &TraceParent) -> Span {
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), parent);
        let span = self
            .tracer
            .span_builder(method)
            .with_kind(SpanKind::Server)
            .start_with_context(&self.tracer, &parent);
        Span { tracer: self.tracer.clone(), context: parent.with_span(span) }
    }

    /// Sends the spans that are left, and no more after that.
    pub fn finish(&self) {
        _ = self.provider.shutdown_with_timeout(LAST_EXPORT);
    }
}

impl Span {
    /// `name` is that of a tool or prompt which exists.
    pub fn end(&self, name: Option<&str>, event: &Event<'_>) {
        let span = self.context.span();
        span.set_attributes([
            KeyValue::new("mcp.method.name", event.method.to_string()),
            KeyValue::new("enduser.id", event.user_id.to_string()),
            KeyValue::new("corral.result", event.result.name()),
            KeyValue::new("corral.fuel", event.fuel as i64),
        ]);
        span.set_attributes(event.plugin.clone().map(|plugin| KeyValue::new("corral.plugin", plugin)));
        if let Some(name) = name {
            span.update_name(format!("{} {name}", event.method));
            let key = if event.method == "tools/call" { "gen_ai.tool.name" } else { "gen_ai.prompt.name" };
            span.set_attribute(KeyValue::new(key, name.to_owned()));
        }
        if !matches!(event.result, Verdict::Success | Verdict::Asked) {
            span.set_status(Status::error(event.reason.as_deref().unwrap_or(event.result.name()).to_owned()));
        }
        span.end();
    }

    /// Begins the span of an outbound request, and puts it in that request's `headers`.
    pub fn outbound(&self, method: &http::Method, url: &Url, headers: &mut HeaderMap) -> Self {
        let method = text::clipped(method.as_str(), 20).into_owned();
        let attributes = [
            KeyValue::new("http.request.method", method.clone()),
            KeyValue::new("server.address", url.host_str().unwrap_or_default().to_owned()),
            KeyValue::new("server.port", i64::from(url.port_or_known_default().unwrap_or_default())),
        ];
        let builder =
            self.tracer.span_builder(method).with_kind(SpanKind::Client).with_attributes(attributes);
        let context = self.context.with_span(builder.start_with_context(&self.tracer, &self.context));
        TraceContextPropagator::new().inject_context(&context, &mut HeaderInjector(headers));
        if headers.get("tracestate").is_some_and(|state| state.is_empty()) {
            headers.remove("tracestate");
        }
        Self { tracer: self.tracer.clone(), context }
    }

    /// None if no answer came.
    pub fn answered(&self, status: Option<http::StatusCode>) {
        let span = self.context.span();
        span.set_attributes(
            status.map(|status| KeyValue::new("http.response.status_code", i64::from(status.as_u16()))),
        );
        if status.is_none_or(|status| status.as_u16() >= 400) {
            span.set_status(Status::error(""));
        }
    }
}

/// The exporter's thread has no runtime, and outlasts the server's.
#[derive(Debug)]
struct Courier(reqwest::Client);

#[async_trait::async_trait]
impl HttpClient for Courier {
    async fn send_bytes(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        let mut request = reqwest::Request::try_from(request)?;
        *request.timeout_mut() = Some(EXPORT_TIMEOUT);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let sent = runtime
            .block_on(async { self.0.execute(request).await.and_then(reqwest::Response::error_for_status) });
        let sent = sent
            .map_err(web::explained)
            .inspect_err(|why| tracing::warn!("cannot send traces: {}", text::one_line(&format!("{why:#}"))));
        Ok(http::Response::builder().status(sent?.status()).body(Bytes::new())?)
    }
}
