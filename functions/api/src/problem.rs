//! Every error answer, as RFC 9457 problem details with a stable `code`.

use std::fmt::Display;

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use sheaf_aws::store::StoreError;
use sheaf_core::{digest::IllegalTransition, quota::Exceeded, text::clip};

#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    body: Value,
    retry_after: Option<i64>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &str, detail: impl Display) -> Self {
        let body = json!({
            "type": "about:blank",
            "title": status.canonical_reason(),
            "status": status.as_u16(),
            "code": code,
            "detail": clip(&detail.to_string(), 500),
        });
        Self { status, body, retry_after: None }
    }

    /// Whether the same request may do better next time.
    pub fn is_transient(&self) -> bool {
        self.retry_after.is_some()
    }

    pub fn detail(&self) -> &Value {
        &self.body["detail"]
    }

    fn with(mut self, name: &str, value: Value) -> Self {
        self.body[name] = value;
        self
    }

    pub fn bad_request(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", detail)
    }

    pub fn unauthorized(detail: impl Display) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)
    }

    pub fn forbidden(code: &str, detail: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, code, detail)
    }

    pub fn not_found(detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", detail)
    }

    pub async fn method_not_allowed() -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route does not take that method")
    }

    /// Refuses a request that has more than `limit` of `what`.
    pub fn check_count(what: &str, count: usize, limit: usize) -> Result<(), Self> {
        if count <= limit {
            return Ok(());
        }
        let detail = format!("the request has {count} {what}; the limit is {limit}, so send it in parts");
        Err(Self::new(StatusCode::PAYLOAD_TOO_LARGE, &format!("too_many_{what}"), detail))
    }

    /// The cause goes to the log alone, since a browser may be asking.
    pub fn unavailable(cause: impl Display) -> Self {
        tracing::error!(%cause, "answered 503");
        let detail = "the request could not be finished; it is safe to send it again";
        Self { retry_after: Some(5), ..Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail) }
    }
}

impl From<Exceeded> for Problem {
    fn from(Exceeded { limit, value, wait }: Exceeded) -> Self {
        let detail = format!("this source has reached its limit {limit}, which is {value}");
        let problem = Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail).with("limit", json!(limit));
        Self { retry_after: Some(wait.as_secs()), ..problem }
    }
}

impl From<IllegalTransition> for Problem {
    fn from(IllegalTransition { from, to, detail }: IllegalTransition) -> Self {
        Self::new(StatusCode::CONFLICT, "illegal_transition", detail)
            .with("from", json!(from))
            .with("to", json!(to))
            .with("allowed", json!(from.allowed()))
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Call { .. } | StoreError::Contended => Self::unavailable(error),
            StoreError::Unreadable(_) | StoreError::LaterFormat(_) | StoreError::Missing(_) => {
                tracing::error!(%error, "answered 500");
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, "unreadable_row", error)
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let mut response = (self.status, content_type, self.body.to_string()).into_response();
        if let Some(seconds) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
