//! `plugin!`.

use crate::handler::entry_name;
use crate::options::{Options, optional};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Expr, Result};

pub fn expand(mut options: Options) -> Result<TokenStream> {
    let mut entries = |key| -> Result<Vec<_>> { options.list(key)?.into_iter().map(entry).collect() };
    let tools = entries("tools")?;
    let resources = entries("resources")?;
    let prompts = entries("prompts")?;
    let completions = entries("completions")?;
    let resource_list = options.take("resource_list").map(entry).transpose()?;
    let dynamic = options.take("dynamic");
    let description = description(&mut options)?;
    options.finish()?;

    let exports = [
        ("manifest", true),
        ("tools", !tools.is_empty() || dynamic.is_some()),
        ("resources", !resources.is_empty() || resource_list.is_some()),
        ("prompts", !prompts.is_empty() || dynamic.is_some()),
        ("completion", !completions.is_empty()),
        ("listings", dynamic.is_some()),
    ];
    let exports = exports.iter().filter(|(_, used)| *used).map(|(name, _)| {
        let (module, export) = (format_ident!("{name}"), format_ident!("export_{name}"));
        quote!(__sdk::bindings::#module::#export!(__Exports with_types_in __sdk::bindings::#module);)
    });
    let dynamic = dynamic.map_or_else(|| quote!(()), |ty| quote!(#ty));
    let resource_list = optional(resource_list);

    Ok(quote! {
        #[doc(hidden)]
        pub(crate) struct CorralPlugin;

        const _: () = {
            use ::corral_sdk::__private as __sdk;

            impl __sdk::Plugin for CorralPlugin {
                const TOOLS: &[__sdk::Tool] = &[#(#tools),*];
                const RESOURCES: &[__sdk::Resource] = &[#(#resources),*];
                const RESOURCE_LIST: Option<__sdk::ResourceList> = #resource_list;
                const PROMPTS: &[__sdk::Prompt] = &[#(#prompts),*];
                const COMPLETIONS: &[__sdk::Completion] = &[#(#completions),*];
                const DYNAMIC: __sdk::DynamicHandlers = __sdk::DynamicHandlers::of::<#dynamic>();

                fn about() -> __sdk::Description {
                    #description
                }
            }

            type __Exports = __sdk::Exports<CorralPlugin>;
            #(#exports)*
        };
    })
}

/// Everything in the description that does not come from handlers.
fn description(options: &mut Options) -> Result<TokenStream> {
    let mut or_from_cargo = |key, variable: &str| match options.take(key) {
        Some(value) => quote!((#value).to_string()),
        None => quote!(env!(#variable).to_owned()),
    };
    let name = or_from_cargo("name", "CARGO_PKG_NAME");
    let version = or_from_cargo("version", "CARGO_PKG_VERSION");
    let summary = or_from_cargo("summary", "CARGO_PKG_DESCRIPTION");
    let website_url = or_from_cargo("website_url", "CARGO_PKG_HOMEPAGE");
    let (title, meta) = (options.text("title"), options.text("meta"));
    let icons = options.list("icons")?;
    let uri_prefixes = options.list("uri_prefixes")?;
    let settings = options.list("settings")?;
    let permissions = options.list("permissions")?;
    Ok(quote! {
        __sdk::Description {
            name: #name,
            version: #version,
            title: #title,
            summary: Some(#summary).filter(|text| !text.is_empty()),
            website_url: Some(#website_url).filter(|text| !text.is_empty()),
            icons: vec![#(#icons),*],
            tools: Vec::new(),
            prompts: Vec::new(),
            uri_prefixes: vec![#((#uri_prefixes).to_string()),*],
            templates: Vec::new(),
            settings: vec![#(#settings),*],
            permissions: vec![#(#permissions),*],
            meta: #meta,
        }
    })
}

/// Turns the path of an annotated function into that of the constant beside it.
fn entry(mut function: Expr) -> Result<Expr> {
    if let Expr::Path(path) = &mut function
        && let Some(last) = path.path.segments.last_mut()
    {
        last.ident = entry_name(&last.ident);
        return Ok(function);
    }
    let message = "expected the path of an annotated function, such as `notes::search`";
    Err(Error::new_spanned(function, message))
}
