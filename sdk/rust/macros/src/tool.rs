//! `#[tool]`.

use crate::handler::{Handler, Parameter};
use crate::options::Options;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Result};

pub fn expand(handler: &Handler, options: &mut Options) -> Result<TokenStream> {
    let name = handler.name(options);
    let shared = handler.shared_fields(options)?;
    let [read_only, destructive, idempotent, open_world] =
        ["read_only", "destructive", "idempotent", "open_world"].map(|key| options.optional(key));
    let needs = options.list("needs")?;
    let written_schema = options.take("input_schema");
    let probe = handler.value_probe();
    let output_schema = match options.take("output_schema") {
        Some(schema) => quote!(Some((#schema).to_string())),
        None => quote!(#probe.output_schema()),
    };

    let inputs = handler.inputs(&["default", "serde", "schemars", "arguments"])?;
    let (arguments, values) = match inputs.iter().find(|p| p.attribute("arguments").is_some()) {
        Some(whole) if inputs.len() > 1 => {
            let message = "`#[arguments]` takes all the arguments, so remove the other parameters";
            return Err(Error::new_spanned(&whole.ident, message));
        }
        Some(whole) => {
            let ty = whole.owned_type();
            (quote!(type __Arguments = #ty;), vec![quote!(__arguments)])
        }
        None => {
            let fields = inputs.iter().map(|input| &input.ident);
            let values = fields.map(|field| quote!(__arguments.#field)).collect();
            (arguments_struct(&inputs, written_schema.is_none())?, values)
        }
    };
    let input_schema = match written_schema {
        Some(schema) => quote!((#schema).to_string()),
        None => quote!(__sdk::input_schema::<__Arguments>()),
    };
    let round = handler.call_round(values);

    let body = quote! {
        #arguments
        __sdk::Tool {
            name: #name,
            define: || ::corral_sdk::ToolDefinition {
                name: #name.to_owned(),
                input_schema: #input_schema,
                output_schema: #output_schema,
                hints: ::corral_sdk::ToolHints {
                    read_only: #read_only,
                    destructive: #destructive,
                    idempotent: #idempotent,
                    open_world: #open_world,
                },
                needs: vec![#(::corral_sdk::PermissionKind::#needs),*],
                #shared
            },
            call: |__context, __json| {
                let __arguments: __Arguments = __sdk::parse_arguments(__json)?;
                #round.try_map(|__value| #probe.tool_result(__value))
            },
        }
    };
    Ok(handler.entry(quote!(Tool), body))
}

/// A struct with a field for each parameter, for serde and schemars to work on.
fn arguments_struct(inputs: &[&Parameter], derive_schema: bool) -> Result<TokenStream> {
    let mut fields = Vec::new();
    let mut default_functions = Vec::new();
    for input in inputs {
        let (ident, ty) = (&input.ident, input.owned_type());
        let attributes = input.attributes.iter();
        let forwarded = attributes.filter(|attribute| !attribute.path().is_ident("default"));
        let default = input.default()?.map(|value| {
            let function = format_ident!("__default_{}", ident);
            default_functions.push(quote!(fn #function() -> #ty { #value }));
            let path = function.to_string();
            quote!(#[serde(default = #path)])
        });
        fields.push(quote!(#(#forwarded)* #default #ident: #ty));
    }
    // A hand-written schema decides for itself whether other arguments are allowed.
    let schema = derive_schema.then(|| {
        quote! {
            #[derive(::corral_sdk::schemars::JsonSchema)]
            #[schemars(crate = "::corral_sdk::schemars")]
            #[serde(deny_unknown_fields)]
        }
    });
    Ok(quote! {
        #(#default_functions)*
        #[derive(::corral_sdk::serde::Deserialize)]
        #[serde(crate = "::corral_sdk::serde")]
        #schema
        struct __Arguments { #(#fields),* }
    })
}
