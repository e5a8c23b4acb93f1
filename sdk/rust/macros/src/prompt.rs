//! `#[prompt]`.

use crate::handler::{Handler, Parameter, description};
use crate::options::{Options, optional};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Result};

pub fn expand(handler: &Handler, options: &mut Options) -> Result<TokenStream> {
    let name = handler.name(options);
    let shared = handler.shared_fields(options)?;
    let inputs = handler.inputs(&["default", "title"])?;
    let arguments = inputs.iter().map(|input| define_argument(input));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let values = inputs.iter().map(|input| input.parse_from_texts());
    let round = handler.call_round(values.collect::<Result<Vec<_>>>()?);
    let body = quote! {
        __sdk::Prompt {
            name: #name,
            define: || ::corral_sdk::PromptDefinition {
                name: #name.to_owned(),
                arguments: vec![#(#arguments),*],
                #shared
            },
            get: |__context, __texts| #round.try_map(|__value| Ok(__value.into())),
        }
    };
    Ok(handler.entry(quote!(Prompt), body))
}

fn define_argument(input: &Parameter) -> Result<TokenStream> {
    let (name, description) = (input.name(), description(&input.attributes));
    let title = input.attribute("title").map(|a| a.parse_args::<Expr>());
    let title = optional(title.transpose()?.map(|title| quote!(#title.to_owned())));
    let required = !input.is_type("Option") && input.attribute("default").is_none();
    Ok(quote! {
        ::corral_sdk::PromptArgument {
            name: #name.to_owned(),
            title: #title,
            description: #description,
            required: #required,
        }
    })
}
