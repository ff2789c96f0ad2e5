//! The MCP server, on standard input and output.

mod history;
mod tools;

use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;

use crate::base::error::{self, Hint};
use crate::base::json::Value;
use crate::base::words::shortened;

/// No answer is longer, in characters.
const MAX_ANSWER: usize = 8_000;

/// A tool, as `tools.json` has it.
#[derive(Deserialize)]
struct Described {
    name: String,
    description: String,
    reads_only: bool,
    input: serde_json::Map<String, Value>,
}

struct Server(Vec<Tool>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("agentnote", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "This repository remembers why its code changed. Ask `why` before you change \
                a line that you do not understand, and `history` before you add something that may \
                have been taken out on purpose.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.0.iter().all(|tool| tool.name != request.name) {
            return Err(ErrorData::invalid_params(
                format!("there is no tool `{}`", request.name),
                None,
            ));
        }
        let call = move || tools::call(&request.name, request.arguments.unwrap_or_default().into());
        let text = |text: &str| vec![ContentBlock::text(shortened(text, MAX_ANSWER))];
        Ok(match tokio::task::spawn_blocking(call)
            .await
            .unwrap_or_else(|failure| Err(failure.into()))
        {
            Ok(answer) => CallToolResult::success(text(&answer)),
            Err(error) => {
                let hint = error.downcast_ref::<Hint>().map(|hint| format!("\n{hint}"));
                CallToolResult::error(text(&(error::causes(&error) + &hint.unwrap_or_default())))
            }
        }
        .into())
    }
}

/// Serves until the client closes its end.
pub fn serve() -> Result<()> {
    let described: Vec<Described> = serde_json::from_str(include_str!("tools.json"))?;
    let tool = |tool: Described| {
        let annotations = ToolAnnotations::new()
            .read_only(tool.reads_only)
            .destructive(tool.name == "forget")
            .open_world(false);
        Tool::new(tool.name, tool.description, tool.input).with_annotations(annotations)
    };
    let server = Server(described.into_iter().map(tool).collect());
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            server
                .serve(rmcp::transport::stdio())
                .await
                .context("no MCP client is speaking on standard input")?
                .waiting()
                .await?;
            Ok(())
        })
}
