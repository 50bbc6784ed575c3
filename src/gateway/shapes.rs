//! What the fields of MCP's messages are, as far as redaction needs to know.
//!
//! This is the whole list of exemptions; docs/gateway.md repeats it. A field that is not named
//! here is scanned like any JSON, and so is every message of a method that gate does not know.

pub type Shape = &'static [(&'static str, Field)];

#[derive(Clone, Copy)]
pub enum Field {
    /// Exempt if it is a string or a number.
    Protocol,
    /// Exempt if it is a number.
    Count,
    /// Exempt whole.
    Definition,
    /// A string that is some tool's output, and whose key says nothing about it.
    Text,
    /// Exempt in an image or audio block.
    Media,
    /// Base64, which is decoded and scanned if it holds text.
    Blob,
    /// Scanned as usual, but for strings that repeat a text block.
    Structured,
    /// Suggestions, which are scanned under the name of the argument being completed.
    Suggestions,
    Uri,
    TaskId,
    /// An object, or an array of them.
    Nested(&'static Shape),
    /// Requests by name, each shaped by its method.
    Requests,
}

use Field::*;

/// The shape of the parameters of a server's request or notification.
pub fn of_params(method: &str) -> Shape {
    match method {
        "sampling/createMessage" => SAMPLING,
        "elicitation/create" | "notifications/elicitation/complete" => ELICITATION,
        "notifications/progress" => PROGRESS,
        "notifications/message" => LOG,
        "notifications/resources/updated" => RESOURCE,
        "notifications/tasks" | "notifications/tasks/status" => RESULT,
        _ => OTHER,
    }
}

pub static RESULT: Shape = &[
    ("_meta", Nested(&META)),
    ("resultType", Protocol),
    ("requestState", Protocol),
    ("nextCursor", Protocol),
    ("cacheScope", Protocol),
    ("ttlMs", Count),
    ("content", Nested(&BLOCK)),
    ("structuredContent", Structured),
    ("contents", Nested(&RESOURCE)),
    ("resources", Nested(&RESOURCE)),
    ("messages", Nested(&MESSAGE)),
    ("completion", Nested(&COMPLETION)),
    ("inputRequests", Requests),
    // A task is a result with an id, which may hold the result or the error of its work.
    ("taskId", TaskId),
    ("task", Nested(&RESULT)),
    ("tasks", Nested(&RESULT)),
    ("result", Nested(&RESULT)),
    ("error", Nested(&ERROR)),
];

pub static ERROR: Shape = &[
    ("code", Count),
    ("message", Text),
    ("data", Nested(&ERROR_DATA)),
];

static ERROR_DATA: Shape = &[
    ("uri", Uri),
    ("requiredCapabilities", Definition),
    ("elicitations", Nested(&ELICITATION)),
];

static META: Shape = &[
    ("progressToken", Protocol),
    ("traceparent", Protocol),
    ("io.modelcontextprotocol/serverInfo", Definition),
    ("io.modelcontextprotocol/subscriptionId", Protocol),
    ("io.modelcontextprotocol/related-task", Nested(&RESULT)),
    ("ui", Nested(&INTERFACE)),
];

static INTERFACE: Shape = &[("resourceUri", Uri)];

static BLOCK: Shape = &[
    ("type", Protocol),
    ("mimeType", Protocol),
    ("text", Text),
    ("data", Media),
    ("resource", Nested(&RESOURCE)),
    ("uri", Uri),
    ("name", Text),
    ("toolUseId", Protocol),
    ("content", Nested(&BLOCK)),
    ("_meta", Nested(&META)),
];

static RESOURCE: Shape = &[
    ("uri", Uri),
    ("mimeType", Protocol),
    ("size", Count),
    ("name", Text),
    ("text", Text),
    ("blob", Blob),
    ("_meta", Nested(&META)),
];

static MESSAGE: Shape = &[("role", Protocol), ("content", Nested(&BLOCK))];

static COMPLETION: Shape = &[("values", Suggestions), ("total", Count)];

static SAMPLING: Shape = &[
    ("_meta", Nested(&META)),
    ("messages", Nested(&MESSAGE)),
    ("systemPrompt", Text),
    ("maxTokens", Count),
    ("modelPreferences", Definition),
    ("tools", Definition),
    ("toolChoice", Definition),
];

/// The form and the link are for the user, who needs them whole.
static ELICITATION: Shape = &[
    ("_meta", Nested(&META)),
    ("message", Text),
    ("requestedSchema", Definition),
    ("elicitationId", Protocol),
    ("url", Protocol),
];

static PROGRESS: Shape = &[
    ("_meta", Nested(&META)),
    ("progressToken", Protocol),
    ("progress", Count),
    ("total", Count),
    ("message", Text),
];

static LOG: Shape = &[
    ("_meta", Nested(&META)),
    ("level", Protocol),
    ("data", Text),
];

static OTHER: Shape = &[("_meta", Nested(&META))];
