//! The protocol's messages, with only the fields that the server reads or writes.
//!
//! `lsp-types` has them all, but is slow to compile, and refuses messages that lack fields we never read.

use crate::id::OrderedMap;
use serde::{Deserialize, Serialize, Serializer};

/// Both count from 0, and `character` counts UTF-16 units.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

/// The parameters of any request or notification about a document. Each method uses a few.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    pub text_document: TextDocument,
    pub position: Option<Position>,
    pub range: Option<Range>,
    pub context: Option<RequestContext>,
    pub new_name: Option<String>,
    pub content_changes: Option<Vec<ContentChange>>,
}

#[derive(Deserialize)]
pub struct TextDocument {
    pub uri: String,
    pub version: Option<i64>,
    /// Given when the document is opened.
    pub text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestContext {
    pub include_declaration: Option<bool>,
    /// The kinds of code action that are wanted.
    pub only: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct ContentChange {
    /// `None` for the whole document.
    pub range: Option<Range>,
    pub text: String,
}

#[derive(PartialEq, Serialize)]
pub struct Location {
    pub uri: String,
    pub range: Range,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    pub range: Range,
    pub new_text: String,
}

#[derive(Default, Serialize)]
pub struct WorkspaceEdit {
    /// By URI.
    #[serde(serialize_with = "as_object")]
    pub changes: OrderedMap<String, Vec<TextEdit>>,
}

fn as_object<S: Serializer>(changes: &OrderedMap<String, Vec<TextEdit>>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(changes)
}

#[derive(Serialize)]
pub struct PublishDiagnostics {
    pub uri: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    pub range: Range,
    pub severity: Severity,
    pub code: &'static str,
    pub source: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related_information: Vec<RelatedInformation>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    Error = 1,
    Warning = 2,
    Information = 3,
}

#[derive(PartialEq, Serialize)]
pub struct RelatedInformation {
    pub location: Location,
    pub message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CodeAction {
    pub title: String,
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_preferred: Option<bool>,
    pub diagnostics: Vec<Diagnostic>,
    pub edit: WorkspaceEdit,
}

#[derive(Serialize)]
pub struct Hover {
    pub contents: MarkupContent,
    pub range: Range,
}

#[derive(Serialize)]
pub struct MarkupContent {
    pub kind: &'static str,
    pub value: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompletionItem {
    pub label: String,
    pub kind: CompletionKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_edit: Option<TextEdit>,
}

#[derive(Clone, Copy)]
pub enum CompletionKind {
    Field = 5,
    Keyword = 14,
    Reference = 18,
}

#[derive(Serialize)]
pub struct SymbolInformation {
    pub name: String,
    pub kind: SymbolKind,
    pub location: Location,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentSymbol {
    pub name: String,
    pub kind: SymbolKind,
    pub range: Range,
    pub selection_range: Range,
    pub children: Vec<DocumentSymbol>,
}

#[derive(Clone, Copy)]
pub enum SymbolKind {
    Module = 2,
    Class = 5,
    Method = 6,
    Field = 8,
    Function = 12,
    Constant = 14,
    Boolean = 17,
    Struct = 23,
}

#[derive(Serialize)]
pub struct SemanticTokens {
    pub data: Vec<usize>,
}

/// A token's number is its place in the legend.
#[derive(Clone, Copy)]
pub enum TokenType {
    Keyword,
    Comment,
    String,
    Number,
    Class,
    Function,
    Macro,
    EnumMember,
    Parameter,
    Type,
    Variable,
}

impl TokenType {
    pub const LEGEND: [&str; 11] = [
        "keyword",
        "comment",
        "string",
        "number",
        "class",
        "function",
        "macro",
        "enumMember",
        "parameter",
        "type",
        "variable",
    ];
}

macro_rules! serialize_as_number {
    ($($name:ident),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_u8(*self as u8)
            }
        }
    )*};
}

serialize_as_number!(Severity, CompletionKind, SymbolKind);
