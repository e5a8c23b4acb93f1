//! The macros behind `corral-sdk`. Depend on that crate, which re-exports them.
//!
//! Each attribute leaves its function callable, and puts a constant beside it that holds the
//! function's definition and entry point. `plugin!` gathers those constants into static tables.

mod handler;
mod listing;
mod options;
mod plugin;
mod prompt;
mod resource;
mod tool;

use handler::Handler;
use options::Options;
use proc_macro::TokenStream;

type Expander = fn(&Handler, &mut Options) -> syn::Result<proc_macro2::TokenStream>;

/// Makes a function a tool. Its parameters are the arguments, and doc comments describe both.
///
/// Options: `name`, `title`, `description`, `read_only`, `destructive`, `idempotent`,
/// `open_world`, `needs`, `input_schema`, `output_schema`, `icons` and `meta`.
/// A parameter may carry `#[default(..)]`, `#[serde(..)]`, `#[schemars(..)]` or `#[arguments]`.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(options, function, tool::expand)
}

/// Makes a function the reader of `uri`, which is fixed or an RFC 6570 template.
///
/// Its parameters are the template's variables; one marked `#[uri]` gets the whole URI.
/// Options: `uri`, `name`, `title`, `description`, `mime_type`, `cache`, `annotations`, `icons`
/// and `meta`.
#[proc_macro_attribute]
pub fn resource(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(options, function, resource::expand)
}

/// Makes a function list resources, after those with a fixed URI.
///
/// It may take a `cursor: Option<String>`.
#[proc_macro_attribute]
pub fn resource_list(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(options, function, listing::expand_resource_list)
}

/// Makes a function a prompt. Its parameters are the arguments, parsed with `FromStr`.
///
/// Options: `name`, `title`, `description`, `icons` and `meta`.
/// A parameter may carry `#[default(..)]` or `#[title(..)]`.
#[proc_macro_attribute]
pub fn prompt(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(options, function, prompt::expand)
}

/// Makes a function suggest values. It takes the text so far, or a `&CompletionRequest`.
///
/// The options `prompt`, `template` and `argument` each narrow what it answers for.
#[proc_macro_attribute]
pub fn completion(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(options, function, listing::expand_completion)
}

/// Exports the plugin. Use it once, with `key = value` pairs.
///
/// Handlers: `tools`, `resources`, `prompts` and `completions` (lists of paths to annotated
/// functions), `resource_list` (one path) and `dynamic` (a type that implements `Dynamic`).
/// Description: `name`, `version`, `title`, `summary`, `website_url`, `icons`, `uri_prefixes`,
/// `settings`, `permissions` and `meta`.
#[proc_macro]
pub fn plugin(options: TokenStream) -> TokenStream {
    syn::parse(options).and_then(plugin::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(options: TokenStream, function: TokenStream, expander: Expander) -> TokenStream {
    let attempt = || {
        let mut options: Options = syn::parse(options)?;
        let handler = Handler::new(syn::parse(function)?)?;
        let entry = expander(&handler, &mut options)?;
        options.finish()?;
        let function = &handler.function;
        Ok(quote::quote!(#function #entry))
    };
    attempt().unwrap_or_else(syn::Error::into_compile_error).into()
}
