//! Extractors for the query and the body whose refusals are problem details.

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
};
use serde::{Deserialize, de::DeserializeOwned};
use sheaf_core::{intake::read_object, limits, text::check_id};

use crate::Problem;

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|wrong| Problem::bad_request(wrong.body_text()))
    }
}

/// The body is read as JSON whatever its content type, since `text/plain` spares a browser the preflight.
pub struct Body(String);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        String::from_request(request, state).await.map(Self).map_err(|wrong| match wrong.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Problem::new(wrong.status(), "body_too_large", format!("a body may have {} bytes", limits::BODY_BYTES))
            }
            _ => Problem::bad_request(wrong.body_text()),
        })
    }
}

impl Body {
    /// An empty body is an object with no fields.
    pub fn text(&self) -> &str {
        Some(self.0.trim_start_matches('\u{feff}')).filter(|text| !text.trim().is_empty()).unwrap_or("{}")
    }

    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Problem> {
        read_object(self.text()).map_err(|wrong| Problem::bad_request(format!("the body is unreadable: {wrong}")))
    }
}

/// An id that is fit to be part of a key.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Id(pub String);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        check_id(&id).map(|()| Self(id))
    }
}

impl Id {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
