//! Tests of the whole service: the real handlers and SDK clients, on the embedded store.

mod access;
mod attempts;
mod bad_input;
mod closing;
mod commands;
mod contents;
mod in_app;
mod ingest;
mod isolation;
mod operator;
mod process;
mod rate_limits;
mod recipients;
mod retention;
mod scale;
mod simulation;
mod template;
mod unknown_outcome;
mod world;
