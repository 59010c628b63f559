//! What the client has declared that it understands. The server sends it nothing else.

use super::messages::{SymbolKind, TokenType};
use serde_json::Value;

/// The default is a client that declares nothing.
#[derive(Default)]
pub struct Client {
    pub watches_files: bool,
    pub prefers_markdown: bool,
    pub prepares_renames: bool,
    pub nests_symbols: bool,
    /// Without this, a code action could only be a command.
    pub takes_code_actions: bool,
    pub takes_preferred_actions: bool,
    pub takes_related_places: bool,
    /// The first version of the protocol ends at kind 18.
    has_struct_symbols: bool,
    /// `None` if it lists none.
    token_types: Option<Vec<Value>>,
}

impl Client {
    pub fn new(capabilities: &Value) -> Self {
        let document = &capabilities["textDocument"];
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        // They come in the order of preference.
        let formats = list(&document["hover"]["contentFormat"]);
        let format = formats.iter().find(|&format| format == "markdown" || format == "plaintext");
        let symbol_kinds = list(&document["documentSymbol"]["symbolKind"]["valueSet"]);
        Client {
            watches_files: capabilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            prefers_markdown: format.is_some_and(|format| format == "markdown"),
            prepares_renames: document["rename"]["prepareSupport"] == true,
            nests_symbols: document["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true,
            takes_code_actions: document["codeAction"]["codeActionLiteralSupport"].is_object(),
            takes_preferred_actions: document["codeAction"]["isPreferredSupport"] == true,
            takes_related_places: document["publishDiagnostics"]["relatedInformation"] == true,
            has_struct_symbols: symbol_kinds.contains(&(SymbolKind::Struct as u8).into()),
            token_types: document["semanticTokens"]["tokenTypes"].as_array().cloned(),
        }
    }

    /// The nearest kind that it knows.
    pub fn symbol_kind(&self, kind: SymbolKind) -> SymbolKind {
        match kind {
            SymbolKind::Struct if !self.has_struct_symbols => SymbolKind::Class,
            _ => kind,
        }
    }

    pub fn colours(&self, token_type: TokenType) -> bool {
        let name = TokenType::LEGEND[token_type as usize];
        self.token_types.as_ref().is_none_or(|known| known.iter().any(|own| own == name))
    }
}
